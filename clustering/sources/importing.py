"""Files and addresses, imported once into typed Parquet.

Each block is typed by its own evidence and written at once. The evidence of all blocks then decides each column's
type, and only the blocks that went another way are written again.
"""

import hashlib
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from clustering.engines.base import Engine
from clustering.errors import SourceError
from clustering.progress import Progress, silent
from clustering.sources.access import Access
from clustering.sources.columns import check_width, unique_names
from clustering.sources.dataset import HEAD_ROWS, Dataset, Manifest, StoredBlock, save_dataset, stored_table
from clustering.sources.locating import RemoteFile, locate
from clustering.sources.notes import import_notes
from clustering.sources.opening import about, open_file
from clustering.sources.options import ImportOptions
from clustering.sources.parts import LocalFile, OpenedFile
from clustering.sources.profiling import summarise
from clustering.sources.readings import Evidence, Reading, choose_readings
from clustering.sources.table import Column, Table
from clustering.sources.unpacking import check_unpacked_size
from clustering.sources.writing import Assignment, Destination, WrittenBlock, unreadable_cells, write_part

T = TypeVar("T")
R = TypeVar("R")
PROGRESS_STEPS = 25
GUESS_ALL = ImportOptions()
UNRESTRICTED = Access.unrestricted()


@dataclass(frozen=True)
class _Typed:
    blocks: list[WrittenBlock]
    readings: dict[str, Reading]
    evidence: dict[str, Evidence]
    file_column: str | None


def import_dataset(
    locations: Sequence[str | Path],
    folder: Path,
    engine: Engine,
    options: ImportOptions = GUESS_ALL,
    progress: Progress = silent,
    access: Access = UNRESTRICTED,
) -> Dataset:
    """Import into `folder`, which every task must be able to reach. After a failure, the caller removes it."""
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.resolve()
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as staging:
        located = locate(locations, Path(staging), access, progress)
        stamps = {file: _stamp(file) for file in located if isinstance(file, LocalFile)}
        files = _open_files(located, Path(staging), engine, options, progress, access)
        typed = _write_blocks(files, folder, engine, progress)
        for file, stamp in stamps.items():
            if _stamp(file) != stamp:
                raise SourceError(f"{file.name}: The file changed while it was read. Import it again.")
    progress("Summarising columns", 0, 1)
    return _describe(files, typed, folder, engine)


def _write_blocks(files: Sequence[OpenedFile], folder: Path, engine: Engine, progress: Progress) -> _Typed:
    options, usual_decimal = files[0].options, files[0].usual_decimal
    parts = [(file, part) for file in files for part in file.parts]
    assignments = [Assignment(number, file.name, part) for number, (file, part) in enumerate(parts)]
    destination = Destination(folder, options, usual_decimal, "file" if len(files) > 1 else None)
    written = list(_in_waves(engine, partial(write_part, destination), assignments, "Reading rows", progress))

    evidence = _pooled_evidence(files, assignments, written)
    readings = choose_readings(evidence, options, usual_decimal, ask=True)
    if destination.file_column:
        destination = replace(destination, file_column=unique_names([*readings, "file"])[-1])
    stale = [
        replace(assignment, readings=readings)
        for assignment, blocks in zip(assignments, written, strict=True)
        if destination.file_column not in (None, "file") or not all(_agrees(block, readings) for block in blocks)
    ]
    rewritten = _in_waves(engine, partial(write_part, destination), stale, "Settling types", progress)
    for assignment, blocks in zip(stale, rewritten, strict=True):
        written[assignment.number] = blocks
    return _Typed([block for blocks in written for block in blocks], readings, evidence, destination.file_column)


def _describe(files: Sequence[OpenedFile], typed: _Typed, folder: Path, engine: Engine) -> Dataset:
    blocks, readings, evidence = typed.blocks, typed.readings, typed.evidence
    columns = [Column(name, reading.kind) for name, reading in readings.items()]
    columns += [Column(typed.file_column, "text")] if typed.file_column else []
    stored = tuple(StoredBlock(file=block.file, n_rows=block.n_rows) for block in blocks if block.n_rows)
    table = stored_table(folder, columns, stored)
    summaries, sample = summarise(table, engine)
    unreadable = unreadable_cells(blocks)
    manifest = Manifest(
        files=tuple(file.name for file in files),
        options=_with_guesses(files[0].options, readings, evidence),
        sheets=tuple(files[0].sheets),
        first_lines=tuple(files[0].first_lines),
        missing_found=tuple(sorted({marker for found in evidence.values() for marker in found.markers})),
        notes=import_notes(files, blocks, readings, evidence, summaries),
        rejected_rows=sum(block.rejected_rows for block in blocks),
        content_hash=hashlib.sha256(b"".join(block.digest for block in blocks)).hexdigest(),
        blocks=stored,
        reject_files=tuple(block.reject_file for block in blocks if block.reject_file),
        summaries=tuple(summary.model_copy(update={"unreadable": unreadable[summary.name]}) for summary in summaries),
    )
    return save_dataset(folder, manifest, sample, _head(table, sample))


def _in_waves(
    engine: Engine, task: Callable[[T], R], items: Sequence[T], stage: str, progress: Progress
) -> Iterator[R]:
    step = max(8 * engine.slots, len(items) // PROGRESS_STEPS)
    for start in range(0, len(items), step):
        progress(stage, start, len(items))
        yield from engine.map(task, items[start : start + step])


def _stamp(file: LocalFile) -> tuple[int, int]:
    with about(file.name):
        status = file.path.stat()
    return status.st_size, status.st_mtime_ns


def _open_files(
    located: Sequence[LocalFile | RemoteFile],
    staging: Path,
    engine: Engine,
    options: ImportOptions,
    progress: Progress,
    access: Access,
) -> list[OpenedFile]:
    task = partial(open_file, options, staging, access.most_unpacked_bytes)
    files: list[OpenedFile] = []
    unpacked_bytes = 0
    for opened, n_bytes in _in_waves(engine, task, located, "Opening files", progress):
        files += opened
        unpacked_bytes += n_bytes
        check_unpacked_size(unpacked_bytes, access.most_unpacked_bytes)
    return files


def _pooled_evidence(
    files: Sequence[OpenedFile], assignments: Sequence[Assignment], written: Sequence[Sequence[WrittenBlock]]
) -> dict[str, Evidence]:
    """By column, in order of appearance. Files match their columns by name, in any order and letter case."""
    names: dict[str, str] = {}
    pooled: dict[str, Evidence] = {}
    keys_by_file: dict[str, set[str]] = {}
    for assignment, blocks in zip(assignments, written, strict=True):
        for block in blocks:
            keys_by_file.setdefault(assignment.file, set()).update(map(str.casefold, block.evidence))
            for name, evidence in block.evidence.items():
                pooled.setdefault(names.setdefault(name.casefold(), name), Evidence()).add(evidence)
    check_width(len(pooled))
    unnamed = {name for file in files for name in file.unnamed}
    pooled = {name: found for name, found in pooled.items() if found.counts["present"] or name not in unnamed}
    blocks = [block for blocks in written for block in blocks]
    if not pooled or not any(block.n_rows for block in blocks):
        example = next((reject for block in blocks for reject in block.first_rejects), None)
        reason = f": line {example.line} {example.problem}" if example else ""
        raise SourceError(f"{files[0].name}: The file has no rows of data{reason}.")
    first_file, first_keys = next(iter(keys_by_file.items()))
    for file, keys in keys_by_file.items():
        if 2 * len(keys & first_keys) < min(len(keys), len(first_keys)):
            raise SourceError(
                f"{first_file} and {file} have different columns, so they cannot be one dataset. Choose one of them, "
                "or a pattern such as sales-*.csv."
            )
    return pooled


def _agrees(block: WrittenBlock, readings: Mapping[str, Reading]) -> bool:
    return all(
        name in block.readings and reading.agrees_with(block.readings[name], block.evidence[name])
        for name, reading in readings.items()
    )


def _with_guesses(
    options: ImportOptions, readings: Mapping[str, Reading], evidence: Mapping[str, Evidence]
) -> ImportOptions:
    marks = Counter(reading.decimal for reading in readings.values() if reading.kind in ("integer", "number"))
    orders = Counter(
        reading.order
        for name, reading in readings.items()
        if reading.kind in ("date", "datetime") and evidence[name].counts["ordered"]
    )
    guesses = {"decimal": max(marks, key=marks.__getitem__, default=None)}
    return options.model_copy(update=guesses | {"date_order": max(orders, key=orders.__getitem__, default=None)})


def _head(table: Table, sample: pa.Table) -> pa.Table:
    rows = sample if sample.num_rows == table.n_rows else table.blocks[0].read(sample.column_names)
    return rows.slice(0, HEAD_ROWS)
