"""Stability under resampling and the gap statistic. Both refit k-means, so they use a bounded sample."""

from pathlib import Path
from statistics import fmean

import numpy as np

from clustering.analysis import storage
from clustering.analysis.kernels import offset_sums, squared_distances_to
from clustering.analysis.records import Evidence, Frame, Probe
from clustering.analysis.result import Result
from clustering.kmeans.arrays import fit_array, nearest_centers
from clustering.kmeans.options import KMeansOptions

RESAMPLES = 12
NOISE_SETS = 5
EVIDENCE_STREAM = 103
REFIT = KMeansOptions(restarts=1)
NOISE_FIT = KMeansOptions(restarts=1, refine=False, max_iter=30)


def weigh_evidence(folder: Path, k: int) -> Evidence:
    result = Result(folder)
    stored = storage.load_arrays(result.solution(k).path, Probe)
    probe = Probe(np.array(stored.X), np.array(stored.labels), np.array(stored.weight))
    random = np.random.default_rng([result.info.seed, EVIDENCE_STREAM, k])
    _, twins = np.unique(probe.X.view(f"V{probe.X[0].nbytes}").ravel(), return_inverse=True)
    warm = KMeansOptions(centers=result.solution(k).centers.tolist())
    agreements = [_refit_agreement(probe, twins, k, warm, random) for _ in range(RESAMPLES)]
    gap, gap_error = _gap(probe, storage.load_arrays(folder / storage.RUN, Frame).extents, k, random)
    return Evidence(
        stability=fmean(overall for overall, _ in agreements),
        cluster_stability=np.mean([by_cluster for _, by_cluster in agreements], axis=0).tolist(),
        gap=gap,
        gap_error=gap_error,
        resamples=RESAMPLES,
        sample_rows=len(probe.X),
    )


def _refit_agreement(
    probe: Probe, twins: np.ndarray, k: int, warm: KMeansOptions, random: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Refit on a bootstrap draw, and label the whole sample with it. Equal rows share their number in `twins`."""
    n_rows = len(probe.X)
    draws = np.bincount(random.integers(n_rows, size=n_rows), minlength=n_rows)
    drawn = np.flatnonzero(draws)
    possible_k = min(k, len(np.unique(twins[drawn])))
    weight = probe.weight[drawn] * draws[drawn]
    seed = int(random.integers(2**31))
    # Going on from the solution's own centres too keeps an unlucky search from passing for unstable data.
    starts = (REFIT, warm) if possible_k == k else (REFIT,)
    fits = [fit_array(probe.X[drawn], possible_k, weight, seed, options) for options in starts]
    centers, _, _ = min(fits, key=lambda fit: fit[2])
    return agreement(probe.labels, nearest_centers(probe.X, centers), probe.weight)


def agreement(labels: np.ndarray, others: np.ndarray, weight: np.ndarray) -> tuple[float, np.ndarray]:
    """The adjusted Rand index in its large-sample form, and each cluster's best Jaccard overlap (Hennig, 2007)."""
    shares, width = weight / weight.sum(), int(others.max()) + 1
    pairs, places = np.unique(labels.astype(np.int64) * width + others, return_inverse=True)
    joint, own, other = np.bincount(places, shares), np.bincount(labels, shares), np.bincount(others, shares)
    rows, columns = np.divmod(pairs, width)
    overlaps = np.zeros(len(own))
    np.maximum.at(overlaps, rows, joint / (own[rows] + other[columns] - joint))
    if len(joint) == len(own) == np.count_nonzero(other):
        return 1.0, np.ones(len(own))
    by_chance = (own @ own) * (other @ other)
    return float((joint @ joint - by_chance) / ((own @ own + other @ other) / 2 - by_chance)), overlaps


def _gap(probe: Probe, extents: np.ndarray, k: int, random: np.random.Generator) -> tuple[float | None, float | None]:
    """Tibshirani, Walther and Hastie (2001), with noise in the box along the principal axes, and its standard error."""
    means = offset_sums(probe.X, probe.labels, probe.weight, np.zeros((k, probe.X.shape[1])))
    means /= np.bincount(probe.labels, probe.weight)[:, None]
    spread = np.average(squared_distances_to(probe.X, probe.labels, means), weights=probe.weight)
    n_rows = len(probe.X)
    if n_rows <= k or spread <= 1e-24 * (extents @ extents) or not extents.any():
        return None, None
    logs = []
    for _ in range(NOISE_SETS):
        noise = random.random((n_rows, len(extents))) * extents
        logs.append(np.log(fit_array(noise, k, None, int(random.integers(2**31)), NOISE_FIT)[2] / n_rows))
    return float(np.mean(logs) - np.log(spread)), float(np.std(logs) * np.sqrt(1 + 1 / NOISE_SETS))
