"""What a recipe makes of a block of rows: what k-means, the analysis and the exports read."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from clustering.engines.store import Ref
from clustering.recipes.fitted import FittedRecipe

FILLED, CAPPED = "Missing values filled", "Values capped"
"""How the notes on changed values begin."""


@dataclass(frozen=True)
class PreparedBlock:
    """Consecutive rows (groups, after a group-by rule), of which `m` were kept. `m` may be 0."""

    first_row: int
    n_rows: int
    kept: np.ndarray
    """(m,) rising positions within the block."""
    X: np.ndarray
    """(m, d) finite, C-ordered float32 or float64: the space that distances are measured in."""
    sample_weight: np.ndarray | None
    """(m,) positive float64."""
    ids: pa.Table
    """The id columns of all `n_rows` rows; it may have no columns."""
    profile: pa.Table
    """Features and describe-only columns of the `m` rows in the user's own units: numbers, or coded texts.

    Values are after filling and capping and before logs, encoding, scaling and PCA. Describe-only ones may be null.
    Numbers are float64, unless the source holds them in fewer bits and no rule changed them.
    """
    periods: pa.Array | None = None
    """Under a split rule, the name of the part of all `n_rows` rows; null for a row in none."""


@dataclass(frozen=True)
class Removal:
    rule: str
    rows: int


@dataclass(frozen=True)
class Prepared:
    """A whole table after its recipe."""

    blocks: tuple[Ref[PreparedBlock], ...]
    block_sizes: tuple[int, ...]
    """The kept rows of each block."""
    fitted: FittedRecipe
    n_source_rows: int
    n_rows: int
    """The source rows, or the groups after a group-by rule."""
    removed: tuple[Removal, ...]
    """In the order of the rules. A row counts under the first rule that removes it."""
    constant: tuple[str, ...]
    """Features that are the same in every row, and so contribute nothing."""
    notes: tuple[str, ...]

    @property
    def n_kept(self) -> int:
        return sum(self.block_sizes)
