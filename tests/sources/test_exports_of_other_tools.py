"""Tables as survey tools, statistics offices, loggers, SQL clients and spreadsheets write them."""

import json

import pandas as pd
import pytest

from clustering import score, sweep
from clustering.recipes.proposal import propose
from tests.sources.conftest import values_of

A, B = [round(1.25 + at * 0.37, 2) for at in range(8)], [round(90.5 - at * at, 2) for at in range(8)]
PLAIN = {"name": [f"n{at}" for at in range(8)], "a": A, "b": B}


def body(form):
    return "".join(form.format(*row) + "\n" for row in zip(*PLAIN.values(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        'name,a,b\nWho?,How happy?,How likely?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n' + body("{},{},{}"),
        "| name | a | b |\n|:---|---:|---:|\n" + body("| {} | {} | {} |"),
        "TOA5,st,CR1000,123,OS,prog\nname,a,b\nTS,degC,%\n,Avg,Smp\n" + body("{},{},{}"),
        "name        a        b\n---- -------- --------\n" + body("{:4} {:8} {:8}") + "\n(8 rows affected)\n",
        pd.DataFrame(PLAIN).to_json(orient="split"),
        json.dumps([{"page": 1}, pd.DataFrame(PLAIN).to_dict("records")]),
    ],
    ids=["survey", "markdown", "logger", "sql client", "pandas split", "paged"],
)
def test_only_the_rows_of_data_are_read(read, text):
    assert values_of(read(text)) == PLAIN


@pytest.mark.parametrize(
    ("header", "form", "names"),
    [
        ("Region,Country,Code,2022,2023", "R,C,{},{},{}", ["Region", "Country", "Code", "2022", "2023"]),
        (
            "Shop,Sales,,Cost,\n,2023,2024,2023,2024",
            "{0},{1},{2},{2},{1}",
            ["Shop", "Sales 2023", "Sales 2024", "Cost 2023", "Cost 2024"],
        ),
        (
            "Shop,Sales,,Cost,\n,Q1,Q2,Q1,Q2",
            "{0},{1},{2},{2},{1}",
            ["Shop", "Sales Q1", "Sales Q2", "Cost Q1", "Cost Q2"],
        ),
    ],
)
def test_years_and_merged_cells_name_the_columns(read, header, form, names):
    found = values_of(read(header + "\n" + body(form)))
    assert (list(found), len(found[names[0]])) == (names, 8)


@pytest.mark.parametrize("cells", ["#DIV/0!,#VALUE!", "<0.5,<0.1", "12.1 p,14.2 e", ":,.a", "2020,2020"])
def test_an_odd_first_row_is_still_a_row(read, cells):
    found = values_of(read(f"name,a,b\nfirst,{cells}\n" + body("{},{},{}")))
    assert (found["name"][0], found["a"][1:]) == ("first", A)


@pytest.mark.parametrize(("cell", "value"), [(":", None), ("#NULL!", None), (".b", None), (" $ -   ", 0)])
def test_the_markers_of_other_tools_leave_a_column_numeric(read, cell, value):
    assert values_of(read("n,a\n" + f"x,2.5\ny,{cell}\n" * 6))["a"] == [2.5, value] * 6


def test_numbers_among_unknown_markers_are_not_clustered_as_a_category(read):
    dataset = read("a,b\n" + "".join(f"{at * at % 17}.5,{'k.A.' if at % 3 == 0 else at / 8}\n" for at in range(40)))
    assert dataset.manifest.notes == (
        "'b' was read as text, because 14 of its values are not numbers: 'k.A.' in line 2.",
    )
    assert propose(dataset.summaries).recipe.names_with_role("feature") == ["a"]


@pytest.mark.parametrize(("offset", "words"), [("+09:00", "turned into UTC"), ("+01:00", "local clock"), ("Z", None)])
def test_what_became_of_offsets_is_noted(read, offset, words):
    notes = read(f"t,a\n2024-01-01 00:30:00{offset},1\n2024-01-01 01:30:00Z,2\n").manifest.notes
    assert [words in note for note in notes] == [True] * bool(words)


def test_the_folders_of_a_partitioned_table_are_columns(load, tmp_path):
    rows = pd.DataFrame(PLAIN).assign(year=[2023] * 4 + [2024] * 4, region=["A/B", "A/B", "North", None] * 2)
    rows.to_parquet(tmp_path / "sales", partition_cols=["year", "region"])
    found = values_of(load(tmp_path / "sales"))
    assert (found["name"], found["year"]) == (PLAIN["name"], list(rows.year))
    assert found["region"] == ["A/B", "A/B", "North", None] * 2
    outcome = sweep(tmp_path / "sales", 2, features=["year", "a"])
    assert list(score(outcome, tmp_path / "sales").labels) == list(outcome.labels())


@pytest.mark.parametrize(
    ("top", "form", "names", "n_rows"),
    [
        ("Monthly report,,,Page 1,\nname,value,unit,value,unit", "{},{},kg,{},m", "name value unit value_2 unit_2", 8),
        ("item,budget,plan,actual\nRent,2000,2000,1950", "{0},{1},{1},{2}", "item budget plan actual", 9),
        ("Rent,2000,1950", "{},{},{}", "x1 x2 x3", 9),
        ("site,pb,cd\n,mg/l,ug/l\nA,ND,BDL", "{},{},{}", "site pb cd", 9),
        ("site,clay,silt\n,<2um,<63um", "{},{},{}", "site clay silt", 8),
        ("id,.x,.y", "{},{},{}", "id .x .y", 8),
    ],
)
def test_what_only_resembles_such_a_header_is_read_plainly(read, top, form, names, n_rows):
    table = read(top + "\n" + body(form)).table
    assert ([column.name for column in table.columns], table.n_rows) == (names.split(), n_rows)
