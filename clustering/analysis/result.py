"""Reads a result folder: stored summaries only, so that a page needs milliseconds and no Numba."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clustering.analysis import storage
from clustering.analysis.choice import Candidate, Recommendation, recommend
from clustering.analysis.flows import count_flows, merge_flows
from clustering.analysis.glossary import METRICS
from clustering.analysis.ks import format_ks
from clustering.analysis.records import Flows, Frame, Profile, RunInfo
from clustering.analysis.rows import Rows, read_rows
from clustering.analysis.solution import Solution
from clustering.analysis.split import SplitRun, StoredPart
from clustering.errors import ClusteringError
from clustering.kmeans.trace import DataTrace


@dataclass(frozen=True)
class Assignments:
    """All rows of one block. A row that was left out has a null cluster."""

    row: np.ndarray
    ids: pa.Table
    clusters: dict[int, pa.Array]
    period: pa.ChunkedArray | None = None
    """In a split run, each row's part."""


class Result:
    """The solutions that were published when this object was made.

    Of a split run it shows one part, by default the first. The recommendation and the assignments cover all parts.
    """

    def __init__(self, folder: Path, part: int | None = None, *, split: SplitRun | None = None) -> None:
        self.split = split or SplitRun.find(folder)
        self.part: StoredPart | None = None
        if self.split:
            self.part = self.split.leading if part is None else self.split.part(part)
        self.folder = self.part.folder if self.part else folder
        self.ks = self.part.ks if self.part else storage.published_ks(folder, storage.SOLUTION)
        self._run = self.folder / storage.RUN
        self._solutions: dict[int, Solution] = {}

    @property
    def period(self) -> str | None:
        return self.part.name if self.part else None

    @cached_property
    def parts(self) -> list["Result"]:
        """Those that have a solution; none unless the run is split."""
        split = self.split
        return [Result(split.folder, part.number, split=split) for part in split.parts if part.ks] if split else []

    @cached_property
    def info(self) -> RunInfo:
        return storage.load_info(self._run)

    @property
    def overall(self) -> RunInfo:
        """`info` for the rows of all parts."""
        return self.split.info if self.split else self.info

    @cached_property
    def trace(self) -> DataTrace:
        return storage.load_record(self.folder / storage.SEARCH, DataTrace)

    @cached_property
    def skipped(self) -> list[int]:
        """The k that were asked for and lie above the number of distinct rows."""
        return storage.published_ks(self.folder, storage.SKIPPED)

    @cached_property
    def population(self) -> Profile:
        return storage.load_arrays(self._run, Profile)

    @cached_property
    def map_axes(self) -> list[str]:
        """The titles of the map's two axes, which all solutions share."""
        return storage.load_arrays(self._run, Frame).titles.tolist()

    def check_k(self, k: int) -> None:
        if k not in self.ks:
            raise ClusteringError(f"This run has no solution for k = {k}. It has: {format_ks(self.ks) or 'none yet'}.")

    def solution(self, k: int) -> Solution:
        self.check_k(k)
        return self._solutions.setdefault(k, Solution(self.folder, self.info, self.overall, k))

    @cached_property
    def recommendation(self) -> Recommendation:
        if self.split:
            return self.split.recommendation
        candidates = [Candidate(solution.summary, solution.evidence) for solution in map(self.solution, self.ks)]
        return recommend(candidates, self.trace.distinct_rows)

    @cached_property
    def metrics(self) -> list[dict[str, Any]]:
        """One row for each k."""
        rows = []
        for solution in map(self.solution, self.ks):
            known = dict(solution.summary) | dict(solution.evidence or {})
            figures = {key: known.get(key) for key in ("k", *METRICS, "gap_error")}
            rows.append(figures | {"verdict": solution.verdict, "recommended": solution.k == self.recommendation.k})
        return rows

    def flows(self, k_from: int, k_to: int) -> Flows:
        source, target = self.solution(k_from), self.solution(k_to)
        if self.ks.index(k_to) - self.ks.index(k_from) == 1:
            return storage.load_arrays(target.path, Flows)
        blocks = range(len(self.info.blocks))
        pairs = ((storage.load_clusters(source.path, at), storage.load_clusters(target.path, at)) for at in blocks)
        return merge_flows(*(count_flows(*pair) for pair in pairs))

    def rows(self, row_numbers: Sequence[int] | np.ndarray) -> Rows:
        return read_rows(self._run, self.info, np.asarray(row_numbers, np.int64))

    def clusters_of_block(self, k: int, block: int) -> np.ndarray:
        """The cluster of every row in one of `overall.blocks`; 0 for a row that was left out."""
        return self.split.clusters(k, block) if self.split else storage.load_clusters(self.solution(k).path, block)

    def assignments(self, ks: Sequence[int]) -> Iterator[Assignments]:
        run = self.split.folder / storage.RUN if self.split else self._run
        for block, (first_row, n_rows) in enumerate(self.overall.blocks):
            numbers = {k: self.clusters_of_block(k, block) for k in ks}
            yield Assignments(
                np.arange(first_row + 1, first_row + n_rows + 1),
                storage.load_table(run, f"ids/{block}"),
                {
                    k: pa.array(clusters, mask=None if clusters.all() else clusters == 0)
                    for k, clusters in numbers.items()
                },
                self.split.periods(block) if self.split else None,
            )
