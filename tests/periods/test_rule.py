import re
from pathlib import Path
from typing import get_args

import pandas as pd
import pytest

from clustering.engines.local import LocalEngine
from clustering.errors import RecipeError
from clustering.recipes.pipeline import prepare
from clustering.recipes.schema import MAX_PARTS, Period, Recipe, Split
from clustering.recipes.splitting import find_parts
from clustering.sources.frames import table_from

MANUAL = (Path(__file__).parents[2] / "docs" / "periods.md").read_text(encoding="utf-8")
MOMENTS = pd.to_datetime(
    ["1969-12-31 23:59", "1970-01-01 00:00", "1970-03-31 23:59", "1970-04-01 00:00", "1972-02-29 12:00", None]
)


def parts(values, rules=None, **split):
    frame = pd.DataFrame({"by": values, "x": range(len(values))})
    recipe = Recipe.parse({"columns": [{"names": "x"}], "split": {"by": "BY", **split}, **(rules or {})})
    with LocalEngine(1) as engine:
        prepared = prepare(table_from(frame, engine, block_rows=2), recipe, engine)
        found = [(part.name, part.n_kept) for part in find_parts(prepared, engine)]
    return found, {removal.rule: removal.rows for removal in prepared.removed}


def test_a_period_holds_both_of_its_ends_to_the_last_minute():
    periods = [{"start": "1972-02", "end": "1972-02"}, {"start": 1970, "end": "1970-03-31", "name": "Winter"}]
    found, removed = parts(MOMENTS, periods=[*periods, {"start": 1980, "end": 1984}])
    assert found == [("Winter", 2), ("1972-02", 1), ("1980-1984", 0)]
    assert removed == {"by is missing": 1, "by is in none of the periods": 2}


@pytest.mark.parametrize(
    ("every", "expected"),
    [
        ("year", [("1969", 1), ("1970", 3), ("1972", 1)]),
        ("quarter", [("1969-Q4", 1), ("1970-Q1", 2), ("1970-Q2", 1), ("1972-Q1", 1)]),
        ("month", [("1969-12", 1), ("1970-01", 1), ("1970-03", 1), ("1970-04", 1), ("1972-02", 1)]),
    ],
)
def test_calendar_periods(every, expected):
    assert parts(MOMENTS, every=every)[0] == expected
    assert parts(MOMENTS.date[:-1], every=every)[0] == expected


def test_values_are_ordered_as_numbers_or_as_words():
    assert parts([10, 9, 10, -1])[0] == [("-1", 1), ("9", 1), ("10", 2)]
    assert parts(["b", "C", None, "a"]) == ([("a", 1), ("b", 1), ("C", 1)], {"by is missing": 1})
    assert parts([True, False, True])[0] == [("false", 1), ("true", 2)]


def test_values_that_a_filter_removes_are_no_parts():
    assert parts(range(MAX_PARTS + 50), {"filters": ["x < 2"]})[0] == [("0", 1), ("1", 1)]


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"periods": [{"start": 1990, "end": 1995}, {"start": 1986, "end": 1990}]}, "overlap, as both hold 1990-01-01"),
        ({"periods": [{"start": 1990, "end": 1989}]}, "ends .1989. before it starts"),
        ({"periods": [{"start": "2021-02-29", "end": 2022}]}, "“2021-02-29” is not a year, a month or a day"),
        ({"periods": [{"start": "2021-00", "end": 2022}]}, "“2021-00” is not a year"),
        ({"periods": [{"start": "01/02/2021", "end": 2022}]}, "such as 1986, 1986-03 or 1986-03-15"),
        ({"periods": [{"start": "", "end": 2022}]}, "give the period a start and an end"),
        ({"periods": [{"start": year, "end": year, "name": "A"} for year in (2020, 2021)]}, "two periods are named"),
        ({"periods": [{"start": 2020, "end": 2020}], "every": "year"}, "not both"),
        ({"periods": [{"start": 2020, "end": 2020}]}, "none of the periods"),
        ({"by": "x", "every": "year"}, "periods need dates"),
        ({"by": "bye"}, "Did you mean “by”"),
    ],
)
def test_a_wrong_split_is_refused(split, message):
    with pytest.raises(RecipeError, match=message):
        parts(MOMENTS, **split)


def test_too_many_parts_and_a_column_that_grouping_removes_are_refused():
    with pytest.raises(RecipeError, match=f"more than {MAX_PARTS} parts"):
        parts(range(MAX_PARTS + 1))
    with pytest.raises(RecipeError, match="cannot be split by it"):
        parts(["a", "b"], {"group": {"by": "x", "aggregates": [{"name": "n", "take": "count"}]}})


def test_the_manual_has_every_key_and_valid_examples():
    choices = [*get_args(Split.model_fields["fit"].annotation), "year", "quarter", "month"]
    columns = ["period", "matched_with", "match_quality", "poor_match"]
    words = [*Split.model_fields, *Period.model_fields, *choices, *columns]
    assert [word for word in words if f"`{word}`" not in MANUAL] == []
    assert all(Recipe.parse(example).split for example in re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL))
