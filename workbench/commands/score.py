"""`workbench score`: label files with a model, with no server or database."""

import argparse
import datetime
from pathlib import Path

from clustering.errors import ClusteringError
from clustering.score import scoring
from clustering.sources.options import AmbiguousSourceError
from clustering.sweep import ENGINES
from workbench.commands.reading import add_reading_arguments, import_options, question_with_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="DIR", help="the output of `workbench cluster`, or a model.json")
    parser.add_argument("sources", metavar="SOURCE", nargs="+", help="a file, a folder, a pattern or an address")
    parser.add_argument("--k", type=int, help="which solution to use (default: the recommended one)")
    parser.add_argument("--out", metavar="FILE", required=True, type=Path, help="the labels, as CSV or as .parquet")
    parser.add_argument("--flags", action="store_true", help="add the columns far and note, which mark doubtful rows")
    parser.add_argument("--as-of", metavar="DATE", type=date, help="count recency up to this day, such as 2024-12-31")
    parser.add_argument("--engine", choices=ENGINES, default="local", help="where the work runs (default: local)")
    add_reading_arguments(parser)


def date(text: str) -> datetime.date:
    """argparse puts this function's name into its message."""
    return datetime.date.fromisoformat(text)


def run(arguments: argparse.Namespace) -> None:
    from clustering.model import Model
    from clustering.scoring.files import FLAG_COLUMNS, write_scores

    model, out = Model.read(arguments.model), arguments.out
    _check_output(out, arguments.model, arguments.sources)
    unwanted = [] if arguments.flags else list(FLAG_COLUMNS)
    try:
        with scoring(
            model,
            arguments.sources,
            arguments.k,
            arguments.engine,
            as_of=arguments.as_of,
            import_options=import_options(arguments),
            scratch=next(folder for folder in out.resolve().parents if folder.exists()),
        ) as labelled:
            write_scores((table.drop_columns(unwanted) for table in labelled.tables()), out)
    except AmbiguousSourceError as error:
        raise ClusteringError(question_with_flags(error)) from error
    except OSError as error:
        raise ClusteringError(f"{out} cannot be written: {error.strerror or error}.") from error
    print(f"Wrote {out}.")
    print(labelled.report)


def _check_output(out: Path, model: str, sources: list[str]) -> None:
    """Refuse now what would fail, or destroy an input, after the long part."""
    from clustering.model import MODEL_FILE
    from clustering.sources.access import Access
    from clustering.sources.locating import ADDRESS, local_paths

    if out.exists() and not out.is_file():
        raise ClusteringError(f"--out needs the name of a file, such as labels.csv, and {out} is not one.")
    inputs = [Path(model), Path(model, MODEL_FILE)]
    for source in sources:
        inputs += [] if ADDRESS.fullmatch(source) else local_paths(source, Access.unrestricted())
    if out.resolve() in {path.resolve() for path in inputs}:
        raise ClusteringError(f"The labels would replace {out}, which is read. Choose another --out.")
