"""NOAA's Integrated Surface Database: the mandatory section, as its format document of 12 January 2018 gives it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from clustering.engines.sharing import side_by_side
from clustering.sources.columns import MOST_BLOCK_ROWS
from clustering.sources.fixed_width import PIECE_LINES, cutter, filled_lines, read_field
from clustering.sources.options import ImportOptions, LayoutField
from clustering.sources.parts import Cells, OpenedFile, Reject
from clustering.sources.table import Kind
from clustering.sources.text import Span, TextFile, TextPart

RECORD = r"^\d{4}\w{6}\d{17}.[+-]\d{5}[+-]\d{6}.{5}[+-]\d{4}.{54}"
STATION = LayoutField(name="station", start=5, end=10)
WBAN = LayoutField(name="wban", start=11, end=15, missing="99999")
TIME = (16, 27)
SITE = (
    LayoutField(name="latitude", start=29, end=34, divide_by=1000, missing="+99999"),
    LayoutField(name="longitude", start=35, end=41, divide_by=1000, missing="+999999"),
    LayoutField(name="report_type", start=42, end=46, missing="99999"),
    LayoutField(name="elevation", start=47, end=51, divide_by=1, missing="+9999"),
)
READINGS = (
    LayoutField(name="wind_direction", start=61, end=63, divide_by=1, missing="999"),
    LayoutField(name="wind_speed", start=66, end=69, divide_by=10, missing="9999"),
    LayoutField(name="ceiling", start=71, end=75, divide_by=1, missing="99999"),
    LayoutField(name="visibility", start=79, end=84, divide_by=1, missing="999999"),
    LayoutField(name="temperature", start=88, end=92, divide_by=10, missing="+9999"),
    LayoutField(name="dew_point", start=94, end=98, divide_by=10, missing="+9999"),
    LayoutField(name="pressure", start=100, end=104, divide_by=10, missing="99999"),
)
"""Each is followed by its quality code."""
SUSPECT_OR_ERRONEOUS = ("2", "3", "6", "7")
CODES: dict[str, Kind] = dict.fromkeys(("station", "wban", *(f"{field.name}_quality" for field in READINGS)), "text")


def is_isd(lines: list[str]) -> bool:
    return sum(map(bool, map(re.compile(RECORD).match, lines))) > len(lines) / 2


def open_isd(name: str, text: TextFile, options: ImportOptions) -> OpenedFile:
    spans = text.spans(0, options.block_rows or MOST_BLOCK_ROWS, piece_lines=PIECE_LINES)
    guesses = {"format": "noaa_isd", "encoding": text.encoding, "types": CODES | options.types}
    note = "NOAA weather records: times are UTC, wind is in m/s, lengths in m, temperatures in °C, pressure in hPa."
    parts = [IsdPart(span, options.keep_suspect) for span in spans]
    return OpenedFile(name, parts, options.model_copy(update=guesses), notes=[note])


@dataclass(frozen=True)
class IsdPart(TextPart):
    keep_suspect: bool

    def read(self) -> Iterator[Cells]:
        yield Cells.joined(side_by_side(self._cells, self.span.pieces))

    def _cells(self, piece: Span) -> Cells:
        records, lines = filled_lines(piece)
        is_whole = pc.match_substring_regex(records, RECORD)
        rejects = [
            Reject(int(lines[at]), "", "is not a whole ISD record", records[at].as_py())
            for at in pc.indices_nonzero(pc.invert(is_whole)).to_pylist()
        ]
        records, lines = records.filter(is_whole), lines[is_whole.to_numpy(zero_copy_only=False)]
        cut = cutter(records)
        columns = {field.name: read_field(cut, lines, field, rejects) for field in (STATION, WBAN)}
        columns["time"] = _iso_moments(cut(*TIME))
        columns |= {field.name: read_field(cut, lines, field, rejects) for field in (*SITE, *READINGS)}
        for field in READINGS:
            columns[f"{field.name}_quality"] = quality = cut(field.end + 1, field.end + 1)
            if not self.keep_suspect:
                is_suspect = pc.is_in(quality, pa.array(SUSPECT_OR_ERRONEOUS))
                columns[field.name] = pc.if_else(is_suspect, None, columns[field.name])
        return Cells(pa.table(columns), lines, rejects)


def _iso_moments(digits: pa.Array) -> pa.Array:
    """From YYYYMMDDHHMM."""
    for position, sign in ((10, ":"), (8, " "), (6, "-"), (4, "-")):
        digits = pc.binary_replace_slice(digits, position, position, sign)
    return digits
