"""Reads what the parts of a split run share: which there are, each row's part and cluster, and the one k for all."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self, cast

import numpy as np
import pyarrow as pa

from clustering.analysis import storage
from clustering.analysis.choice import Candidate, Recommendation, recommend
from clustering.analysis.ks import format_ks
from clustering.analysis.records import PartInfo, RunInfo, SplitInfo
from clustering.analysis.solution import Solution
from clustering.errors import ClusteringError
from clustering.kmeans.trace import DataTrace
from clustering.recipes.schema import Split

AVERAGED = ("silhouette", "calinski_harabasz", "davies_bouldin", "largest_share", "separated_share", "sample_rows")


@dataclass(frozen=True)
class StoredPart:
    """Numbered from 1."""

    number: int
    info: PartInfo
    folder: Path
    ks: list[int]

    @property
    def name(self) -> str:
        return self.info.name

    @cached_property
    def skipped(self) -> list[int]:
        return storage.published_ks(self.folder, storage.SKIPPED)

    @property
    def shortfall(self) -> str:
        """A sentence, if the part has too few rows for some k."""
        rows, skipped = self.info.n_kept, self.skipped
        if not skipped:
            return ""
        if not rows:
            return f"The part “{self.name}” has no rows, so it was skipped."
        distinct = " distinct" if rows >= skipped[0] else ""
        count = "1 row" if rows == 1 else f"{rows:,} rows"
        return f"The part “{self.name}” ({count}) has too few{distinct} rows, so k = {format_ks(skipped)} was skipped."


class SplitRun:
    """The parts as they were published when this object was made."""

    def __init__(self, folder: Path, listed: SplitInfo) -> None:
        self.folder = folder
        self.fitted_folder = folder / storage.FITTED
        self._run = folder / storage.RUN
        self.parts = []
        for number, info in enumerate(listed.parts, 1):
            own = folder / storage.PART.format(number)
            self.parts.append(StoredPart(number, info, own, storage.published_ks(own, storage.SOLUTION)))
        self.leading = max(self.parts, key=lambda part: len(part.ks))
        """The first part that has every k so far."""

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        listed = storage.find_record(folder / storage.RUN, SplitInfo)
        return cls(folder, listed) if listed else None

    @cached_property
    def info(self) -> RunInfo:
        """Of the rows of all parts together."""
        return storage.load_info(self._run)

    @property
    def rule(self) -> Split:
        return cast(Split, self.info.fitted.recipe.split)

    @property
    def is_fitted_once(self) -> bool:
        return self.rule.fit != "each"

    @property
    def shortfalls(self) -> list[str]:
        return [sentence for part in self.parts if (sentence := part.shortfall)]

    def part(self, number: int) -> StoredPart:
        if not 1 <= number <= len(self.parts):
            raise ClusteringError(f"This run has parts 1 to {len(self.parts)}, not {number}.")
        return self.parts[number - 1]

    def periods(self, block: int) -> pa.ChunkedArray:
        return storage.load_table(self._run, f"periods/{block}")["period"]

    def clusters(self, k: int, block: int) -> np.ndarray:
        """The cluster of every row of a block, in whichever part it lies; 0 for a row that was left out."""
        clusters = np.zeros(self.info.blocks[block][1], np.int32)
        for part in self.parts:
            if k in part.ks and block in part.info.blocks:
                solution = part.folder / storage.SOLUTION.format(k)
                clusters += storage.load_clusters(solution, part.info.blocks.index(block))
        return clusters

    @cached_property
    def recommendation(self) -> Recommendation:
        ks = self.leading.ks
        distinct_rows = storage.load_record(self.leading.folder / storage.SEARCH, DataTrace).distinct_rows
        if self.is_fitted_once:
            advice = recommend([self._candidate(self.fitted_folder, k) for k in ks], distinct_rows)
            basis = "One fit serves all parts, and these figures are those of the rows that it was made on."
        else:
            advice = recommend([self._average_candidate(k) for k in ks], distinct_rows)
            basis = "One k serves all parts, and its metrics are their means, weighted by rows."
        return replace(advice, reasons=[*advice.reasons, basis])

    def _candidate(self, folder: Path, k: int) -> Candidate:
        solution = Solution(folder, self.info, self.info, k)
        return Candidate(solution.summary, solution.evidence)

    def _average_candidate(self, k: int) -> Candidate:
        """A small part counts for little, and cannot veto a k for which it lacks the rows."""
        parts = [part for part in self.parts if k in part.ks]
        candidates = [self._candidate(part.folder, k) for part in parts]

        def mean(values: list[float | None]) -> float | None:
            known = [(value, part.info.n_kept) for value, part in zip(values, parts, strict=True) if value is not None]
            return sum(value * rows for value, rows in known) / sum(rows for _, rows in known) if known else None

        figures = {key: mean([getattr(each.summary, key) for each in candidates]) for key in AVERAGED}
        separated = (mean([each.summary.separated for each in candidates]) or 0) > 0.5
        stability = mean([each.evidence.stability if each.evidence else None for each in candidates])
        evidence = next((each.evidence for each in candidates if each.evidence), None)
        return Candidate(
            candidates[0].summary.model_copy(update=figures | {"separated": separated}),
            evidence.model_copy(update={"stability": stability}) if evidence else None,
        )
