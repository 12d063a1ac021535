"""Recognising a file's format by its content, and cutting it into parts."""

import re
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from clustering.engines.cancelling import unless_cancelled
from clustering.errors import SourceError
from clustering.sources.binary import open_numpy, open_parquet
from clustering.sources.delimited import guess_separator, open_delimited
from clustering.sources.fixed_width import guess_layout, open_fixed_width
from clustering.sources.json_lines import is_json, open_json_lines
from clustering.sources.locating import RemoteFile
from clustering.sources.noaa import is_isd, open_isd
from clustering.sources.options import SPACES, AmbiguousSourceError, Format, ImportOptions
from clustering.sources.parts import LocalFile, OpenedFile, staged
from clustering.sources.text import open_text
from clustering.sources.unpacking import WORKBOOK_MEMBERS, ZIP_START, first_bytes, is_array_archive, unpack
from clustering.sources.workbook import open_workbook

SIGNATURES: dict[bytes, Format] = {b"PAR1\x15": "parquet", b"\x93NUMPY": "numpy", b"\xd0\xcf\x11\xe0": "excel"}
NO_TABLES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*": "a picture",
    rb"%PDF-": "a PDF document",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html)": "a web page",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|svg)": "an XML document",
    rb"SQLite format 3": "an SQLite database",
    rb"(?s).{257}ustar": "a tar archive",
}
TELLING_LINES = 30
SHOWN_LINES = 12
SHOWN_CHARACTERS = 300


@contextmanager
def about(name: str) -> Iterator[None]:
    """Put the file's name before what goes wrong with it."""
    try:
        yield
    except AmbiguousSourceError:
        raise
    except SourceError as error:
        raise SourceError(f"{name}: {error}") from None
    except FileNotFoundError:
        raise SourceError(f"{name}: The file vanished while it was read.") from None
    except PermissionError:
        raise SourceError(f"{name}: There is no permission to read the file.") from None


def known_headers(file: OpenedFile) -> dict[str, str]:
    """The file's first line and its separator, if that line names the columns."""
    options = file.options
    is_header = options.format == "delimited" and options.header_row == 1 and file.first_lines
    return {file.first_lines[0]: options.separator} if is_header and options.separator else {}


def open_file(
    options: ImportOptions, staging: Path, most_bytes: int, headers: Mapping[str, str], file: LocalFile | RemoteFile
) -> tuple[list[OpenedFile], int]:
    """The tables in a file (an archive may hold several), and the bytes that were unpacked.

    A text that starts with one of the `headers` needs no guessing, which for a small one takes longer than reading it.
    """
    if isinstance(file, RemoteFile):
        file = unless_cancelled(partial(file.fetch, staged(staging)))
    with about(file.name):
        members = unpack(file, staging, most_bytes)
    opened = []
    for member in members:
        with about(member.name):
            opened.append(_open(member, options, staging, headers))
    return opened, sum(member.path.stat().st_size for member in members if member != file)


def _open(file: LocalFile, options: ImportOptions, staging: Path, headers: Mapping[str, str]) -> OpenedFile:
    form = options.format or binary_format(file.path)
    if form == "parquet":
        return open_parquet(file, options)
    if form == "numpy":
        return open_numpy(file, options, staging)
    if form == "excel":
        return open_workbook(file, options, staging)
    text = open_text(file.path, options.encoding, staging)
    first_lines = [line.rstrip("\r\n")[:SHOWN_CHARACTERS] for line in text.head[:SHOWN_LINES]]
    if separator := headers.get(first_lines[0]):
        options = options.model_copy(update={"separator": separator, "header_row": 1})
    form = form or _text_format(text.head, options)
    if form == "noaa_isd":
        opened = open_isd(file.name, text, options)
    elif form == "json_lines":
        opened = open_json_lines(file.name, text, options, staging)
    elif form == "fixed_width":
        opened = open_fixed_width(file.name, text, options)
    else:
        opened = open_delimited(file.name, text, options, is_known=bool(separator))
    return replace(opened, first_lines=first_lines)


def binary_format(path: Path) -> Format | None:
    start = first_bytes(path)
    for pattern, what in NO_TABLES.items():
        if re.match(pattern, start):
            raise SourceError(f"This is {what}, not a table. Use CSV, Excel, Parquet, JSON Lines or NumPy files.")
    if start.startswith(ZIP_START) and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if not WORKBOOK_MEMBERS.isdisjoint(archive.namelist()):
                return "excel"
            if is_array_archive(archive):
                return "numpy"
        raise SourceError("This is an archive inside an archive. Unpack it first.")
    return next((form for signature, form in SIGNATURES.items() if start.startswith(signature)), None)


def _text_format(lines: list[str], options: ImportOptions) -> Format:
    if options.layout:
        return "fixed_width"
    if options.separator:
        return "delimited"
    if is_isd(lines[:TELLING_LINES]):
        return "noaa_isd"
    if is_json(lines[:TELLING_LINES]):
        return "json_lines"
    return "fixed_width" if _has_fixed_columns(lines, options.quoted) else "delimited"


def _has_fixed_columns(lines: list[str], quoted: bool) -> bool:
    if sum("  " in line.strip() for line in lines) <= len(lines) / 2:
        return False
    separator = guess_separator(lines, quoted)
    if separator is None:
        return len(guess_layout(lines)) > 1
    if separator != SPACES or any('"' in line for line in lines):
        return False
    # Runs of spaces would cut a cell such as New York in two, and pass over an empty one.
    word_counts = [len(line.split()) for line in lines if line.strip()]
    return len(set(word_counts)) > 1 and word_counts[0] == len(guess_layout(lines))
