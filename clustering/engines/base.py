"""The interface that every algorithm is written against."""

import shutil
import tempfile
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Self, TypeVar

from clustering.engines.store import FolderStore, MemoryStore, Ref, SpillingStore, Store
from clustering.errors import CancelledError

T = TypeVar("T")
P = TypeVar("P")
R = TypeVar("R")


class Engine(ABC):
    """Runs tasks over numbered blocks.

    A task is a picklable function of one item (bind the rest with `functools.partial`). It may run twice and in
    another process, so it is pure: it leaves rows in `store` and returns only handles and small totals. A
    `ClusteringError` that it raises reaches the caller as it is. Leaving the `with` block frees the store.
    """

    name: str
    slots: int
    """How many tasks run at once. It may steer the scheduling, never a result."""
    is_one_machine = True
    """Whether a single job of `spread` can use all the engine's cores."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.cancelled = threading.Event()

    @abstractmethod
    def map(self, task: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Each item's result, in order."""

    @abstractmethod
    def reduce(self, task: Callable[[T], R], items: Sequence[T], merge: Callable[[R, R], R]) -> R:
        """The results of one or more items, merged left with right in a fixed tree."""

    @abstractmethod
    def spread(self, job: Callable[["Engine", T], R], items: Sequence[T]) -> Iterator[R]:
        """Yield in order the results of jobs that each make many passes over data small enough for one task.

        A job gets a local engine for its passes, so on Spark they cost no further Spark jobs. That engine's store is
        the job's memory: what must outlast the job goes to this one's.
        """

    def exchange(
        self, split: Callable[[T], Sequence[P]], items: Sequence[T], combine: Callable[[list[P]], R], parts: int
    ) -> list[R]:
        """Bring rows together by key: `split` cuts an item into `parts` pieces, `combine` gets one of each item."""
        outboxes = self.map(partial(_send, split, self.store), items)
        return self.map(partial(_receive, combine, outboxes), range(parts))

    def cancel(self) -> None:
        """From any thread: make the running call and all later ones raise `CancelledError`."""
        self.cancelled.set()

    def raise_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError

    def close(self) -> None:
        if isinstance(self.store, FolderStore):
            shutil.rmtree(self.store.folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def new_store(scratch: Path | None, memory_bytes: int = 0) -> Store:
    """Memory, or a new private folder inside `scratch` for what does not fit `memory_bytes`."""
    if scratch is None:
        return MemoryStore()
    scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="blocks-", dir=scratch)).resolve()
    return SpillingStore(folder, memory_bytes) if memory_bytes else FolderStore(folder)


def _send(split: Callable[[T], Sequence[P]], store: Store, item: T) -> Ref[Sequence[P]]:
    return store.put(split(item))


def _receive(combine: Callable[[list[P]], R], outboxes: list[Ref[Sequence[P]]], part: int) -> R:
    return combine([outbox.get()[part] for outbox in outboxes])
