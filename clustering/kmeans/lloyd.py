"""Exact Lloyd iterations over an engine's blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store, discard
from clustering.errors import TooFewRowsError
from clustering.kmeans.assigning import Memo, assign, blank_memo
from clustering.kmeans.blocks import Block, Points, read_rows
from clustering.kmeans.compiling import kernel
from clustering.kmeans.frame import Frame
from clustering.kmeans.pruning import CenterTable, Pruning, lay_out
from clustering.kmeans.stepping import EMPTY_CLUSTER, GO_ON, Ledger, Position, StopRule, advance
from clustering.kmeans.tallies import ERROR, EXTRA_COLUMNS, MEMBERS, WEIGHT, Tally, merge_tallies, row_errors, tally

PRODUCTS_PER_CALL = 4e9
"""Bounds the time in one kernel call, so that a cancel is seen."""

Visit = tuple[Ref[Block], Ref[Memo] | None]


@dataclass(frozen=True)
class Descent:
    """Centres, with the labels and totals that belong to them."""

    centers: np.ndarray
    totals: np.ndarray
    memos: Sequence[Ref[Memo]]
    costs: np.ndarray
    """The SSE at the start and after each iteration."""
    outcome: int
    distances: int
    """How many row-to-centre distances were computed in full."""
    passes: int

    @property
    def cost(self) -> float:
        return float(self.costs[-1])

    @property
    def weights(self) -> np.ndarray:
        return self.totals[:, WEIGHT]

    @property
    def errors(self) -> np.ndarray:
        return self.totals[:, ERROR]

    @property
    def means(self) -> np.ndarray:
        return self.centers + self.totals[:, :-EXTRA_COLUMNS] / self.weights[:, None]

    @property
    def cost_about_means(self) -> float:
        return self.cost - float((self.weights[:, None] * (self.means - self.centers) ** 2).sum())

    def discard(self) -> None:
        discard(self.memos)


class _Pass(NamedTuple):
    change: Tally
    memos: list[Ref[Memo]]
    distances: int


def lloyd(
    engine: Engine,
    points: Points,
    centers: np.ndarray,
    rule: StopRule,
    pruning: Pruning,
    after: Descent | None = None,
    report: Callable[[int], None] | None = None,
) -> Descent:
    """Iterate from `centers`, keeping their order. No cluster of the result is empty.

    `after`, an earlier descent on the same points, only saves work where centres kept their number and place.
    """
    k, d = centers.shape
    ledger = Ledger(
        np.array(centers, np.float64, order="C"), np.empty((k, d + EXTRA_COLUMNS)), np.empty(rule.max_iter + 1)
    )
    previous = after.centers if after else np.empty((0, d))
    memos: Sequence[Ref[Memo] | None] = after.memos if after else [None] * len(points.blocks)
    position, distances, passes = Position(), 0, 0
    while position.outcome in (GO_ON, EMPTY_CLUSTER):
        if position.outcome == EMPTY_CLUSTER:
            _reseat_empty(engine, points, ledger, memos)
        visits = list(zip(points.blocks, memos, strict=True))
        if len(visits) == 1:
            task = partial(_iterate_alone, engine.store, points.frame, pruning, rule, ledger, previous, position)
            ledger, previous, position, latest, computed, made = engine.map(task, visits)[0]
        else:
            table = lay_out(ledger.centers.copy(), previous, points.frame, pruning)
            change, latest, computed = engine.reduce(
                partial(_visit, engine.store, table, position.afresh), visits, _merge
            )
            previous, position, made = table.exact, advance(ledger, position, change, rule), 1
        discard(memos if passes else ())
        memos, distances, passes = latest, distances + computed, passes + made
        if report:
            report(position.iteration)
    costs = ledger.costs[: position.iteration + 1]
    return Descent(ledger.centers, ledger.totals, latest, costs, position.outcome, distances, passes)


def open_visit(visit: Visit) -> tuple[Block, Memo]:
    block = visit[0].get()
    return block, visit[1].get() if visit[1] else blank_memo(block)


def _visit(store: Store, table: CenterTable, afresh: bool, visit: Visit) -> _Pass:
    block, before = open_visit(visit)
    memo, computed = assign(block, table, before)
    return _Pass(tally(block, table.exact, before.labels, memo.labels, afresh), [store.put(memo)], computed)


def _merge(left: _Pass, right: _Pass) -> _Pass:
    return _Pass(merge_tallies(left.change, right.change), left.memos + right.memos, left.distances + right.distances)


def _iterate_alone(
    store: Store,
    frame: Frame,
    pruning: Pruning,
    rule: StopRule,
    ledger: Ledger,
    previous: np.ndarray,
    position: Position,
    visit: Visit,
) -> tuple[Ledger, np.ndarray, Position, list[Ref[Memo]], int, int]:
    """With one block there is nothing to merge, so many iterations run without a return to Python."""
    block, memo = open_visit(visit)
    most_passes = 1 + int(PRODUCTS_PER_CALL / (len(block.weights) * ledger.centers.size))
    previous, position, memo, computed, passes = _iterate(
        block, frame, pruning, rule, ledger, previous, position, memo, most_passes
    )
    return ledger, previous, position, [store.put(memo)], computed, passes


@kernel
def _iterate(
    block: Block,
    frame: Frame,
    pruning: Pruning,
    rule: StopRule,
    ledger: Ledger,
    previous: np.ndarray,
    position: Position,
    memo: Memo,
    most_passes: int,
) -> tuple[np.ndarray, Position, Memo, int, int]:
    distances = passes = 0
    while passes == 0 or (passes < most_passes and position.outcome == GO_ON):
        table, before = lay_out(ledger.centers.copy(), previous, frame, pruning), memo
        memo, computed = assign(block, table, before)
        position = advance(
            ledger, position, tally(block, table.exact, before.labels, memo.labels, position.afresh), rule
        )
        previous, distances, passes = table.exact, distances + computed, passes + 1
    return previous, position, memo, distances, passes


def _reseat_empty(engine: Engine, points: Points, ledger: Ledger, memos: Sequence[Ref[Memo] | None]) -> None:
    """Put each empty cluster's centre on one of the points with the largest error, which it is sure to win."""
    empty = np.flatnonzero(ledger.totals[:, MEMBERS] == 0)
    visits = list(zip(points.blocks, memos, strict=True))
    task, merge = partial(_worst_in_block, ledger.centers, len(empty)), partial(_worst_of_two, len(empty))
    _, X = engine.reduce(task, visits, merge)
    if len(X) == 0:
        raise TooFewRowsError(f"The rows are too close together to form {len(ledger.centers):,} clusters.")
    ledger.centers[empty[: len(X)]] = X


def _worst_in_block(centers: np.ndarray, count: int, visit: Visit) -> tuple[np.ndarray, np.ndarray]:
    block, memo = open_visit(visit)
    errors = row_errors(block, centers, memo.labels)
    rows = _largest(errors, count)
    return errors[rows], read_rows(block, rows)


def _worst_of_two(count: int, *both: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    errors, X = (np.concatenate(column) for column in zip(*both, strict=True))
    rows = _largest(errors, count)
    return errors[rows], X[rows]


def _largest(errors: np.ndarray, count: int) -> np.ndarray:
    rows = np.argsort(-errors)[:count]
    return rows[errors[rows] > 0]
