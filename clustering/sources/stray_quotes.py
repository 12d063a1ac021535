"""Two stray quotes, as in "big or 5" nails, make one cell of all rows between them."""

import numpy as np

from clustering.errors import SourceError
from clustering.sources.header import shape_of
from clustering.sources.text import MEND_QUOTES

FEWEST_LIKE_FIGURES = 2
"""One may be a postcode below an id."""


def refuse_swallowed_rows(
    content: bytes, line_ends: np.ndarray, ends_record: np.ndarray, separator: str, width: int, first_line: int
) -> None:
    """The ends are those of `text.record_ends`."""
    lasts = np.flatnonzero(ends_record)
    firsts, starts = np.append(0, lasts + 1)[:-1], np.append(0, line_ends)
    separators = np.flatnonzero(np.frombuffer(content, np.uint8) == ord(separator))
    is_full = np.diff(separators.searchsorted(starts)) == width - 1
    suspects = (firsts < lasts) & is_full[firsts] & is_full[lasts] & (width > 1)
    for first, last in zip(firsts[suspects].tolist(), lasts[suspects].tolist(), strict=True):
        lines = content[starts[first] : line_ends[last]].decode().split("\n")
        if _look_like_rows([[cell.strip() for cell in line.split(separator)] for line in lines if line.strip()]):
            raise SourceError(
                f"A quote in line {first_line + first:,} is not closed until line {first_line + last:,}, "
                f"although the lines look like rows of their own. {MEND_QUOTES}"
            )


def _look_like_rows(lines: list[list[str]]) -> bool:
    """By more than the commas that an address or prose may have."""
    if len({len(cells) for cells in lines}) > 1:
        return False
    opens_again = any(cell.startswith('"') and len(cell) > 1 and cell.count('"') == 1 for cell in lines[-1])
    if any(cell.startswith('"') and shape_of(cell[1:]) == "number" for cell in lines[0]):
        return False  # A list of numbers.
    shapes = list(map(shape_of, lines[0]))
    pairs = (pair for cells in lines[1:] for pair in zip(shapes, map(shape_of, cells), strict=True))
    return (
        opens_again or sum(own == above for above, own in pairs if above in ("number", "moment")) >= FEWEST_LIKE_FIGURES
    )
