"""Lets a task share its work with the cores that its engine leaves idle, as it does on a table of one block."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Lender = Callable[[Callable[[], None]], Future[None]]
"""Runs a call on a thread of the engine, once one is free."""

LEAST_VALUES = 8192
"""On fewer, a call ends so soon that threads spend their time in handing the GIL to each other."""

_spare: ContextVar[tuple[Lender, int] | None] = ContextVar("spare", default=None)


def offer_help(lender: Lender, threads: int) -> None:
    """For the rest of this context."""
    _spare.set((lender, threads))


def has_helpers() -> bool:
    """For a library with threads of its own, where their number does not change the result."""
    return bool((spare := _spare.get()) and spare[1])


def side_by_side(function: Callable[[T], R], items: Iterable[T], values_each: int = LEAST_VALUES) -> list[R]:
    """Each item's result in order, or the error of the first that fails, however many threads took part.

    The caller works too, and never waits for a helper that has not begun.
    """
    waiting, spare = deque(enumerate(items)), _spare.get()
    if not spare or not spare[1] or len(waiting) < 2 or values_each < LEAST_VALUES:
        return [function(item) for _, item in waiting]
    results: list[Any] = [None] * len(waiting)
    errors: dict[int, Exception] = {}

    def work() -> None:
        with suppress(IndexError):
            while not errors:
                at, item = waiting.popleft()
                try:
                    results[at] = function(item)
                except Exception as error:
                    errors[at] = error

    lend, threads = spare
    n_helpers = min(threads, len(waiting) - 1)
    offers: list[Callable[[], None]] = [partial(copy_context().run, work) for _ in range(n_helpers)]
    helpers = [lend(lambda: offers.pop()()) for _ in range(n_helpers)]
    try:
        work()
    finally:
        waiting.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        offers.clear()  # A cancelled helper stays in the engine's queue, and would keep all results in memory.
    if errors:
        raise errors[min(errors)]
    return results
