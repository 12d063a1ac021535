"""Several passes over the same rows, without reading and cleaning them each time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from clustering.engines.base import Engine
from clustering.engines.store import Ref, Store, discard
from clustering.errors import RecipeError
from clustering.recipes.rows import Rows, RowSource, Tally

R = TypeVar("R")
EXACT_TEXT = "Text must match whole and in letter case; ilike '%part%' is less strict."
MOST_CELLS_STORED = 2**27
"""A larger table is read anew in each pass: a copy would crowd the prepared blocks out of memory."""


@dataclass(frozen=True)
class _Done(Generic[R]):
    """A pass over consecutive blocks."""

    result: R
    n_kept: int
    tally: Tally
    stored: list[Ref[Rows]]


class Passes:
    """The first survey leaves the rows in the engine's store, where later passes find them.

    A pass raises `RecipeError` if the rules have left no row.
    """

    def __init__(self, source: RowSource, engine: Engine, n_columns: int) -> None:
        _require_rows(source.n_rows, source.tally)
        self._source, self._engine, self._earlier = source, engine, source.tally
        self._store = engine.store if source.n_rows * n_columns <= MOST_CELLS_STORED else None
        self._stored: list[Ref[Rows]] = []

    def add_step(self, step: Callable[[Rows], Rows]) -> None:
        """For all later passes."""
        self._source = self._source.then(step)

    def survey(self, task: Callable[[Rows], R], merge: Callable[[R, R], R]) -> R:
        """`task` must leave the rows as they are."""
        done = self._run(task, merge, None if self._stored else self._store)
        if done.stored:
            self._stored = done.stored
            self._source = RowSource(_read_stored, done.stored, self._source.n_rows)
        return done.result

    def finish(self, task: Callable[[Rows], R], merge: Callable[[R, R], R]) -> tuple[R, Tally]:
        """The last pass, and all that the rules did."""
        done = self._run(task, merge, None)
        discard(self._stored)
        return done.result, self._earlier.add(done.tally)

    def _run(self, task: Callable[[Rows], R], merge: Callable[[R, R], R], store: Store | None) -> _Done[R]:
        on_block = partial(_run_on_block, self._source.read, task, store)
        done = self._engine.reduce(on_block, self._source.blocks, partial(_merge, merge))
        _require_rows(done.n_kept, self._earlier.add(done.tally))
        return done


def _require_rows(n_kept: int, tally: Tally) -> None:
    if n_kept:
        return
    causes = "; ".join(f"{rule} ({rows:,})" for rule, rows in tally.removed.most_common(3) if rows)
    hint = f" {EXACT_TEXT}" if "'" in causes else ""
    raise RecipeError(
        f"The rules leave no rows. Removed: {causes}.{hint}" if causes else "There are no rows to cluster."
    )


def _run_on_block(read: Callable[[Any], Rows], task: Callable[[Rows], R], store: Store | None, block: Any) -> _Done[R]:
    rows = read(block)
    result = task(rows)
    return _Done(result, rows.n_kept, rows.tally, [store.put(rows)] if store else [])


def _read_stored(ref: Ref[Rows]) -> Rows:
    return ref.get().copy()


def _merge(merge: Callable[[R, R], R], left: _Done[R], right: _Done[R]) -> _Done[R]:
    result = merge(left.result, right.result)
    return _Done(result, left.n_kept + right.n_kept, left.tally.add(right.tally), left.stored + right.stored)
