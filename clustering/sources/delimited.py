"""Text with a separator between the cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from clustering.engines.cancelling import stop_if_cancelled
from clustering.engines.sharing import side_by_side
from clustering.sources.columns import rows_per_block
from clustering.sources.header import Header, Row, find_header, shape_of
from clustering.sources.options import SPACES, ImportOptions
from clustering.sources.parts import Cells, OpenedFile, Reject
from clustering.sources.stray_quotes import refuse_swallowed_rows
from clustering.sources.stray_rows import only_data_rows
from clustering.sources.text import MOST_SPAN_BYTES, TextFile, TextPart, record_ends

SEPARATORS = ("\t", ";", "|", ",")
"""The rarer in prose, the earlier; the first wins a tie."""
TOP_SCORE = 2.5
SPACES_HANDICAP = 0.3
"""Prose and "1, 2" have spaces too, so these must do clearly better."""
EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*')
JUDGED_CELLS = 200
CONFIRMING_ROWS = 12

csv.field_size_limit(MOST_SPAN_BYTES)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool = True
    padded: bool = False
    """Whether a space may stand before an opening quote, which Arrow's parser cannot skip."""

    def reader(self, lines: Iterable[str]) -> Any:
        if self.separator == SPACES:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        quote = '"' if self.quoted else None
        return csv.reader(lines, delimiter=self.separator, quotechar=quote, skipinitialspace=True)

    def rows(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Row]:
        reader = self.reader(lines)
        line = first_line
        for cells in reader:
            yield Row(line, first_line + reader.line_num - 1, list(map(str.strip, cells)))
            line = first_line + reader.line_num

    def open_quote(self) -> re.Pattern[bytes] | None:
        if not self.quoted:
            return None
        separator = r" \t" if self.separator == SPACES else re.escape(self.separator)
        opening = r' *+"(?:[^"]|"")*+' if self.padded else r'"(?:[^"]|"")*+'
        cell = rf'(?:{opening}"|(?!{opening}))[^{separator}]*+'
        return re.compile(rf"(?:{cell}[{separator}])*+{opening}".encode())


def guess_separator(lines: list[str], quoted: bool) -> str | None:
    """The one that cuts the lines most evenly into the most numbers and dates; None if there is one column."""
    if hint := EXCEL_HINT.fullmatch(lines[0]):
        return hint[1]
    text = "".join(lines)
    scores = {separator: _score(lines, Dialect(separator, quoted)) for separator in SEPARATORS if separator in text}
    if max(scores.values(), default=0) < TOP_SCORE - SPACES_HANDICAP:
        scores[SPACES] = _score(lines, Dialect(SPACES, quoted))
    best = max(scores, key=scores.__getitem__)
    filled = list(filter(None, map(str.strip, lines)))
    # Below a lone name, 1,5 is a number and 2024-05-01 10:00 a moment.
    is_one_column = best in (",", SPACES) and len(next(Dialect(best, quoted).rows(filled[:1])).cells) == 1
    if not scores[best] or (is_one_column and all(shape_of(line) != "text" for line in filled[1:])):
        return None
    return best


def _score(lines: list[str], dialect: Dialect) -> float:
    rows = [cells for cells in dialect.reader(lines) if any(map(str.strip, cells))]
    widths = Counter(map(len, rows))
    split_share = 1 - widths[1] / widths.total() if widths else 0
    if split_share < 0.4:
        return 0
    even_share = max(count for width, count in widths.items() if width > 1) / widths.total()
    last_cells = filter(None, (cell.strip() for cells in reversed(rows) for cell in cells))
    shapes = Counter(map(shape_of, islice(last_cells, JUDGED_CELLS)))
    typed_share = 1 - shapes["text"] / shapes.total()
    score = split_share + even_share / 2 + typed_share
    if dialect.separator == SPACES:
        return 0 if typed_share < 0.2 or even_share < 0.65 else score - SPACES_HANDICAP
    return score


def open_delimited(name: str, text: TextFile, options: ImportOptions, *, is_known: bool = False) -> OpenedFile:
    """If its header `is_known` from another file, a few rows may confirm it."""
    separator = options.separator or guess_separator(text.head, options.quoted) or "\t"
    is_padded = options.quoted and separator != SPACES and f'{separator} "' in "".join(text.head)
    dialect = Dialect(separator, options.quoted, is_padded)
    head = ["\n" if EXCEL_HINT.fullmatch(text.head[0]) else text.head[0], *text.head[1:]]
    header = _plain_header(dialect.rows(head)) if is_known else None
    header = header or find_header(list(dialect.rows(head)), options.header_row)
    block_rows = options.block_rows or rows_per_block(len(header.names))
    spans = text.spans(header.skipped_lines, block_rows, dialect.open_quote())
    guesses = {"format": "delimited", "encoding": text.encoding, "separator": separator, "header_row": header.line}
    return OpenedFile(
        name,
        [DelimitedPart(span, dialect, header.names) for span in spans],
        options.model_copy(update=guesses),
        usual_decimal="." if separator == "," or _has_no_comma(head, separator) else None,
        unnamed=header.unnamed,
        notes=header.notes,
    )


def _plain_header(rows: Iterator[Row]) -> Header | None:
    """The first line, if rows of its width follow and the first of them has numbers."""
    first = list(islice(rows, CONFIRMING_ROWS))
    if len(first) < 2 or len({len(row.cells) for row in first}) > 1 or "number" not in map(shape_of, first[1].cells):
        return None
    header = find_header(first, 1)
    return None if header.notes else header


def _has_no_comma(lines: list[str], separator: str) -> bool:
    """Semicolons go with decimal commas; with the other separators, only a comma among digits raises doubt."""
    return separator != ";" and not re.search(r"\d,\d", "".join(lines))


@dataclass(frozen=True)
class DelimitedPart(TextPart):
    dialect: Dialect
    names: list[str]

    def read(self) -> Iterator[Cells]:
        pieces = side_by_side(DelimitedPart._parsed, [replace(self, span=piece) for piece in self.span.pieces])
        yield only_data_rows(Cells.joined(pieces), self.span)

    def _parsed(self) -> Cells:
        content = self.span.read()
        cells = None if self.dialect.padded else self._quickly_parsed(content)
        cells = cells or self._fitted(self._rows(content.decode(), self.span.first_line))
        if len(cells.lines) < self.span.n_lines and self.dialect.quoted and b'"' in content:
            ends = record_ends(content, self.dialect.open_quote())
            refuse_swallowed_rows(content, *ends, self.dialect.separator, len(self.names), self.span.first_line)
        return cells

    def _quickly_parsed(self, content: bytes) -> Cells | None:
        """By Arrow, but for rows with too few or too many cells. `None` if it sees other records than we do."""
        if self.dialect.separator == SPACES:
            content = _single_spaced(content)
        try:
            rows, ragged = self._arrow_rows(content)
        except pa.ArrowInvalid:
            return None
        n_records, starts = rows.num_rows + len(ragged), np.arange(self.span.n_lines)
        if n_records != self.span.n_lines:
            ends_record = record_ends(content, self.dialect.open_quote())[1]
            starts = np.flatnonzero(np.append(True, ends_record[:-1]))
        if n_records != len(starts):
            return None
        lines = self.span.first_line + starts
        if not ragged:
            return Cells(rows, lines)
        fitted = self._fitted(row for at, text in ragged.items() for row in self._rows(text, int(lines[at])))
        lines = np.append(np.delete(lines, list(ragged)), fitted.lines)
        order = np.argsort(lines, kind="stable")
        return replace(fitted, rows=pa.concat_tables([rows, fitted.rows]).take(order), lines=lines[order])

    def _arrow_rows(self, content: bytes) -> tuple[pa.Table, dict[int, str]]:
        """The rows that have all their cells, and the text of the others by their position."""
        ragged = {}

        def set_aside(row: arrow_csv.InvalidRow) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        quote = '"' if self.dialect.quoted and b'"' in content else False
        rows = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, column_names=self.names, block_size=self._chunk_bytes()),
            arrow_csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=quote,
                newlines_in_values=bool(quote),
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(self.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        return rows, ragged

    def _chunk_bytes(self) -> int:
        """Small enough for the cache, with a few hundred rows at least."""
        return min(MOST_SPAN_BYTES, max(2**19, 512 * self.span.n_bytes // self.span.n_lines))

    def _rows(self, text: str, first_line: int) -> Iterator[Row]:
        return self.dialect.rows(io.StringIO(text, newline=""), first_line)

    def _fitted(self, rows: Iterable[Row]) -> Cells:
        """Short rows are filled up, and those with a surplus rejected."""
        width = len(self.names)
        kept, lines, rejects, short_rows = [], [], [], 0
        for row in rows:
            stop_if_cancelled()
            cells = row.cells
            if not any(cells):
                continue
            if any(cells[width:]) or (len(cells) == 1 and width > 1 and shape_of(cells[0]) == "text"):
                problem = f"has {len(cells)} cell{'s' * (len(cells) > 1)} instead of {width}"
                rejects.append(Reject(row.line, "", problem, self.dialect.separator.join(cells)))
                continue
            short_rows += len(cells) < width
            kept.append(cells if len(cells) == width else (cells + [""] * width)[:width])
            lines.append(row.line)
        columns = zip(*kept, strict=True) if kept else [()] * width
        arrays = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
        return Cells(pa.table(arrays, names=self.names), np.array(lines, int), rejects, short_rows)


def _single_spaced(content: bytes) -> bytes:
    """One space between cells, and none around a line."""
    codes = np.frombuffer(content.replace(b"\t", b" ").replace(b"\r", b""), np.uint8)
    before = np.append(np.uint8(ord("\n")), codes[:-1])
    codes = codes[(codes != ord(" ")) | ((before != ord(" ")) & (before != ord("\n")))]
    return codes.tobytes().replace(b" \n", b"\n").removesuffix(b" ")
