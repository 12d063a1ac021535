"""Restricts a run to some clusters of an earlier solution, or leaves them out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from clustering.analysis.result import Result
from clustering.errors import ClusteringError


@dataclass(frozen=True)
class Selection:
    """Rows that the earlier run left out stay out. Clusters are numbered from 1."""

    folder: Path
    k: int
    clusters: tuple[int, ...]
    mode: Literal["only", "without"]

    @property
    def rule(self) -> str:
        """Why a row is left out."""
        numbers = ", ".join(map(str, self.clusters))
        return f"{'Not in' if self.mode == 'only' else 'In'} cluster {numbers} of the earlier run's k = {self.k}"

    def check(self, n_source_rows: int) -> None:
        earlier = Result(self.folder)
        if self.k not in earlier.ks:
            raise ClusteringError(f"The earlier run's solution for k = {self.k}, which chooses the rows, is not there.")
        if earlier.info.n_source_rows != n_source_rows:
            raise ClusteringError("The earlier run, which chooses the rows, was made on other data.")
        if not self.clusters or not all(1 <= cluster <= self.k for cluster in self.clusters):
            raise ClusteringError(f"Choose clusters from 1 to {self.k}, not {list(self.clusters)}.")
        if self.mode == "without" and len(set(self.clusters)) == self.k:
            raise ClusteringError("Leaving out every cluster leaves no rows.")

    def mask(self, first_row: int, n_rows: int) -> np.ndarray:
        """Which rows of a prepared block to keep."""
        earlier = Result(self.folder)
        if (first_row, n_rows) not in earlier.overall.blocks:
            raise ClusteringError("The earlier run, which chooses the rows, was made with other rules.")
        clusters = earlier.clusters_of_block(self.k, earlier.overall.blocks.index((first_row, n_rows)))
        return (clusters > 0) & np.isin(clusters, self.clusters, invert=self.mode == "without")
