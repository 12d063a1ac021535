"""Which files a command reads, and with which options."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from clustering.errors import ClusteringError
from clustering.sources.access import Access
from clustering.sources.locating import ADDRESS, local_paths
from clustering.sources.options import AmbiguousSourceError, ImportOptions

READING = ("separator", "quoted", "encoding", "header_row", "decimal", "date_order", "offsets", "sheet")


def local_files(sources: list[str]) -> list[Path]:
    """With folders and patterns opened up, and without addresses."""
    local = [source for source in sources if not ADDRESS.fullmatch(source)]
    return [path for source in local for path in local_paths(source, Access.unrestricted())]


def import_options(arguments: Namespace) -> ImportOptions:
    try:
        return ImportOptions(**{name: getattr(arguments, name) for name in READING})
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem["msg"].removeprefix("Value error, ")
        raise ClusteringError(f"{_flag(str(problem['loc'][0]))}: {cause}.") from error


@contextmanager
def asking_with_flags() -> Iterator[None]:
    """A question about a file comes with the options that answer it."""
    try:
        yield
    except AmbiguousSourceError as error:
        choices = " or ".join(f"{_flag(error.option)} {value} ({label})" for value, label in error.choices.items())
        raise ClusteringError(f"{error.question} Add {choices}.") from error


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")
