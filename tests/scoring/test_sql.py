"""The exported query, on DuckDB and a real PostgreSQL, against our own scoring."""

from datetime import date, datetime, time

import numpy as np
import pyarrow as pa
import pytest

from clustering import score
from clustering.errors import ModelError
from clustering.model import Model
from clustering.recipes.formulas import FUNCTIONS
from clustering.scoring.sql import model_sql
from tests.scoring.helpers import in_duckdb, in_postgresql, train

ODD = pa.table(
    {
        "x": [2.5, -2.5, 0.0, 0.5, 7.0, -8.0, 1234.565, None, 3.0, -900.0, float("nan"), float("inf")],
        "n": [2, 3, 0, -1, None, 4, 2, 1, 0, 700, 5, 6],
        "s": ["a", "B", "p a d", "a\\b", "it's", "50%", None, "Z", "ab", "b", "é", "_"],
        "at": [datetime(2020 + month, month, 2 * month, 2 * month - 1, month) for month in range(1, 13)],
        "day": [date(2024, month, 3) for month in range(1, 13)],
        "clock": [time(hour % 3, 30) for hour in range(12)],
        "base": np.arange(12.0),
    }
)
FORMULAS = [
    "x / n", "n / 4 + 1 / 2", "x % 2", "n % -3", "x ^ n", "x ^ 0.5", "-x * 0.1", "abs(x) + sign(x)", "round(x)",
    "round(x, 2)", "round(x, -2)", "floor(x) + ceil(x)", "sqrt(x)", "exp(x)", "ln(x)", "log10(x)", "log(n, x)",
    "sin(x) + cos(radians(n))", "least(x, n) + greatest(x, n, 1)", "coalesce(sqrt(ln(x / n)), -1)",
    "if(x / n > 1, 1, 0)", "case when x between 0 and 3 then 1 when n in (3, 4) then 2 end", "x is null or not n > 2",
    "s < 'a'", "lower(s) >= 'b'", "upper(trim(s))", "s like 'a\\%'", "s not like '_'", "s ilike 'b%'",
    "length(s) / 2", "left(s, 1) || '-' || right(s, -1)", "s = 'it''s'", "greatest(s, 'C')", "s not in ('a', 'b')",
    'year("at") / 2 + month("at") + day(day) + hour("at")', "\"at\" >= '2026-01-01'", "hour(clock)", "x is not null",
    "s not ilike 'B'",
]  # fmt: skip


def assert_same_labels(model, rows, answers):
    scores = score(model, rows).table.to_pydict()
    assert any(scores["cluster"])
    for answer in answers:
        distances = np.array([[row["cluster_distance"] for row in answer], scores["distance"]], float)
        np.testing.assert_allclose(*distances, rtol=1e-9, atol=1e-9)
        assert [(row["cluster"], row["cluster_name"]) for row in answer] == list(
            zip(scores["cluster"], scores["name"], strict=True)
        )


def with_formula(formula):
    rules = {"derived": [{"name": "y", "formula": formula}], "columns": [{"names": ["y", "base"]}], "scale": "none"}
    return train(ODD, rules, k=2).model


def test_the_formulas_use_every_function():
    assert [name for name in FUNCTIONS if f"{name}(" not in " ".join(FORMULAS)] == []


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_means_the_same_in_each_database(databases, formula):
    model = with_formula(formula)
    assert_same_labels(model, ODD, databases(model, ODD))


@pytest.mark.parametrize(("formula", "cause"), [("x % 0.1", "divisor of %"), ("s || n", "must join text")])
def test_a_formula_that_postgresql_would_change_is_named(databases, formula, cause):
    model = with_formula(formula)
    with pytest.raises(ModelError, match=cause) as refusal:
        model_sql(model, dialect="postgresql")
    assert f"“{formula}” has no faithful translation" in str(refusal.value)
    assert_same_labels(model, ODD, databases(model, ODD, ["duckdb"]))


@pytest.mark.parametrize("name", ["x", "n", "s", "at", "day", "clock"])
def test_a_category_of_any_type_with_unseen_levels(databases, name):
    rules = {"columns": [{"names": name, "category": True, "rare_share": 0.15}, {"names": "base"}]}
    model = train(ODD.take([0, 0, 0, 1, 1, 1, 2, 3, 4]), rules).model
    assert_same_labels(model, ODD, databases(model, ODD))


def test_keeping_the_first_duplicate_before_grouping_is_refused_unless_the_rows_are_alike(databases):
    rows = pa.table({"who": [1, 1, 1, 2, 3, 3], "bill": [1, 1, 2, 3, 4, 4], "paid": [5.0, 6, 7, 8, 30, 30]})
    group = {"by": "who", "aggregates": [{"name": "spend", "take": "sum", "of": "paid"}]}
    rules = {"group": group, "columns": [{"names": "spend"}]}
    with pytest.raises(ModelError, match=r"Removing duplicates before grouping has no faithful.*“who” and “paid”"):
        model_sql(train(rows, rules | {"drop_duplicates": ["bill"]}, k=2).model)
    model = train(rows, rules | {"drop_duplicates": ["who", "paid"]}, k=2).model
    assert_same_labels(model, rows, databases(model, rows))


def test_ties_go_to_the_lower_cluster(databases):
    model = train({"x": [0, 0, 0, 2, 2]}, {"columns": [{"names": "x"}], "scale": "none"}, k=2).model
    assert [answer[0]["cluster"] for answer in databases(model, pa.table({"x": [1]}))] == [1, 1]


def test_a_wide_table(databases):
    rows = pa.table({f"x{at}": column for at, column in enumerate(np.random.default_rng(0).random((200, 20)))})
    model = train(rows, {"columns": [{"names": rows.column_names}], "unit_length": True, "pca": 3}).model
    assert_same_labels(model, rows, databases(model, rows))


def test_names_stay_text(databases):
    name, level = 'a"; DROP TABLE my_table; --\\', "x'); DROP TABLE my_table; --\\"
    rows = pa.table({name: [1.0, 2, 9, 10], "name": [level, level, "b", "b"]})
    content = train(rows, {"columns": [{"names": [name, "name"]}]}, k=2).model.model_dump(mode="json")
    content["solutions"][0]["names"] = ["\\'; SELECT 1; --", "%s\n-- $$"]
    model = Model.model_validate(content)
    assert_same_labels(model, rows, databases(model, rows))


def test_the_table_may_be_in_a_schema_and_its_labels_can_be_stored(postgres):
    model = with_formula("x + 1")
    query = model_sql(model, dialect="postgresql", table="public.my_table").rstrip(";\n")
    postgres_rows = in_postgresql(postgres, ODD, f"WITH stored AS ({query}) SELECT * FROM stored")
    assert list(postgres_rows[0]) == [*ODD.column_names, "cluster", "cluster_name", "cluster_distance"]


@pytest.mark.parametrize(
    ("options", "message"), [({"dialect": "mysql"}, "duckdb, postgresql"), ({"table": "a."}, "a.")]
)
def test_a_wrong_dialect_or_table_is_refused(options, message):
    with pytest.raises(ModelError, match=message):
        model_sql(with_formula("x + 1"), **options)


def test_new_labels_replace_old_ones_in_duckdb():
    model = train({"x": [0, 1, 10]}, {"columns": [{"names": "x"}]}, k=2).model
    rows = pa.table({"x": [0, 10], "Cluster": [7, 7], "cluster_name": ["old"] * 2, "cluster_of": [1, 2]})
    answer = in_duckdb(rows, f"SELECT * FROM ({model_sql(model).rstrip().rstrip(';')}) ORDER BY x")
    assert list(answer[0]) == ["x", "cluster_of", "cluster", "cluster_name", "cluster_distance"]
    assert [row["cluster"] for row in answer] == list(score(model, rows).labels)
