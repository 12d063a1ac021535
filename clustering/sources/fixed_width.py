"""Text whose columns stand at fixed positions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources import numerals
from clustering.sources.columns import default_name, rows_per_block, unique_names
from clustering.sources.header import Row, find_header
from clustering.sources.options import ImportOptions, LayoutField
from clustering.sources.parts import Cells, OpenedFile, Reject
from clustering.sources.text import Span, TextFile


def guess_layout(lines: list[str]) -> tuple[LayoutField, ...]:
    """Fields are divided by the positions that are blank in every line."""
    lines = [line.rstrip() for line in lines if line.strip()]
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
    spans = text.spans(header.skipped_lines, options.block_rows or rows_per_block(len(layout)))
    guesses = {"format": "fixed_width", "encoding": text.encoding, "header_row": header.line, "layout": layout}
    notes = header.notes if header.line or not options.layout else ()
    return OpenedFile(
        name, [FixedWidthPart(span, layout) for span in spans], options.model_copy(update=guesses), notes=notes
    )


@dataclass(frozen=True)
class FixedWidthPart:
    span: Span
    layout: tuple[LayoutField, ...]

    def read(self) -> Iterator[Cells]:
        records, lines = filled_lines(self.span)
        rejects: list[Reject] = []
        columns = {field.name: read_field(records, lines, field, rejects) for field in self.layout}
        yield Cells(pa.table(columns), lines, rejects)


def filled_lines(span: Span) -> tuple[pa.Array, np.ndarray]:
    """The lines that are not blank, and their numbers."""
    records = pc.utf8_rtrim_whitespace(pc.split_pattern(pa.array([span.decode(span.read())]), "\n").flatten())
    is_filled = pc.not_equal(records, "")
    return records.filter(is_filled), span.first_line + pc.indices_nonzero(is_filled).to_numpy().astype(int)


def read_field(records: pa.Array, lines: np.ndarray, field: LayoutField, rejects: list[Reject]) -> pa.Array:
    """Text, or numbers if the field has a divisor; what then is no number is added to `rejects`."""
    texts = pc.utf8_trim_whitespace(pc.utf8_slice_codeunits(records, field.start - 1, field.end))
    texts = pc.if_else(pc.is_in(texts, pa.array(["", field.missing or ""])), None, texts)
    if field.divide_by is None:
        return texts
    numbers = numerals.as_floats(numerals.plain_numerals(texts, "."))
    for at in pc.indices_nonzero(pc.and_(numbers.is_null(), texts.is_valid())).to_pylist():
        rejects.append(Reject(int(lines[at]), field.name, "is not a number", texts[at].as_py()))
    return pc.divide(numbers, field.divide_by)
