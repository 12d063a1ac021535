"""Reads a result folder: stored summaries only, so that a page needs milliseconds and no Numba."""

import json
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
from clustering.analysis.records import FORMAT, Flows, Frame, Profile, RunInfo
from clustering.analysis.rows import Rows, read_rows
from clustering.analysis.solution import Solution
from clustering.errors import ClusteringError
from clustering.kmeans.trace import DataTrace


@dataclass(frozen=True)
class Assignments:
    """All rows of one block. A row that was left out has a null cluster."""

    row: np.ndarray
    ids: pa.Table
    clusters: dict[int, pa.Array]


class Result:
    """The solutions that were published when this object was made."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ks = storage.published_ks(folder, storage.SOLUTION)
        self._run = folder / storage.RUN
        self._solutions: dict[int, Solution] = {}

    @cached_property
    def info(self) -> RunInfo:
        record = json.loads((self._run / "RunInfo.json").read_bytes())
        if record["format"] != FORMAT:
            raise ClusteringError(f"This result has format {record['format']}, and this version reads {FORMAT}.")
        return RunInfo.model_validate(record)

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

    def solution(self, k: int) -> Solution:
        if k not in self.ks:
            raise ClusteringError(f"This run has no solution for k = {k}. It has: {format_ks(self.ks) or 'none yet'}.")
        return self._solutions.setdefault(k, Solution(self.folder, self.info, k))

    @cached_property
    def recommendation(self) -> Recommendation:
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

    def assignments(self, ks: Sequence[int]) -> Iterator[Assignments]:
        solutions = [self.solution(k) for k in ks]
        for block, (first_row, n_rows) in enumerate(self.info.blocks):
            numbers = {solution.k: storage.load_clusters(solution.path, block) for solution in solutions}
            yield Assignments(
                np.arange(first_row + 1, first_row + n_rows + 1),
                storage.load_table(self._run, f"ids/{block}"),
                {k: pa.array(clusters, mask=clusters == 0) for k, clusters in numbers.items()},
            )
