import json
import os
import shutil
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clustering.engines.local import LocalEngine
from clustering.errors import SourceError
from clustering.sources.dataset import open_dataset
from clustering.sources.importing import import_dataset, import_table
from clustering.sources.options import AmbiguousSourceError, ImportOptions
from clustering.sources.samples import SAMPLES
from tests.sources.conftest import rows_of, saved, values_of


def test_a_workbook_passes_over_its_cover_and_offers_the_other_sheets(read):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Data")
    rows = [["id", "x", "day"], ["007", 1.234, date(2024, 1, 2)], ["8", 5, date(2024, 3, 4)], ["9", "oops", None]]
    for row, cells in enumerate(rows, start=3):
        for column, value in enumerate(cells, start=2):
            sheet.cell(row, column, value)
    other = book.create_sheet("Other")
    other.append(["n"])
    other.append([1])
    dataset = read(saved(book.save))
    days = [date(2024, 1, 2), date(2024, 3, 4), None]
    assert values_of(dataset) == {"id": ["007", "8", "9"], "x": [1.234, 5, None], "day": days}
    assert [reject[1] for reject in dataset.rejects()] == ["6"]
    assert dataset.manifest.sheets == ("Sheet", "Data", "Other")
    assert values_of(read(saved(book.save), sheet="Other")) == {"n": [1]}
    with pytest.raises(SourceError, match="no 'Gone' in it, only 'Sheet', 'Data'"):
        read(saved(book.save), sheet="Gone")


@pytest.mark.parametrize("block_rows", [None, 2])
def test_parquet_lists_structs_and_odd_types_become_plain_columns(read, block_rows):
    rows = pa.table(
        {
            "e": pa.array([[1, 2], None, [5, np.nan]], pa.list_(pa.float32())),
            "who": [{"age": 3}, {"age": 4}, None],
            "price": [Decimal("1.50"), None, Decimal("2.25")],
            "level": pa.array(["a", "b", "a"]).dictionary_encode(),
            "at": pa.array([0, 0, 0], pa.timestamp("ns", "Asia/Tokyo")),
            "tags": [["x"], [], None],
        }
    )
    assert values_of(read(saved(lambda file: pq.write_table(rows, file)), block_rows=block_rows)) == {
        "e_1": [1, None, 5],
        "e_2": [2, None, None],
        "who.age": [3, 4, None],
        "price": [1.5, None, 2.25],
        "level": ["a", "b", "a"],
        "at": [datetime(1970, 1, 1, 9)] * 3,
        "tags": ['["x"]', "[]", None],
    }


RECORDS = [
    {"n": 1, "day": "2024-01-02", "who": {"name": "Zoë"}, "e": [0.5, 1]},
    {"day": "2024-01-03", "n": 2.5, "late": True, "e": [2, 3]},
]
JSON_FORMS = {
    "lines": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "loose lines": "\r\n\r\n".join(json.dumps(record) for record in RECORDS).replace("2.5", '"2.5"'),
    "list": json.dumps(RECORDS, indent=2),
    "wrapped list": json.dumps({"count": 2, "data": RECORDS}),
}


@pytest.mark.parametrize("form", JSON_FORMS)
@pytest.mark.parametrize("block_rows", [None, 1])
def test_json_records_may_nest_and_differ(read, form, block_rows):
    assert values_of(read(JSON_FORMS[form], block_rows=block_rows)) == {
        "n": [1, 2.5],
        "day": [date(2024, 1, 2), date(2024, 1, 3)],
        "who.name": ["Zoë", None],
        "e_1": [0.5, 2],
        "e_2": [1, 3],
        "late": [None, True],
    }


@pytest.mark.parametrize("text", ['{"a": [1, 2], "b": [3, 4]}', '{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}'])
def test_a_json_object_of_columns_is_a_table_too(read, text):
    assert values_of(read(text)) == {"a": [1, 2], "b": [3, 4]}


def test_a_late_key_and_a_late_fraction_in_json_are_kept(read):
    found = values_of(read('{"a": 1}\n' * 500 + '{"a": 1.5, "b": {"c": "x"}}\n'))
    assert found == {"a": [1] * 500 + [1.5], "b.c": [None] * 500 + ["x"]}


def test_a_broken_json_line_is_rejected_alone(read):
    dataset = read('{"a": 1}\n{"a": 2}\n{"a": \n{"a": 4}\n')
    assert values_of(dataset) == {"a": [1, 2, 4]}
    assert [reject[1] for reject in dataset.rejects()] == ["3"]


def test_numpy_files_give_their_largest_array_and_are_never_unpickled(read):
    images = np.arange(12, dtype=np.uint8).reshape(3, 2, 2)
    archive = saved(lambda file: np.savez_compressed(file, labels=np.array([True, False]), images=images))
    assert values_of(read(archive, block_rows=2))["x4"] == [3, 7, 11]
    assert values_of(read(archive, sheet="labels")) == {"x1": [True, False]}
    assert values_of(read(saved(lambda file: np.save(file, [[1.5, np.inf]])))) == {"x1": [1.5], "x2": [None]}
    with pytest.raises(SourceError, match="not an array of plain values"):
        read(saved(lambda file: np.save(file, np.array([{}], object))))


def test_fixed_width_is_guessed_from_its_gaps_or_follows_a_layout(read):
    aligned = "city         n\nNew York     1\nOslo        22\nRio de J     3\n"
    assert values_of(read(aligned)) == {"city": ["New York", "Oslo", "Rio de J"], "n": [1, 22, 3]}
    layout = [
        {"name": "code", "start": 1, "end": 3},
        {"name": "t", "start": 4, "end": 8, "divide_by": 10, "missing": "+9999"},
    ]
    assert values_of(read("007-0201\n008+9999\n", layout=layout)) == {"code": ["007", "008"], "t": [-20.1, None]}


def test_aligned_cells_may_hold_a_space_or_be_empty(read):
    rows = [("level", "x", "y"), ("Level 5", 1.5, 2), ("Level 120", "", 3), ("Level 13", 2.5, 40), ("Level 7", 3.5, 50)]
    aligned = "".join(f"{level:>10}{x:>6}{y:>6}\n" for level, x, y in rows)
    assert values_of(read(aligned)) == {
        "level": ["Level 5", "Level 120", "Level 13", "Level 7"],
        "x": [1.5, None, 2.5, 3.5],
        "y": [2, 3, 40, 50],
    }


def test_small_files_share_a_block_and_keep_their_rejects_apart(load, tmp_path):
    for name, last in (("a", "oops"), ("b", "4,5,6"), ("c", "7.5")):
        (tmp_path / f"{name}.csv").write_text(f"n\n1\n2\n3\n{last}\n")
    dataset = load(tmp_path, block_rows=8, separator=",")
    assert [block.n_rows for block in dataset.table.blocks] == [7, 4]
    assert values_of(dataset) == {
        "n": [1, 2, 3, None, 1, 2, 3, 1, 2, 3, 7.5],
        "file": ["a.csv"] * 4 + ["b.csv"] * 3 + ["c.csv"] * 4,
    }
    assert [reject[:3] for reject in dataset.rejects()] == [["a.csv", "5", "n"], ["b.csv", "5", ""]]


def test_columns_that_are_not_asked_for_give_evidence_but_raise_no_question(load, tmp_path):
    (tmp_path / "a.csv").write_text(
        "X;proof;day;n\n1,234;0,5;01/02/2024;1\n2,345;1,5;03/04/2024;oops\n3;2;05/06/2024;3\n"
    )
    with pytest.raises(AmbiguousSourceError):
        load(tmp_path / "a.csv")
    imported = import_table([tmp_path / "a.csv"], tmp_path / "table", LocalEngine(), names=["x", "absent"])
    assert (rows_of(imported.table).to_pydict(), imported.notes) == ({"X": [1.234, 2.345, 3]}, ())


def test_many_files_make_one_dataset_by_column_name(load, tmp_path):
    (tmp_path / "a.csv").write_text("n,file\n1,p\n")
    (tmp_path / "b.csv").write_text("FILE;N;extra\nq;2,5;7\n")
    (tmp_path / "README.md").write_text("Not data")
    expected = {"n": [1, 2.5], "file": ["p", "q"], "extra": [None, 7], "file_2": ["a.csv", "b.csv"]}
    assert values_of(load(tmp_path)) == expected
    (tmp_path / "c.csv").write_text("other,things\n1,2\n")
    (tmp_path / "d.csv").write_bytes(b"\x89PNG")
    assert values_of(load(tmp_path / "[ab].csv")) == expected
    with pytest.raises(SourceError, match=r"a\.csv and c\.csv have different columns"):
        load(tmp_path / "[abc].csv")


def test_a_zip_gives_its_data_files_and_writes_nothing_by_their_names(load, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("__MACOSX/._a.csv", "junk")
        archive.writestr("a.csv", "n\n1\n")
        archive.writestr(str(tmp_path / "escaped.csv"), "n\n2\n")
    assert sorted(values_of(load(tmp_path / "all.zip"))["n"]) == [1, 2]
    assert not (tmp_path / "escaped.csv").exists()


def test_an_imported_folder_can_be_moved_and_its_hash_follows_the_content(read, tmp_path):
    dataset = read("a,b\n1,x\n")
    shutil.move(dataset.folder, tmp_path / "moved")
    moved = open_dataset(tmp_path / "moved")
    assert values_of(moved) == moved.sample().to_pydict() == moved.head().to_pydict() == {"a": [1], "b": ["x"]}
    assert read("a;b\r\n1;x").manifest.content_hash == moved.manifest.content_hash
    assert read("a,b\n2,x\n").manifest.content_hash != moved.manifest.content_hash


def test_spark_and_threads_write_the_same_dataset(spark, tmp_path):
    from clustering.engines.spark import SparkEngine

    for at in range(3):
        (tmp_path / f"{at}.csv").write_text("n,t\n" + "".join(f"{row * at / 4:g},t{row}\n" for row in range(30)))
    manifests = []
    for engine in (LocalEngine(1), SparkEngine(spark, tmp_path / "scratch", partitions=2)):
        with engine:
            dataset = import_dataset([tmp_path / "*.csv"], tmp_path / engine.name, engine, ImportOptions(block_rows=8))
            manifests.append(dataset.manifest)
    assert manifests[0] == manifests[1]
    assert len(manifests[0].blocks) == 12


@pytest.mark.parametrize(("key", "n_rows"), [("gapminder", 1704), ("iris", 150), ("tips", 244)])
def test_the_samples_import(load, key, n_rows):
    assert load(SAMPLES[key].path).manifest.n_rows == n_rows


def test_json_with_endless_keys_or_depth_ends_quickly(read):
    with pytest.raises(SourceError, match="the limit is 10,000"):
        read("".join(f'{{"k{n}": 1}}\n' for n in range(50_000)))
    with pytest.raises(SourceError, match="the limit is 10,000"):
        read("".join(f'{{"a": {{"k{n}": 1}}}}\n' for n in range(50_000)))
    deep = '{"a": ' * 50_000 + "1" + "}" * 50_000
    assert read('{"a": 1}\n' * 300 + deep).manifest.rejected_rows == 1
    assert read('{"a": 1}\n' * 3 + deep).manifest.rejected_rows == 1
    with pytest.raises(SourceError, match="more than 200 levels deep"):
        read("[" * 500 + "]" * 500)


@pytest.mark.parametrize(
    ("change", "cause"), [(lambda path: path.write_text("n\n7\n8\n9\n"), "changed"), (Path.unlink, "vanished")]
)
def test_a_file_that_changes_under_the_import_is_not_half_read(tmp_path, change, cause):
    path = tmp_path / "a.csv"
    path.write_text("n\n1\n2\n")

    def interfere(stage, done, total):
        if stage == "Reading rows":
            change(path)

    with pytest.raises(SourceError, match=f"a.csv: The file {cause}"):
        import_dataset([path], tmp_path / "table", LocalEngine(), progress=interfere)


def test_a_parquet_file_need_not_have_a_name_in_utf_8(load, tmp_path):
    with (tmp_path / os.fsdecode(b"caf\xe9.parquet")).open("wb") as file:
        pq.write_table(pa.table({"a": [1, 2]}), file)
    assert values_of(load(tmp_path)) == {"a": [1, 2]}
