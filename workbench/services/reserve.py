"""A file that holds back a little of the disk, as a full one would leave the database no room to record a deletion."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.conf import settings

RESERVE_FILE = "reserve"
RESERVE_BYTES, NOISE_BYTES = 16 * 2**20, 2**20


@contextmanager
def reserve_lent() -> Iterator[None]:
    """Frees the reserve's space for a while. It then takes back at most half of what is free."""
    path = settings.WORKBENCH.data_dir / RESERVE_FILE
    with suppress(OSError):
        path.unlink()
    try:
        yield
    finally:
        with suppress(OSError):
            size = min(RESERVE_BYTES, shutil.disk_usage(path.parent).free // 2)
            # Zeros would take no room on a file system that compresses.
            path.write_bytes((os.urandom(NOISE_BYTES) * (RESERVE_BYTES // NOISE_BYTES))[:size])
