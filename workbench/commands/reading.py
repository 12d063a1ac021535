"""The options by which a command reads its files."""

import argparse

from pydantic import ValidationError

from clustering.errors import ClusteringError
from clustering.sources.options import AmbiguousSourceError, ImportOptions

READING = ("separator", "encoding", "header_row", "decimal", "date_order", "sheet")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the files", "Each is guessed unless it is given.")
    reading.add_argument("--separator", help="the character between fields, or tab or space")
    reading.add_argument("--encoding", help="such as utf-8 or cp1252")
    reading.add_argument("--header-row", metavar="N", type=int, help="the line with the column names; 0 for none")
    reading.add_argument("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    reading.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="the order of day, month and year")
    reading.add_argument("--sheet", help="the sheet of a workbook")


def import_options(arguments: argparse.Namespace) -> ImportOptions:
    try:
        return ImportOptions(**{name: getattr(arguments, name) for name in READING})
    except ValidationError as error:
        problem = error.errors()[0]
        raise ClusteringError(
            f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg'].removeprefix('Value error, ')}."
        ) from error


def question_with_flags(error: AmbiguousSourceError) -> str:
    flag = "--" + error.option.replace("_", "-")
    choices = " or ".join(f"{flag} {value} ({label})" for value, label in error.choices.items())
    return f"{error.question} Add {choices}."
