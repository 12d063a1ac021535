"""Finding columns by the names that users give them, and naming them in messages."""

import difflib
from collections.abc import Iterable, Sequence

from clustering.errors import RecipeError
from clustering.sources.table import Column, Kind

KIND_WORDS: dict[Kind, str] = {
    "integer": "whole numbers",
    "number": "numbers",
    "boolean": "true or false",
    "date": "dates",
    "time": "times of day",
    "datetime": "dates with times",
    "text": "text",
}
NAMES_SHOWN = 5


class Scope:
    """The columns that exist at one step of a recipe. Letter case does not matter."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = {column.name.casefold(): column for column in columns}

    def __contains__(self, name: str) -> bool:
        return name.casefold() in self._columns

    def add(self, column: Column) -> None:
        if column.name in self:
            raise RecipeError(f"There is already a column “{column.name}”: give the new one another name.")
        self._columns[column.name.casefold()] = column

    def find(self, name: str) -> Column:
        if column := self._columns.get(name.casefold()):
            return column
        if close := difflib.get_close_matches(name.casefold(), self._columns, n=1):
            raise RecipeError(f"There is no column “{name}”. Did you mean “{self._columns[close[0]].name}”?")
        names = [f"“{column.name}”" for column in self._columns.values()]
        raise RecipeError(f"There is no column “{name}”. The columns are {in_words(names)}.")


def in_words(items: Sequence[str]) -> str:
    """A short list for a sentence: a, b and c."""
    if len(items) > NAMES_SHOWN:
        items = [*items[: NAMES_SHOWN - 1], f"{len(items) - NAMES_SHOWN + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
