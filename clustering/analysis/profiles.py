"""Profiles in the user's own units: exact moments from all rows, quartiles and histograms from the sample."""

import numpy as np

from clustering.analysis.kernels import find_bins
from clustering.analysis.moments import Moments, sample_sd
from clustering.analysis.records import Binned, Frame, Profile
from clustering.analysis.sample import Sample, weighted_quantiles

QUARTILES = np.array([0.25, 0.5, 0.75])


def build_profile(moments: Moments, sample: Sample, unit_weight: float, population: Profile | None) -> Profile:
    """Without a population, this is the population's own profile."""

    def where_known(values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(np.where(moments.count > 0, values, np.nan))

    quartiles = np.empty((len(QUARTILES), *moments.mean.shape))
    for label in range(sample.k):
        span = sample.span(label)
        quartiles[:, label] = weighted_quantiles(
            sample.numbers[:, span], sample.weight[span] / unit_weight, QUARTILES
        ).T
    effect = np.zeros_like(moments.mean)
    if population:
        effect = (moments.mean - population.mean) / np.where(population.sd > 0, population.sd, np.inf)
    return Profile(
        count=moments.count,
        mean=where_known(moments.mean),
        sd=where_known(sample_sd(moments.squares, moments.weight, unit_weight)),
        min=where_known(moments.min),
        max=where_known(moments.max),
        q1=quartiles[0],
        median=quartiles[1],
        q3=quartiles[2],
        effect=where_known(effect),
        level_share=moments.level_weight / sample.strata.weight[:, None],
    )


def bin_sample(sample: Sample, frame: Frame) -> Binned:
    return Binned(find_bins(sample.numbers, frame.edges.copy()), sample.labels, sample.weight)
