"""Each rule against a case worked by hand or an independent library."""

from datetime import date, datetime, time, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.preprocessing import MinMaxScaler, StandardScaler, normalize

from clustering.errors import RecipeError
from clustering.recipes import duplicates, exchanges
from clustering.recipes.sql import quote
from clustering.recipes.statistics import Distribution
from tests.recipes.helpers import run

RANDOM = np.random.default_rng(0).normal(size=(101, 3)) @ [[3, 1, 0], [0, 2, 1], [0, 0, 0.1]] + 1e6
ABC = dict(zip("abc", RANDOM.T.copy(), strict=True))
COUNT_BY_KIND = {"by": "kind", "aggregates": [{"name": "n", "take": "count"}]}


def test_roles_decide_where_a_column_goes():
    columns = {"id": ["007", "b", "c"], "x": [1, 2, 3], "note": ["u", None, "v"], "w": [2, 0, 0.5], "z": [9, 9, 9]}
    roles = {"note": "describe", "X": "feature", "id": "id", "w": "weight"}
    outcome = run(columns, columns=[{"names": name, "role": role} for name, role in roles.items()])
    assert outcome.X.tolist() == [[1], [3]]
    assert outcome.ids == {"id": ["007", "b", "c"]}
    assert list(outcome.profile.items()) == [("x", [1, 3]), ("note", ["u", "v"])]
    assert outcome.prepared.blocks[0].get().sample_weight.tolist() == [2, 0.5]
    assert outcome.removed == {"w is not above 0": 1}


@pytest.mark.parametrize(("fill", "value"), [("mean", 4), ("median", 2.5), (0, 0), (0.5, 0.5)])
def test_gaps_and_missing_codes_are_filled(fill, value):
    outcome = run({"x": [1, -200, 2, None, 3, 10]}, columns=[{"names": "x", "missing_codes": [-200], "fill": fill}])
    assert outcome.profile["x"] == [1, value, 2, value, 3, 10]
    assert outcome.prepared.notes == ("Missing values filled: x (2).",)


def test_a_row_counts_under_the_first_rule_that_removes_it():
    outcome = run(
        {"x": [1, 99, None, 4, 5, None, 5], "y": [1, 0, 0, 0, 1, 1, 1]},
        columns=[{"names": "x", "max": 10}],
        filters=["y = 1"],
        drop_duplicates=True,
    )
    assert outcome.rows == [0, 4]
    assert list(outcome.removed.items()) == [
        ("x is outside its valid range", 1),
        ("Fails the filter y = 1", 2),
        ("Repeats an earlier row", 1),
        ("x is missing", 1),
    ]


@pytest.mark.parametrize(("outside", "values"), [("drop", [0, 9]), ("cap", [0, 0, 9, 9]), ("missing", [5, 0, 9, 5])])
def test_valid_range_includes_its_ends(outside, values):
    rule = {"names": "x", "min": 0, "max": 9, "outside": outside, "fill": 5}
    assert run({"x": [-1, 0, 9, 10]}, columns=[rule]).profile["x"] == values


@pytest.mark.parametrize("test", ["iqr", "sd", "percentile"])
def test_outliers_are_capped_or_dropped(test):
    x = np.append(np.random.default_rng(1).normal(size=199), [40, -30])
    q1, q3, p1, p99 = np.quantile(x, [0.25, 0.75, 0.01, 0.99], method="averaged_inverted_cdf")
    low, high = {
        "iqr": (q1 - 3 * (q3 - q1), q3 + 3 * (q3 - q1)),
        "sd": (x.mean() - 3 * x.std(), x.mean() + 3 * x.std()),
        "percentile": (p1, p99),
    }[test]
    rule = {"names": "x", "outlier_test": test}
    assert_allclose(run({"x": x}, 50, columns=[rule | {"outliers": "cap"}]).X[:, 0], x.clip(low, high))
    assert_allclose(run({"x": x}, 50, columns=[rule | {"outliers": "drop"}]).X[:, 0], x[(x >= low) & (x <= high)])


def test_a_mostly_zero_column_is_not_capped_flat():
    assert run({"x": [0] * 9 + [5]}, columns=[{"names": "x", "outliers": "cap"}]).X.max() == 5


def test_date_parts():
    expected = {
        "year": 2023, "quarter": 4, "month": 12, "week": 52, "day": 31, "day_of_year": 365, "weekday": 7,
        "hour": 18, "minute": 45, "time_of_day": 18.75, "days_since": 1.78125, "days_until": -1.78125,
    }  # fmt: skip
    derived = [{"name": part, "part": part, "of": "at", "date": "2023-12-30"} for part in expected]
    outcome = run({"at": [datetime(2023, 12, 31, 18, 45)]}, derived=derived, columns=[{"names": list(expected)}])
    assert outcome.profile == {part: [value] for part, value in expected.items()}


def test_23_lies_as_near_to_midnight_as_1_does():
    outcome = run(
        {"at": [time(23), time(0), time(1), time(12)]},
        derived=[{"name": "hour", "part": "hour", "of": "at"}],
        columns=[{"names": "hour", "cycle": 24}],
        scale="standard",
    )
    step = 2 * np.sin(np.pi / 24)
    assert_allclose(np.linalg.norm(outcome.X - outcome.X[1], axis=1), [step, 0, step, 2])
    assert outcome.profile["hour"] == [23, 0, 1, 12]


def test_transforms_change_distances_but_not_the_profile():
    rule = {"names": "x", "multiply": 3, "divide": 2, "log": True, "weight": 10}
    outcome = run({"x": [0, 2, -6]}, columns=[rule])
    assert_allclose(outcome.X[:, 0], [0, 10 * np.log(4), -10 * np.log(10)])
    assert outcome.profile["x"] == [0, 2, -6]


def test_scaling_a_lone_column_leaves_its_values_as_they_are():
    outcome = run({"x": [1.0, 3.0]}, columns=[{"names": "x"}], scale="standard")
    assert (outcome.X.tolist(), outcome.profile["x"]) == ([[-1], [1]], [1, 3])


def robust(X):
    low, middle, high = np.quantile(X, [0.25, 0.5, 0.75], axis=0, method="averaged_inverted_cdf")
    return (X - middle) / (high - low)


@pytest.mark.parametrize(
    ("scale", "reference"),
    [("standard", StandardScaler().fit_transform), ("minmax", MinMaxScaler().fit_transform), ("robust", robust)],
)
def test_scaling(scale, reference):
    assert_allclose(run(ABC, 7, columns=[{"names": list(ABC)}], scale=scale).X, reference(RANDOM), atol=1e-8)


@pytest.mark.parametrize("scale", ["standard", "robust"])
def test_a_weight_acts_as_repeated_rows(scale):
    weights = np.arange(101) % 3 + 1
    rules = [{"names": list(ABC), "outliers": "cap", "outlier_cutoff": 0.5}]
    weighted = run(ABC | {"w": weights}, 7, columns=[*rules, {"names": "w", "role": "weight"}], scale=scale, pca=2)
    repeated = run({name: x.repeat(weights) for name, x in ABC.items()}, 7, columns=rules, scale=scale, pca=2)
    assert_allclose(weighted.X.repeat(weights, axis=0), repeated.X, atol=1e-8)


def test_unit_length_leaves_a_zero_row_at_zero():
    X = np.array([[3.0, 4], [0, 0], [-1, 1]])
    assert_allclose(
        run({"a": X[:, 0], "b": X[:, 1]}, columns=[{"names": ["a", "b"]}], unit_length=True).X, normalize(X)
    )


@pytest.mark.parametrize("pca", [1, 2, 0.95])
def test_pca_agrees_with_scikit_learn(pca):
    reference = PCA(pca, svd_solver="full").fit(RANDOM)
    outcome = run(ABC, 7, columns=[{"names": list(ABC)}], pca=pca)
    assert_allclose(outcome.X, reference.transform(RANDOM), atol=1e-7)
    restored = reference.inverse_transform(outcome.X) - reference.mean_
    assert_allclose(outcome.prepared.fitted.squares_by_feature(outcome.X), restored**2, atol=1e-6)


@pytest.mark.parametrize("scale", ["standard", "minmax", "robust", "none"])
def test_a_category_weighs_no_more_than_one_number(scale):
    outcome = run(
        {"a": ABC["a"], "kind": [f"k{at % 20}" for at in range(101)]},
        7,
        columns=[{"names": ["a", "kind"]}],
        scale=scale,
    )
    number, category = outcome.prepared.fitted.squares_by_feature(outcome.X - outcome.X.mean(axis=0)).sum(axis=0)
    assert 0.9 * number < category <= number


def test_rare_levels_are_pooled():
    outcome = run({"kind": ["b"] * 4 + ["a"] * 4 + ["x", "y"]}, columns=[{"names": "kind", "rare_share": 0.2}])
    assert outcome.prepared.fitted.dimension_names == ("kind = a", "kind = b", "kind = (rare)")
    assert outcome.X[[0, 4, 8, 9]].tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 1]]
    assert outcome.profile["kind"][-2:] == ["x", "y"]


def test_codes_and_conditions_are_categories_with_a_level_for_gaps():
    outcome = run(
        {"code": [1, 2, None, 1], "flag": [True, None, False, True]},
        columns=[{"names": "code", "category": True, "fill": 0}, {"names": "flag", "fill": "(missing)"}],
    )
    assert outcome.profile == {"code": ["1", "2", "0", "1"], "flag": ["true", "(missing)", "false", "true"]}


def test_a_constant_contributes_nothing_and_is_pointed_out():
    outcome = run({"x": np.arange(1000), "c": [14.62] * 1000}, 333, columns=[{"names": ["x", "c"]}], scale="standard")
    assert not outcome.X[:, 1].any()
    assert outcome.prepared.constant == ("c",)
    assert "contributes nothing" in outcome.prepared.notes[0]


def test_the_sample_follows_the_seed_and_not_the_block_borders():
    def sampled(block_rows, seed):
        return run({"x": np.arange(2000)}, block_rows, seed, columns=[{"names": "x"}], sample=0.25).rows

    assert sampled(2000, 1) == sampled(77, 1) != sampled(77, 2)
    assert 430 < len(sampled(77, 1)) < 570


@pytest.fixture
def sales(monkeypatch):
    monkeypatch.setattr(exchanges, "ROWS_PER_PART", 100)
    rng = np.random.default_rng(2)
    frame = pd.DataFrame({
        "customer": rng.choice([f"c{at}" for at in range(40)] + [None], 400),
        "invoice": rng.integers(0, 6, 400),
        "price": np.where(rng.random(400) < 0.1, np.nan, rng.integers(1, 4, 400)),
        "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 3, 400) * 36, unit="h"),
    })  # fmt: skip
    return frame


@pytest.mark.parametrize("keys", [True, ["customer", "price"]])
def test_duplicates_are_found_across_blocks(sales, keys):
    outcome = run(sales, 37, columns=[{"names": "invoice"}], drop_duplicates=keys)
    assert outcome.rows == sales.drop_duplicates(None if keys is True else keys).index.tolist()
    assert len(outcome.rows) < 400


def test_transactions_become_customers(sales):
    takes = {"rows": ("count", None), "orders": ("distinct", "invoice"), "recency": ("recency", "at")}
    takes |= {take: (take, "price") for take in ("count", "sum", "mean", "min", "max")}
    outcome = run(
        sales,
        37,
        group={"by": "customer", "aggregates": [{"name": n, "take": t, "of": of} for n, (t, of) in takes.items()]},
        derived=[{"name": "basket", "formula": '"sum" / orders'}],
        filters=["invoice > 0", "orders > 3"],
        columns=[{"names": [*takes, "basket"]}],
    )
    groups = sales[sales.invoice > 0].groupby("customer")
    expected = groups.price.agg(["count", "sum", "mean", "min", "max"]).assign(
        rows=groups.size(),
        orders=groups.invoice.nunique(),
        recency=(sales["at"].max() - groups["at"].max()) / pd.Timedelta(days=1),
        basket=lambda frame: frame["sum"] / frame.orders,
    )
    customers = [outcome.ids["customer"][row] for row in outcome.rows]
    assert sorted(customers) == expected.index[expected.orders > 3].tolist()
    assert_allclose(outcome.X, expected.loc[customers, [*takes, "basket"]])
    assert len(outcome.prepared.blocks) == 4
    assert outcome.removed == {
        "Fails the filter invoice > 0": (sales.invoice == 0).sum(),
        "customer is missing": sales[sales.invoice > 0].customer.isna().sum(),
        "Fails the filter orders > 3": (expected.orders <= 3).sum(),
    }


@pytest.mark.parametrize("fill", [0, 0.0])
def test_a_key_that_is_filled_in_only_some_blocks_stays_one_group(monkeypatch, fill):
    monkeypatch.setattr(exchanges, "ROWS_PER_PART", 1)
    rules = [{"names": "n"}, {"names": "kind", "role": "id", "fill": fill}]
    outcome = run({"kind": [1, 2, 0, 1, 2, None]}, group=COUNT_BY_KIND, columns=rules, scale="robust", pca=1)
    assert outcome.profile["n"] == [2, 2, 2]


def test_blocks_that_lose_all_their_rows_do_no_harm():
    columns = {"x": [0, 0, 0, 1, 2, 4], "kind": list("zzzaab")}
    rules = {"columns": [{"names": "x", "fill": "median"}, {"names": "kind"}], "scale": "robust", "pca": 2}
    filtered = run(columns, filters=["x > 0"], drop_duplicates=True, **rules)
    assert_allclose(filtered.X, run({name: values[3:] for name, values in columns.items()}, **rules).X)


def test_a_missing_code_is_found_among_32_bit_floats():
    assert run({"x": np.float32([1, -999.9])}, columns=[{"names": "x", "missing_codes": -999.9}]).rows == [0]


def test_the_missing_code_0_covers_a_zero_with_a_minus_sign():
    assert run({"x": [1, 0.0, -0.0]}, columns=[{"names": "x", "missing_codes": 0}]).rows == [0]


def test_keys_with_the_same_hash_are_not_taken_for_duplicates(sales, monkeypatch):
    monkeypatch.setattr(duplicates, "key_hashes", lambda keys: np.zeros(len(keys), np.uint64))
    outcome = run(sales, 37, columns=[{"names": "invoice"}], drop_duplicates=True)
    assert outcome.rows == sales.drop_duplicates().index.tolist()


@pytest.mark.parametrize("name", ["key0", "key_hash", "count(*)", 'a, "b" -- {c}?', "1", "$1; x.y"])
def test_any_name_can_be_a_key_and_be_summarised(monkeypatch, name):
    monkeypatch.setattr(exchanges, "ROWS_PER_PART", 2)
    aggregates = [{"name": take, "take": take, "of": name} for take in ("sum", "distinct")]
    outcome = run(
        {name: [1, 2, 2, 2, 9], "other": [1, 1, 1, 2, 1]},
        filters=[f"{quote(name)} < 5"],
        drop_duplicates=True,
        group={"by": name, "aggregates": aggregates},
        columns=[{"names": ["sum", "distinct"]}],
    )
    assert sorted(outcome.X.tolist()) == [[1, 1], [4, 1]]


def test_recency_counts_up_to_a_given_date():
    group = {"by": "key", "aggregates": [{"name": "r", "take": "recency", "of": "day", "as_of": "2024-01-11"}]}
    columns = {"key": [2, 1, 2], "day": [date(2024, 1, 1), date(2024, 1, 2), date(2024, 1, 8)]}
    assert run(columns, group=group, columns=[{"names": "r"}]).profile == {"r": [9, 3]}


@pytest.mark.parametrize(
    ("values", "dtype"), [([1, 0.5], np.float32), ([1, 0.1], np.float64), ([2**24 + 1, 0], np.float64)]
)
def test_float32_is_used_only_where_it_loses_nothing(values, dtype):
    X = run({"x": values}, columns=[{"names": "x"}]).prepared.blocks[0].get().X
    assert (X.dtype, X[:, 0].tolist()) == (dtype, values)


def test_quantiles_of_many_values_are_close_and_take_bounded_memory():
    values = np.sort(np.random.default_rng(3).lognormal(size=200_000))
    merged = Distribution()
    for block in np.split(values, 8):
        merged = merged.merge(Distribution.of(block, None, limit=1024))
    assert len(merged.points[0]) <= 1024
    for share in (0.01, 0.5, 0.99):
        assert np.mean(values <= merged.quantiles(share)[0]) == pytest.approx(share, abs=0.002)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"columns": [{"names": "prize"}]}, "no column “prize”. Did you mean “price”"),
        ({"columns": [{"names": "price", "role": "id"}]}, "nothing to cluster on"),
        ({"columns": [{"names": "day"}]}, "Derive a part"),
        ({"columns": [{"names": "kind", "log": True}]}, "“kind” holds text, so it cannot be multiplied"),
        ({"columns": [{"names": "kind", "fill": "mean"}]}, "cannot be filled with a mean"),
        ({"columns": [{"names": "price", "fill": "zero"}]}, "must be numbers, not “zero”"),
        ({"columns": [{"names": "price", "min": 5}]}, r"leave no rows. Removed: price is outside its valid range \(2"),
        ({"columns": [{"names": "price", "min": 5}], "scale": "standard", "pca": 1}, "leave no rows"),
        ({"columns": [{"names": "price", "min": 5, "outside": "missing", "fill": "mean"}]}, "has no values"),
        ({"columns": [{"names": "price", "multiply": 1e200}]}, "too large"),
        ({"derived": [{"name": "h", "part": "hour", "of": "day"}]}, "“day” holds dates, so it has no hour"),
        ({"derived": [{"name": "PRICE", "formula": "price"}]}, "already a column"),
        ({"group": COUNT_BY_KIND, "columns": [{"names": "price"}]}, "After grouping"),
        ({"group": {"by": "day", "aggregates": [{"name": "n", "take": "sum", "of": "kind"}]}}, "has no sum"),
    ],
)  # fmt: skip
def test_rules_that_do_not_fit_the_data_are_explained(rules, message):
    with pytest.raises(RecipeError, match=message):
        run({"price": [1, 2], "kind": ["a", "b"], "day": [date(2024, 1, 1)] * 2}, **rules)


def test_a_category_with_too_many_levels_is_refused():
    with pytest.raises(RecipeError, match="more than 10,000 different values"):
        run({"id": [str(at) for at in range(10_001)]}, 6000, columns=[{"names": "id"}])


@pytest.mark.parametrize("rules", [{}, {"scale": "standard"}, {"scale": "robust", "pca": 2}])
def test_narrow_numbers_give_what_wide_ones_give(rules):
    values = [[250, None, 0, 17, 255, 3]] * 20 + [[0.1, 7, None, 2, 1, 5]]
    narrow = {f"x{at}": pa.array(each, pa.uint8() if at < 20 else pa.float32()) for at, each in enumerate(values)}
    wide = {name: column.cast(pa.float64()) for name, column in narrow.items()}
    names = list(narrow)
    columns = [
        {"names": names[0], "fill": 300},
        {"names": names[1:-1], "multiply": 2},
        {"names": names[-1], "log": True},
    ]
    ours, reference = (run(table, columns=columns, **rules) for table in (narrow, wide))
    assert (ours.X.tolist(), ours.profile) == (reference.X.tolist(), reference.profile)
    if not rules:
        assert ours.X[0].tolist() == [250, *[500] * 19, np.log1p(float(np.float32(0.1)))]


def test_weekday_hour_and_minute_hold_before_1970_and_with_gaps():
    moments = [datetime(1903, 1, 1) + timedelta(minutes=777_773 * step, seconds=59) for step in range(80)]
    table = {"at": [*moments, None], "day": [moment.date() for moment in moments] + [None]}
    parts = [("weekday", "day"), ("weekday", "at"), ("hour", "at"), ("minute", "at")]
    derived = [{"name": f"{part} of {of}", "part": part, "of": of} for part, of in parts]
    outcome = run(table, block_rows=50, derived=derived, columns=[{"names": [each["name"] for each in derived]}])
    assert outcome.X.tolist() == [[at.isoweekday(), at.isoweekday(), at.hour, at.minute] for at in moments]


@pytest.mark.parametrize("step", [timedelta(hours=5), timedelta(days=400)], ids=["many rows a day", "few"])
def test_calendar_parts_agree_with_python_around_1970_and_with_gaps(step):
    moments = [datetime(1970, 1, 1) + step * at for at in range(-60, 60)]
    parts = ["year", "quarter", "month", "week", "day", "day_of_year", "weekday"]
    derived = [{"name": part, "part": part, "of": "at"} for part in parts]
    outcome = run({"at": [None, *moments]}, block_rows=200, derived=derived, columns=[{"names": parts}])
    assert outcome.X.tolist() == [
        [at.year, (at.month + 2) // 3, at.month, at.isocalendar().week, at.day, int(f"{at:%j}"), at.isoweekday()]
        for at in moments
    ]
