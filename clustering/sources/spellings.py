"""Levels of a text column that may be one level, typed in two ways. Only the user can tell: a and A may be grades."""

import unicodedata
from collections.abc import Iterable


def spelling_note(name: str, levels: Iterable[str]) -> str | None:
    """About the first two that differ only in letter case, a closing full stop or the width of their characters."""
    seen: dict[str, str] = {}
    for level in levels:
        first = seen.setdefault(unicodedata.normalize("NFKC", level).casefold().removesuffix("."), level)
        if first != level:
            return (
                f"In '{name}', '{first:.60}' and '{level:.60}' count as different values. "
                "If they mean the same, mend the file, or join them with a formula such as lower()."
            )
    return None
