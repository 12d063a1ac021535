import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.decomposition import PCA

from clustering.engines.local import LocalEngine
from clustering.errors import RecipeError
from clustering.recipes.pipeline import prepare
from clustering.recipes.preview import preview
from clustering.recipes.schema import Recipe
from clustering.sources.importing import import_dataset

N = 800_000
COUNT = [{"name": "n", "take": "count"}]


def imported(folder, columns):
    pq.write_table(pa.table(columns), folder / "rows.parquet")
    return import_dataset([folder / "rows.parquet"], folder / "dataset", LocalEngine())


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Every key has four rows, which lie far apart."""
    x = np.random.default_rng(0).random(N)
    return imported(
        tmp_path_factory.mktemp("large"), {"key": np.arange(N) % (N // 4), "shop": np.arange(N) % 3, "x": x}
    )


def test_small_data_is_previewed_exactly(tmp_path):
    dataset = imported(tmp_path, {"id": ["a", "b", "c"], "x": [None, 0, 2], "y": [1, 0, 4], "c": [1, 1, 1]})
    columns = [{"names": "id", "role": "id"}, {"names": ["c", "x", "y"]}]
    result = preview(dataset, Recipe.parse({"columns": columns, "scale": "none"}))
    assert (result.sample_rows, result.n_kept) == (None, 2)
    assert [(removal.rule, removal.rows) for removal in result.removed] == [("x is missing", 1)]
    assert list(result.shares.items()) == [("y", 0.8), ("x", 0.2), ("c", 0)]
    assert result.rows.to_pylist()[0] == {"id": "b", "c": 1, "x": 0, "y": 0}


def test_under_pca_the_shares_are_those_of_the_variance_that_is_kept(tmp_path):
    X = np.random.default_rng(1).normal(size=(200, 3)) @ [[3, 1, 0], [0, 2, 1], [0, 0, 1]]
    dataset = imported(tmp_path, dict(zip("abc", X.T.copy(), strict=True)))
    shares = preview(dataset, Recipe.parse({"columns": [{"names": list("abc")}], "scale": "none", "pca": 2})).shares
    reference = PCA(2).fit(X)
    variances = reference.inverse_transform(reference.transform(X)).var(axis=0)
    assert [shares[name] for name in "abc"] == pytest.approx(variances / variances.sum())


@pytest.mark.parametrize(
    "rules",
    [
        {"filters": ["x < 0.7"], "columns": [{"names": "x", "min": 0.2}]},
        {"drop_duplicates": "key", "columns": [{"names": "x"}]},
        {"group": {"by": "key", "aggregates": COUNT}, "filters": ["x < 0.5", "n > 1"], "columns": [{"names": "n"}]},
    ],
)
def test_estimates_from_a_sample_are_marked_and_close(large, rules):
    recipe = Recipe.parse(rules)
    result, whole = preview(large, recipe), prepare(large.table, recipe, LocalEngine())
    assert result.sample_rows < N
    assert not result.caveat
    assert result.n_kept == pytest.approx(whole.n_kept, rel=0.05)
    assert {r.rule: r.rows for r in result.removed} == pytest.approx({r.rule: r.rows for r in whole.removed}, rel=0.05)


def test_a_few_large_groups_come_with_a_caveat(large):
    result = preview(large, Recipe.parse({"group": {"by": "shop", "aggregates": COUNT}, "columns": [{"names": "n"}]}))
    assert result.n_kept == 3
    assert "only the sample" in result.caveat


def test_among_a_few_large_groups_removed_rows_are_estimated_and_removed_groups_are_counted(large):
    group = {"by": "shop", "aggregates": [*COUNT, {"name": "number", "take": "max", "of": "shop"}]}
    rules = {"group": group, "filters": ["x < 0.5", "number > 0"], "columns": [{"names": "n"}]}
    rows, groups = (removal.rows for removal in preview(large, Recipe.parse(rules)).removed)
    assert (rows, groups) == (pytest.approx(N / 2, rel=0.05), 1)


def test_an_empty_sample_is_not_taken_for_an_empty_table(large):
    with pytest.raises(RecipeError, match="Tried on a sample"):
        preview(large, Recipe.parse({"filters": ["x < 1e-9"], "columns": [{"names": "x"}]}))
