"""New files and frames, read as the training data was."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from clustering.engines.base import Engine
from clustering.errors import SourceError
from clustering.model import FileHabits, Model
from clustering.progress import Progress, silent
from clustering.recipes.fitted import CategoryEncoding
from clustering.recipes.frozen import all_columns, loose_ids, needed_inputs, scoring_plan
from clustering.sources.access import Access
from clustering.sources.dataset import Dataset
from clustering.sources.frames import table_from
from clustering.sources.importing import UNRESTRICTED, Imported, import_table
from clustering.sources.in_place import parquet_in_place
from clustering.sources.options import GUESS_ALL, ImportOptions, Precedent
from clustering.sources.table import TIMED, Table, serves_as


def options_like_training(model: Model, stated: ImportOptions | None = None) -> ImportOptions:
    """What the user states wins. A file that proves another date order or decimal mark is believed."""
    stated, files = stated or GUESS_ALL, model.files
    categories = [encoding for encoding in model.fitted.encodings if isinstance(encoding, CategoryEncoding)]
    with_na = (*files.keeps_na, *(each.name for each in categories if "NA" in each.levels + each.rare))
    zones = files.zones if files.zones and not stated.offsets and _reads_clocks(model) else {}
    learned = {
        "offsets": files.offsets,
        "missing": files.missing,
        "keep_suspect": files.keep_suspect,
        "layout": files.layout,
        "precedent": Precedent(decimal=files.decimal, date_order=files.date_order, keeps_na=with_na, zones=zones),
    }
    loose = loose_ids(model.fitted)
    types = {column.name: column.kind for column in model.fitted.inputs if column not in loose} | stated.types
    return ImportOptions.model_validate(learned | stated.model_dump(exclude_defaults=True) | {"types": types})


def is_read_alike(dataset: Dataset, options: ImportOptions) -> bool:
    """Whether importing its files again with these options would change nothing that matters."""
    manifest, has_times = dataset.manifest, any(kind in TIMED for kind in options.types.values())
    known, found = options.precedent.zones, manifest.options.precedent.zones
    return (
        _has_stated_kinds(dataset.table, options)
        and (options.missing, options.keep_suspect) == (manifest.options.missing, manifest.options.keep_suspect)
        and (options.offsets == FileHabits.of(manifest.options).offsets or not has_times)
        and all(set(found.get(name, ())) <= set(zones) for name, zones in known.items())
        and options.precedent.decimal in (None, manifest.options.decimal)
        and (
            "NA" not in manifest.missing_found
            or all(map(manifest.options.precedent.has_na, options.precedent.keeps_na))
        )
    )


def read_new_files(
    model: Model,
    locations: Sequence[str | Path],
    options: ImportOptions,
    folder: Path,
    engine: Engine,
    progress: Progress = silent,
    access: Access = UNRESTRICTED,
) -> Imported:
    """`folder` takes the imported rows, unless the files can be read where they lie."""
    names = [column.name for column in model.fitted.inputs]
    if table := parquet_in_place(locations, names, options, access):
        return Imported(table)
    new = import_table(locations, folder, engine, options, progress, access, names)
    needed = {column.name.casefold() for column in needed_inputs(model.fitted)} if new.misfits else ()
    for name, cell in new.misfits.items():
        if name.casefold() in needed:
            example = f"'{cell.text}' in line {cell.line:,} {cell.problem}"
            raise SourceError(f"Most values of '{name}' cannot be read as in training: {example}.")
    return new


def read_new_frame(
    model: Model, frame: Any, options: ImportOptions, folder: Callable[[], Path], engine: Engine, progress: Progress
) -> Imported:
    """One whose types are not those of training, such as dates as text, is imported into a `folder` like a file."""
    names = [column.name for column in model.fitted.inputs]
    table = table_from(frame, engine, needed=names, options=options if model.format > 1 else None)
    if _has_stated_kinds(table, options):
        return Imported(table)
    path, present = folder() / "The frame", [column.name for column in table.columns]
    with pq.ParquetWriter(path, table.blocks[0].read(present).schema, compression=None) as writer:
        for block in table.blocks:
            writer.write_table(block.read(present))
    return read_new_files(model, [path], options, folder() / "rows", engine, progress)


def _reads_clocks(model: Model) -> bool:
    """A few hours hardly move a recency, but they do move an hour or a weekday."""
    plan, timed = scoring_plan(model.fitted), {each.name for each in all_columns(model.fitted) if each.kind in TIMED}
    stages = [plan.stage, plan.grouping.stage] if plan.grouping else [plan.stage]
    return any(timed.intersection(each.reads) for stage in stages for each in stage.derived + stage.filters)


def _has_stated_kinds(table: Table, options: ImportOptions) -> bool:
    kinds = {name.casefold(): kind for name, kind in options.types.items()}
    return all(serves_as(column.kind, kinds.get(column.name.casefold(), column.kind)) for column in table.columns)
