"""Compressed files and archives, recognised by their content and unpacked within a limit."""

import bz2
import errno
import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from clustering.errors import SourceError
from clustering.sources.access import NO_LIMIT
from clustering.sources.locating import check_file_count, is_data_file
from clustering.sources.parts import LocalFile, staged
from clustering.sources.streams import check_unpacked_size, copy_stream

OPENERS: dict[bytes, Callable[[Path], Any]] = {b"\x1f\x8b": gzip.open, rb"BZh\d1AY": bz2.open, b"\xfd7zXZ": lzma.open}
ZIP_START = b"PK\x03\x04"
WORKBOOK_MEMBERS = frozenset({"xl/workbook.xml", "xl/workbook.bin", "content.xml"})
MOST_WORKBOOK_BYTES = 10**9
FREE_GROWTH_BYTES = 500 * 10**6
MOST_GROWTH = 200


def first_bytes(path: Path, count: int = 512) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def unpack(file: LocalFile, staging: Path, most_bytes: int) -> list[LocalFile]:
    """The file itself, or what it holds. Workbooks are zip files too, and stay whole."""
    if most_bytes != NO_LIMIT:
        # Tables do not shrink this far; a bomb is refused long before it fills the disk.
        most_bytes = min(most_bytes, FREE_GROWTH_BYTES + MOST_GROWTH * file.path.stat().st_size)
    with refusing_damage():
        is_zip = first_bytes(file.path).startswith(ZIP_START)
        members = _unzip(file, staging, most_bytes) if is_zip else [file]
        share = most_bytes // len(members)
        return [_decompress(member, staged(staging), share) for member in members]


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError) as error:
        # Decompressors report damage as an OSError too; a full disk or a missing file is another matter.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise SourceError(f"The archive is damaged or incomplete ({error}).") from None


def _decompress(file: LocalFile, target: Path, most_bytes: int) -> LocalFile:
    start = first_bytes(file.path)
    for signature, opener in OPENERS.items():
        if re.match(signature, start):
            with opener(file.path) as source:
                copy_stream(source, target, most_bytes)
            return LocalFile(file.name, target)
    return file


def _unzip(file: LocalFile, staging: Path, most_bytes: int) -> list[LocalFile]:
    with zipfile.ZipFile(file.path) as archive:
        is_workbook = not WORKBOOK_MEMBERS.isdisjoint(archive.namelist())
        limit = min(most_bytes, MOST_WORKBOOK_BYTES) if is_workbook else most_bytes
        check_unpacked_size(sum(member.file_size for member in archive.infolist()), limit)
        if is_workbook or is_array_archive(archive):
            return [file]
        members = [member for member in archive.infolist() if not member.is_dir()]
        members = [member for member in members if is_data_file(PurePosixPath(member.filename))]
        check_file_count(len(members))
        files = []
        for member in sorted(members, key=lambda member: member.filename):
            if member.flag_bits & 1:
                raise SourceError("The archive has a password. Unpack it first.")
            # A member's own name never becomes a path.
            files.append(LocalFile(f"{file.name}/{member.filename}", staged(staging)))
            with archive.open(member) as source:
                copy_stream(source, files[-1].path, most_bytes)
        return files


def is_array_archive(archive: zipfile.ZipFile) -> bool:
    return all(name.endswith(".npy") for name in archive.namelist())
