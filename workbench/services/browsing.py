"""The file picker's view of the allowed folders."""

from dataclasses import dataclass
from pathlib import Path

from clustering.errors import SourceError
from clustering.sources.access import Access
from clustering.sources.locating import printable

MOST_ENTRIES = 500


@dataclass(frozen=True)
class Entry:
    name: str
    path: str
    size: int | None
    """None for a folder."""


@dataclass(frozen=True)
class Listing:
    folder: str
    """Empty for the list of roots."""
    parent: str | None
    entries: list[Entry]
    n_unlisted: int = 0


def list_folder(location: str, access: Access) -> Listing:
    roots = [root for root in access.roots or () if access.allows_path(root)]
    if not location and len(roots) != 1:
        return Listing("", None, [Entry(str(root), str(root), None) for root in roots])
    folder = Path(location) if location else roots[0]
    access.check_path(folder, location)
    folder = folder.resolve()
    try:
        paths = sorted(folder.iterdir(), key=lambda path: path.name.casefold())
        entries = [_entry(path) for path in paths[:MOST_ENTRIES] if access.allows_path(path) and path.exists()]
    except OSError as error:
        raise SourceError(f"'{location}' cannot be listed: {error.strerror}.") from None
    parent = "" if len(roots) > 1 else None
    if folder != folder.parent and access.allows_path(folder.parent):
        parent = str(folder.parent)
    entries.sort(key=lambda entry: entry.size is not None)
    return Listing(str(folder), parent, entries, max(0, len(paths) - MOST_ENTRIES))


def _entry(path: Path) -> Entry:
    return Entry(printable(path.name), printable(str(path)), None if path.is_dir() else path.stat().st_size)
