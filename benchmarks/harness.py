"""What all benchmarks share: the data folder, a stopwatch and the result table."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import TypeVar

from joblib import cpu_count

R = TypeVar("R")

DATA = Path(os.environ.get("WORKBENCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def begin(*packages: str) -> None:
    """Start again without settings that slow the peers' BLAS, then print what is measured on."""
    if any(name in os.environ for name in BLAS_OVERRIDES):
        clean = {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES}
        os.execve(sys.executable, sys.orig_argv, clean)
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    print(f"{cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}\n", flush=True)


def timed(work: Callable[[], R], repeats: int = 1) -> tuple[float, R]:
    """The shortest time in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


def timed_fairly(work: Callable[[], R], budget: float = 4.0) -> tuple[float, R]:
    """As `timed`, repeating work for about `budget` seconds, so that quick contenders are not judged on a cold run."""
    first, result = timed(work)
    # A first run may wait for fresh memory, which in a short one shows.
    repeats = min(200, max(int(budget / first), first < 1))
    return (min(first, timed(work, repeats)[0]) if repeats else first), result


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as it comes."""
    print(f"### {title}\n")
    for line in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, line)) + " |", flush=True)
    print(flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.1 else f"{seconds:.3g} s"
