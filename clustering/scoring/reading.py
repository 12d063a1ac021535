"""New files, read as the training files were."""

from collections.abc import Sequence
from pathlib import Path

from clustering.engines.base import Engine
from clustering.errors import SourceError
from clustering.model import Model
from clustering.progress import Progress, silent
from clustering.recipes.columns import NUMERIC
from clustering.recipes.fitted import CategoryEncoding
from clustering.recipes.frozen import loose_ids, needed_inputs
from clustering.sources.access import Access
from clustering.sources.dataset import Dataset
from clustering.sources.importing import GUESS_ALL, UNRESTRICTED, Imported, import_table
from clustering.sources.in_place import parquet_in_place
from clustering.sources.options import ImportOptions, Precedent


def options_like_training(model: Model, stated: ImportOptions | None = None) -> ImportOptions:
    """What the user states wins. A file that proves another date order or decimal mark is believed."""
    stated, files, encodings = stated or GUESS_ALL, model.files, model.fitted.encodings
    categories = [encoding for encoding in encodings if isinstance(encoding, CategoryEncoding)]
    with_na = tuple(category.name for category in categories if "NA" in category.levels + category.rare)
    learned = {
        "missing": files.missing,
        "keep_suspect": files.keep_suspect,
        "layout": files.layout,
        "precedent": Precedent(decimal=files.decimal, date_order=files.date_order, keeps_na=with_na),
    }
    loose = loose_ids(model.fitted)
    types = {column.name: column.kind for column in model.fitted.inputs if column not in loose} | stated.types
    return ImportOptions.model_validate(learned | stated.model_dump(exclude_defaults=True) | {"types": types})


def is_read_alike(dataset: Dataset, options: ImportOptions) -> bool:
    """Whether importing its files again with these options would change nothing that matters."""
    kinds, manifest = {name.casefold(): kind for name, kind in options.types.items()}, dataset.manifest
    pairs = [{column.kind, kinds.get(column.name.casefold(), column.kind)} for column in dataset.table.columns]
    return (
        all(len(pair) == 1 or pair == set(NUMERIC) for pair in pairs)
        and (options.missing, options.keep_suspect) == (manifest.options.missing, manifest.options.keep_suspect)
        and options.precedent.decimal in (None, manifest.options.decimal)
        and not (options.precedent.keeps_na and "NA" in manifest.missing_found)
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
