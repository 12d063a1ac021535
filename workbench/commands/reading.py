"""Which files a command reads, and with which options."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clustering.errors import ClusteringError
from clustering.sources.access import Access
from clustering.sources.locating import ADDRESS, local_paths
from clustering.sources.options import AmbiguousSourceError, ImportOptions
from clustering.validating import validated

READING = ("separator", "quoted", "encoding", "header_row", "decimal", "date_order", "offsets", "sheet")


def local_files(sources: list[str]) -> list[Path]:
    """With folders and patterns opened up, and without addresses."""
    local = [source for source in sources if not ADDRESS.fullmatch(source)]
    return [path for source in local for path in local_paths(source, Access.unrestricted())]


def import_options(arguments: Namespace) -> ImportOptions:
    return validated(ImportOptions, {name: getattr(arguments, name) for name in READING}, _flag)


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
