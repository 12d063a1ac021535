"""From opened files to blocks that agree on each column's type.

Each block is typed by its own evidence and written at once. The evidence of all blocks then decides each column's
type, and only the blocks that went another way are written again.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from clustering.engines.base import Engine
from clustering.engines.waves import in_waves
from clustering.errors import SourceError
from clustering.progress import Progress
from clustering.sources.columns import check_width, default_name, unique_names
from clustering.sources.dataset import StoredBlock, stored_table
from clustering.sources.mixed_marks import check_one_mark
from clustering.sources.options import DecimalMark
from clustering.sources.parts import OpenedFile
from clustering.sources.readings import Evidence, Reading, choose_readings
from clustering.sources.table import Column, SourceHints, Table
from clustering.sources.writing import Assignment, Destination, WrittenBlock, write_parts

FILE_COLUMN = "file"


@dataclass(frozen=True)
class Settled:
    folder: Path
    files: Sequence[OpenedFile]
    blocks: Sequence[WrittenBlock]
    readings: Mapping[str, Reading]
    evidence: Mapping[str, Evidence]
    file_column: str | None

    @property
    def stored(self) -> tuple[StoredBlock, ...]:
        return tuple(StoredBlock(file=block.file, n_rows=block.n_rows) for block in self.blocks if block.n_rows)

    @property
    def table(self) -> Table:
        columns = [Column(name, reading.kind) for name, reading in self.readings.items()]
        columns += [Column(self.file_column, "text")] if self.file_column else []
        # pandas and R write no name above their row labels.
        first, name = self.files[0], default_name(0)
        hints: SourceHints = ((name, "id"),) if first.options.header_row and name in first.unnamed else ()
        return replace(stored_table(self.folder, columns, self.stored), hints=hints)


def write_blocks(
    files: Sequence[OpenedFile], folder: Path, engine: Engine, progress: Progress, only: frozenset[str] | None
) -> Settled:
    """With `only`, in lower case, the other columns are not stored and raise no question. They still give evidence."""
    options, usual_decimal = files[0].options, files[0].usual_decimal
    assignments = _assignments(files)
    destination = Destination(folder, options, usual_decimal, FILE_COLUMN if len(files) > 1 else None, only)
    written = list(in_waves(engine, partial(write_parts, destination), assignments, "Reading rows", progress))

    first_reading = [block for blocks in written for block in blocks]
    evidence = _evidence_of_table(files, first_reading)
    readings = choose_readings(evidence, options, usual_decimal, ask=True, only=only)
    if len(files) > 1:
        check_one_mark(readings, evidence, _evidence_by_habit(files, first_reading), options)
    if destination.file_column:
        destination = replace(destination, file_column=unique_names([*evidence, FILE_COLUMN])[-1])
    is_file_column_renamed = destination.file_column not in (None, FILE_COLUMN)
    stale = [
        replace(assignment, readings=readings)
        for assignment, blocks in zip(assignments, written, strict=True)
        if is_file_column_renamed or not all(_agrees(block, readings) for block in blocks)
    ]
    rewritten = in_waves(engine, partial(write_parts, destination), stale, "Settling types", progress)
    for assignment, blocks in zip(stale, rewritten, strict=True):
        written[assignment.number] = blocks
    all_blocks = [block for blocks in written for block in blocks]
    return Settled(folder, files, all_blocks, readings, evidence, destination.file_column)


def _assignments(files: Sequence[OpenedFile]) -> list[Assignment]:
    """One for each part, except that small files share a block: every later pass pays for each block."""
    assignments: list[Assignment] = []
    room, habit = 0.0, files[0].usual_decimal
    for file in files:
        if file.usual_decimal != habit:  # Their evidence must stay apart.
            room, habit = 0.0, file.usual_decimal
        for part in file.parts:
            share = part.share_of_block if len(file.parts) == 1 else 1
            if share > room:
                assignments.append(Assignment(len(assignments), []))
                room = 1
            assignments[-1].parts.append((file.name, part))
            room -= share
    return assignments


def _pooled(blocks: Iterable[WrittenBlock]) -> dict[str, Evidence]:
    """By column, in order of appearance. Files match their columns by name, in any order and letter case."""
    names: dict[str, str] = {}
    pooled: dict[str, Evidence] = {}
    for block in blocks:
        for name, evidence in block.evidence.items():
            pooled.setdefault(names.setdefault(name.casefold(), name), Evidence()).add(evidence)
    return pooled


def _evidence_by_habit(
    files: Sequence[OpenedFile], blocks: Sequence[WrittenBlock]
) -> list[tuple[DecimalMark | None, dict[str, Evidence]]]:
    habits = {file.name: file.usual_decimal for file in files}
    return [
        (habit, _pooled(block for block in blocks if habits[block.first_source] == habit))
        for habit in dict.fromkeys(habits.values())
    ]


def _evidence_of_table(files: Sequence[OpenedFile], blocks: Sequence[WrittenBlock]) -> dict[str, Evidence]:
    pooled = _pooled(blocks)
    check_width(len(pooled))
    unnamed = {name for file in files for name in file.unnamed}
    pooled = {name: found for name, found in pooled.items() if found.counts["present"] or name not in unnamed}
    if not pooled or not any(block.n_rows for block in blocks):
        example = next((reject for block in blocks for reject in block.first_rejects), None)
        reason = f": line {example.line} {example.problem}" if example else ""
        raise SourceError(f"{files[0].name}: The file has no rows of data{reason}.")
    _check_files_belong_together(blocks)
    return pooled


def _check_files_belong_together(blocks: Sequence[WrittenBlock]) -> None:
    keys_by_file: dict[str, set[str]] = {}
    for block in blocks:
        keys_by_file.setdefault(block.first_source, set()).update(map(str.casefold, block.evidence))
    first_file, first_keys = next(iter(keys_by_file.items()))
    for file, keys in keys_by_file.items():
        if 2 * len(keys & first_keys) < min(len(keys), len(first_keys)):
            raise SourceError(
                f"{first_file} and {file} have different columns, so they cannot be one dataset. Choose one of them, "
                "or a pattern such as sales-*.csv."
            )


def _agrees(block: WrittenBlock, readings: Mapping[str, Reading]) -> bool:
    return all(
        name in block.readings and reading.agrees_with(block.readings[name], block.evidence[name])
        for name, reading in readings.items()
    )
