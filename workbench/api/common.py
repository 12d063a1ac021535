"""What all of the API's subjects share: strict input, and paging."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

import pyarrow as pa
from django.db.models import QuerySet
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints
from pydantic_core import to_json

from clustering.recipes.schema import Recipe

T = TypeVar("T")
MOST_ITEMS = 1000

# PostgreSQL cannot store a NUL.
Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$", strip_whitespace=True)]
Name = Annotated[Text, StringConstraints(min_length=1, max_length=200)]
Location = Annotated[
    Text,
    StringConstraints(min_length=1, max_length=4000),
    Field(description="A path, folder, pattern or address that the server may read."),
]
# Read as a recipe file is, with its size limit and its messages.
Rules = Annotated[Recipe, BeforeValidator(lambda rules: Recipe.parse(to_json(rules)))]
Row = dict[str, Any]
FILE_RESPONSE = {"responses": {200: {"description": "The file", "content": {"*/*": {}}}}}


class Input(BaseModel):
    """A misspelt field is refused, as ignoring it would give a result that nobody asked for."""

    model_config = ConfigDict(extra="forbid")


class Renaming(Input):
    name: Name


class Page(BaseModel, Generic[T]):
    count: int = Field(description="Of all items, on every page together.")
    items: list[T]


class Paging(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_ITEMS)
    offset: int = Field(0, ge=0, le=2**53)

    def of(self, items: Sequence[Any] | QuerySet[Any], describe: Callable[[Any], Any] = lambda item: item) -> Row:
        count = items.count() if isinstance(items, QuerySet) else len(items)
        return {"count": count, "items": [describe(item) for item in items[self.offset : self.offset + self.limit]]}

    def of_table(self, table: pa.Table) -> Row:
        return {"count": len(table), "items": table.slice(min(self.offset, len(table)), self.limit).to_pylist()}


class Search(Paging):
    q: Text = Field("", description="Only those with this text in their name.")
