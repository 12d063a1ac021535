"""How blocks are stored, and read in pieces, changes no value."""

from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.engines.local import LocalEngine
from clustering.reports.csv_text import csv_chunks
from clustering.reports.parquet_bytes import parquet_chunks
from clustering.sources import text as text_files
from clustering.sources.frames import table_from
from clustering.sources.packing import packed, unpacked
from clustering.sources.profiling import summarise
from clustering.sources.scanning import content_hash, scan
from tests.sources.conftest import rows_of

ROWS = 20_000
VALUES = [
    (pa.int64(), st.integers(-(2**63), 2**63 - 1) | st.integers(2**63 - 300, 2**63 - 1) | st.integers(-300, 300)),
    (pa.float64(), st.floats(allow_nan=False, allow_infinity=False)),
    (pa.string(), st.text(max_size=3)),
    (pa.date32(), st.dates()),
    (pa.bool_(), st.booleans()),
]


@pytest.mark.parametrize(("arrow_type", "values"), VALUES, ids=lambda each: str(each)[:8])
@given(data=st.data())
def test_packing_loses_nothing(arrow_type, values, data):
    few = pa.array(data.draw(st.lists(values | st.none(), min_size=1, max_size=6)), arrow_type)
    places = np.random.default_rng(0).integers(len(few), size=data.draw(st.sampled_from([3, 600, 9000])))
    for column in (few.take(places), pa.DictionaryArray.from_arrays(places, few)):
        stored = packed(column)
        assert unpacked(pa.table([stored], ["a"]))["a"].to_pylist() == few.take(places).to_pylist()
        if isinstance(stored, pa.DictionaryArray):
            assert stored.dictionary.drop_null().unique() == stored.dictionary


@pytest.fixture(scope="module")
def frame():
    """Its columns repeat their values in one half of the rows, and not in the other."""
    random, number = np.random.default_rng(0), np.arange(ROWS)
    changing = np.where(number < ROWS // 2, random.integers(0, 5, ROWS) * 7, number * 1000)
    gaps = random.random(ROWS) < 0.1
    return pa.table(
        {
            "count": pa.array(changing, mask=gaps),
            "price": pa.array(changing / 4 + 0.25, mask=np.roll(gaps, 1)),
            "word": pa.array([f'=w, "{value}"' for value in changing], mask=np.roll(gaps, 2)),
            "day": [date(2020, 1, 1) + timedelta(int(value) % 9000) for value in changing],
        }
    )


@pytest.fixture(scope="module")
def text(frame):
    return frame.to_pandas().to_csv(index=False)


def test_repeating_values_take_little_room(read):
    dataset = read("a,b,c\n" + "12,0.5,north\n13,1.25,south\n" * (ROWS // 2))
    assert sum(block.path.stat().st_size for block in dataset.table.blocks) < 4 * ROWS


def test_a_stored_table_has_the_values_summaries_and_hash_of_the_plain_one(read, frame, text):
    dataset, engine = read(text, block_rows=ROWS // 2, types={"count": "integer"}), LocalEngine(1)
    kinds = [block.read_packed(["word"]).schema.types[0] for block in dataset.table.blocks]
    assert list(map(pa.types.is_dictionary, kinds)) == [True, False]
    frame = frame.set_column(0, "count", frame["count"].cast(pa.float64()))  # As pandas writes it.
    plain = table_from(frame, engine)
    assert rows_of(dataset.table).to_pydict() == frame.to_pydict()
    assert dataset.summaries == summarise(plain, engine)[0]
    assert dataset.manifest.content_hash == content_hash(plain, scan(plain, engine))


@pytest.mark.parametrize("order", [1, -1])
def test_exports_of_packed_blocks_are_those_of_plain_ones(read, frame, text, order):
    blocks, names = read(text, block_rows=ROWS // 2).table.blocks[::order], frame.column_names
    stored, plain = [block.read_packed(names) for block in blocks], [block.read(names) for block in blocks]
    short = [table.slice(start, 100) for table in plain for start in range(0, len(table), 100)]
    assert b"".join(csv_chunks(stored)) == b"".join(csv_chunks(short))
    assert pq.read_table(pa.BufferReader(b"".join(parquet_chunks(stored)))) == pa.concat_tables(plain)


@pytest.mark.parametrize(
    ("header", "line", "bad"),
    [
        ("a,b\n", '{0},"x\n{0}"\n', "1,2,3\n"),
        ("", '{{"a": {0}, "b": "x"}}\n', "{oops\n"),
        ("       a  b    \n", "{0:8}  x y  \n" + "{0:8}  x    \n", "    oops  x    \n"),
    ],
    ids=["delimited", "JSON", "fixed width"],
)
def test_a_block_read_in_pieces_has_the_rows_and_rejects_of_one_read_whole(read, monkeypatch, header, line, bad):
    lines = [line.format(number) for number in range(6000)]
    content = header + "".join([*lines[:4500], bad, *lines[4500:]])
    whole = read(content)
    monkeypatch.setattr(text_files, "PIECE_BYTES", 1000)
    monkeypatch.setattr("clustering.sources.fixed_width.PIECE_LINES", 1000)
    reads, read_span = [], text_files.Span.read
    monkeypatch.setattr(text_files.Span, "read", lambda span: reads.append(span) or read_span(span))
    cut = read(content)
    assert len(reads) == 4
    assert rows_of(cut.table) == rows_of(whole.table)
    (reject,) = cut.rejects()
    assert int(reject[1]) == content[: content.index(bad)].count("\n") + 1


@pytest.mark.parametrize(
    ("line", "sizes"), [("{},abcdefghij\n", [44, 44, 44, 44, 24]), ('{},"abcde\nfgh"\n', [49, 50, 50, 50, 1])]
)
def test_long_rows_end_a_block_with_the_window_after_the_limit(read, monkeypatch, line, sizes):
    """A stored run can be extended only while these borders stay where they are."""
    monkeypatch.setattr(text_files, "WINDOW_BYTES", 150)
    monkeypatch.setattr(text_files, "PIECE_BYTES", 40)
    monkeypatch.setattr(text_files, "MOST_SPAN_BYTES", 500)
    dataset = read("a,b\n" + "".join(map(line.format, range(100, 300))), block_rows=100)
    assert [block.n_rows for block in dataset.table.blocks] == sizes
