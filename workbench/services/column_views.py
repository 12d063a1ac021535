"""Column summaries and first rows, put into words for the dataset pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import pyarrow as pa

from clustering.reports.text import number, share
from clustering.sources.summary import ColumnSummary, Hint
from clustering.sources.table import Kind

KIND_LABELS: dict[Kind, str] = {
    "integer": "Whole number",
    "number": "Number",
    "boolean": "True or false",
    "date": "Date",
    "time": "Time",
    "datetime": "Date and time",
    "text": "Text",
}
MOMENT_SLICES = {"date": slice(10), "time": slice(11, 19), "datetime": slice(16)}
LONGEST_CELL = 80


@dataclass(frozen=True)
class Badge:
    label: str
    meaning: str
    tone: str = ""


PLAIN_BADGES: dict[Hint, Badge] = {
    "empty": Badge("Empty", "No row has a value."),
    "constant": Badge("Constant", "One value throughout cannot tell rows apart."),
    "id": Badge("Likely id", "It names rows and does not measure them.", "info"),
    "skewed": Badge("Heavy skew", "A few values lie far from the rest and would dominate the distance.", "warn"),
    "free_text": Badge("Free text", "It has too many different texts for a category."),
    "coded_category": Badge("Coded category", "The numbers seem to stand for categories.", "info"),
    "quality_flag": Badge("Quality flag", "It rates another column's readings."),
}


@dataclass(frozen=True)
class ColumnView:
    summary: ColumnSummary

    @property
    def kind(self) -> str:
        return KIND_LABELS[self.summary.kind]

    @property
    def shows_levels(self) -> bool:
        return self.summary.kind in ("text", "boolean")

    @property
    def range(self) -> str:
        low, high = self.summary.minimum, self.summary.maximum
        if low is None or high is None or self.shows_levels:
            return ""
        return self._value(low) if low == high else f"{self._value(low)} to {self._value(high)}"

    @property
    def histogram_path(self) -> str:
        """An SVG path in a box of 100 × 30. A bin with any row stays visible."""
        counts = self.summary.histogram
        bars = []
        for at, count in enumerate(counts):
            if count:
                width, height = 100 / max(len(counts), 8), max(1, 30 * count / max(counts))
                bars.append(f"M{at * width:.1f} 30v-{height:.1f}h{width - 0.7:.1f}V30z")
        return "".join(bars)

    @property
    def badges(self) -> list[Badge]:
        summary = self.summary
        badges = [PLAIN_BADGES[hint] for hint in summary.hints if hint in PLAIN_BADGES]
        if "missing_code" in summary.hints:
            codes = " and ".join(f"{code:.10g}" for code in summary.missing_codes)
            meaning = f"It lies far from all other values, in {share(summary.missing_code_share)} of the rows."
            badges.append(Badge(f"{codes} looks like missing", meaning, "warn"))
        if "duplicate" in summary.hints:
            badges.append(Badge(f"Nearly repeats {summary.duplicate_of}", "Using both counts the same thing twice."))
        if summary.unreadable:
            badges.append(Badge(f"{summary.unreadable:,} unreadable", "These cells count as missing.", "bad"))
        return badges

    def _value(self, value: float) -> str:
        if self.summary.kind not in MOMENT_SLICES:
            is_like_a_year = self.summary.kind == "integer" and abs(value) < 10_000
            return f"{value:.0f}" if is_like_a_year else number(value)
        try:
            moment = datetime(1970, 1, 1) + timedelta(seconds=value)
        except OverflowError:
            return "beyond the calendar"
        return moment.isoformat(" ")[MOMENT_SLICES[self.summary.kind]]


@dataclass(frozen=True)
class Cell:
    text: str | None
    is_number: bool


def spell_rows(rows: pa.Table) -> list[tuple[Cell, ...]]:
    """For `first_rows.html`: the names, and then each row."""
    columns = []
    for field, texts in zip(rows.schema, cell_texts(rows, rows.column_names), strict=True):
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        columns.append([Cell(text, is_number) for text in (field.name, *texts)])
    return list(zip(*columns, strict=True))


def cell_texts(rows: pa.Table, names: Sequence[str]) -> list[list[str | None]]:
    """By column."""
    return [[_cell_text(text, rows[name].type) for text in rows[name].cast(pa.string()).to_pylist()] for name in names]


def _cell_text(text: str | None, arrow_type: pa.DataType) -> str | None:
    if text is None:
        return None
    if pa.types.is_floating(arrow_type):
        return f"{float(text):.15g}" if len(text) < 13 or abs(float(text)) >= 1e7 else f"{float(text):.7g}"
    return text.removesuffix(".000000") if pa.types.is_temporal(arrow_type) else text[:LONGEST_CELL]
