import csv
import io
from datetime import datetime, time
from itertools import islice

import numpy as np
import pyarrow as pa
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
