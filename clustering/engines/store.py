"""Where tasks leave blocks for later tasks, so that rows never travel through the driver."""

import mmap
import pickle
import threading
import uuid
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
ALIGNMENT = 64
FOOTER_BYTES = 8


class Ref(Protocol[T_co]):
    """A small handle to a block. Treat what it returns as read-only."""

    def get(self) -> T_co: ...

    def discard(self) -> None:
        """Free the block before the engine closes. Call it on the driver, since a task may run twice."""


class Store(Protocol):
    def put(self, value: T) -> Ref[T]: ...


def discard(refs: Iterable[Ref[object] | None]) -> None:
    for ref in refs:
        if ref is not None:
            ref.discard()


@dataclass(frozen=True, eq=False)
class Held(Generic[T]):
    """A block in this process's memory."""

    value: T

    def get(self) -> T:
        return self.value

    def discard(self) -> None:
        """Memory is freed with the last handle."""


class MemoryStore:
    def put(self, value: T) -> Ref[T]:
        return Held(value)


@dataclass(frozen=True)
class Filed(Generic[T]):
    """A block in a scratch file. Its NumPy and Arrow buffers are mapped, not read."""

    path: Path

    def get(self) -> T:
        with self.path.open("rb") as file:
            # Copy-on-write keeps arrays writable, so Numba compiles one version of each kernel.
            content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        index_start = int.from_bytes(content[-FOOTER_BYTES:], "little")
        skeleton, spans = pickle.loads(content[index_start:-FOOTER_BYTES])
        return pickle.loads(skeleton, buffers=[content[start:end] for start, end in spans])

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class FolderStore:
    """Blocks in a private folder that every task can reach. A retried task writes a new file."""

    folder: Path

    def put(self, value: T) -> Ref[T]:
        buffers: list[pickle.PickleBuffer] = []
        skeleton = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        path, spans = self.folder / uuid.uuid4().hex, []
        with path.open("wb") as file:
            for buffer in buffers:
                file.write(bytes(-file.tell() % ALIGNMENT))
                start = file.tell()
                spans.append((start, start + file.write(buffer.raw())))
            index_start = file.tell()
            pickle.dump((skeleton, spans), file)
            file.write(index_start.to_bytes(FOOTER_BYTES, "little"))
        return Filed(path)


@dataclass(frozen=True)
class SpillingStore(FolderStore):
    """For one process: blocks stay in memory while they fit `most_bytes`, and further ones go to files."""

    most_bytes: int
    _sizes: weakref.WeakKeyDictionary[Held[Any], int] = field(default_factory=weakref.WeakKeyDictionary)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def put(self, value: T) -> Ref[T]:
        held, size = Held(value), _size_of(value)
        with self._lock:
            if sum(self._sizes.values()) + size <= self.most_bytes:
                self._sizes[held] = size
                return held
        return super().put(value)


def _size_of(value: Any) -> int:
    """The bytes of the arrays and tables in it."""
    if hasattr(value, "get_total_buffer_size"):
        return value.get_total_buffer_size()
    if hasattr(value, "nbytes"):
        return value.nbytes
    if hasattr(value, "__dataclass_fields__"):
        value = vars(value)
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, tuple | list) else ()
    return sum(map(_size_of, parts))
