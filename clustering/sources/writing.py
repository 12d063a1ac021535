"""The import's task: read one part, type its cells, and write Parquet blocks with their rejects."""

import csv
import hashlib
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from clustering.sources.cells import cells_of
from clustering.sources.opening import about
from clustering.sources.options import DecimalMark, ImportOptions
from clustering.sources.parts import Cells, Part, Reject
from clustering.sources.readings import Evidence, Reading, choose_readings
from clustering.sources.table import ARROW_TYPES, Kind

EXPECTED: dict[Kind, str] = {
    "integer": "a number",
    "number": "a number",
    "boolean": "true or false",
    "date": "a date",
    "time": "a time",
    "datetime": "a date and time",
}
LONGEST_REJECT = 2_000


@dataclass(frozen=True)
class Assignment:
    number: int
    file: str
    part: Part
    readings: Mapping[str, Reading] | None = None
    """The dataset's columns. Until they are known, each block goes by its own evidence."""


@dataclass(frozen=True)
class Destination:
    folder: Path
    options: ImportOptions
    usual_decimal: DecimalMark | None
    file_column: str | None


@dataclass(frozen=True)
class WrittenBlock:
    file: str
    n_rows: int
    digest: bytes
    readings: Mapping[str, Reading]
    evidence: Mapping[str, Evidence]
    unreadable: Mapping[str, int]
    rejected_rows: int
    short_rows: int
    reject_file: str | None
    first_rejects: tuple[Reject, ...]


def unreadable_cells(blocks: Iterable[WrittenBlock]) -> Counter[str]:
    """By column."""
    counts: Counter[str] = Counter()
    for block in blocks:
        counts.update(block.unreadable)
    return counts


def write_part(destination: Destination, assignment: Assignment) -> list[WrittenBlock]:
    with about(assignment.file):
        blocks = enumerate(assignment.part.read())
        return [_write_block(destination, assignment, cells, f"{assignment.number:06}-{at:04}") for at, cells in blocks]


def _write_block(destination: Destination, assignment: Assignment, cells: Cells, stem: str) -> WrittenBlock:
    options, n_rows = destination.options, cells.rows.num_rows
    columns = {
        name: cells_of(column, cells.lines, options.missing)
        for name, column in zip(cells.rows.column_names, cells.rows.columns, strict=True)
    }
    readings, evidence = assignment.readings, {}
    if readings is None:
        evidence = {name: column.evidence() for name, column in columns.items()}
        readings = choose_readings(evidence, options, destination.usual_decimal, ask=False)

    by_key = {name.casefold(): column for name, column in columns.items()}
    typed, rejects = {}, list(cells.rejects)
    for name, reading in readings.items():
        if (column := by_key.get(name.casefold())) is None:
            typed[name] = pa.nulls(n_rows, ARROW_TYPES[reading.kind])
            continue
        typed[name], misfits = column.values(reading)
        if len(misfits):
            texts = column.column.take(misfits).cast(pa.string()).to_pylist()
            problem = f"is not {EXPECTED[reading.kind]}"
            lines = cells.lines[misfits].tolist()
            rejects += [Reject(line, name, problem, text) for line, text in zip(lines, texts, strict=True)]
    if destination.file_column:
        typed[destination.file_column] = pa.repeat(assignment.file, n_rows)

    content = _parquet(pa.table(typed))
    aside = destination.folder / f"{uuid.uuid4().hex}.partial"
    aside.write_bytes(content)
    aside.replace(destination.folder / f"{stem}.parquet")
    rejects.sort(key=lambda reject: reject.line)
    unreadable = Counter(reject.column for reject in rejects)
    return WrittenBlock(
        file=f"{stem}.parquet",
        n_rows=n_rows,
        digest=hashlib.sha256(content).digest(),
        readings=readings,
        evidence=evidence,
        rejected_rows=unreadable.pop("", 0),
        unreadable=unreadable,
        short_rows=cells.short_rows,
        reject_file=_write_rejects(destination.folder / f"{stem}-rejects.csv", assignment.file, rejects),
        first_rejects=tuple({reject.column: _shortened(reject, 60) for reject in reversed(rejects)}.values()),
    )


def _parquet(rows: pa.Table) -> pa.Buffer:
    # A dictionary costs time, and pays only where values repeat.
    repetitive = [name for name in rows.column_names if len(rows[name][:2048].unique()) < 1800]
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink, use_dictionary=repetitive, compression="lz4", write_statistics=False, store_schema=False)
    return sink.getvalue()


def _shortened(reject: Reject, length: int) -> Reject:
    return reject._replace(text=reject.text[:length])


def _write_rejects(path: Path, file: str, rejects: list[Reject]) -> str | None:
    if not rejects:
        path.unlink(missing_ok=True)
        return None
    with path.open("w", encoding="utf-8", newline="") as target:
        csv.writer(target).writerows((file, *_shortened(reject, LONGEST_REJECT)) for reject in rejects)
    return path.name
