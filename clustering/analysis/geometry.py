"""What the distances say about a solution: its metrics, neighbours and map."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clustering.analysis import storage
from clustering.analysis.distances import chunks, nearest_others, pair_distances
from clustering.analysis.kernels import squared_distances_to
from clustering.analysis.passes import Clusters, Measures
from clustering.analysis.records import ClusterMap, Frame, Neighbors, Probe, RunInfo
from clustering.analysis.sample import Sample
from clustering.analysis.separation import Separation, measure_separation
from clustering.analysis.silhouette import Silhouettes, Spread, measure_silhouettes

NEIGHBORS = 5
MAP_POINTS = 3_000
MOST_MAP_POINTS = 4_000
PROBE_ROWS = 2_000
PROBE_ROWS_PER_CLUSTER = 30


@dataclass(frozen=True)
class Geometry:
    davies_bouldin: float | None
    silhouettes: Silhouettes
    separation: Separation
    sample_rows: int


def write_geometry(clusters: Clusters, measures: Measures, info: RunInfo, run: Path, part: Path) -> Geometry:
    sample = Sample.gather(measures.pieces, clusters.strata)
    averages = {name: total / clusters.strata.weight for name, total in measures.sums.items()}
    spread = Spread(clusters.means, averages["distance_to_mean"], averages["squared_to_mean"])
    silhouettes = measure_silhouettes(sample, spread, averages["simplified_silhouette"], info.unit_weight)
    probe = sample.thin_in_proportion(max(PROBE_ROWS, PROBE_ROWS_PER_CLUSTER * sample.k))

    storage.save_array(part, "silhouettes", silhouettes.plot)
    storage.save_arrays(part, Probe(probe.X, probe.labels, probe.weight))
    storage.save_arrays(part, nearest_clusters(clusters.centers))
    _write_map(sample, clusters.centers, storage.load_arrays(run, Frame), part)
    separation = measure_separation(sample, clusters.means, _one_hot_dimensions(info), info.seed)
    return Geometry(_davies_bouldin(spread), silhouettes, separation, len(sample))


def _one_hot_dimensions(info: RunInfo) -> np.ndarray:
    fitted = info.fitted
    if fitted.projection:
        return np.zeros(len(fitted.dimension_names), bool)
    return np.array([encoding.kind == "category" for encoding in fitted.encodings for _ in encoding.dimensions])


def _davies_bouldin(spread: Spread) -> float | None:
    k = len(spread.means)
    if k == 1:
        return None
    centered, rivals = spread.means - np.median(spread.means, axis=0), np.empty(k, np.int32)
    for chunk in chunks(k, k):
        apart = pair_distances(centered[chunk], centered)
        overlap = (spread.radius[chunk, None] + spread.radius) / np.where(apart > 0, apart, np.inf)
        overlap[np.arange(len(overlap)), np.arange(k)[chunk]] = -1
        rivals[chunk] = overlap.argmax(axis=1)
    apart = np.sqrt(squared_distances_to(spread.means, rivals, spread.means))
    return float(np.mean((spread.radius + spread.radius[rivals]) / apart))


def nearest_clusters(centers: np.ndarray) -> Neighbors:
    labels = nearest_others(centers, NEIGHBORS)
    squares = np.array([squared_distances_to(centers, column.copy(), centers) for column in labels.T])
    return Neighbors(labels + 1, np.sqrt(squares.T).reshape(labels.shape))


def _write_map(sample: Sample, centers: np.ndarray, frame: Frame, part: Path) -> None:
    shown = sample.thin_in_proportion(MAP_POINTS)
    # With thousands of clusters even one point each is too many.
    places = np.linspace(0, len(shown) - 1, min(len(shown), MOST_MAP_POINTS)).round().astype(np.int64)
    x, y = ((shown.X[places] - frame.origin) @ frame.axes).T
    center_points = (centers - frame.origin) @ frame.axes
    storage.save_arrays(part, ClusterMap(x, y, shown.labels[places] + 1, shown.row[places], center_points))
    storage.save_table(part, "map_ids", shown.ids.take(places))
