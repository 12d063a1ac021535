"""Columns as programs write them, which one cast reads at a tenth of the cost of weighing every other reading."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources.columns import all_finite, borders_and_bytes
from clustering.sources.options import DecimalMark
from clustering.sources.readings import Reading
from clustering.sources.table import ARROW_TYPES, Kind

PROBE_CELLS = 48
VARIED_SHARE = 0.9
MOST_DIGITS = 18
INTEGERS = re.compile(r"(?:-?\d++\n)++")
NUMBERS: dict[DecimalMark, re.Pattern[str]] = {
    mark: re.compile(rf"(?:-?\d++(?:[{mark}]\d++)?(?:[eE][-+]?\d++)?\n)++") for mark in (".", ",")
}
PROVES_MARK = re.compile(r"-?(\d+[.,](\d\d?|\d{4,})|(0|\d{4,})[.,]\d+)([eE].*)?")
"""In 1.234, the mark might group thousands."""
ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(?P<zone>Z|[+-]\d\d:?\d\d)?")
FIRST_COLON = len("2024-01-31T07")


@dataclass(frozen=True)
class Form:
    """What a few cells, spread over the column, have in common."""

    kind: Kind
    decimal: DecimalMark | None = None
    has_zone: bool = False
    is_varied: bool = True


@dataclass(frozen=True)
class Plain:
    form: Form
    values: pa.Array
    """Times that name their zone are in UTC."""

    def read_as(self, reading: Reading) -> pa.Array | None:
        """`None` if that reading takes the cells for something else."""
        if (self.form.kind, reading.kind) == ("integer", "number"):
            return self.values.cast(pa.float64(), safe=False)
        return self.values if self.form.kind == reading.kind and self.form.decimal in (None, reading.decimal) else None


def form_of(texts: pa.Array) -> Form | None:
    probe = [text for text in texts[:: 1 + len(texts) // PROBE_CELLS].to_pylist() if text is not None]
    if not probe:
        return None
    lines = "\n".join(probe) + "\n"  # One match for all is far quicker than one each.
    if INTEGERS.fullmatch(lines):
        return Form("integer")
    is_varied = len(set(probe)) >= VARIED_SHARE * len(probe)
    for mark, numbers in NUMBERS.items():
        if numbers.fullmatch(lines) and any(map(PROVES_MARK.fullmatch, probe)):
            return Form("number", decimal=mark, is_varied=is_varied)
    if (first := ISO_MOMENT.fullmatch(probe[0])) and all(map(ISO_MOMENT.fullmatch, probe)):
        return Form("datetime", has_zone=bool(first["zone"]), is_varied=is_varied)
    return None


def cast_to(form: Form, texts: pa.Array) -> Plain | None:
    """`None` unless every cell has that form. Arrow takes no more here than the careful readings would."""
    try:
        if form.kind == "integer":
            return None if _has_digit_codes(texts) else Plain(form, texts.cast(pa.int64()))
        if form.kind == "number":
            numbers = (_with_marks_swapped(texts) if form.decimal == "," else texts).cast(pa.float64())
            return Plain(form, numbers) if all_finite(numbers) else None
        if not _all_have_minutes(texts):
            return None
        moments = texts.cast(pa.timestamp("us", "UTC" if form.has_zone else None))
        return Plain(form, moments.view(ARROW_TYPES["datetime"]))
    except pa.ArrowInvalid:
        return None


def _has_digit_codes(texts: pa.Array) -> bool:
    """Such as 007 or 0x1F, which Arrow would read as numbers."""
    borders, content = borders_and_bytes(texts)
    lengths = borders[1:] - borders[:-1]
    is_zero_led = (content.take(borders[:-1], mode="clip") == ord("0")) & (lengths > 1)
    return bool(is_zero_led.any() or lengths.max() > MOST_DIGITS)


def _all_have_minutes(texts: pa.Array) -> bool:
    """Arrow would also read 2024-01-31 07, and the year 0."""
    borders, content = borders_and_bytes(texts)
    has_colon = (content.take(borders[:-1] + FIRST_COLON, mode="clip") == ord(":")) & (np.diff(borders) > FIRST_COLON)
    return has_colon.sum() == len(texts) - texts.null_count and not pc.starts_with(texts, "0000").true_count


def _with_marks_swapped(texts: pa.Array) -> pa.Array:
    """Ten times as fast as Arrow's `replace_substring`."""
    validity, offsets, content = texts.buffers()
    swapped = pa.py_buffer(content.to_pybytes().translate(bytes.maketrans(b",.", b".,")))
    return pa.Array.from_buffers(texts.type, len(texts), [validity, offsets, swapped], offset=texts.offset)
