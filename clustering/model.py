"""`model.json`: all that is needed to label rows as a run did. It holds numbers and rules, never code."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from clustering.analysis.ks import format_ks
from clustering.errors import ClusteringError, ModelError
from clustering.recipes.encoding import LARGEST_VALUE
from clustering.recipes.fitted import FittedRecipe
from clustering.recipes.frozen import check_fitted
from clustering.recipes.schema import Rule, Text
from clustering.sources.options import DateOrder, DecimalMark, ImportOptions, LayoutField, Offsets

MODEL_FILE = "model.json"
MAX_MODEL_BYTES = 200_000_000

Coordinate = Annotated[float, Field(ge=-LARGEST_VALUE * 1e4, le=LARGEST_VALUE * 1e4)]


class FileHabits(Rule):
    """How the training files were read, as far as that decides what a cell means."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    offsets: Offsets = "utc"
    """UTC wherever a model or a dataset does not say."""
    zones: dict[Text, tuple[float, ...]] = {}
    keeps_na: tuple[Text, ...] = ()
    missing: tuple[Text, ...] | None = None
    keep_suspect: bool = True
    layout: tuple[LayoutField, ...] | None = None

    @classmethod
    def of(cls, options: ImportOptions) -> Self:
        habits = options.model_dump(include=set(cls.model_fields), exclude_none=True)
        habits |= options.precedent.model_dump(include={"keeps_na", "zones"})
        # A header shows a new file's own columns and widths.
        return cls.model_validate(habits | {"layout": None} if options.header_row else habits)


class PartClusters(Rule):
    centers: list[list[Coordinate]]
    radii: list[Annotated[float, Field(ge=0)]]


class ModelSolution(Rule):
    """Cluster c has place c - 1 in each list. Centres lie in the space that the fitted recipe maps rows to."""

    k: Annotated[int, Field(ge=1)]
    names: list[Text]
    centers: list[list[Coordinate]]
    sizes: list[Annotated[int, Field(ge=1, lt=2**48)]]
    """Training rows."""
    radii: list[Annotated[float, Field(ge=0)]]
    """The distance of the farthest training row."""
    parts: dict[Text, PartClusters] = {}
    """If each part of a split was fitted. The centres above are then the last part's, and serve rows in no part."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        of_parts = [len(values) for part in self.parts.values() for values in (part.centers, part.radii)]
        if {len(self.names), len(self.centers), len(self.sizes), len(self.radii), *of_parts} != {self.k}:
            raise ValueError(f"k = {self.k} needs {self.k} each of names, centers, sizes and radii")
        return self


class Model(Rule):
    format: Literal[1, 2] = 2
    """Format 1 learned from frames as they were, without `tidying`."""
    recommended_k: int
    files: FileHabits = FileHabits()
    fitted: FittedRecipe
    solutions: list[ModelSolution]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.recommended_k not in self.ks or len(set(self.ks)) < len(self.ks):
            raise ValueError("there must be one solution for each k, the recommended one included")
        width = len(self.fitted.dimension_names)
        tables = [each.centers for solution in self.solutions for each in solution.parts.values()]
        tables += [solution.centers for solution in self.solutions]
        if any(len(center) != width for centers in tables for center in centers):
            raise ValueError(f"each centre needs the {width} coordinates that the rules make")
        return self

    @classmethod
    def parse(cls, content: bytes) -> Self:
        """From a file that anyone may have written. Its formulas pass the same checks as a user's."""
        if len(content) > MAX_MODEL_BYTES:
            raise ModelError(f"A model may be at most {MAX_MODEL_BYTES // 1_000_000} MB.")
        try:
            model = cls.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"))
            check_fitted(model.fitted)
        except ValidationError as error:
            raise ModelError(_explain(error)) from None
        except ClusteringError as error:
            raise ModelError(f"The model is damaged. {error}") from None
        return model

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """From the file, or from the folder that holds it."""
        path = Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)
        try:
            with path.open("rb") as file:
                return cls.parse(file.read(MAX_MODEL_BYTES + 1))
        except OSError as error:
            raise ModelError(f"The model {path} cannot be read: {error.strerror}.") from None

    @property
    def ks(self) -> list[int]:
        return [solution.k for solution in self.solutions]

    def solution(self, k: int | None = None) -> ModelSolution:
        """By default the recommended one."""
        if k is not None and k not in self.ks:
            raise ModelError(f"The model has no solution for k = {k}, only for k = {format_ks(sorted(self.ks))}.")
        return self.solutions[self.ks.index(k or self.recommended_k)]

    def to_json(self) -> str:
        return self.model_dump_json() + "\n"


def _explain(error: ValidationError) -> str:
    problems = error.errors(include_url=False)
    first = problems[0]
    if first["loc"] == ("format",) and isinstance(first["input"], int):
        return f"This model has format {first['input']}, and this version reads formats 1 and 2."
    if first["type"] in ("json_invalid", "model_type") and not first["loc"]:
        return f"This is not a whole {MODEL_FILE}: {first['msg']}."
    if any(problem["loc"] == ("fitted",) and problem["type"] == "missing" for problem in problems):
        return f"This is not a model. Use the {MODEL_FILE} of a run, which holds its rules and its centres."
    place = f" at {' › '.join(map(str, first['loc'])):.120}" if first["loc"] else ""
    return f"The model is damaged{place}: {first['msg'].removeprefix('Value error, '):.200}."
