"""Lets a task that works for seconds on end notice that its engine was cancelled."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import ContextVar, copy_context
from typing import TypeVar

R = TypeVar("R")
LOOK_SECONDS = 0.1

_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def stop_if_cancelled() -> None:
    """Raises `CancelledError` in a task of a cancelled local engine. Spark ends its tasks from outside."""
    _check.get()()


def current_check() -> Callable[[], None]:
    """What `stop_if_cancelled` calls here, for use on other threads."""
    return _check.get()


def cancellable(check: Callable[[], None], call: Callable[..., R], *arguments: object) -> R:
    """Call it in a context of its own, in which `stop_if_cancelled` calls `check`."""
    context = copy_context()
    context.run(_check.set, check)
    return context.run(call, *arguments)


def unless_cancelled(call: Callable[[], R]) -> R:
    """For a call that waits for another machine. A cancel leaves it behind, to end at its next `stop_if_cancelled`."""
    outcome: Future[R] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    # A pool's thread would be waited for when Python ends.
    threading.Thread(target=copy_context().run, args=[run], daemon=True).start()
    while not wait([outcome], LOOK_SECONDS).done:
        stop_if_cancelled()
    return outcome.result()
