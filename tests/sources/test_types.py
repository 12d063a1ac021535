from datetime import date, datetime, time
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from clustering.sources.cells import TextCells
from clustering.sources.options import AmbiguousSourceError
from clustering.sources.plain import cast_to, form_of
from clustering.sources.readings import Reading
from tests.sources.conftest import values_of


def column(read, cells, separator=";", **options):
    text = f"key{separator}x\n" + "".join(f'k{at}{separator}"{cell}"\n' for at, cell in enumerate(cells))
    return values_of(read(text, **options))["x"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3", " 4 "], [1, -2, 3, 4]),
        (["1.5", "2e3", ".5", "-1E-2"], [1.5, 2000.0, 0.5, -0.01]),
        (["1,5", "1.234,5", "1,234"], [1.5, 1234.5, 1.234]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234.0, 1234567.0]),
        (["1 234", "1\u202f234 567", "1'234"], [1234, 1234567, 1234]),
        (["$1,200.50", "($3.00)", "-$4", "5.5-"], [1200.5, -3.0, -4.0, -5.5]),
        (["12,5 %", "−3 %", "１２"], [12.5, -3.0, 12.0]),
        (["1", "?", "NA", "-", "", "NaN", "2"], [1, None, None, None, None, None, 2]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["12345678901234567890", "1"], ["12345678901234567890", "1"]),
        (["007", "12"], ["007", "12"]),
        (["DE", "NA", "US"], ["DE", "NA", "US"]),
        (["male", "NA", "None", " male "], ["male", None, "None", "male"]),
        (["Cafe\u0301", "Café"], ["Café", "Café"]),
        (["a \0", "b"], ["a", "b"]),
        (["TRUE", "false", ""], [True, False, None]),
        ([*map(str, range(20)), "C17", "C18"], [*map(str, range(20)), "C17", "C18"]),
        (["13/1/2024", "02/03/2024"], [date(2024, 1, 13), date(2024, 3, 2)]),
        (["1/13/24", "02/03/99"], [date(2024, 1, 13), date(1999, 2, 3)]),
        (["02.03.2024", "04.05.2024"], [date(2024, 3, 2), date(2024, 5, 4)]),
        (["2-Mar-24", "Sept 3, 2024", "2024/03/04"], [date(2024, 3, 2), date(2024, 9, 3), date(2024, 3, 4)]),
        (["2024-03-02", "2024-03-02T00:30:00+01:00"], [datetime(2024, 3, 2), datetime(2024, 3, 2, 0, 30)]),
        (["1/13/2024 12:05 AM", "1/2/2024 1:05 PM"], [datetime(2024, 1, 13, 0, 5), datetime(2024, 1, 2, 13, 5)]),
        (["7:05", "23:59:59.5"], [time(7, 5), time(23, 59, 59, 500_000)]),
        (["2024-01-31", "2024-02-30", "2024-03-01"], [date(2024, 1, 31), None, date(2024, 3, 1)]),
        (["2024-03-02T00:30Z", "2024-03-02 00:30+0200"], [datetime(2024, 3, 2, 0, 30), datetime(2024, 3, 1, 22, 30)]),
        (
            ["2024-03-02 00:30+01:00", "2024-07-02 00:30+02:00"],
            [datetime(2024, 3, 2, 0, 30), datetime(2024, 7, 2, 0, 30)],
        ),
        (["3/13/2024 9:00-05:00", "3/14/2024 9:00 +09"], [datetime(2024, 3, 13, 14), datetime(2024, 3, 14)]),
        (["00:30+01:00", "9:00Z"], [time(0, 30), time(9)]),
        (["00:30+02:00", "23:00-05:00", "9:00"], [time(22, 30), time(4), time(9)]),
        (["2024-03-02T7:05", "Mar 3, 2024, 1:05 PM"], [datetime(2024, 3, 2, 7, 5), datetime(2024, 3, 3, 13, 5)]),
        (["-9000000000000000001", "1"], [-9e18, 1.0]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
@pytest.mark.parametrize("block_rows", [None, 1])
def test_cells_are_read_as_people_mean_them_wherever_the_blocks_end(read, cells, expected, block_rows):
    found = column(read, cells, block_rows=block_rows)
    assert [(value, type(value)) for value in found] == [(value, type(value)) for value in expected]


@pytest.mark.parametrize(
    ("usual", "odd", "expected"),
    [
        ("{}", "007", "007"),
        ("{}", "0x1F", None),
        ("{}", "-0x1F", None),
        ("{}", "+3", 3),
        ("{}", "1234567890123456789", "1234567890123456789"),
        ("{}.25", "nan", None),
        ("{}.25", " 1 200.5 ", 1200.5),
        ("{},25", "1.200", 1200),
        ("{},25", "1.200,5", 1200.5),
        ("{:04}-01-02 03:04", "2024-02-30 00:00", None),
        ("{:04}-01-02 03:04", "2024-01-02 03:04+01:00", datetime(2024, 1, 2, 3, 4)),
        ("{:04}-01-02 03:04Z", "2024-01-02 03:04+02:00", datetime(2024, 1, 2, 1, 4)),
        ("{:04}-01-02 03:04Z", "2024-01-02 03:04", datetime(2024, 1, 2, 3, 4)),
    ],
)
def test_one_odd_cell_in_a_long_regular_column_gets_the_same_care(read, usual, odd, expected):
    cells = [usual.format(number) for number in range(1000, 3000)]
    cells[1001] = odd
    assert column(read, cells)[1001] == expected


@pytest.mark.parametrize("usual", ["12", "-12.25", "12,25", "2024-01-02 03:04", "2024-01-02T03:04:05.5+01:00"])
def test_the_quick_cast_takes_no_cell_that_the_careful_reading_refuses_or_reads_otherwise(usual):
    random, form = Random(0), form_of(pa.array([usual]))
    reading = Reading(form.kind, decimal=form.decimal or ".", to_utc=True)
    pieces = [*"0169-+.,:eExTZ _", "", "00", "0000", "24", "60", "inf", "nan", "0x", "e0001"]
    cells = {usual[:end] for end in range(1, len(usual))}
    for _ in range(3000):
        start = random.randrange(len(usual) + 1)
        piece = random.choice(pieces)
        cells.add(usual[:start] + piece + usual[start + random.choice([0, len(piece), 1, 3, 99]) :])
    quick = {
        cell: plain.values[0].as_py() for cell in sorted(cells) if (plain := cast_to(form, pa.array([cell, usual])))
    }
    # A word among them rules out the quick cast.
    careful, _ = TextCells(pa.array(["word", *quick]), np.arange(len(quick) + 1), None).values(reading)
    assert len(quick) > 20
    assert quick == dict(zip(quick, careful.to_pylist()[1:], strict=True))


def test_a_late_fraction_is_kept(read):
    dataset = read("x\n" + "1\n2\n" * 250_000 + "1.7\n")
    assert dataset.table.columns[0].kind == "number"
    assert values_of(dataset)["x"][-2:] == [2, 1.7]


def test_a_late_word_is_reported_with_its_line_and_the_column_stays_numeric(read):
    dataset = read("x\n" + "1\n2\n" * 250_000 + "oops\n")
    assert (dataset.summaries[0].kind, dataset.summaries[0].unreadable) == ("integer", 1)
    assert list(dataset.rejects()) == [["file0", "500002", "x", "is not a number", "oops"]]
    assert "'oops' in line 500,002" in dataset.manifest.notes[0]


def test_infinity_is_reported_and_never_stored(read):
    dataset = read("x\n1.5\ninf\n2.5\n1e999\n3.5\n")
    assert values_of(dataset)["x"] == [1.5, None, 2.5, None, 3.5]
    assert dataset.manifest.unreadable_cells == 2


@pytest.mark.parametrize("cells", [["01/02/2024", "03/04/2024"], ["13/01/2024", "01/13/2024", "01/02/2024"]])
def test_day_and_month_are_never_guessed(read, cells):
    with pytest.raises(AmbiguousSourceError, match=r"'x' has '01/02/2024' in line \d.*date_order") as raised:
        column(read, cells)
    assert set(raised.value.choices) == {"dmy", "mdy"}
    assert date(2024, 1, 2) in column(read, cells, date_order="mdy")


def test_a_column_without_proof_follows_its_neighbour(read):
    found = values_of(read("a;b;c;d\n01/02/2024;01/13/2024;1,234;0,5\n"))
    assert (found["a"], found["c"]) == ([date(2024, 1, 2)], [1.234])


@pytest.mark.parametrize(
    ("cells", "separator"), [(["1.234", "5.678"], ";"), (["1.200", "950"], ","), (["1,234"], "\t")]
)
def test_a_mark_that_may_group_thousands_is_asked_about(read, cells, separator):
    with pytest.raises(AmbiguousSourceError, match="decimal mark"):
        column(read, cells, separator)


def test_stated_options_overrule_the_guesses(read):
    assert column(read, ["1.234"], decimal=",") == [1234]
    assert column(read, ["007"], types={"X": "integer", "absent": "date"}) == [7]
    assert column(read, ["1", "1.5"], types={"x": "integer"}) == [1, 1.5]
    assert column(read, ["1.50"], types={"x": "text"}) == ["1.50"]
    assert column(read, ["yes", "N"], types={"x": "boolean"}) == [True, False]
    assert column(read, ["-200", "-200,0", "1,5"], missing=["-200"]) == [None, None, 1.5]
    zones = ["2024-01-02 09:00+01:00", "2024-01-02 09:00-05:00"]
    assert column(read, zones, offsets="local") == [datetime(2024, 1, 2, 9)] * 2
    assert column(read, zones[:1], offsets="utc") == [datetime(2024, 1, 2, 8)]
    assert column(read, ["a", "NA"], missing=[]) == ["a", "NA"]
    assert column(read, ["45322", "20240131", "1706659200"], types={"x": "date"}) == [date(2024, 1, 31)] * 3


def test_numbers_that_may_be_dates_get_a_note(read):
    assert read("order date,income\n45322,45322\n45323,45323\n").manifest.notes == (
        "'order date' was read as numbers. If they stand for dates, set its type to date.",
    )


def test_numbers_with_units_stay_text_and_the_notes_say_why(read):
    dataset = read("name,mass\na,12 kg\nb,300 g\n")
    assert values_of(dataset)["mass"] == ["12 kg", "300 g"]
    assert "'12 kg' in line 2" in dataset.manifest.notes[0]
