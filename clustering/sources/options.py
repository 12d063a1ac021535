"""What the user may state about a file. Whatever is left open is guessed."""

import codecs
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from clustering.errors import SourceError
from clustering.sources.table import Kind

Format = Literal["delimited", "fixed_width", "noaa_isd", "excel", "json_lines", "parquet", "numpy"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]
Offsets = Literal["local", "utc"]
SPACES = " "
"""As a separator: any run of spaces and tabs."""


class LayoutField(BaseModel):
    """One column of a fixed-width file. Positions count from 1 and include both ends."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    start: int = Field(ge=1, le=1_000_000)
    end: int = Field(ge=1, le=1_000_000)
    divide_by: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    missing: str | None = None

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.end < self.start:
            raise ValueError(f"'{self.name}' ends at {self.end}, before its start at {self.start}")
        return self


class Precedent(BaseModel):
    """How earlier files of the same kind were read. It settles what a file itself leaves open."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    keeps_na: tuple[str, ...] = ()
    """The columns in which NA was a value."""
    zones: dict[str, tuple[float, ...]] = {}
    """By column, in lower case: the offsets from UTC, in hours, that its times had."""

    def has_na(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.keeps_na)

    def keeping_na(self, names: Iterable[str]) -> Self:
        return self.model_copy(update={"keeps_na": tuple(dict.fromkeys([*self.keeps_na, *names]))})


class ImportOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    quoted: bool = True
    """Whether a cell may be wrapped in double quotes."""
    header_row: int | None = Field(default=None, ge=0)
    """The line that holds the column names, from 1; 0 if there is none."""
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    offsets: Offsets | None = None
    """Whether text such as 09:00+01:00 keeps its clock or becomes UTC."""
    missing: tuple[str, ...] | None = None
    """The texts that mean "no value", in place of the usual ones. An empty cell always does."""
    sheet: str | None = None
    """A workbook's sheet, or an array in an .npz file."""
    layout: tuple[LayoutField, ...] | None = None
    keep_suspect: bool = True
    """Whether NOAA readings flagged as suspect or erroneous stay."""
    types: dict[str, Kind] = {}
    """By column name, in any letter case. Names that the file lacks are ignored."""
    precedent: Precedent = Precedent()
    block_rows: int | None = Field(default=None, ge=1)

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"'{encoding}' is not a known text encoding") from None
        return codecs.lookup(encoding).name

    @field_validator("separator")
    @classmethod
    def _is_one_sign(cls, separator: str | None) -> str | None:
        separator = {"tab": "\t", "\\t": "\t", "space": SPACES}.get(separator or "", separator)
        if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'):
            raise ValueError(f"the separator must be one ASCII character, 'tab' or 'space', not {separator!r}")
        return separator


GUESS_ALL = ImportOptions()


class AmbiguousSourceError(SourceError):
    """The file can be read in several ways. Setting `option` to a key of `choices` settles it."""

    def __init__(self, question: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(question, option, choices)
        self.question, self.option, self.choices = question, option, choices

    def __str__(self) -> str:
        answers = " or ".join(f"'{value}' ({label})" for value, label in self.choices.items())
        return f"{self.question} Set the option {self.option} to {answers}."
