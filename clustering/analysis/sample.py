"""A bounded sample from every cluster, reweighted to stand for all rows.

This is priority sampling (Duffield, Lund and Thorup): a row's priority is a random number over its weight, and each
cluster keeps the rows below a threshold. So blocks are sampled apart, and the first rows of a sample are a sample too.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa

from clustering.analysis.blocks import level_codes, number_values, row_numbers, row_weights
from clustering.analysis.kernels import rows_by_label
from clustering.analysis.records import RunInfo
from clustering.engines.sharing import side_by_side
from clustering.engines.store import Ref
from clustering.recipes.prepared import PreparedBlock
from clustering.sources.packing import take

USUAL_ROWS = 50_000
USUAL_ROWS_PER_CLUSTER = 48
LEAST_ROWS_PER_CLUSTER = 8
MOST_CELLS = 8_000_000
PRIORITY_STREAM = 101


def priorities(block: PreparedBlock, seed: int) -> np.ndarray:
    """The same for every k, so that the samples of a run overlap."""
    random = np.random.default_rng([seed, PRIORITY_STREAM, block.first_row]).random(len(block.X))
    return random if block.sample_weight is None else random / block.sample_weight


@dataclass(frozen=True)
class Strata:
    """Each is (k,): a cluster's rows, their weight, and the priority up to which they are in the sample."""

    size: np.ndarray
    weight: np.ndarray
    threshold: np.ndarray

    @classmethod
    def plan(cls, size: np.ndarray, weight: np.ndarray, first_priority: np.ndarray, info: RunInfo) -> Self:
        """Small clusters are taken whole, and the others share what is left of the budget evenly."""
        k = len(size)
        budget = min(max(USUAL_ROWS, USUAL_ROWS_PER_CLUSTER * k), MOST_CELLS // info.fitted.row_width)
        rising = np.sort(size)
        even_shares = (budget - np.cumsum(rising) + rising) / np.arange(k, 0, -1)
        quota = max(LEAST_ROWS_PER_CLUSTER, even_shares.max())
        return cls(size, weight, np.where(size <= quota, np.inf, np.maximum(quota / weight, first_priority)))


@dataclass(frozen=True)
class Piece:
    """Sampled rows. The arrays all run over the rows along their first axis."""

    row: np.ndarray
    labels: np.ndarray
    own_weight: np.ndarray
    priority: np.ndarray
    simplified_silhouette: np.ndarray
    X: np.ndarray
    numbers: np.ndarray
    levels: np.ndarray
    ids: pa.Table

    @classmethod
    def draw(
        cls, block: PreparedBlock, labels: np.ndarray, simplified: np.ndarray, strata: Strata, info: RunInfo
    ) -> Self:
        priority = priorities(block, info.seed)
        near = np.flatnonzero(priority <= strata.threshold.max())
        chosen = near[priority[near] <= strata.threshold[labels[near]]]
        numbers = np.empty((len(info.numbers), len(chosen)))

        def fill_in(at: int) -> None:
            number_values(block.profile, info.numbers[at]).take(chosen, out=numbers[at], mode="clip")

        side_by_side(fill_in, range(len(numbers)), len(chosen))
        categories = block.profile.select([category.name for category in info.categories])
        levels = (
            level_codes(take(categories, chosen), info.categories)
            if info.categories
            else np.empty((0, len(chosen)), np.uint8)
        )
        return cls(
            row_numbers(block, chosen),
            labels[chosen],
            row_weights(block)[chosen],
            priority[chosen],
            simplified[chosen],
            block.X.take(chosen, axis=0),
            numbers.T,
            levels.T,
            block.ids.take(block.kept[chosen]),
        )


class Joined:
    """Pieces end to end. A field is joined when it is first used, and once."""

    def __init__(self, pieces: Sequence[Piece]) -> None:
        self.pieces = pieces
        self._fields: dict[str, np.ndarray] = {}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._fields:
            arrays = [getattr(piece, name) for piece in self.pieces]
            self._fields[name] = np.concatenate(arrays) if len(arrays) > 1 else arrays[0]
        return self._fields[name]


class Sample:
    """Rows of the pieces, ordered by cluster and priority. A wide column is copied only when it is used."""

    def __init__(self, joined: Joined, places: np.ndarray, strata: Strata) -> None:
        self._joined = joined
        self._places = places
        self.strata = strata
        self.k = len(strata.size)
        self.labels = self._column("labels")
        self.row = self._column("row")
        self.own_weight = self._column("own_weight")
        self.simplified_silhouette = self._column("simplified_silhouette")
        self.counts = np.bincount(self.labels, minlength=self.k)
        self.starts = np.cumsum(self.counts) - self.counts

    @classmethod
    def gather(cls, refs: Sequence[Ref[Piece]], strata: Strata) -> Self:
        joined = Joined([ref.get() for ref in refs])
        by_priority = joined["priority"].argsort()
        return cls(joined, by_priority.take(rows_by_label(joined["labels"][by_priority], len(strata.size))[0]), strata)

    def _column(self, name: str) -> np.ndarray:
        return self._joined[name].take(self._places, axis=0)

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def X(self) -> np.ndarray:
        return self._column("X").astype(np.float64, copy=False)

    def numbers(self, columns: slice | int) -> np.ndarray:
        """(those numeric columns, m), or (m,) for one."""
        pieces = [piece.numbers.T[columns] for piece in self._joined.pieces]
        return (np.concatenate(pieces, axis=-1) if len(pieces) > 1 else pieces[0]).take(self._places, -1, mode="clip")

    @cached_property
    def levels(self) -> np.ndarray:
        """(categories, m)"""
        return self._joined["levels"].T.take(self._places, axis=1)

    @property
    def ids(self) -> pa.Table:
        return pa.concat_tables(piece.ids for piece in self._joined.pieces).take(self._places)

    @cached_property
    def whole(self) -> np.ndarray:
        """(k,) whether all of a cluster's rows are here."""
        return self.counts == self.strata.size

    @cached_property
    def weight(self) -> np.ndarray:
        """What each row stands for. A cluster's rows add up to its weight."""
        estimate = np.maximum(self.own_weight, 1 / self.strata.threshold[self.labels])
        scaled = estimate * (self.strata.weight / np.bincount(self.labels, estimate))[self.labels]
        return np.where(self.whole[self.labels], self.own_weight, scaled)

    def span(self, label: int) -> slice:
        return slice(self.starts[label], self.starts[label] + self.counts[label])

    def thin(self, quota: np.ndarray | int) -> "Sample":
        """At most `quota` rows of each cluster."""
        quotas = np.broadcast_to(quota, self.k)
        cut = self.counts > quotas
        if not cut.any():
            return self
        threshold = self.strata.threshold.copy()
        threshold[cut] = self._column("priority")[self.starts[cut] + quotas[cut]]
        kept = np.arange(len(self)) - self.starts[self.labels] < quotas[self.labels]
        return Sample(self._joined, self._places[kept], replace(self.strata, threshold=threshold))

    def thin_in_proportion(self, rows: int) -> "Sample":
        """About so many rows: most by the clusters' weight, and a quarter evenly, so that small ones show too."""
        if len(self) <= rows:
            return self
        shares = 0.75 * self.strata.weight / self.strata.weight.sum() + 0.25 / self.k
        return self.thin(np.maximum(1, (rows * shares).astype(np.int64)))


def weighted_quantiles(
    values: np.ndarray, weight: np.ndarray, levels: np.ndarray, ranked: np.ndarray | None = None
) -> np.ndarray:
    """(columns, levels) from (columns, m) values, without NaNs. Whole weights give NumPy's of the repeated rows.

    `ranked` are the values in rising order, if they are at hand.
    """
    ranked = np.sort(values, axis=1) if ranked is None else ranked
    last = np.full((len(ranked), 1), ranked.shape[1] - 1)
    if np.isnan(ranked[:, -1]).any():
        last = np.maximum(last - np.count_nonzero(np.isnan(ranked), axis=1, keepdims=True), 0)
    # Sorting is ten times as quick as finding the order, which equal weights do not need.
    reached = np.cumsum(weight[np.argsort(values, axis=1)] if np.ptp(weight) else weight[None], axis=1)
    position = np.maximum(np.take_along_axis(reached, last, axis=1) - 1, 0) * levels
    below = np.floor(position)

    def value_at(rank: np.ndarray) -> np.ndarray:
        if len(reached) == 1:
            places = np.searchsorted(reached[0], rank, side="right")
        else:
            places = (reached[:, None, :] <= rank[:, :, None]).sum(axis=2)
        return np.take_along_axis(ranked, np.minimum(places, last), axis=1)

    low = value_at(below)
    return low + (value_at(below + 1) - low) * (position - below)
