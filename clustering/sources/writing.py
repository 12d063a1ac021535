"""The import's task: read parts, type their cells, and write blocks with their rejects."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from clustering.arrow_files import write_table
from clustering.engines.cancelling import stop_if_cancelled
from clustering.engines.sharing import side_by_side
from clustering.errors import SourceError
from clustering.sources.cells import TextCells, TypedCells, cells_of
from clustering.sources.opening import about
from clustering.sources.options import DecimalMark, ImportOptions
from clustering.sources.packing import packed
from clustering.sources.partitions import with_partition_columns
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
MOST_SUSPECTS = 100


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


def first_rejects_by_column(blocks: Sequence[WrittenBlock]) -> dict[str, Reject]:
    """That of a whole row has an empty name."""
    return {reject.column: reject for block in reversed(blocks) for reject in block.first_rejects}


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
    """One part may give many blocks, which are read one at a time."""
    if len(assignment.parts) == 1:
        return _pieces_of(assignment.parts[0])
    return chain.from_iterable(side_by_side(lambda part: list(_pieces_of(part)), assignment.parts))


def _pieces_of(named_part: tuple[str, Part]) -> Iterator[Piece]:
    file, part = named_part
    with about(file):
        for cells in part.read():
            stop_if_cancelled()
            yield file, with_partition_columns(cells, file)


def _write_block(
    destination: Destination, readings: Mapping[str, Reading] | None, pieces: Sequence[Piece], stem: str
) -> WrittenBlock:
    options, files = destination.options, [file for file, _ in pieces]
    rows = pa.concat_tables(cells.rows for _, cells in pieces)
    lines = np.concatenate([cells.lines for _, cells in pieces])
    file_numbers = np.repeat(np.arange(len(files)), [cells.rows.num_rows for _, cells in pieces])

    def examine(column: pa.ChunkedArray) -> tuple[TextCells | TypedCells, Evidence]:
        cells = cells_of(column, lines, options.missing)
        return cells, evidence_of(cells) if readings is None else Evidence()

    examined = dict(zip(rows.column_names, side_by_side(examine, rows.columns, len(rows)), strict=True))
    evidence = {}
    if readings is None:
        evidence = {name: found for name, (_, found) in examined.items()}
        readings = choose_readings(evidence, options, destination.usual_decimal, ask=False, only=destination.only)
    by_key = {name.casefold(): cells for name, (cells, _) in examined.items()}

    def convert(item: tuple[str, Reading]) -> tuple[pa.Array, list[tuple[int, Reject]]]:
        name, reading = item
        if (cells := by_key.get(name.casefold())) is None:
            return pa.nulls(len(rows), ARROW_TYPES[reading.kind]), []
        values, misfits = cells.values(reading)
        texts = cells.column.take(misfits).cast(pa.string()).to_pylist() if len(misfits) else []
        places = zip(file_numbers[misfits].tolist(), lines[misfits].tolist(), texts, strict=True)
        rejects = [(file, Reject(line, name, f"is not {EXPECTED[reading.kind]}", text)) for file, line, text in places]
        return packed(values), rejects

    converted = side_by_side(convert, readings.items(), len(rows))
    typed = {name: values for name, (values, _) in zip(readings, converted, strict=True)}
    if destination.file_column:
        typed[destination.file_column] = packed(pa.DictionaryArray.from_arrays(file_numbers, files))
    aside = staged(destination.folder)
    write_table(pa.table(typed), aside)
    aside.replace(destination.folder / f"{stem}.arrow")

    rejects = [reject for _, misfits in converted for reject in misfits]
    _refuse_another_header(pieces, rejects)
    rejects[:0] = [(number, reject) for number, (_, cells) in enumerate(pieces) for reject in cells.rejects]
    rejects.sort(key=lambda pair: (pair[0], pair[1].line))
    unreadable = Counter(reject.column for _, reject in rejects)
    first_rejects = {reject.column: _shortened(reject, LONGEST_EXAMPLE) for _, reject in reversed(rejects)}
    listed = [(files[number], *_shortened(reject, LONGEST_REJECT)) for number, reject in rejects]
    return WrittenBlock(
        file=f"{stem}.arrow",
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


def _refuse_another_header(pieces: Sequence[Piece], misfits: Sequence[tuple[int, Reject]]) -> None:
    """Files that were joined end to end may each have their own order of columns."""
    names = [name.casefold() for name in pieces[0][1].rows.column_names] if misfits else []
    known = set(names)
    suspects = (pair for pair in misfits if pair[1].text.strip().casefold() in known)
    for number, reject in islice(suspects, MOST_SUSPECTS):
        file, cells = pieces[number]
        at = int(np.searchsorted(cells.lines, reject.line))
        texts = [str(column[at].as_py()).strip().casefold() for column in cells.rows.columns]
        if texts != names and set(texts) == known:
            raise SourceError(
                f"{file}: Line {reject.line:,} has the columns' names again, in another order. "
                "Cut the file in two there, and import both."
            )


def _shortened(reject: Reject, length: int) -> Reject:
    return reject._replace(text=reject.text[:length])


def _write_rejects(path: Path, rejects: Sequence[Sequence[object]]) -> str | None:
    if not rejects:
        path.unlink(missing_ok=True)
        return None
    with path.open("w", encoding="utf-8", newline="") as target:
        csv.writer(target).writerows(rejects)
    return path.name
