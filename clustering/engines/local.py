"""The engine on this process's threads. Kernels, DuckDB and Arrow release the GIL."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from joblib import cpu_count

from clustering.engines.base import Engine, new_store
from clustering.engines.blas import one_blas_thread
from clustering.engines.cancelling import cancellable, current_check
from clustering.engines.memory import let_malloc_reuse_memory
from clustering.engines.sharing import offer_help
from clustering.engines.tree import Subtree, merge_all

T = TypeVar("T")
R = TypeVar("R")
TASKS_AHEAD_PER_THREAD = 4
THREADS_PAY_FROM_VALUES = 10_000
"""On fewer, kernels end so soon that threads spend their time in handing the GIL to each other."""

usable_cores = cache(cpu_count)


class LocalEngine(Engine):
    """Blocks stay in memory. With `scratch`, those beyond `memory_bytes` go to files there."""

    name = "local"

    def __init__(self, threads: int | None = None, scratch: Path | None = None, memory_bytes: int = 0) -> None:
        super().__init__(new_store(scratch, memory_bytes))
        let_malloc_reuse_memory()
        self.slots = threads or usable_cores()
        # This engine may itself be working inside a task of another.
        self._raise_if_outer_cancelled = current_check()
        self._pool: ThreadPoolExecutor | None = None

    def map(self, task: Callable[[T], R], items: Sequence[T]) -> list[R]:
        with one_blas_thread():
            return [self._run(task, items[0])] if len(items) == 1 else list(self._results(task, items))

    def reduce(self, task: Callable[[T], R], items: Sequence[T], merge: Callable[[R, R], R]) -> R:
        with one_blas_thread():
            if len(items) == 1:
                return self._run(task, items[0])
            return merge_all((Subtree(at, 1, value) for at, value in enumerate(self._results(task, items))), merge)

    def spread(self, job: Callable[[Engine, T], R], items: Sequence[T]) -> Iterator[R]:
        # A second thread lets the longest job use a core that the others have left.
        threads_each = max(min(2, self.slots), self.slots // max(1, len(items)))
        return self._results(partial(run_job, job, threads_each), items)

    def raise_if_cancelled(self) -> None:
        self._raise_if_outer_cancelled()
        super().raise_if_cancelled()

    def close(self) -> None:
        if self._pool:
            # Jobs of an abandoned `spread` stop at their next pass.
            self.cancel()
            self._pool.shutdown(cancel_futures=True)
        super().close()

    def _run(self, task: Callable[[T], R], item: T) -> R:
        self.raise_if_cancelled()
        return cancellable(self.raise_if_cancelled, self._with_help, task, item)

    def _with_help(self, task: Callable[[T], R], item: T) -> R:
        offer_help(self._submit, self.slots - 1)
        return task(item)

    def _submit(self, call: Callable[[], R]) -> Future[R]:
        self._pool = self._pool or ThreadPoolExecutor(self.slots, thread_name_prefix="clustering")
        return self._pool.submit(call)

    def _results(self, task: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        if self.slots == 1 or len(items) == 1:
            yield from (self._run(task, item) for item in items)
            return
        # A bounded queue keeps unmerged results from piling up.
        pending: deque[Future[R]] = deque()
        try:
            for item in items:
                pending.append(self._submit(partial(self._run, task, item)))
                if len(pending) > TASKS_AHEAD_PER_THREAD * self.slots:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def run_job(job: Callable[[Engine, T], R], threads: int, item: T) -> R:
    """Run one job of `Engine.spread` on threads of its own."""
    with LocalEngine(threads) as engine, one_blas_thread():
        return job(engine, item)
