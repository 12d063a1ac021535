"""A long pass as several, so that its progress can be reported in between."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from clustering.engines.base import Engine
from clustering.progress import Progress

T = TypeVar("T")
R = TypeVar("R")
PROGRESS_STEPS = 25
LEAST_TASKS_PER_SLOT = 8


def in_waves(engine: Engine, task: Callable[[T], R], items: Sequence[T], stage: str, progress: Progress) -> Iterator[R]:
    step = max(LEAST_TASKS_PER_SLOT * engine.slots, len(items) // PROGRESS_STEPS)
    for start in range(0, len(items), step):
        progress(stage, start, len(items))
        yield from engine.map(task, items[start : start + step])
