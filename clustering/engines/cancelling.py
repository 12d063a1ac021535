"""Lets a task that works for seconds on end notice that its engine was cancelled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def stop_if_cancelled() -> None:
    """Raises `CancelledError` in a task of a cancelled local engine. Spark ends its tasks from outside."""
    _check.get()()


@contextmanager
def cancelled_by(check: Callable[[], None]) -> Iterator[None]:
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)
