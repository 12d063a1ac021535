"""Text whose columns stand at fixed positions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.sharing import side_by_side
from clustering.sources import numerals
from clustering.sources.columns import default_name, rows_per_block, texts_between, unique_names
from clustering.sources.header import Row, find_header
from clustering.sources.options import ImportOptions, LayoutField
from clustering.sources.parts import Cells, OpenedFile, Reject
from clustering.sources.stray_rows import IS_NOTE, ROW_COUNT
from clustering.sources.text import Span, TextFile, TextPart, record_ends

PIECE_LINES = 10_000
"""Each piece costs several calls a field."""

Cutter = Callable[[int, int], pa.Array]
"""Gives each record's text from a first to a last position, counted from 1."""


def guess_layout(lines: list[str]) -> tuple[LayoutField, ...]:
    """Fields are divided by the positions that are blank in every line."""
    lines = [line.rstrip() for line in lines if line.strip() and not ROW_COUNT.fullmatch(line.rstrip())] or lines
    is_used = np.zeros(max(map(len, lines)), bool)
    for line in lines:
        is_used[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), np.uint32) != ord(" ")
    starts = np.flatnonzero(is_used & ~np.append(False, is_used[:-1])).tolist()
    ends = np.flatnonzero(is_used & ~np.append(is_used[1:], False)).tolist()
    # Later rows may be wider: the gaps go to the field on their right, as numbers grow leftward.
    borders = [0, *(end + 1 for end in ends[:-1]), len(is_used) + 20]
    return tuple(LayoutField(name="", start=borders[at] + 1, end=borders[at + 1]) for at in range(len(starts)))


def open_fixed_width(name: str, text: TextFile, options: ImportOptions) -> OpenedFile:
    layout = options.layout or guess_layout(text.head)
    rows = [
        Row(number, number, [line[field.start - 1 : field.end].strip() for field in layout])
        for number, line in enumerate(text.head, start=1)
    ]
    header = find_header(rows, options.header_row)
    names = unique_names(
        field.name or (header.names[at] if header.line else default_name(at)) for at, field in enumerate(layout)
    )
    layout = tuple(field.model_copy(update={"name": name}) for field, name in zip(layout, names, strict=True))
    spans = text.spans(header.skipped_lines, options.block_rows or rows_per_block(len(layout)), piece_lines=PIECE_LINES)
    guesses = {"format": "fixed_width", "encoding": text.encoding, "header_row": header.line, "layout": layout}
    notes = header.notes if header.line or not options.layout else ()
    return OpenedFile(
        name, [FixedWidthPart(span, layout) for span in spans], options.model_copy(update=guesses), notes=notes
    )


@dataclass(frozen=True)
class FixedWidthPart(TextPart):
    layout: tuple[LayoutField, ...]

    def read(self) -> Iterator[Cells]:
        yield Cells.joined(side_by_side(self._cells, self.span.pieces))

    def _cells(self, piece: Span) -> Cells:
        records, lines = filled_lines(piece)
        rejects: list[Reject] = []
        if piece.is_last and len(records) > 1 and ROW_COUNT.fullmatch(last := records[-1].as_py()):
            rejects.append(Reject(int(lines[-1]), "", IS_NOTE, last))
            records, lines = records[:-1], lines[:-1]
        cut = cutter(records)
        columns = {field.name: read_field(cut, lines, field, rejects) for field in self.layout}
        return Cells(pa.table(columns), lines, rejects)


def filled_lines(span: Span) -> tuple[pa.Array, np.ndarray]:
    """The lines that are not blank, and their numbers."""
    content = span.read()
    line_ends, _ = record_ends(content, open_quote=None)
    records = pc.utf8_rtrim_whitespace(texts_between(np.append(0, line_ends), content))
    is_filled = pc.binary_length(records).to_numpy() > 0
    return records if is_filled.all() else records.filter(is_filled), span.first_line + np.flatnonzero(is_filled)


def cutter(records: pa.Array) -> Cutter:
    """In ASCII a position is a byte, which is found at once."""
    if pc.string_is_ascii(records).false_count:
        return lambda first, last: pc.utf8_slice_codeunits(records, first - 1, last)
    return lambda first, last: pc.binary_slice(records.view(pa.binary()), first - 1, last).view(pa.string())


def read_field(cut: Cutter, lines: np.ndarray, field: LayoutField, rejects: list[Reject]) -> pa.Array:
    """Text, or numbers if the field has a divisor; what then is no number is added to `rejects`."""
    if field.divide_by is None:
        return _trimmed(cut(field.start, field.end), field)
    cells = cut(field.start, field.end).dictionary_encode()
    texts = _trimmed(cells.dictionary, field)
    numbers = numerals.as_floats(numerals.plain_numerals(texts, "."))
    is_unreadable = pc.and_(numbers.is_null(), texts.is_valid())
    for at in pc.indices_nonzero(is_unreadable.take(cells.indices)).to_pylist() if is_unreadable.true_count else ():
        rejects.append(Reject(int(lines[at]), field.name, "is not a number", cells[at].as_py().strip()))
    return pc.divide(numbers, field.divide_by).take(cells.indices)


def _trimmed(texts: pa.Array, field: LayoutField) -> pa.Array:
    texts = pc.utf8_trim_whitespace(texts)
    is_missing = pc.equal(pc.binary_length(texts), pa.scalar(0, pa.int32()))
    if field.missing:
        is_missing = pc.or_(is_missing, pc.equal(texts, field.missing))
    return pc.if_else(is_missing, None, texts) if is_missing.true_count else texts
