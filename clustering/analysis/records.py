"""What a result folder holds: small records as JSON, and groups of arrays."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel

from clustering.kmeans.options import KMeansOptions
from clustering.recipes.fitted import FittedRecipe
from clustering.recipes.prepared import CAPPED, FILLED

FORMAT = 3
OTHER_LEVEL = "(other)"
MISSING_LEVEL = "(missing)"
NO_BIN = 255
Verdict = Literal["natural", "constructed", "unstable"]


class Category(BaseModel):
    name: str
    levels: list[str]
    """The commonest values, commonest first. Shares have two more places: all other values, and none."""


class RunInfo(BaseModel):
    """What all solutions of a run share."""

    format: int = FORMAT
    seed: int
    options: KMeansOptions
    fitted: FittedRecipe
    fingerprint: str
    """Of the prepared rows, so that a run is never continued on other data."""
    n_source_rows: int
    n_rows: int
    n_kept: int
    weighted: bool
    unit_weight: float
    """The weight that counts as one row: 1, or the lightest row's if that is less."""
    removed: list[tuple[str, int]]
    notes: list[str]
    numbers: list[str]
    """The numeric profile columns, in the order of a profile's arrays."""
    cycles: dict[str, float] = {}
    """The period, in the user's units, of those that are averaged on a circle. Up to format 2, none were."""
    categories: list[Category]
    blocks: list[tuple[int, int]]
    """Each block's first row, from 0, and its number of rows."""

    @property
    def repair_notes(self) -> list[str]:
        return [note for note in self.notes if note.startswith((FILLED, CAPPED))]

    def levels(self, name: str) -> list[str]:
        category = next(category for category in self.categories if category.name == name)
        return [*category.levels, OTHER_LEVEL, MISSING_LEVEL]

    def level_span(self, name: str) -> slice:
        """Where a category lies in `Profile.level_share`."""
        start = 0
        for category in self.categories:
            stop = start + len(category.levels) + 2
            if category.name == name:
                return slice(start, stop)
            start = stop
        raise KeyError(name)


class PartInfo(BaseModel):
    name: str
    n_kept: int
    blocks: list[int]
    """The blocks of the whole run that hold its rows. Its own result has only these."""


class SplitInfo(BaseModel):
    parts: list[PartInfo]


class PartMatch(BaseModel):
    """How the clusters of a part got their numbers."""

    order: list[int]
    """For each cluster, its place in the fit."""
    against: str | None = None
    """The earlier part that it was matched with; none if both have the same fit."""
    quality: list[float] | None = None


class Driver(BaseModel):
    feature: str
    share: float
    """Of the sum of squares between the clusters."""


class SolutionSummary(BaseModel):
    """A metric is `None` where it is not defined, as for k = 1."""

    k: int
    sse: float
    explained: float | None
    calinski_harabasz: float | None
    davies_bouldin: float | None
    silhouette: float | None
    simplified_silhouette: float | None
    separated_share: float
    separated: bool
    silhouette_sampled: bool
    sampled: bool
    sample_rows: int
    largest_share: float
    dominating: list[int]
    tiny: list[int]
    drivers: list[Driver]
    warnings: list[str]

    @property
    def separated_clusters(self) -> int:
        return round(self.separated_share * self.k)


class Evidence(BaseModel):
    """What refitting on a bounded sample shows. It arrives after its solution."""

    stability: float
    cluster_stability: list[float]
    gap: float | None
    gap_error: float | None
    resamples: int
    sample_rows: int


@dataclass(frozen=True)
class Profile:
    """Each is (k, numeric columns) in the user's units, and NaN where a cluster has no value."""

    count: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    min: np.ndarray
    max: np.ndarray
    q1: np.ndarray
    median: np.ndarray
    q3: np.ndarray
    effect: np.ndarray
    """How many of the population's SDs the mean lies above the population's; on a circle, away from it."""
    level_share: np.ndarray
    """(k, levels of all categories)."""


@dataclass(frozen=True)
class Frame:
    """The rulers that all solutions of a run are drawn against."""

    origin: np.ndarray
    """(d,)"""
    axes: np.ndarray
    """(d, 2) directions of the map."""
    titles: np.ndarray
    """(2,) of those directions."""
    extents: np.ndarray
    """The sides of the box around the data, along its principal axes."""
    edges: np.ndarray
    """(numeric columns, most bins + 1) histogram edges, padded with NaN."""
    overall: np.ndarray
    """(numeric columns, most bins) shares of the population."""


@dataclass(frozen=True)
class Binned:
    """The histogram bins of a sample of m rows. That is smaller than k histograms for each column."""

    bins: np.ndarray
    """(numeric columns, m); `NO_BIN` for a missing value."""
    labels: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class Probe:
    """The sample on which stability and the gap statistic are measured."""

    X: np.ndarray
    labels: np.ndarray
    weight: np.ndarray


@dataclass(frozen=True)
class ClusterMap:
    x: np.ndarray
    y: np.ndarray
    cluster: np.ndarray
    row: np.ndarray
    centers: np.ndarray
    """(k, 2)"""


@dataclass(frozen=True)
class Neighbors:
    """Each is (k, up to 5), nearest centre first."""

    cluster: np.ndarray
    distance: np.ndarray


@dataclass(frozen=True)
class Extremes:
    """Each is (k, 5), most extreme first. Row 0 fills the places of a cluster with fewer rows."""

    typical_row: np.ndarray
    typical_distance: np.ndarray
    distant_row: np.ndarray
    distant_distance: np.ndarray


@dataclass(frozen=True)
class Flows:
    """How many rows of a `source` cluster lie in a `target` cluster of another solution, largest first."""

    source: np.ndarray
    target: np.ndarray
    rows: np.ndarray
