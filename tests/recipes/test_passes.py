"""However the rows are stored, cut and read, the rules give the same."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler, normalize

from clustering.engines.local import LocalEngine
from clustering.engines.store import Held
from clustering.recipes import encoding, passes
from clustering.recipes.pipeline import prepare
from clustering.recipes.schema import Recipe
from clustering.sources.frames import ArrowBlock, table_from
from tests.recipes.helpers import run
from tests.recipes.orders import DERIVED, orders

ABC = dict(zip("abc", np.random.default_rng(0).normal(size=(3, 101)), strict=True))


@pytest.mark.parametrize(("limit", "times"), [(303, 1), (302, 4)])
def test_rows_are_read_once_unless_too_many_and_only_the_result_stays(tmp_path, monkeypatch, limit, times):
    monkeypatch.setattr(passes, "MOST_CELLS_STORED", limit)
    reads, read = [], ArrowBlock.read_packed
    monkeypatch.setattr(
        ArrowBlock, "read_packed", lambda block, *what: reads.append(block.first_row) or read(block, *what)
    )
    table = table_from(pa.table(ABC), LocalEngine(1), 40)
    recipe = Recipe.parse({"columns": [{"names": list(ABC), "outliers": "cap"}], "pca": 2})
    with LocalEngine(1, tmp_path) as engine:
        prepared = prepare(table, recipe, engine)
        assert reads == [0, 40, 80] * times
        assert set(engine.store.folder.iterdir()) == {block.path for block in prepared.blocks}


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_a_table_of_many_tiles_is_encoded_whole(monkeypatch, scale):
    monkeypatch.setattr(encoding, "TILE_CELLS", 200)
    values = np.random.default_rng(4).integers(0, 9, (50, 70)).astype(float)
    values[-1, -1] = 0.1  # The last tile is the first that float32 cannot hold.
    columns = {f"x{at}": column for at, column in enumerate(values.T)}
    expected = values if scale == "none" else StandardScaler().fit_transform(values)
    rules = {"columns": [{"names": list(columns)}], "scale": scale}
    assert_allclose(run(columns, 50, **rules).X, expected, rtol=0, atol=1e-12)
    assert_allclose(run(columns, 50, unit_length=True, **rules).X, normalize(expected), rtol=0, atol=1e-12)


def test_columns_in_several_chunks_give_what_whole_ones_give():
    rows, engine = orders(), LocalEngine(1)
    columns = [{"names": ["Price", "spend", "hour"], "outliers": "cap"}, {"names": "Kind"}]
    recipe = Recipe.parse({"derived": DERIVED, "columns": columns, "split": {"by": "Due", "every": "month"}})
    whole = table_from(rows, engine)
    chunked = ArrowBlock(0, len(rows), Held(pa.concat_tables([rows[:50], rows[50:]])))
    ours, reference = (
        prepare(table, recipe, engine).blocks[0].get() for table in (replace(whole, blocks=(chunked,)), whole)
    )
    assert (ours.X.tolist(), ours.periods) == (reference.X.tolist(), reference.periods)
