from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from clustering.engines.local import LocalEngine
from clustering.recipes.pipeline import prepare
from clustering.recipes.prepared import Prepared
from clustering.recipes.proposal import propose
from clustering.recipes.schema import Recipe
from clustering.sources.frames import table_from
from clustering.sources.profiling import summarise


@dataclass
class Outcome:
    """The prepared blocks, joined."""

    prepared: Prepared
    X: np.ndarray
    rows: list
    profile: dict
    ids: dict
    removed: dict


def joined(prepared):
    blocks = [ref.get() for ref in prepared.blocks]
    return Outcome(
        prepared,
        X=np.concatenate([block.X for block in blocks]).astype(np.float64),
        rows=np.concatenate([block.first_row + block.kept for block in blocks]).tolist(),
        profile=pa.concat_tables(block.profile for block in blocks).to_pydict(),
        ids=pa.concat_tables(block.ids for block in blocks).to_pydict(),
        removed={removal.rule: removal.rows for removal in prepared.removed},
    )


def run(columns, /, block_rows=3, seed=0, **rules):
    """Prepare these columns. The blocks are tiny, so that every statistic and key spans several."""
    engine = LocalEngine(1)
    rules.setdefault("scale", "none")
    return joined(prepare(table_from(pa.table(columns), engine, block_rows), Recipe.parse(rules), engine, seed))


def proposed(columns, features=None, scale=None):
    engine = LocalEngine(1)
    table = table_from(pa.table(columns), engine)
    proposal = propose(summarise(table, engine)[0], features, scale)
    return proposal, joined(prepare(table, proposal.recipe, engine))


def real_files(data):
    paths = [*data.glob("tables/*"), *data.glob("known_clusters/*.data.gz"), data / "kddcup.data_10_percent.gz"]
    assert len(paths) == 16
    return paths
