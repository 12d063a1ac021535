"""What a recipe makes of a block of rows: what k-means, the analysis and the exports read."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa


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
    """Features and describe-only columns of the `m` rows in the user's own units: float64, or text for categories.

    Values are after filling and capping and before logs, encoding, scaling and PCA. Describe-only ones may be null.
    """
