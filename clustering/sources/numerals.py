"""Numbers as people write them: either decimal mark, grouped thousands, currency and percent signs."""

import pyarrow as pa
import pyarrow.compute as pc

from clustering.sources.options import DecimalMark

INTEGER = r"^[+-]?\d{1,18}$"
DIGIT_CODE = r"^(0\d+|\d{19,})$"
"""Digits that would not survive as a number."""
CURRENCIES = "$€£¥₹"
SIGNS = f"[{CURRENCIES}%]"
_UNSIGNED = {
    ".": r"(([1-9]\d{0,2}(,\d{2,3})*,\d{3}|[1-9]\d{0,2}([ ']\d{3})+|\d+)(\.\d*)?|\.\d+)",
    ",": r"(([1-9]\d{0,2}([. ']\d{3})+|\d+)(,\d*)?|,\d+)",
}


def undecorated(texts: pa.Array) -> pa.Array:
    """Without currency and percent signs, and with the minus in front."""
    if pc.match_substring_regex(texts, r"^[-+]?[\d.,]+$").false_count == 0:
        return texts
    texts = pc.replace_substring(pc.replace_substring(pc.utf8_normalize(texts, "NFKC"), "−", "-"), "’", "'")
    texts = pc.replace_substring_regex(texts, rf"^[{CURRENCIES}] *-$|^- *[{CURRENCIES}]$", "0")  # As accounts write it.
    texts = pc.replace_substring_regex(texts, rf"^([-+(]?){SIGNS} *| *{SIGNS}$", r"\1")
    return pc.replace_substring_regex(texts, r"^\(([\d.,' ]+)\)$|^([\d.,]+)-$", r"-\1\2")


def plain_numerals(texts: pa.Array, decimal: DecimalMark) -> pa.Array:
    """Each undecorated text as Arrow's casts read it, or null if it is no number with this decimal mark."""
    fits = pc.match_substring_regex(texts, rf"^[+-]?{_UNSIGNED[decimal]}([eE][+-]?\d+)?$")
    texts = pc.if_else(fits, texts, None)
    separators = (" ", "'", "," if decimal == "." else ".")
    if pc.match_substring_regex(texts, f"[{''.join(separators)}]").true_count:
        for separator in separators:
            texts = pc.replace_substring(texts, separator, "")
    return pc.replace_substring(texts, ",", ".") if decimal == "," else texts


def as_integers(numerals: pa.Array) -> pa.Array:
    return pc.ascii_ltrim(numerals, "+").cast(pa.int64())


def as_floats(numerals: pa.Array) -> pa.Array:
    numbers = numerals.cast(pa.float64())
    return pc.if_else(pc.is_finite(numbers), numbers, None)
