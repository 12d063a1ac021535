"""Lists of k, as people write them: 5, 3-7 or 100,500,3000."""

import re
from collections.abc import Iterable
from itertools import groupby
from numbers import Integral

from clustering.errors import ClusteringError
from clustering.kmeans.options import MAX_K

MOST_KS = 200
_PART = re.compile(r"(\d{1,18})(?:\s*[-–]\s*(\d{1,18}))?")


def parse_ks(text: str) -> list[int]:
    ranges = []
    for part in text.split(","):
        match = _PART.fullmatch(part.strip())
        if not match:
            raise ClusteringError(f"Write k as 5, 3-7 or 100,500,3000, not “{text}”.")
        first, last = int(match[1]), int(match[2] or match[1])
        if first > last:
            raise ClusteringError(f"The range {first}-{last} runs backwards: write {last}-{first}.")
        ranges.append(range(first, last + 1))
    return check_ks(k for span in ranges for k in check_ks(span))


def check_ks(ks: Iterable[int]) -> list[int]:
    """The distinct k, rising."""
    chosen: set[int] = set()
    for k in ks:
        if not isinstance(k, Integral) or not 1 <= int(k) <= MAX_K:
            raise ClusteringError(f"k must be a whole number from 1 to {MAX_K:,}, not {k!r}.")
        chosen.add(int(k))
        if len(chosen) > MOST_KS:
            raise ClusteringError(f"A run can try up to {MOST_KS} values of k. Take steps, as in 100,200,400.")
    if not chosen:
        raise ClusteringError("Give at least one k.")
    return sorted(chosen)


def format_ks(ks: Iterable[int]) -> str:
    runs = [[k for _, k in run] for _, run in groupby(enumerate(sorted(ks)), lambda pair: pair[1] - pair[0])]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
