"""Numbers and the user's words, as they appear on pages and in plots."""

import html
import math
import textwrap
from collections.abc import Callable

UNKNOWN = "–"
SIGNIFICANT_DIGITS = 4


def number(value: float | None, digits: int = SIGNIFICANT_DIGITS) -> str:
    """Rounded for reading, but never before the decimal point: 1,700,000,010 and 1,700,000,001 stay apart."""
    if value is None or math.isnan(value):
        return UNKNOWN
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    # Four digits need no separator, and may well be a year.
    text = f"{value:,.{decimals}f}" if abs(value) >= 9999.5 else f"{value:.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def compact(value: float) -> str:
    """For a narrow cell: 663,773 is 664k."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return number(value / size, 3) + suffix
    return number(value, 3)


def share(value: float | None) -> str:
    """A percentage that reads 0% or 100% only if it is exactly that."""
    if value is None or math.isnan(value):
        return UNKNOWN
    if 0 < value < 0.001:
        return f"{number(100 * value, 1)}%"
    if 0.999 < value < 1 - 1e-12:
        return ">99.9%"
    return f"{value:.1%}".replace(".0%", "%")


def metric(key: str, value: float | None) -> str:
    """The one spelling of a metric of a solution or of a cluster."""
    if key in ("explained", "separated_share", "share", "rule_precision", "rule_coverage"):
        return share(value)
    if value is not None and 1000 <= value < 1e12:
        return f"{value:,.0f}"
    if value is not None and key in ("silhouette", "simplified_silhouette", "stability", "davies_bouldin", "gap"):
        return f"{value:.3f}"
    return number(value)


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1].rstrip(' ,…')}…"


def shorten(text: str, width: int) -> str:
    """Cuts out the middle, as long names often differ only at their end."""
    if len(text) <= width:
        return text
    tail = width // 3
    return f"{text[: width - tail - 1].rstrip()}…{text[-tail:].lstrip()}"


def level_order(level: str) -> tuple[bool, int]:
    """A key that sorts codes such as months by number, and leaves other levels as they come."""
    is_code = level.isdecimal() and len(level) < 10
    return not is_code, int(level) if is_code else 0


def plot_text(text: str, width: int = 80) -> str:
    """Plotly reads tags and entities in every label."""
    return html.escape(shorten(text, width), quote=False)


def plot_lines(text: str, width: int, lines: int, cut: Callable[[str, int], str] = shorten) -> str:
    """Words are shortened rather than broken."""
    wrapped = textwrap.wrap(text, width, break_long_words=False)
    kept = [*wrapped[: lines - 1], " ".join(wrapped[lines - 1 :])]
    return "<br>".join(plot_text(cut(line, width), width) for line in kept if line)
