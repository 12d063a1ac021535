"""Stability under resampling and the gap statistic. Both refit k-means, so they use a bounded sample."""

import threading
from contextlib import nullcontext
from pathlib import Path
from statistics import fmean

import numpy as np

from clustering.analysis import storage
from clustering.analysis.kernels import offset_sums, squared_distances_to
from clustering.analysis.records import Evidence, Frame, Probe
from clustering.analysis.result import Result
from clustering.engines.local import THREADS_PAY_FROM_VALUES
from clustering.engines.sharing import side_by_side
from clustering.kmeans.hashing import find_equal_rows, hash_rows
from clustering.kmeans.refits import Refitter

RESAMPLES = 12
NOISE_SETS = 5
EVIDENCE_STREAM = 103

_one_at_a_time = threading.Lock()


def weigh_evidence(folder: Path, k: int) -> Evidence:
    result = Result(folder)
    stored = storage.load_arrays(result.solution(k).path, Probe)
    probe = Probe(np.array(stored.X), np.array(stored.labels), np.array(stored.weight))
    random = np.random.default_rng([result.info.seed, EVIDENCE_STREAM, k])
    with _one_at_a_time if probe.X.size < THREADS_PAY_FROM_VALUES else nullcontext():
        agreements = _refit_agreements(probe, result.solution(k).centers, random)
        gap, gap_error = _gap(probe, storage.load_arrays(folder / storage.RUN, Frame).extents, k, random)
    return Evidence(
        stability=fmean(overall for overall, _ in agreements),
        cluster_stability=np.mean([by_cluster for _, by_cluster in agreements], axis=0).tolist(),
        gap=gap,
        gap_error=gap_error,
        resamples=RESAMPLES,
        sample_rows=len(probe.X),
    )


def _refit_agreements(probe: Probe, centers: np.ndarray, random: np.random.Generator) -> list[tuple[float, np.ndarray]]:
    """Refit on each bootstrap draw, and label the whole sample with that."""
    firsts, twins = find_equal_rows(probe.X, hash_rows(probe.X))
    refitter, n_rows = Refitter(probe.X[firsts], len(centers)), len(probe.X)

    def resample(own: np.random.Generator) -> tuple[float, np.ndarray]:
        draws = np.bincount(own.integers(n_rows, size=n_rows), minlength=n_rows)
        # Going on from the solution's own centres too keeps an unlucky search from passing for unstable data.
        labels = refitter.refit(np.bincount(twins, probe.weight * draws), centers, own)
        return agreement(probe.labels, labels[twins], probe.weight)

    return side_by_side(resample, random.spawn(RESAMPLES), probe.X.size)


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

    def log_spread_of_noise(own: np.random.Generator) -> float:
        noise = own.random((n_rows, len(extents))) * extents
        return np.log(Refitter(noise, k).rough_sse(own) / n_rows)

    logs = side_by_side(log_spread_of_noise, random.spawn(NOISE_SETS), probe.X.size)
    return float(np.mean(logs) - np.log(spread)), float(np.std(logs) * np.sqrt(1 + 1 / NOISE_SETS))
