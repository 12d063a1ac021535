"""The import's task: read parts, type their cells, and write Parquet blocks with their rejects."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from clustering.engines.cancelling import stop_if_cancelled
from clustering.sources.cells import cells_of
from clustering.sources.opening import about
from clustering.sources.options import DecimalMark, ImportOptions
from clustering.sources.parts import Cells, Part, Reject, staged
from clustering.sources.readings import Evidence, Reading, choose_readings
from clustering.sources.table import ARROW_TYPES, Kind
from clustering.sources.weighing import evidence_of

EXPECTED: dict[Kind, str] = {
    "integer": "a number",
    "number": "a number",
    "boolean": "true or false",
    "date": "a date",
    "time": "a time",
    "datetime": "a date and time",
}
LONGEST_REJECT = 2_000
LONGEST_EXAMPLE = 60
PROBE_ROWS = 512
MOST_DISTINCT_TO_ENCODE = 400


@dataclass(frozen=True)
class Assignment:
    number: int
    parts: list[tuple[str, Part]]
    """With the name of their file. Several fit one block together."""
    readings: Mapping[str, Reading] | None = None
    """The dataset's columns. Until they are known, each block goes by its own evidence."""


@dataclass(frozen=True)
class Destination:
    folder: Path
    options: ImportOptions
    usual_decimal: DecimalMark | None
    file_column: str | None
    only: frozenset[str] | None


@dataclass(frozen=True)
class WrittenBlock:
    file: str
    first_source: str
    n_rows: int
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


Piece = tuple[str, Cells]
"""A file's name and some of its rows."""


def write_parts(destination: Destination, assignment: Assignment) -> list[WrittenBlock]:
    pieces = _pieces(assignment)
    if len(assignment.parts) > 1:
        blocks = (list(alike) for _, alike in groupby(pieces, lambda piece: piece[1].rows.schema))
    else:
        blocks = ([piece] for piece in pieces)
    return [
        _write_block(destination, assignment.readings, block, f"{assignment.number:06}-{at:04}")
        for at, block in enumerate(blocks)
    ]


def _pieces(assignment: Assignment) -> Iterator[Piece]:
    for file, part in assignment.parts:
        with about(file):
            for cells in part.read():
                stop_if_cancelled()
                yield file, cells


def _write_block(
    destination: Destination, readings: Mapping[str, Reading] | None, pieces: Sequence[Piece], stem: str
) -> WrittenBlock:
    options, files = destination.options, [file for file, _ in pieces]
    rows = pa.concat_tables(cells.rows for _, cells in pieces)
    lines = np.concatenate([cells.lines for _, cells in pieces])
    file_numbers = np.repeat(np.arange(len(files)), [cells.rows.num_rows for _, cells in pieces])
    columns = {
        name: cells_of(column, lines, options.missing)
        for name, column in zip(rows.column_names, rows.columns, strict=True)
    }
    evidence = {}
    if readings is None:
        evidence = {name: evidence_of(column) for name, column in columns.items()}
        readings = choose_readings(evidence, options, destination.usual_decimal, ask=False, only=destination.only)

    by_key = {name.casefold(): column for name, column in columns.items()}
    typed = {}
    rejects = [(number, reject) for number, (_, cells) in enumerate(pieces) for reject in cells.rejects]
    for name, reading in readings.items():
        if (column := by_key.get(name.casefold())) is None:
            typed[name] = pa.nulls(rows.num_rows, ARROW_TYPES[reading.kind])
            continue
        typed[name], misfits = column.values(reading)
        if len(misfits):
            texts = column.column.take(misfits).cast(pa.string()).to_pylist()
            places = zip(file_numbers[misfits].tolist(), lines[misfits].tolist(), texts, strict=True)
            problem = f"is not {EXPECTED[reading.kind]}"
            rejects += [(number, Reject(line, name, problem, text)) for number, line, text in places]
    if destination.file_column:
        typed[destination.file_column] = pa.array(files).take(file_numbers)
    _write_parquet(pa.table(typed), destination.folder / f"{stem}.parquet")

    rejects.sort(key=lambda pair: (pair[0], pair[1].line))
    unreadable = Counter(reject.column for _, reject in rejects)
    first_rejects = {reject.column: _shortened(reject, LONGEST_EXAMPLE) for _, reject in reversed(rejects)}
    listed = [(files[number], *_shortened(reject, LONGEST_REJECT)) for number, reject in rejects]
    return WrittenBlock(
        file=f"{stem}.parquet",
        first_source=files[0],
        n_rows=rows.num_rows,
        readings=readings,
        evidence=evidence,
        rejected_rows=unreadable.pop("", 0),
        unreadable=unreadable,
        short_rows=sum(cells.short_rows for _, cells in pieces),
        reject_file=_write_rejects(destination.folder / f"{stem}-rejects.csv", listed),
        first_rejects=tuple(first_rejects.values()),
    )


def _write_parquet(rows: pa.Table, path: Path) -> None:
    """Each column gets the encoding that saves the most for little time. Varied fractions hardly shrink under any."""
    encodings, dictionaries, compressions = {}, [], {}
    for name, column in zip(rows.column_names, rows.columns, strict=True):
        if pa.types.is_integer(column.type) or pa.types.is_temporal(column.type):
            encodings[name] = "DELTA_BINARY_PACKED"
        elif len(column[:PROBE_ROWS].unique()) < MOST_DISTINCT_TO_ENCODE:
            dictionaries.append(name)
        compressions[name] = "lz4" if pa.types.is_string(column.type) else "none"
    aside = staged(path.parent)
    with pa.output_stream(aside, buffer_size=2**20) as file:
        pq.write_table(
            rows,
            file,
            use_dictionary=dictionaries,
            column_encoding=encodings,
            compression=compressions,
            write_statistics=False,
            store_schema=False,
        )
    aside.replace(path)


def _shortened(reject: Reject, length: int) -> Reject:
    return reject._replace(text=reject.text[:length])


def _write_rejects(path: Path, rejects: Sequence[Sequence[object]]) -> str | None:
    if not rejects:
        path.unlink(missing_ok=True)
        return None
    with path.open("w", encoding="utf-8", newline="") as target:
        csv.writer(target).writerows(rejects)
    return path.name
