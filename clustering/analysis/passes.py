"""The two passes over all rows for one k: the first finds the members' means, the second measures against them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from clustering.analysis import storage
from clustering.analysis.blocks import for_all_rows, of_kept_rows, row_numbers, row_weights
from clustering.analysis.distances import silhouette_of
from clustering.analysis.flows import count_flows, merge_flows
from clustering.analysis.kernels import label_sums, offset_sums, smallest_by_label, squared_distances_to
from clustering.analysis.moments import Moments
from clustering.analysis.records import Flows, RunInfo
from clustering.analysis.sample import Piece, Strata, priorities
from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store
from clustering.kmeans.runners_up import runners_up
from clustering.recipes.prepared import PreparedBlock

EXAMPLES = 5
Labelled = tuple[int, Ref[PreparedBlock], Ref[np.ndarray]]


@dataclass(frozen=True)
class Tally:
    size: np.ndarray
    weight: np.ndarray
    offsets: np.ndarray
    first_priority: np.ndarray
    flows: Flows

    def merge(self, other: "Tally") -> "Tally":
        return Tally(
            self.size + other.size,
            self.weight + other.weight,
            self.offsets + other.offsets,
            np.minimum(self.first_priority, other.first_priority),
            merge_flows(self.flows, other.flows),
        )


@dataclass(frozen=True)
class Ranking:
    """Each cluster's rows with the smallest keys, as (k, EXAMPLES). Of equal keys the earlier row wins."""

    keys: np.ndarray
    rows: np.ndarray

    def merge(self, other: "Ranking") -> "Ranking":
        keys, rows = np.hstack([self.keys, other.keys]), np.hstack([self.rows, other.rows])
        order = np.argsort(keys, axis=1, kind="stable")[:, :EXAMPLES]
        return Ranking(np.take_along_axis(keys, order, axis=1), np.take_along_axis(rows, order, axis=1))


@dataclass(frozen=True)
class Measures:
    sums: dict[str, np.ndarray]
    """(k,) weighted sums of figures that each row has."""
    moments: Moments
    typical: Ranking
    distant: Ranking
    pieces: list[Ref[Piece]]

    def merge(self, other: "Measures") -> "Measures":
        return Measures(
            {name: total + other.sums[name] for name, total in self.sums.items()},
            self.moments.merge(other.moments),
            self.typical.merge(other.typical),
            self.distant.merge(other.distant),
            self.pieces + other.pieces,
        )


@dataclass(frozen=True)
class Clusters:
    """Iteration stops within a tolerance, so the centres that label the rows may differ a little from their means."""

    centers: np.ndarray
    means: np.ndarray
    strata: Strata


def tally(
    engine: Engine, items: Sequence[Labelled], centers: np.ndarray, info: RunInfo, earlier: Path | None
) -> tuple[Clusters, Flows]:
    """The flows come from the `earlier` solution, and are empty without one."""
    total = engine.reduce(partial(_tally_block, centers, info.seed, earlier), items, Tally.merge)
    strata = Strata.plan(total.size, total.weight, total.first_priority, info)
    return Clusters(centers, centers + total.offsets / total.weight[:, None], strata), total.flows


def measure(engine: Engine, items: Sequence[Labelled], clusters: Clusters, info: RunInfo, part: Path) -> Measures:
    """The tasks also write each row's cluster and distance into `part`."""
    return engine.reduce(partial(_measure_block, engine.store, clusters, info, part), items, Measures.merge)


def _tally_block(centers: np.ndarray, seed: int, earlier: Path | None, item: Labelled) -> Tally:
    number, block, labels = item[0], item[1].get(), item[2].get()
    k, weight = len(centers), row_weights(block)
    sources = of_kept_rows(block, storage.load_clusters(earlier, number)) if earlier else np.zeros_like(labels)
    size = np.bincount(labels, minlength=k)
    return Tally(
        size,
        size.astype(np.float64) if block.sample_weight is None else np.bincount(labels, weight, k),
        offset_sums(block.X, labels, weight, centers),
        smallest_by_label(priorities(block, seed), labels, k, 1)[0][:, 0],
        count_flows(sources, labels + 1),
    )


def _measure_block(store: Store, clusters: Clusters, info: RunInfo, part: Path, item: Labelled) -> Measures:
    number, block, labels = item[0], item[1].get(), item[2].get()
    k, weight = len(clusters.centers), row_weights(block)
    squared = squared_distances_to(block.X, labels, clusters.centers)
    squared_to_mean = squared_distances_to(block.X, labels, clusters.means)
    distance = np.sqrt(squared)
    next_labels = runners_up(block.X, labels, clusters.centers)
    simplified = silhouette_of(distance, np.sqrt(squared_distances_to(block.X, next_labels, clusters.centers)))
    _write_rows(block, labels, distance, part, number)
    figures = {
        "squared": squared,
        "distance": distance,
        "squared_to_mean": squared_to_mean,
        "distance_to_mean": np.sqrt(squared_to_mean),
        "simplified_silhouette": simplified,
    }
    return Measures(
        dict(zip(figures, label_sums(tuple(figures.values()), labels, weight, k).T, strict=True)),
        Moments.of(block.profile, labels, weight, k, info),
        _rank(block, distance, labels, k),
        _rank(block, -distance, labels, k),
        [store.put(Piece.draw(block, labels, simplified, clusters.strata, info))],
    )


def _rank(block: PreparedBlock, keys: np.ndarray, labels: np.ndarray, k: int) -> Ranking:
    smallest, positions = smallest_by_label(keys, labels, k, EXAMPLES)
    rows, is_found = np.zeros_like(positions), positions >= 0
    rows[is_found] = row_numbers(block, positions[is_found])
    return Ranking(smallest, rows)


def _write_rows(block: PreparedBlock, labels: np.ndarray, distance: np.ndarray, part: Path, number: int) -> None:
    storage.save_rows(part, number, for_all_rows(block, labels + 1), for_all_rows(block, distance))
