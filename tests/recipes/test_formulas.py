from datetime import date

import pyarrow as pa
import pytest

from clustering.errors import RecipeError
from clustering.recipes.formulas import MAX_DEPTH, MAX_LENGTH, MAX_OPERATIONS
from clustering.recipes.sql import database, select
from tests.recipes.helpers import run

ROWS = {
    "a": [1, 0, -4],
    'Income "net" (k$)': [2.0, 0.0, None],
    "country": ["DE", "it's", None],
    "day": [date(2024, 1, 1), date(2024, 2, 1), date(2024, 3, 1)],
    "value": [2**62, 1, 1],
}


def computed(formula):
    rules = [{"names": "a"}, {"names": "new", "role": "describe"}]
    return run(ROWS, derived=[{"name": "new", "formula": formula}], columns=rules).profile["new"]


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("A / 2 + 1", [1.5, 1, -1]),
        ('a * "Income ""net"" (k$)"', [2, 0, None]),
        ("value * 4", [2.0**64, 4, 4]),
        ("1 / a", [1, None, -0.25]),
        ("a / 2 / 2 - (a - 1)", [0.25, 1, 4]),
        ("ln(a) + log10(a) + sqrt(a)", [1, None, None]),
        ("coalesce(sqrt(a), 7)", [1, 0, 7]),
        ("1 / (1 / a)", [1, None, -4]),
        ("exp(ln(a)) + least(1 / a, 5)", [2, None, None]),
        ("abs(-ln(a)) * 0", [0, None, None]),
        ("a % 0", [None, None, None]),
        ("a ^ 2", [1, 0, 16]),
        ("a / a > 5", ["false", None, "false"]),
        ("if(a > 0, 'up', 'down')", ["up", "down", "down"]),
        ("case when country in ('DE', 'it''s') then 1 else 0 end", [1, 1, 0]),
        ("upper(left(country, 1)) || '!'", ["D!", "I!", None]),
        ("day >= '2024-02-01' and month(day) between 1 and 2", ["false", "true", "false"]),
        ("country is not null and country not like 'D%'", ["false", "true", "false"]),
        ("country || '?, $1 {0}'", ["DE?, $1 {0}", "it's?, $1 {0}", None]),
        ("greatest(a, 0) -- a comment */ ", [1, 0, 0]),
        (" + ".join(["a"] * MAX_OPERATIONS), [MAX_OPERATIONS, 0, -4 * MAX_OPERATIONS]),
        ("a" + " / 1" * (MAX_DEPTH - 1), [1, 0, -4]),
    ],
)
def test_formulas(formula, values):
    assert computed(formula) == values


def test_a_formula_reads_cleaned_columns_and_earlier_formulas():
    outcome = run(
        {"a": [1, -9, None]},
        derived=[{"name": "b", "formula": "a + 1"}, {"name": "c", "formula": "b * 10"}],
        columns=[{"names": "a", "role": "ignore", "missing_codes": -9, "fill": 0}, {"names": "c"}],
    )
    assert outcome.profile["c"] == [20, 10, 10]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("a; select 1", "one expression"),
        ("(select 1) + a", "not allowed"),
        ("select a from input", "not allowed"),
        ("a in input", "not allowed"),
        ("a in (select a from input)", "not allowed"),
        ("a + random()", "not allowed"),
        ("sum(a) over ()", "not allowed"),
        ("repeat(country, 1000000000)", "not allowed"),
        ("country || current_setting('threads')", "not allowed"),
        ("*", "not allowed"),
        ("log(a)", "ln.x. or log10"),
        ("input.a", "double quotes"),
        ("Annual Income", "double quotes"),
        ("a +", "not a complete formula"),
        ("", "empty"),
        ("1 + 1", "at least one column"),
        ("b + 1", "no column “b”"),
        ("country > 1", "In “new”: Cannot compare"),
        ("day > 'soon'", "In “new”: .*soon"),
        ("abs(" * (MAX_DEPTH + 1) + "a" + ")" * (MAX_DEPTH + 1), "levels deep"),
        ("(" * 900 + "a" + ")" * 900, "levels deep|not a complete"),
        ("a" + "+1" * MAX_LENGTH, "characters"),
        ("a" + "+1" * MAX_OPERATIONS * 2, "operations"),
    ],
    ids=lambda text: text[:30],
)
def test_a_formula_that_cannot_be_used_is_explained(formula, message):
    with pytest.raises(RecipeError, match=message):
        computed(formula)


def test_of_formulas_that_run_together_the_faulty_one_is_named():
    derived = [{"name": "good", "formula": "a + 1"}, {"name": "bad", "formula": "country = 1"}]
    with pytest.raises(RecipeError, match=r"In “bad”: .*DE"):
        run(ROWS, derived=derived, columns=[{"names": ["good", "bad"]}])


def test_a_filter_must_be_a_condition():
    with pytest.raises(RecipeError, match="true or false"):
        run(ROWS, filters=["a + 1"], columns=[{"names": "a"}])


def test_neither_guard_lets_a_formula_read_a_file(tmp_path):
    path = tmp_path / "note.csv"
    path.write_text("x\n1\n")
    with pytest.raises(RecipeError, match="not allowed"):
        computed(f"a + (select x from read_csv('{path}'))")
    with pytest.raises(RecipeError, match="Cannot access file"):
        select([f"(SELECT x FROM read_csv('{path}'))"], pa.table({"a": [1]}))
    with pytest.raises(RecipeError, match="Cannot change configuration"), database() as connection:
        connection.execute("SET enable_external_access = true")


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ('country = "DE"', "write 'DE' in single quotes"),
        ("country = DE", "write 'DE' in single quotes"),
        ("a > 3,500", "decimal point and no other marks"),
        ("day > 2024-01-01", "as in '2024-01-01'"),
        ("country = 'de'", "Text must match whole and in letter case"),
    ],
)
def test_a_slip_in_a_filter_gets_advice(condition, advice):
    with pytest.raises(RecipeError, match=advice):
        run(ROWS, filters=[condition], columns=[{"names": "a"}])


def test_a_filter_counts_gaps_apart_and_says_when_its_text_matches_nothing():
    prepared = run(ROWS, filters=["country != 'de'"], columns=[{"names": "a"}]).prepared
    assert [(each.rule, each.rows) for each in prepared.removed] == [
        ("Lacks a value for the filter country != 'de'", 1)
    ]
    assert prepared.notes[0].startswith("No row fails the filter country != 'de'.")
