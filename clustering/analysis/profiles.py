"""Profiles in the user's own units: exact moments from all rows, quartiles and histograms from the sample."""

from typing import NamedTuple

import numpy as np

from clustering.analysis import circles
from clustering.analysis.histograms import MOST_BINS, choose_edges
from clustering.analysis.kernels import find_bins
from clustering.analysis.moments import Moments, sample_sd
from clustering.analysis.records import Profile, RunInfo
from clustering.analysis.sample import Sample, Strata, weighted_quantiles
from clustering.engines.sharing import side_by_side

QUARTILES = np.array([0.25, 0.5, 0.75])
STRIP_CELLS_PER_CLUSTER = 50_000


class Shapes(NamedTuple):
    """What the sample tells of the numeric columns. Each array's first axis runs over those."""

    quartiles: np.ndarray
    """(columns, k, 3)"""
    edges: np.ndarray
    """Of the histograms, padded with NaN."""
    bins: np.ndarray
    """(columns, m)"""


def measure_shapes(sample: Sample, info: RunInfo, edges: np.ndarray | None) -> Shapes:
    """In strips of columns that stay in the cache. Without `edges`, the sample is of all rows, and chooses them."""
    width, weight = len(info.numbers), sample.weight / info.unit_weight
    shapes = Shapes(
        np.empty((width, sample.k, len(QUARTILES))),
        np.full((width, MOST_BINS + 1), np.nan) if edges is None else edges.copy(),
        np.empty((width, len(sample)), np.uint8),
    )

    def fill_in(strip: slice) -> None:
        values, ranked = sample.numbers(strip), None
        if edges is None:
            ranked = np.sort(values, axis=1)
            for own, chosen in zip(shapes.edges[strip], map(choose_edges, ranked), strict=True):
                own[: len(chosen)] = chosen
        shapes.bins[strip] = find_bins(values, shapes.edges[strip])
        for label, span in enumerate(map(sample.span, range(sample.k))):
            shapes.quartiles[strip, label] = weighted_quantiles(values[:, span], weight[span], QUARTILES, ranked)

    step = max(1, STRIP_CELLS_PER_CLUSTER * max(sample.k, 4) // len(sample))
    side_by_side(fill_in, [slice(start, start + step) for start in range(0, width, step)])
    return shapes


def build_profile(
    moments: Moments, shapes: Shapes, strata: Strata, info: RunInfo, population: Profile | None
) -> Profile:
    """Without a population, this is the population's own profile."""

    def where_known(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.where(moments.count > 0, values, np.nan))

    quartiles = shapes.quartiles.T
    mean, sd = moments.mean.copy(), sample_sd(moments.squares, moments.weight, info.unit_weight)
    effect = np.zeros_like(mean)
    if population:
        effect = (mean - population.mean) / np.where(population.sd > 0, population.sd, np.inf)
    for sums, (name, period) in zip(moments.points.T, info.cycles.items(), strict=True):
        at = info.numbers.index(name)
        points = sums / np.where(moments.weight[:, at] > 0, moments.weight[:, at], 1)
        mean[:, at] = circles.mean_direction(points, period, moments.min[:, at].min(), moments.max[:, at].max())
        sd[:, at] = circles.angular_deviation(points, period)
        if population:
            overall = circles.mean_points(population.mean[0, at], population.sd[0, at], period)
            effect[:, at] = np.abs(circles.offsets_from(overall, points))  # A circle has no above or below.
    return Profile(
        count=moments.count,
        mean=where_known(mean),
        sd=where_known(sd),
        min=where_known(moments.min),
        max=where_known(moments.max),
        q1=quartiles[0],
        median=quartiles[1],
        q3=quartiles[2],
        effect=where_known(effect),
        level_share=moments.level_weight / strata.weight[:, None],
    )
