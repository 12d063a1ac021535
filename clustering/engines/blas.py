"""BLAS sums change with the thread count, so all our linear algebra runs on one thread per task."""

import threading
from contextlib import AbstractContextManager, ExitStack
from functools import cache

import numpy  # noqa: F401  (the controller sees only the libraries that are loaded)
from threadpoolctl import ThreadpoolController


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """A class, since each pass enters it: a generator would take several times as long."""

    def __init__(self) -> None:
        self._lock, self._limit, self._holders = threading.Lock(), ExitStack(), 0

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._limit.enter_context(_controller().limit(limits=1))
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limit.close()


_limit = _SharedLimit()


def one_blas_thread() -> AbstractContextManager[None]:
    """Hold the process-wide limit until the last thread that asked for it leaves."""
    return _limit
