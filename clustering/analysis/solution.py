"""Reads one k of a result folder. Clusters are numbered from 1; cluster c is index c - 1 of every array."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from clustering.analysis import storage
from clustering.analysis.choice import judge
from clustering.analysis.histograms import bin_shares
from clustering.analysis.records import (
    Binned,
    ClusterMap,
    Evidence,
    Extremes,
    Frame,
    Neighbors,
    PartMatch,
    Profile,
    RunInfo,
    SolutionSummary,
    Verdict,
)
from clustering.analysis.rows import Rows, read_rows
from clustering.errors import ClusteringError
from clustering.kmeans.trace import FitTrace


@dataclass(frozen=True)
class Members(Rows):
    distance: np.ndarray

    def cut(self, span: slice) -> "Members":
        return Members(self.row[span], self.ids[span], self.values[span], self.distance[span])


@dataclass(frozen=True)
class Examples:
    typical: Members
    distant: Members


@dataclass(frozen=True)
class Shares:
    """Of a category's L levels: `share` and `lift` are (k, L), `overall` is (L,)."""

    levels: list[str]
    share: np.ndarray
    overall: np.ndarray
    lift: np.ndarray


@dataclass(frozen=True)
class Distribution:
    """Of B bins: `share` is (k, B), `overall` is (B,). The end bins also hold what lies beyond the edges."""

    edges: np.ndarray
    share: np.ndarray
    overall: np.ndarray


class Solution:
    """Each part is read when it is first used."""

    def __init__(self, folder: Path, info: RunInfo, overall: RunInfo, k: int) -> None:
        self.k = k
        self.info = info
        self.overall = overall
        """Of all parts, where `info` is of one."""
        self.path = folder / storage.SOLUTION.format(k)
        self._run = folder / storage.RUN
        self._evidence = folder / storage.EVIDENCE.format(k)

    @cached_property
    def summary(self) -> SolutionSummary:
        return storage.load_record(self.path, SolutionSummary)

    @cached_property
    def trace(self) -> FitTrace:
        return storage.load_record(self.path, FitTrace)

    @cached_property
    def evidence(self) -> Evidence | None:
        return storage.load_record(self._evidence, Evidence) if self._evidence.exists() else None

    @cached_property
    def match(self) -> PartMatch | None:
        return storage.find_record(self.path, PartMatch)

    @property
    def verdict(self) -> Verdict:
        return judge(self.summary, self.evidence).verdict

    @property
    def verdict_reason(self) -> str:
        return judge(self.summary, self.evidence).reason

    @cached_property
    def clusters(self) -> pa.Table:
        stability = self.evidence.cluster_stability if self.evidence else [None] * self.k
        return storage.load_table(self.path, "clusters").append_column("stability", pa.array(stability, pa.float64()))

    @cached_property
    def centers(self) -> np.ndarray:
        return storage.load_array(self.path, "centers")

    @cached_property
    def profile(self) -> Profile:
        return storage.load_arrays(self.path, Profile)

    @cached_property
    def map(self) -> ClusterMap:
        return storage.load_arrays(self.path, ClusterMap)

    @cached_property
    def map_ids(self) -> pa.Table:
        return storage.load_table(self.path, "map_ids")

    @cached_property
    def silhouettes(self) -> np.ndarray:
        """(k, 21): each cluster's silhouettes at 0, 5, ... 100% of its rows, best first."""
        return storage.load_array(self.path, "silhouettes")

    @cached_property
    def neighbors(self) -> Neighbors:
        return storage.load_arrays(self.path, Neighbors)

    def shares(self, name: str) -> Shares:
        levels, span = self.info.levels(name), self.info.level_span(name)
        overall = self._population.level_share[0, span]
        present = np.flatnonzero(overall)
        share = self.profile.level_share[:, span][:, present]
        return Shares([levels[at] for at in present], share, overall[present], share / overall[present])

    def distribution(self, name: str) -> Distribution:
        column = self.info.numbers.index(name)
        frame, binned = self._histogram_parts
        edges = frame.edges[column][~np.isnan(frame.edges[column])]
        n_bins = len(edges) - 1
        share = bin_shares(binned.bins[column], binned.labels, binned.weight, self.k, n_bins)
        return Distribution(edges, share, frame.overall[column, :n_bins])

    def examples(self, cluster: int) -> Examples:
        check_cluster(cluster, self.k)
        extremes, at = storage.load_arrays(self.path, Extremes), cluster - 1
        filled = extremes.typical_row[at] > 0
        # One lookup reads each block once.
        both = self._members(
            np.append(extremes.typical_row[at][filled], extremes.distant_row[at][filled]),
            np.append(extremes.typical_distance[at][filled], extremes.distant_distance[at][filled]),
        )
        count = np.count_nonzero(filled)
        return Examples(both.cut(slice(count)), both.cut(slice(count, None)))

    def members(self, cluster: int, offset: int = 0, limit: int = 50) -> Members:
        """A page of a cluster's rows, in their order in the data."""
        check_cluster(cluster, self.k)
        rows: list[int] = []
        distances: list[float] = []
        for block, (first_row, _) in enumerate(self.info.blocks):
            found = np.flatnonzero(storage.load_clusters(self.path, block) == cluster)
            wanted = found[offset : offset + limit - len(rows)]
            offset = max(0, offset - len(found))
            if len(wanted):
                rows.extend(first_row + wanted + 1)
                distances.extend(storage.load_table(self.path, f"rows/{block}", wanted)["distance"].to_numpy())
            if len(rows) == limit:
                break
        return self._members(np.array(rows, np.int64), np.array(distances, np.float64))

    @cached_property
    def _population(self) -> Profile:
        return storage.load_arrays(self._run, Profile)

    @cached_property
    def _histogram_parts(self) -> tuple[Frame, Binned]:
        return storage.load_arrays(self._run, Frame), storage.load_arrays(self.path, Binned)

    def _members(self, row_numbers: np.ndarray, distance: np.ndarray) -> Members:
        rows = read_rows(self._run, self.info, row_numbers)
        return Members(rows.row, rows.ids, rows.values, distance)


def check_cluster(cluster: int, k: int) -> None:
    if not 1 <= cluster <= k:
        raise ClusteringError(f"There is no cluster {cluster} at k = {k}.")
