"""What the writers of long files share."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

T = TypeVar("T")
R = TypeVar("R")
THREADS = 3
MOST_SAMPLED = 4096
MOST_SAMPLED_SHARE = 1 / 16
MOST_DISTINCT_SHARE = 0.9


def map_ahead(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """On threads, a few items ahead. `pool.map` would outrun a slow download, and hold the whole file in memory."""
    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > THREADS:
                yield pending.popleft().result()
        yield from (result.result() for result in pending)


def values_repeat(values: pa.Array | pa.ChunkedArray) -> bool:
    """Whether it pays to look them up in a dictionary, as far as the first ones show."""
    sample = values[: min(MOST_SAMPLED, int(MOST_SAMPLED_SHARE * len(values)))]
    return len(sample.unique()) < MOST_DISTINCT_SHARE * len(sample)
