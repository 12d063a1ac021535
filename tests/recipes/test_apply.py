"""A fitted recipe on other tables and other engines."""

from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.errors import RecipeError
from clustering.recipes import exchanges
from clustering.recipes.fitted import FittedRecipe
from clustering.recipes.pipeline import apply, prepare
from clustering.recipes.schema import SCALES, Recipe
from clustering.sources.frames import table_from
from tests.recipes.helpers import joined, run, score


def orders(n=120):
    rng = np.random.default_rng(0)

    def with_gaps(values):
        return pa.array(values, mask=rng.random(n) < 0.08)

    return {
        "Key": with_gaps(rng.integers(0, 25, n)),
        "Price": with_gaps(np.where(rng.random(n) < 0.05, -200, rng.lognormal(2, 1, n))),
        "Units": with_gaps(rng.integers(0, 9, n)),
        "Kind": with_gaps(rng.choice(["a", "b", "c", "?"], n, p=[0.5, 0.4, 0.04, 0.06])),
        "At": pa.array([datetime(2024, 1, 1) + timedelta(hours=int(hours)) for hours in rng.integers(0, 900, n)]),
        "Unused": rng.random(n),
    }


def maybe(required=None, **optional):
    choices = {name: st.sampled_from(values) for name, values in optional.items()}
    return st.fixed_dictionaries({}, optional=choices).map(lambda rule: (required or {}) | rule)


def number_rule(name):
    return maybe(
        {"names": name}, missing_codes=[[-200]], min=[1], outside=["missing", "cap"], fill=["mean", "median", 2],
        outliers=["cap", "drop"], outlier_test=["sd", "percentile"], multiply=[3], divide=[7], log=[True],
        scale=SCALES, weight=[0.5],
    )  # fmt: skip


DERIVED = [{"name": "hour", "part": "hour", "of": "At"}, {"name": "spend", "formula": "price * units"}]
TAKES = {"count": None, "distinct": "Kind", "sum": "spend", "mean": "Price", "min": "Units", "max": "hour"}
TAKES |= {"recency": "At"}
GROUP = {"by": "Key", "aggregates": [{"name": take, "take": take, "of": of} for take, of in TAKES.items()]}


@st.composite
def recipes(draw):
    if draw(st.booleans()):
        rules = {"group": GROUP, "columns": [draw(number_rule(list(TAKES)[:3])), draw(number_rule(list(TAKES)[3:]))]}
    else:
        columns = [
            draw(number_rule(["Price", "spend"])),
            draw(maybe({"names": "Kind"}, missing_codes=["?"], fill=["none"], rare_share=[0.1], role=["describe"])),
            draw(maybe({"names": "hour"}, cycle=[24])),
            draw(maybe({"names": "Units"}, role=["weight"], fill=[1, "median"])),
            draw(maybe({"names": "Key"}, role=["id"], category=[True])),
        ]
        rules = {"columns": columns}
    others = maybe(
        filters=[["units < 8"]], drop_duplicates=[True, ["Key", "Units"]], sample=[0.8], scale=SCALES,
        unit_length=[True], pca=[2, 0.9],
    )  # fmt: skip
    return Recipe.parse(rules | draw(others) | {"derived": DERIVED})


@settings(max_examples=60)
@given(recipes())
def test_the_stored_recipe_gives_its_training_table_the_same_points(recipe):
    engine, columns = LocalEngine(1), orders()
    trained = joined(prepare(table_from(pa.table(columns), engine, 50), recipe, engine, seed=3))
    fitted = FittedRecipe.model_validate_json(trained.prepared.fitted.model_dump_json())
    assert fitted == trained.prepared.fitted

    rearranged = pa.table({name.upper(): columns[name] for name in reversed(columns)} | {"extra": columns["Key"]})
    scored = joined(apply(table_from(rearranged, engine, 50), fitted, engine))
    assert np.isfinite(trained.X).all()
    assert trained.X.shape[1] == len(fitted.dimension_names)
    assert scored.X.tobytes() == trained.X.tobytes()
    assert (scored.rows, scored.ids, scored.profile) == (trained.rows, trained.ids, trained.profile)
    assert scored.removed == trained.removed


def test_new_rows_get_the_training_statistics_and_unseen_levels_are_counted():
    rules = [{"names": "x", "fill": "mean"}, {"names": "kind", "rare_share": 0.3}]
    trained = run({"x": [0, 0, 4, 4], "kind": ["1", "1", "1", "2"]}, columns=rules, scale="standard")
    scored = score({"x": [None, 3.0, 100], "kind": [1, 2, 3]}, trained)
    assert scored.X.tolist() == [[0, 1, 0], [0.5, 0, 1], [49, 0, 1]]
    assert scored.prepared.unseen == {"kind": 1}


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"z": [1]}, "lacks “x” and “y”"), ({"x": [1], "y": ["high"]}, "“y” should hold whole numbers.*“high”")],
)
def test_a_missing_or_mistyped_column_is_named(columns, message):
    with pytest.raises(RecipeError, match=message):
        score(columns, run({"x": [1], "y": [2], "z": [3]}, columns=[{"names": ["x", "y"]}]))


def test_an_empty_column_of_new_data_is_filled_whatever_its_type():
    trained = run({"x": [1, 3]}, columns=[{"names": "x", "fill": "median"}])
    assert score({"x": pa.nulls(2, pa.string())}, trained).profile == {"x": [2, 2]}


def test_spark_gives_the_same_bytes_as_threads(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(exchanges, "ROWS_PER_PART", 50)
    columns = [{"names": list(TAKES), "fill": "median", "outliers": "cap"}]
    recipe = Recipe.parse({"derived": DERIVED, "drop_duplicates": True, "group": GROUP, "columns": columns, "pca": 3})
    outcomes = []
    for engine in (LocalEngine(1), LocalEngine(3), SparkEngine(spark, tmp_path, partitions=2)):
        with engine:
            outcome = joined(prepare(table_from(pa.table(orders()), engine, 17), recipe, engine))
            outcomes.append((outcome.X.tobytes(), outcome.ids, outcome.prepared.fitted.model_dump_json()))
    assert outcomes[0] == outcomes[1] == outcomes[2]
