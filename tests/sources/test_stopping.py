"""Work that would take long or fill the memory."""

import gzip
import io
import json
import socket
import threading
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clustering.engines.local import LocalEngine
from clustering.errors import CancelledError, SourceError
from clustering.sources import workbook
from clustering.sources.importing import import_dataset
from clustering.sources.options import ImportOptions
from tests.processes import wait_for
from tests.sources.conftest import saved, values_of

TEXT = "a,b\n" + "1,2\n" * 10
TABLE = {"a": list(range(20)), "b": list(range(5, 25))}


def zipped(members):
    def save(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in members.items():
                archive.writestr(name, content)

    return saved(save)


def workbook_with(stray_cell=None):
    book = openpyxl.Workbook()
    for row in (list(TABLE), *zip(*TABLE.values(), strict=True)):
        book.active.append(row)
    if stray_cell:
        book.active[stray_cell] = "oops"
    return saved(book.save)


class CancelledWithin(LocalEngine):
    """The cancel comes just after the first task of `stage` has begun."""

    def __init__(self, stage):
        super().__init__(threads=1)
        self.stage, self.is_armed, self.finished_tasks = stage, False, 0

    def progress(self, stage, done, total):
        self.is_armed = stage == self.stage

    def map(self, task, items):
        def cancelled_task(item):
            self.cancel()
            task(item)
            self.finished_tasks += 1
            raise CancelledError

        return super().map(cancelled_task if self.is_armed else task, items)


LONG_TASKS = {
    "gzip": ("Opening files", gzip.compress(saved(lambda file: np.save(file, np.ones(9))))),
    "zip": ("Opening files", zipped({"a.parquet": saved(lambda file: pq.write_table(pa.table(TABLE), file))})),
    "npz": ("Opening files", saved(lambda file: np.savez(file, np.ones(9)))),
    "text": ("Opening files", TEXT.encode()),
    "JSON document": ("Opening files", json.dumps([TABLE]).encode()),
    "row group": ("Reading rows", saved(lambda file: pq.write_table(pa.table(TABLE), file))),
}


@pytest.mark.parametrize("name", LONG_TASKS)
def test_a_cancel_reaches_into_a_task_that_has_begun(name, tmp_path):
    stage, content = LONG_TASKS[name]
    (tmp_path / "file").write_bytes(content)
    engine = CancelledWithin(stage)
    with pytest.raises(CancelledError):
        import_dataset([tmp_path / "file"], tmp_path / "table", engine, ImportOptions(block_rows=2), engine.progress)
    assert engine.finished_tasks == 0


def test_a_cancel_ends_the_search_of_a_folder(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "README").touch()
    engine = LocalEngine()
    engine.cancel()
    with pytest.raises(CancelledError):
        import_dataset([tmp_path / "files"], tmp_path / "table", engine)


def test_a_cancel_ends_the_wait_for_a_silent_server(tmp_path):
    engine, callers = LocalEngine(), []
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=lambda: (callers.append(server.accept()[0]), engine.cancel())).start()
        with pytest.raises(CancelledError):
            import_dataset([f"http://127.0.0.1:{server.getsockname()[1]}/rows.csv"], tmp_path, engine)
        callers[0].close()
    assert list(tmp_path.iterdir()) == []


def sheet_programs():
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            found += [child] if str(workbook.PROGRAM) in child.cmdline() else []
    return found


def test_a_cancel_ends_the_reading_of_a_large_workbook(tmp_path):
    with zipfile.ZipFile(io.BytesIO(workbook_with())) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    rows = b"<row><c><v>1.5</v></c><c><v>2.5</v></c></row>" * 1_000_000
    sheet = "xl/worksheets/sheet1.xml"
    members[sheet] = members[sheet].replace(b"</sheetData>", rows + b"</sheetData>")
    (tmp_path / "large.xlsx").write_bytes(zipped(members))
    engine, frozen = LocalEngine(), []

    def freeze_and_cancel():
        wait_for(sheet_programs)
        frozen.extend(sheet_programs())
        frozen[0].suspend()
        engine.cancel()

    threading.Thread(target=freeze_and_cancel).start()
    with pytest.raises(CancelledError):
        import_dataset([tmp_path / "large.xlsx"], tmp_path / "table", engine)
    assert not frozen[0].is_running()


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("XFD1048576", "needs too much memory"), ("BZ1048576", "needs too much memory"), ("XFD3", "spans 16,384 columns")],
)
def test_a_stray_cell_that_blows_up_a_sheet_is_named_as_the_cause(read, monkeypatch, cell, cause):
    monkeypatch.setattr(workbook, "FREE_MEMORY_BYTES", 10**8)
    with pytest.raises(SourceError, match=rf"The sheet 'Sheet' {cause}.*Ctrl\+End"):
        read(workbook_with(cell))


@pytest.mark.parametrize("cell", ["A1048576", "ZZ5000"])
def test_a_nearer_stray_cell_is_listed_and_the_table_is_read(read, cell):
    dataset = read(workbook_with(cell))
    assert values_of(dataset) == TABLE
    assert [(line, text) for _, line, _, _, text in dataset.rejects()] == [(cell.lstrip("AZ"), "oops")]


def test_a_damaged_workbook_says_so(read):
    with pytest.raises(SourceError, match="damaged or has a password"):
        read(zipped({"xl/workbook.xml": "<workbook"}))
