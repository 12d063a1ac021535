"""The rules as the user states them: the recipe file's format."""

import calendar
import datetime
import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from clustering.errors import RecipeError
from clustering.recipes.problems import explain

MAX_RECIPE_BYTES = 2_000_000
MAX_DERIVED = 200
MAX_FILTERS = 100
MAX_PARTS = 200

Role = Literal["feature", "describe", "id", "weight", "ignore"]
Scale = Literal["standard", "minmax", "robust", "none"]
OutlierTest = Literal["iqr", "sd", "percentile"]
Summary = Literal["count", "distinct", "sum", "mean", "min", "max", "recency"]
DatePart = Literal[
    "year", "quarter", "month", "week", "day", "day_of_year", "weekday", "hour", "minute", "time_of_day",
    "days_since", "days_until",
]  # fmt: skip
SCALES: tuple[Scale, ...] = get_args(Scale)
DEFAULT_CUTOFFS: dict[OutlierTest, float] = {"iqr": 3, "sd": 3, "percentile": 1}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _as_level(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Name = Annotated[Text, Field(min_length=1)]
Value = Annotated[Annotated[int, Field(gt=-(2**63), lt=2**63)] | float | Text, BeforeValidator(_as_level)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_listed), Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]


class Rule(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ColumnRule(Rule):
    """What happens to some columns, in the order of these fields."""

    names: Names
    role: Role = "feature"
    missing_codes: Annotated[tuple[Value, ...], BeforeValidator(_listed)] = ()
    min: float | None = None
    max: float | None = None
    outside: Literal["drop", "missing", "cap"] = "drop"
    fill: Value | None = None
    outliers: Literal["keep", "cap", "drop"] = "keep"
    outlier_test: OutlierTest = "iqr"
    outlier_cutoff: Positive | None = None
    multiply: float = 1
    divide: float = 1
    log: bool = False
    cycle: Positive | None = None
    category: bool = False
    rare_share: Annotated[float, Field(ge=0, lt=1)] = 0.01
    scale: Scale | None = None
    weight: Annotated[float, Field(ge=0)] = 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"the valid range is empty, as its min {self.min:g} is above its max {self.max:g}")
        if self.divide == 0:
            raise ValueError("it cannot be divided by 0")
        if self.outlier_test == "percentile" and self.cutoff >= 50:
            raise ValueError(f"a percentile cutoff must be below 50, not {self.cutoff:g}")
        if self.cycle and (self.log or self.category):
            raise ValueError("a cyclic column cannot also be a category or take a log")
        return self

    @property
    def cutoff(self) -> float:
        return self.outlier_cutoff or DEFAULT_CUTOFFS[self.outlier_test]

    @property
    def has_range(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def has_fitted_fill(self) -> bool:
        return self.fill in ("mean", "median")

    @property
    def given_fill(self) -> Value | None:
        return None if self.has_fitted_fill else self.fill

    @property
    def needs_fitting(self) -> bool:
        """Whether cleaning the column depends on statistics of all rows."""
        return self.has_fitted_fill or self.outliers != "keep"


class Derived(Rule):
    """A new column: a formula, or a part of a date or time."""

    name: Name
    formula: Text | None = None
    part: DatePart | None = None
    of: Name | None = None
    date: datetime.date | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.formula is None) == (self.part is None):
            raise ValueError('give either a "formula", or a "part" and the column that it is "of"')
        if self.part and not self.of:
            raise ValueError(f"choose the column that the {self.part} is taken of")
        if self.part in ("days_since", "days_until") and not self.date:
            raise ValueError("give the date that the days are counted from or to")
        return self


class Aggregate(Rule):
    name: Name
    take: Summary
    of: Name | None = None
    as_of: datetime.date | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.take != "count" and not self.of:
            raise ValueError(f"choose the column that the {self.take} is taken of")
        return self


class Group(Rule):
    by: Names
    aggregates: Annotated[tuple[Aggregate, ...], Field(min_length=1)]


def _days_of(edge: int | str) -> tuple[datetime.date, datetime.date]:
    """The first and last day of a year, a month or a day."""
    if match := re.fullmatch(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", str(edge)):
        year, month, day = (int(digits) if digits else None for digits in match.groups())
        with suppress(ValueError):
            first = datetime.date(year or 0, 1 if month is None else month, 1 if day is None else day)
            last_month = month or 12
            return first, first.replace(month=last_month, day=day or calendar.monthrange(first.year, last_month)[1])
    problem = f"“{edge}” is not a year, a month or a day" if edge else "give the period a start and an end"
    raise ValueError(f"{problem}, such as 1986, 1986-03 or 1986-03-15")


class Period(Rule):
    """Both ends are inside it."""

    start: int | Text
    end: int | Text
    name: Name | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.first_day > self.last_day:
            raise ValueError(f"the period ends ({self.end}) before it starts ({self.start})")
        return self

    @property
    def first_day(self) -> datetime.date:
        return _days_of(self.start)[0]

    @property
    def last_day(self) -> datetime.date:
        return _days_of(self.end)[1]

    @property
    def label(self) -> str:
        edges = list(dict.fromkeys([str(self.start), str(self.end)]))
        return self.name or ("-" if all(map(str.isdecimal, edges)) else " to ").join(edges)


class Split(Rule):
    """With neither `periods` nor `every`, each value of the column is a part."""

    by: Name
    periods: Annotated[tuple[Period, ...], Field(max_length=MAX_PARTS)] = ()
    every: Literal["year", "quarter", "month"] | None = None
    fit: Literal["each", "all", "first"] = "each"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.periods and self.every:
            raise ValueError('give either "periods" or "every", not both')
        for earlier, later in pairwise(self.in_order):
            if later.first_day <= earlier.last_day:
                raise ValueError(
                    f"the periods “{earlier.label}” and “{later.label}” overlap, as both hold {later.first_day}"
                )
        for label, uses in Counter(period.label for period in self.periods).items():
            if uses > 1:
                raise ValueError(f"two periods are named “{label}”")
        return self

    @property
    def in_order(self) -> list[Period]:
        return sorted(self.periods, key=lambda period: period.first_day)

    @property
    def is_by_date(self) -> bool:
        return bool(self.periods or self.every)


class Recipe(Rule):
    """Columns that no rule names are ignored. Only lists carry order, so any JSON store keeps a recipe intact."""

    format: Literal[1] = 1
    derived: Annotated[tuple[Derived, ...], Field(max_length=MAX_DERIVED)] = ()
    filters: Annotated[tuple[Text, ...], BeforeValidator(_listed), Field(max_length=MAX_FILTERS)] = ()
    drop_duplicates: bool | Names = False
    group: Group | None = None
    sample: Annotated[float, Field(gt=0, le=1)] = 1
    columns: tuple[ColumnRule, ...] = ()
    scale: Scale = "standard"
    unit_length: bool = False
    pca: Annotated[int, Field(ge=1)] | Annotated[float, Field(gt=0, lt=1)] | None = None
    split: Split | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        mentions = Counter(name.casefold() for rule in self.columns for name in rule.names)
        for rule in self.columns:
            for name in rule.names:
                if mentions[name.casefold()] > 1:
                    raise ValueError(f"“{name}” is listed more than once under columns")
        if len(self.names_with_role("weight")) > 1:
            raise ValueError("only one column can be the row weight")
        return self

    @classmethod
    def parse(cls, rules: Mapping[str, Any] | str | bytes) -> Self:
        """From JSON or its decoded form."""
        if isinstance(rules, str | bytes):
            rules = _decode(rules)
        try:
            return cls.model_validate(rules)
        except ValidationError as error:
            raise RecipeError(explain(error, rules)) from None

    @classmethod
    def read(cls, path: str | Path) -> Self:
        try:
            with Path(path).open("rb") as file:
                return cls.parse(file.read(MAX_RECIPE_BYTES + 1))
        except OSError as error:
            raise RecipeError(f"The recipe {path} cannot be read: {error.strerror}.") from None

    @classmethod
    def from_features(cls, features: Sequence[str], scale: str = "standard") -> Self:
        return cls.parse({"columns": [{"names": list(features)}], "scale": scale})

    def with_scale(self, scale: str) -> Self:
        """This recipe with one scaling for every feature."""
        columns = [rule.model_copy(update={"scale": None}) for rule in self.columns]
        return self.parse(dict(self) | {"columns": columns, "scale": scale})

    def names_with_role(self, role: Role) -> list[str]:
        return [name for rule in self.columns if rule.role == role for name in rule.names]

    def to_dict(self) -> dict[str, Any]:
        return {"format": self.format} | self.model_dump(mode="json", exclude_defaults=True) | {"scale": self.scale}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"


def merge_equal_rules(rules: Iterable[tuple[str, Mapping[str, Any]]]) -> list[dict[str, Any]]:
    """From each column's name and rule, the `columns` of a recipe. Only neighbours merge, which keeps the order."""
    runs = groupby(rules, key=lambda named: named[1])
    return [{"names": [name for name, _ in run], **rule} for rule, run in runs]


def _decode(text: str | bytes) -> Any:
    if len(text) > MAX_RECIPE_BYTES:
        raise RecipeError(f"A recipe may be at most {MAX_RECIPE_BYTES // 1_000_000} MB.")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"The recipe is not valid JSON: {error}.") from None
