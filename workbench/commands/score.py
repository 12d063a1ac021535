"""`workbench score`: label files with a model, with no server or database."""

from argparse import Namespace
from pathlib import Path

from clustering.errors import ClusteringError
from clustering.model import MODEL_FILE, Model
from clustering.score import scoring
from clustering.scoring.files import FLAG_COLUMNS, write_scores
from workbench.commands.reading import asking_with_flags, import_options, local_files


def score(arguments: Namespace) -> None:
    model, out = Model.read(arguments.model), arguments.out
    _check_output(out, arguments.model, arguments.sources)
    unwanted = [] if arguments.flags else list(FLAG_COLUMNS)
    labelling = scoring(
        model,
        arguments.sources,
        arguments.k,
        arguments.engine,
        as_of=arguments.as_of,
        import_options=import_options(arguments),
        scratch=next(folder for folder in out.resolve().parents if folder.exists()),
    )
    try:
        with asking_with_flags(), labelling as labelled:
            write_scores((table.drop_columns(unwanted) for table in labelled.tables()), out)
    except OSError as error:
        raise ClusteringError(f"{out} cannot be written: {error.strerror or error}.") from error
    print(f"Wrote {out}.")
    print(labelled.report)


def _check_output(out: Path, model: str, sources: list[str]) -> None:
    """Refuse now what would fail, or destroy an input, after the long part."""
    if out.exists() and not out.is_file():
        raise ClusteringError(f"--out needs the name of a file, such as labels.csv, and {out} is not one.")
    inputs = [Path(model), Path(model, MODEL_FILE), *local_files(sources)]
    if out.resolve() in {path.resolve() for path in inputs}:
        raise ClusteringError(f"The labels would replace {out}, which is read. Choose another --out.")
