"""Keeps freed memory in the process, for the next block."""

from functools import cache

import numpy as np


@cache
def let_malloc_reuse_memory() -> None:
    """Until it has freed a large array, glibc returns each of a block's temporary ones to the system (see mallopt(3)).

    Getting them back takes up to a third of a pass.
    """
    np.empty(30_000_000, np.uint8)
