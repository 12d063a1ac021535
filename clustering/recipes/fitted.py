"""A recipe with the statistics that it learned: all that is needed to prepare other rows in the same way."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, field_serializer

from clustering.recipes.plan import ProfileColumn
from clustering.recipes.schema import Recipe, Rule
from clustering.sources.table import Column


class Repair(Rule):
    """A column's limits for outliers, and the mean or median that fills its gaps."""

    low: float | None = None
    high: float | None = None
    fill: float | None = None


class NumberEncoding(Rule):
    """(value - center) * factor, after the rule's multiply, divide and log."""

    kind: Literal["number"] = "number"
    name: str
    center: float = 0
    factor: float = 1

    @property
    def dimensions(self) -> list[str]:
        return [self.name]


class CycleEncoding(Rule):
    """A point on a circle whose radius is `factor`."""

    kind: Literal["cycle"] = "cycle"
    name: str
    factor: float

    @property
    def dimensions(self) -> list[str]:
        return [f"{self.name} (sin)", f"{self.name} (cos)"]


class CategoryEncoding(Rule):
    """`factor` in the column of the row's level. Rare levels share a last column, and unseen ones join them."""

    kind: Literal["category"] = "category"
    name: str
    levels: tuple[str, ...]
    rare: tuple[str, ...]
    factor: float

    @property
    def dimensions(self) -> list[str]:
        return [f"{self.name} = {level}" for level in self.levels + (("(rare)",) if self.rare else ())]


Encoding = Annotated[NumberEncoding | CycleEncoding | CategoryEncoding, Field(discriminator="kind")]


class Projection(Rule):
    """(X - mean) @ components.T, with orthonormal components."""

    mean: tuple[float, ...]
    components: tuple[tuple[float, ...], ...]
    variance_kept: float

    @cached_property
    def axes(self) -> np.ndarray:
        return np.array(self.components)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Projection) and self.model_dump() == other.model_dump()


class FittedRecipe(Rule):
    recipe: Recipe
    seed: int
    inputs: tuple[Column, ...]
    id_columns: tuple[str, ...]
    profile_columns: tuple[ProfileColumn, ...]
    as_of: dict[str, float]
    """For each recency, the day since 1970 that it is counted up to."""
    repairs: dict[str, Repair]
    encodings: tuple[Encoding, ...]
    projection: Projection | None = None

    @field_serializer("recipe")
    def _write_compactly(self, recipe: Recipe) -> dict[str, Any]:
        return recipe.to_dict()

    @property
    def feature_names(self) -> tuple[str, ...]:
        return tuple(encoding.name for encoding in self.encodings)

    @property
    def dimension_names(self) -> tuple[str, ...]:
        """The columns of X."""
        if self.projection:
            return tuple(f"PC{number}" for number in range(1, len(self.projection.components) + 1))
        return tuple(name for encoding in self.encodings for name in encoding.dimensions)

    @property
    def row_width(self) -> int:
        """The values that a prepared row holds."""
        return len(self.dimension_names) + len(self.profile_columns)

    def squares_by_feature(self, differences: np.ndarray) -> np.ndarray:
        """From (n, d) differences in X's space, (n, features): each feature's part of the squared length."""
        if self.projection:
            differences = differences @ self.projection.axes
        starts = np.cumsum([0] + [len(encoding.dimensions) for encoding in self.encodings[:-1]])
        return np.add.reduceat(np.square(differences, dtype=np.float64), starts, axis=1)
