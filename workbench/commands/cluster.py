"""`workbench cluster` and `workbench repeat`: the whole job on files, with no server or database."""

import csv
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from clustering.errors import ClusteringError
from clustering.sweep import sweep
from workbench.commands.reading import asking_with_flags, import_options, local_files

if TYPE_CHECKING:
    from clustering.outcome import Outcome

OUTPUTS = ("metrics.csv", "clusters.csv", "profiles.csv", "categories.csv", "assignments.csv")


def cluster(arguments: Namespace) -> None:
    features = None if arguments.features is None else next(csv.reader([arguments.features], skipinitialspace=True))
    job = partial(
        sweep,
        arguments.sources,
        arguments.k,
        arguments.recipe,
        arguments.engine,
        arguments.seed,
        features=features,
        scale=arguments.scale,
        import_options=import_options(arguments),
    )
    with asking_with_flags():
        _run_and_write(job, arguments.sources, arguments.out)


def repeat(arguments: Namespace) -> None:
    from clustering import repeating  # It loads the engine, which `cluster` does only once its input is sound.

    record = repeating.RunRecord.read(arguments.record)
    for note in record.version_notes():
        print(note, file=sys.stderr)
    job = partial(repeating.repeat, record, arguments.sources, arguments.engine, other_data=arguments.other_data)
    _run_and_write(job, arguments.sources, arguments.out)


def _run_and_write(job: Callable[[], "Outcome"], sources: list[str], folder: Path) -> None:
    _check_output(folder, sources)
    try:
        outcome = job()
    except OSError as error:
        raise ClusteringError(f"The working files cannot be written: {error}.") from error
    try:
        written = outcome.write(folder)
    except OSError as error:
        raise ClusteringError(f"The results cannot be written: {error}.") from error
    for note in outcome.notes:
        print(note, file=sys.stderr)
    print(f"Wrote {', '.join(path.name for path in written)} to {folder}.")
    print(outcome)


def _check_output(folder: Path, sources: list[str]) -> None:
    """Refuse now what would fail, or destroy an input, after the long part."""
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not nearest.is_dir():
        raise ClusteringError(f"--out needs a folder, but {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise ClusteringError(f"There is no permission to write in {nearest}.")
    outputs = {(folder / name).resolve() for name in OUTPUTS}
    for path in local_files(sources):
        if path.resolve() in outputs:
            raise ClusteringError(f"The results would replace the source {path}. Choose another --out.")
