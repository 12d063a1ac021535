"""Text files as UTF-8, cut at record borders into spans that tasks read on their own."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustering.engines.cancelling import stop_if_cancelled
from clustering.errors import SourceError
from clustering.sources.parts import staged

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
WINDOW_BYTES = 2**21
PIECE_BYTES = 2**18
LEAST_PIECE_LINES = 1000
SAMPLE_BYTES = 2**16
MOST_SPAN_BYTES = 2**26
MOST_LINE_BYTES = 2**24
HEAD_LINES = 200
HEAD_CHARACTERS = 2**18
CONTROL_CODES = bytes((*range(9), *range(0x0E, 0x1B)))
MEND_QUOTES = "Mend the line, or turn quoting off (--no-quotes on the command line)."
NOT_TEXT = "It is not a table in a known format. If it is text in a rare encoding, set the encoding."


class Border(NamedTuple):
    """The bytes and the lines before a place between two records."""

    offset: int
    lines: int


@dataclass(frozen=True)
class Span:
    path: Path
    borders: tuple[Border, ...]
    """Its start, those of its pieces, and its end."""
    most_records: int
    """Of a full span."""
    is_first: bool
    is_last: bool

    @property
    def first_line(self) -> int:
        return self.borders[0].lines + 1

    @property
    def n_lines(self) -> int:
        return self.borders[-1].lines - self.borders[0].lines

    @property
    def n_bytes(self) -> int:
        return self.borders[-1].offset - self.borders[0].offset

    @property
    def pieces(self) -> list["Span"]:
        """To be read side by side."""
        return [replace(self, borders=ends) for ends in pairwise(self.borders)] if len(self.borders) > 2 else [self]

    def read(self) -> bytes:
        """Valid UTF-8, without a byte order mark."""
        with self.path.open("rb") as file:
            file.seek(self.borders[0].offset)
            content = file.read(self.n_bytes)
        if len(content) != self.n_bytes:
            raise SourceError("The file changed while it was read. Import it again.")
        if not content.isascii():
            try:
                content.decode()
            except UnicodeDecodeError as error:
                line = self.first_line + content.count(b"\n", 0, error.start)
                raise SourceError(f"Line {line:,} is not valid UTF-8. Set the encoding.") from None
        return content.removeprefix(codecs.BOM_UTF8)


@dataclass(frozen=True)
class TextPart:
    span: Span

    @property
    def share_of_block(self) -> float:
        span = self.span
        return max(span.n_lines / span.most_records, span.n_bytes / MOST_SPAN_BYTES)


@dataclass(frozen=True)
class TextFile:
    path: Path
    """In UTF-8, with lines that end in LF or CRLF."""
    encoding: str
    """Of the original."""
    head: list[str]
    """The first lines, with their ends."""

    def spans(
        self,
        skipped_lines: int,
        records_each: int,
        open_quote: re.Pattern[bytes] | None = None,
        piece_lines: int = LEAST_PIECE_LINES,
    ) -> list[Span]:
        """`open_quote` matches a line that ends inside a quoted cell."""
        with self.path.open("rb") as file:
            start = Border(sum(map(len, islice(file, skipped_lines))), skipped_lines)
        groups = [[start]]
        for border, ends_block in _record_borders(self.path, start, records_each, open_quote):
            groups[-1].append(border)
            if ends_block:
                groups.append([border])
        groups = [borders for borders in groups if len(borders) > 1]
        return [
            Span(
                self.path,
                _piece_borders(borders, piece_lines),
                records_each,
                is_first=at == 0,
                is_last=at == len(groups) - 1,
            )
            for at, borders in enumerate(groups)
        ]


def _piece_borders(borders: list[Border], piece_lines: int) -> tuple[Border, ...]:
    """The first, the last and, evenly between them, as many as leave pieces that are worth a thread."""
    n_lines, n_gaps = borders[-1].lines - borders[0].lines, len(borders) - 1
    count = next(count for count in (4, 2, 1) if count == 1 or count <= min(n_gaps, n_lines // piece_lines))
    return tuple(borders[n_gaps * at // count] for at in range(count + 1))


def _record_borders(
    path: Path, start: Border, records_each: int, open_quote: re.Pattern[bytes] | None
) -> Iterator[tuple[Border, bool]]:
    """Places between records, about `PIECE_BYTES` apart, and whether each ends a full block."""
    offset, n_lines = start
    block_start, last_whole_line, n_pending, is_quoted = offset, n_lines, 0, False
    for window in _windows(path, offset):
        marks = list(_some_line_ends(window))
        n_ends, has_quotes = marks[-1].lines, is_quoted or (open_quote and b'"' in window)
        cuts: set[int] = set()
        if has_quotes or n_pending + n_ends >= records_each or offset + len(window) - block_start > MOST_SPAN_BYTES:
            line_ends, ends_record = record_ends(window, open_quote, is_quoted)
            is_quoted, records = not ends_record[-1], np.flatnonzero(ends_record)
            cuts = set(records[records_each - n_pending - 1 :: records_each].tolist())
            n_pending = (n_pending + len(records)) % records_each
            if len(records) and not cuts and offset + line_ends[records[0]] - block_start > MOST_SPAN_BYTES:
                cuts, n_pending = {int(records[-1])}, 0
            chosen = cuts.union(records[:: -max(1, len(records) // len(marks))].tolist())
            marks = [Border(int(line_ends[line]), line + 1) for line in sorted(chosen)]
        else:
            n_pending += n_ends
        for mark in marks:
            border, ends_block = Border(offset + mark.offset, n_lines + mark.lines), mark.lines - 1 in cuts
            block_start, last_whole_line = border.offset if ends_block else block_start, border.lines
            yield border, ends_block
        offset, n_lines = offset + len(window), n_lines + n_ends
    if is_quoted:
        raise SourceError(f"A quote in line {last_whole_line + 1:,} is never closed. {MEND_QUOTES}")


def _some_line_ends(window: bytes) -> Iterator[Border]:
    """The window's end is the last. Counting lines is quicker than finding them all."""
    codes, start, n_lines = np.frombuffer(window, np.uint8), 0, 0
    while start < len(window):
        end = window.find(b"\n", start + PIECE_BYTES) + 1 or len(window)
        n_lines += int(np.count_nonzero(codes[start : end - 1] == ord("\n"))) + 1
        yield Border(end, n_lines)
        start = end


def record_ends(
    content: bytes, open_quote: re.Pattern[bytes] | None, is_quoted: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Where each line ends, and whether a record ends with it."""
    codes = np.frombuffer(content, np.uint8)
    line_ends = np.flatnonzero(codes == ord("\n")) + 1
    if not content.endswith(b"\n"):
        line_ends = np.append(line_ends, len(content))
    turns = np.zeros(len(line_ends), bool)
    turns[0] = is_quoted
    if open_quote and b'"' in content:
        quotes_per_line = np.diff(np.searchsorted(np.flatnonzero(codes == ord('"')), line_ends), prepend=0)
        # An odd count may also be a stray quote, as in 5" nails, so those lines get a closer look.
        for at in np.flatnonzero(quotes_per_line % 2):
            line = content[line_ends[at - 1] if at else 0 : line_ends[at]]
            ends_quoted = bool(open_quote.fullmatch(b'"' + line if is_quoted else line))
            turns[at] ^= ends_quoted != is_quoted
            is_quoted = ends_quoted
    return line_ends, ~np.logical_xor.accumulate(turns)


def _windows(path: Path, start: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        while window := file.read(WINDOW_BYTES):
            stop_if_cancelled()
            rest = file.readline(MOST_LINE_BYTES)
            if len(rest) == MOST_LINE_BYTES:
                raise SourceError(f"A line is longer than the limit of {MOST_LINE_BYTES // 2**20} MB.")
            yield window + rest


def open_text(path: Path, encoding: str | None, staging: Path) -> TextFile:
    encoding = encoding or _encoding(path)
    try:
        with path.open(encoding=encoding, newline="") as file:
            start = file.read(SAMPLE_BYTES)
        encoded = start.encode()
        if len(encoded) - len(encoded.translate(None, CONTROL_CODES)) > 1 + len(start) / 50:
            raise SourceError(NOT_TEXT)
        if encoding != "utf-8" or re.search(r"\r[^\n]", start):
            path = _as_utf_8(path, encoding, staged(staging))
        head = _head(path)
    except UnicodeError:
        raise SourceError(f"It is not valid {encoding} text throughout. Set the encoding.") from None
    if not any(line.strip() for line in head):
        raise SourceError("The file is empty.")
    return TextFile(path, encoding, head)


def _as_utf_8(path: Path, encoding: str, target: Path) -> Path:
    with path.open(encoding=encoding) as source, target.open("w", encoding="utf-8") as file:
        while text := source.read(WINDOW_BYTES):
            stop_if_cancelled()
            file.write(text)
    return target


def _head(path: Path) -> list[str]:
    lines: list[str] = []
    size = 0
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        while len(lines) < HEAD_LINES and (line := file.readline(MOST_LINE_BYTES)):
            lines.append(line)
            size += len(line)
            if size > HEAD_CHARACTERS and (len(lines) >= 20 or size > 8 * HEAD_CHARACTERS):
                break
    return lines


def _encoding(path: Path) -> str:
    """Judged where the file first leaves ASCII, which may be far down."""
    with path.open("rb") as file:
        while sample := file.read(SAMPLE_BYTES):
            stop_if_cancelled()
            if not sample.isascii() or b"\0" in sample:
                import chardet  # Most files never need it.

                if b"\0" not in sample:
                    sample += file.readline(MOST_LINE_BYTES)
                found = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
                if found is None:
                    raise SourceError(NOT_TEXT)
                return codecs.lookup(found).name.removesuffix("-sig")
    return "utf-8"
