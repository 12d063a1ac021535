import csv
import io
from datetime import date, datetime, time
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.reports.csv_text import csv_chunks


def cells(*tables):
    return list(csv.reader(io.StringIO(b"".join(csv_chunks(tables)).decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize("text", ["=1+1", "+1+1", "-1+1", "@SUM(A1)", "\tx", "\rx", "  =1", "-"])
def test_text_that_looks_like_a_formula_stays_text_in_cells_names_and_headers(text):
    table = pa.table({text: [text], "name": pa.array([text]).dictionary_encode()})
    assert cells(table) == [[f"'{text}", "name"], [f"'{text}", f"'{text}"]]


def test_long_text_is_guarded_too():
    assert cells(pa.table({"a": pa.array(['=1,"x"'], pa.large_string())})) == [["a"], ['\'=1,"x"']]


def test_negative_numbers_stay_numbers():
    table = pa.table({"-5": [-1.5], "count": [-3], "typed": ["-2.5e3"]})
    assert cells(table) == [["-5", "count", "typed"], ["-1.5", "-3", "-2.5e3"]]


def test_one_mark_and_one_header_start_a_file_of_many_pieces():
    piece = pa.table({"größe": [1, None], "k": [2, 3]})
    assert b"".join(csv_chunks([piece, piece])) == "\ufeffgröße,k\n1,2\n,3\n1,2\n,3\n".encode()


def test_a_long_file_keeps_its_order_and_is_read_only_as_fast_as_it_is_taken():
    pieces = (pa.table({"n": np.arange(start, start + 600_000)}) for start in range(0, 6_000_000, 600_000))
    _, *chunks = islice(csv_chunks(pieces), 4)
    assert b"".join(chunks) == "".join(f"{number}\n" for number in range(1_100_000)).encode()
    assert len(list(pieces)) >= 5


def test_whole_seconds_have_no_fraction():
    moments = [datetime(2020, 1, 2, 3, 4, 5), datetime(2020, 1, 2, 3, 4, 5, 600)]
    table = pa.table({"at": moments, "time": [time(17, 24), None]})
    assert cells(table)[1:] == [["2020-01-02 03:04:05", "17:24:00"], ["2020-01-02 03:04:05.000600", ""]]


@given(st.text(alphabet='ab ,;"\n\ré😀').map("x".__add__), st.floats(allow_nan=False, allow_infinity=False))
def test_other_text_and_all_numbers_come_back_exactly(text, number):
    header, row = cells(pa.table({text: [text], "number": [number]}))
    assert (header[0], row[0], float(row[1])) == (text, text, number)


@given(
    st.lists(
        st.tuples(
            st.none() | st.floats() | st.sampled_from([0.0, -0.0]),
            st.none() | st.integers(-(2**63), 2**63 - 1),
            st.none() | st.text(alphabet='a0 ,"\n\ré').map("x".__add__) | st.just(""),
            st.none() | st.booleans(),
            st.none() | st.dates(date(1, 1, 1)),
        ),
        min_size=2,
        max_size=8,
    ),
    st.sampled_from([1, 200]),
)
def test_the_lines_are_those_of_pyarrow_whether_values_repeat_or_not(rows, repeats):
    types = (pa.float64(), pa.int64(), pa.string(), pa.bool_(), pa.date32())
    columns = [pa.array(values * repeats, kind) for values, kind in zip(zip(*rows, strict=True), types, strict=True)]
    table = pa.table([*columns, columns[0][::-1], columns[2].dictionary_encode()], names=list("abcdefg")).slice(1)
    expected = io.BytesIO()
    pyarrow.csv.write_csv(table, expected, pyarrow.csv.WriteOptions(include_header=False))
    _, *lines = csv_chunks([table])
    assert b"".join(lines) == expected.getvalue()
