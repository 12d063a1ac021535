"""Filling an empty kernel cache on several cores. Numba compiles one function at a time in each process."""

import gc
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import BinaryIO

from clustering.engines.local import usable_cores
from clustering.kmeans.assigning import assign
from clustering.progress import Progress, silent
from clustering.signatures import SHARES

STAGE = "Compiling, on first use only"
KERNEL_COUNT = sum(map(len, SHARES))


def precompile(progress: Progress = silent) -> None:
    """Does nothing the second time. It only saves time: what it fails to compile is compiled when it is called."""
    done_mark = Path(assign.stats.cache_path, f"precompiled-{sys.implementation.cache_tag}")
    if done_mark.exists():
        return
    from filelock import FileLock  # Slow to import, and of no use once the cache is full.

    progress(STAGE, 0, KERNEL_COUNT)
    with FileLock(f"{done_mark}.lock"):
        if not done_mark.exists():
            _run_helpers(progress)
            done_mark.touch()


def _run_helpers(progress: Progress) -> None:
    """Each writes a line per kernel into one pipe, which ends when all of them have."""
    count = min(usable_cores(), len(SHARES))
    reading_end, writing_end = os.pipe()
    with os.fdopen(reading_end, "rb") as reports, ExitStack() as helpers:
        with os.fdopen(writing_end, "wb") as output:
            for place in range(count):
                helper = helpers.enter_context(_start_helper(place, count, output))
                helpers.callback(helper.kill)
        for done, _ in enumerate(reports, 1):
            progress(STAGE, done, KERNEL_COUNT)


def _start_helper(place: int, count: int, output: BinaryIO) -> subprocess.Popen[bytes]:
    """Not through multiprocessing, which would run the caller's script again."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(place), str(count)],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.DEVNULL,
    )


def _compile_shares(place: int, count: int) -> None:
    gc.disable()  # Searching the compiler's objects for garbage takes a tenth of the time.
    for share in SHARES[place::count]:
        for name, signature in share.items():
            resolve_name(f"clustering.{name}").compile(signature)
            print(name, flush=True)


if __name__ == "__main__":
    _compile_shares(*map(int, sys.argv[1:]))
    os._exit(0)  # Taking the compiler apart would take a while.
