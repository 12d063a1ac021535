"""`workbench cluster`: the whole job on files, with no server or database."""

import argparse
import csv
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from clustering.errors import ClusteringError
from clustering.sources.options import AmbiguousSourceError
from clustering.sweep import ENGINES, sweep
from workbench.commands.reading import add_reading_arguments, import_options, question_with_flags

if TYPE_CHECKING:
    from clustering.outcome import Outcome

OUTPUTS = ("metrics.csv", "clusters.csv", "profiles.csv", "categories.csv", "assignments.csv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="a file, a folder, a pattern or an address")
    parser.add_argument("--k", required=True, help="the numbers of clusters to try: 5, 3-7 or 100,500,3000")
    parser.add_argument("--out", metavar="DIR", required=True, type=Path, help="the folder for the results")
    rules = parser.add_mutually_exclusive_group()
    rules.add_argument("--recipe", metavar="FILE", help="the rules to apply (default: the proposed ones)")
    rules.add_argument("--features", metavar="A,B", help="cluster on these columns only")
    parser.add_argument("--scale", help="standard, minmax, robust or none (default: as the recipe says)")
    parser.add_argument("--engine", choices=ENGINES, default="local", help="where the work runs (default: local)")
    parser.add_argument("--seed", type=int, default=0, help="the same seed gives the same files (default: 0)")
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    check_output(arguments.out, arguments.sources)
    features = None if arguments.features is None else next(csv.reader([arguments.features], skipinitialspace=True))
    try:
        outcome = sweep(
            arguments.sources,
            arguments.k,
            arguments.recipe,
            arguments.engine,
            arguments.seed,
            features=features,
            scale=arguments.scale,
            import_options=import_options(arguments),
        )
    except AmbiguousSourceError as error:
        raise ClusteringError(question_with_flags(error)) from error
    except OSError as error:
        raise ClusteringError(f"The working files cannot be written: {error}.") from error
    write_outcome(outcome, arguments.out)


def write_outcome(outcome: "Outcome", folder: Path) -> None:
    try:
        written = outcome.write(folder)
    except OSError as error:
        raise ClusteringError(f"The results cannot be written: {error}.") from error
    for note in outcome.notes:
        print(note, file=sys.stderr)
    print(f"Wrote {', '.join(path.name for path in written)} to {folder}.")
    print(outcome)


def check_output(folder: Path, sources: list[str]) -> None:
    """Refuse now what would fail, or destroy an input, after the long part."""
    nearest = next(path for path in (folder.resolve(), *folder.resolve().parents) if path.exists())
    if not nearest.is_dir():
        raise ClusteringError(f"--out needs a folder, but {nearest} is a file.")
    if not os.access(nearest, os.W_OK):
        raise ClusteringError(f"There is no permission to write in {nearest}.")
    outputs = {(folder / name).resolve() for name in OUTPUTS}
    for source in sources:
        if Path(source).resolve() in outputs:
            raise ClusteringError(f"The results would replace the source {source}. Choose another --out.")
