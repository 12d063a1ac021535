"""Exact Lloyd iterations over an engine's blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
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
        means = self.totals[:, :-EXTRA_COLUMNS] / self.weights[:, None]
        means += self.centers
        return means

    @property
    def cost_about_means(self) -> float:
        return self.cost - float((self.weights[:, None] * (self.means - self.centers) ** 2).sum())

    def outline(self) -> "Descent":
        """Light enough to keep and to send: without the labels, and without the sums that `means` needs."""
        return replace(self, memos=(), totals=self.totals[:, -EXTRA_COLUMNS:].copy())

    def discard(self) -> None:
        discard(self.memos)


class _State(NamedTuple):
    ledger: Ledger
    position: Position
    previous: np.ndarray
    """The centres that the memos belong to."""
    memos: Sequence[Ref[Memo]]
    distances: int = 0
    passes: int = 0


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
    state = _State(ledger, Position(), after.centers if after else np.empty((0, d)), after.memos if after else ())
    while state.position.outcome in (GO_ON, EMPTY_CLUSTER):
        visits: list[Visit] = list(zip_longest(points.blocks, state.memos))
        if state.position.outcome == EMPTY_CLUSTER:
            _reseat_empty(engine, visits, state.ledger)
        spent = state.memos if state.passes else ()
        if len(visits) == 1:
            (state,) = engine.map(partial(_iterate_alone, engine.store, points.frame, pruning, rule, state), visits)
        else:
            state = _iterate_once(engine, points.frame, pruning, rule, state, visits)
        discard(spent)
        if report:
            report(state.position.iteration)
    (centers, totals, costs), position = state.ledger, state.position
    costs = costs[: position.iteration + 1]
    return Descent(centers, totals, state.memos, costs, position.outcome, state.distances, state.passes)


def _iterate_once(
    engine: Engine, frame: Frame, pruning: Pruning, rule: StopRule, state: _State, visits: Sequence[Visit]
) -> _State:
    table = lay_out(state.ledger.centers.copy(), state.previous, frame, pruning)
    change, memos, distances = engine.reduce(
        partial(_visit, engine.store, table, state.position.afresh), visits, _merge
    )
    position = advance(state.ledger, state.position, change, rule)
    return _State(state.ledger, position, table.exact, memos, state.distances + distances, state.passes + 1)


def open_visit(visit: Visit) -> tuple[Block, Memo]:
    block = visit[0].get()
    return block, visit[1].get() if visit[1] else blank_memo(block)


def _visit(store: Store, table: CenterTable, afresh: bool, visit: Visit) -> _Pass:
    block, before = open_visit(visit)
    memo, computed = assign(block, table, before)
    return _Pass(tally(block, table.exact, before.labels, memo.labels, afresh), [store.put(memo)], computed)


def _merge(left: _Pass, right: _Pass) -> _Pass:
    return _Pass(merge_tallies(left.change, right.change), left.memos + right.memos, left.distances + right.distances)


def _iterate_alone(store: Store, frame: Frame, pruning: Pruning, rule: StopRule, state: _State, visit: Visit) -> _State:
    """With one block there is nothing to merge, so many iterations run without a return to Python."""
    block, memo = open_visit(visit)
    most_passes = 1 + int(PRODUCTS_PER_CALL / (len(block.weights) * state.ledger.centers.size))
    previous, position, memo, distances, passes = _iterate(
        block, frame, pruning, rule, state.ledger, state.previous, state.position, memo, most_passes
    )
    return _State(
        state.ledger, position, previous, [store.put(memo)], state.distances + distances, state.passes + passes
    )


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


def _reseat_empty(engine: Engine, visits: Sequence[Visit], ledger: Ledger) -> None:
    """Put each empty cluster's centre on one of the points with the largest error, which it is sure to win."""
    empty = np.flatnonzero(ledger.totals[:, MEMBERS] == 0)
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
