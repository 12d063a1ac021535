"""Files and addresses, imported once into typed blocks."""

import tempfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from clustering.engines.base import Engine
from clustering.engines.cancelling import cancellable
from clustering.engines.waves import in_waves
from clustering.errors import SourceError
from clustering.progress import Progress, silent
from clustering.sources.access import Access
from clustering.sources.dataset import Dataset, Manifest, save_dataset
from clustering.sources.locating import RemoteFile, locate
from clustering.sources.notes import import_notes
from clustering.sources.opening import about, known_headers, open_file
from clustering.sources.options import GUESS_ALL, ImportOptions
from clustering.sources.parts import LocalFile, OpenedFile, Reject
from clustering.sources.profiling import summaries_from
from clustering.sources.readings import usual_offsets, zones_in
from clustering.sources.scanning import content_hash, scan
from clustering.sources.settling import Settled, write_blocks
from clustering.sources.streams import check_unpacked_size
from clustering.sources.table import DATED, NUMERIC, Table
from clustering.sources.writing import first_rejects_by_column, unreadable_cells

FEWEST_MISFITS = 3
UNRESTRICTED = Access.unrestricted()


@dataclass(frozen=True)
class Imported:
    table: Table
    notes: Sequence[str] = ()
    """What reading the rows guessed or lost."""
    options: ImportOptions | None = None
    """Of files: as given, with the guesses filled in."""
    misfits: Mapping[str, Reject] = field(default_factory=dict)
    """The columns that mostly lack the type that was stated for them, each with an example."""


def import_dataset(
    locations: Sequence[str | Path],
    folder: Path,
    engine: Engine,
    options: ImportOptions = GUESS_ALL,
    progress: Progress = silent,
    access: Access = UNRESTRICTED,
) -> Dataset:
    """Import into `folder`, which every task must be able to reach. After a failure, the caller removes it."""
    settled = _read(locations, folder, engine, options, progress, access, only=None)
    progress("Summarising columns", 0, 1)
    table, first_file, unreadable = settled.table, settled.files[0], unreadable_cells(settled.blocks)
    scanned = scan(table, engine)
    summaries = tuple(
        summary.model_copy(update={"unreadable": unreadable[summary.name]}) if summary.name in unreadable else summary
        for summary in summaries_from(table, scanned)
    )
    manifest = Manifest(
        files=tuple(file.name for file in settled.files),
        options=_with_guesses(settled),
        sheets=tuple(first_file.sheets),
        first_lines=tuple(first_file.first_lines),
        missing_found=tuple(sorted({marker for found in settled.evidence.values() for marker in found.markers})),
        notes=import_notes(settled, summaries),
        rejected_rows=sum(block.rejected_rows for block in settled.blocks),
        content_hash=content_hash(table, scanned),
        blocks=settled.stored,
        reject_files=tuple(block.reject_file for block in settled.blocks if block.reject_file),
        summaries=summaries,
    )
    return save_dataset(settled.folder, manifest, scanned.sample, scanned.head)


def import_table(
    locations: Sequence[str | Path],
    folder: Path,
    engine: Engine,
    options: ImportOptions = GUESS_ALL,
    progress: Progress = silent,
    access: Access = UNRESTRICTED,
    names: Collection[str] | None = None,
) -> Imported:
    """Without summaries. With `names`, only those of them that the files have, in any letter case."""
    only = None if names is None else frozenset(map(str.casefold, names))
    settled = _read(locations, folder, engine, options, progress, access, only)
    return Imported(settled.table, import_notes(settled, ()), _with_guesses(settled), _misfits(settled))


def _read(
    locations: Sequence[str | Path],
    folder: Path,
    engine: Engine,
    options: ImportOptions,
    progress: Progress,
    access: Access,
    only: frozenset[str] | None,
) -> Settled:
    folder.mkdir(parents=True, exist_ok=True)
    folder = folder.resolve()
    with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as staging:
        located = cancellable(engine.raise_if_cancelled, locate, locations, Path(staging), access, progress)
        stamps = {file: _stamp(file) for file in located if isinstance(file, LocalFile)}
        files = _open_files(located, Path(staging), engine, options, progress, access)
        settled = write_blocks(files, folder, engine, progress, only)
        for file, stamp in stamps.items():
            if _stamp(file) != stamp:
                raise SourceError(f"{file.name}: The file changed while it was read. Import it again.")
    return settled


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
    ((files, unpacked_bytes),) = in_waves(engine, partial(task, {}), located[:1], "Opening files", progress)
    others = in_waves(engine, partial(task, known_headers(files[0])), located[1:], "Opening files", progress)
    for opened, n_bytes in others:
        files += opened
        unpacked_bytes += n_bytes
        check_unpacked_size(unpacked_bytes, access.most_unpacked_bytes)
    return files


def _misfits(settled: Settled) -> dict[str, Reject]:
    examples = first_rejects_by_column(settled.blocks)
    return {
        name: examples[name]
        for name, count in unreadable_cells(settled.blocks).items()
        if count >= FEWEST_MISFITS and 2 * count > settled.evidence[name].counts["present"]
    }


def _with_guesses(settled: Settled) -> ImportOptions:
    marks = Counter(reading.decimal for reading in settled.readings.values() if reading.kind in NUMERIC)
    orders = Counter(
        reading.order
        for name, reading in settled.readings.items()
        if reading.kind in DATED and settled.evidence[name].counts["ordered"]
    )
    stated = settled.files[0].options
    zones = {name.casefold(): zones_in([found]) for name, found in settled.evidence.items() if found.offsets}
    precedent = stated.precedent.keeping_na(name for name, each in settled.readings.items() if each.keeps_na)
    guesses = {
        "decimal": max(marks, key=marks.__getitem__, default=None),
        "date_order": max(orders, key=orders.__getitem__, default=None),
        "offsets": stated.offsets or usual_offsets(zones_in(settled.evidence.values())),
        "precedent": precedent.model_copy(update={"zones": zones}),
    }
    return stated.model_copy(update=guesses)
