"""From paths, folders, patterns and addresses to the files that they mean."""

import glob
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import takewhile
from os.path import commonpath
from pathlib import Path, PurePath, PurePosixPath

import pyarrow as pa
from pyarrow import fs

from clustering.engines.cancelling import stop_if_cancelled, unless_cancelled
from clustering.errors import SourceError
from clustering.progress import Progress
from clustering.sources.access import Access, size_text
from clustering.sources.parts import LocalFile, staged
from clustering.sources.streams import copy_stream

MOST_FILES = 20_000
FILE_SYSTEMS = ("s3", "hdfs")
ADDRESS = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://([^/]*)(.*)", re.DOTALL)
COMPANION = re.compile(r"(readme|licen[cs]e|metadata_).*|.*\.(md|names|pdf|crc|docx?|html?|png|jpe?g)", re.IGNORECASE)


@dataclass(frozen=True)
class RemoteFile:
    """A file on S3 or HDFS. The task that opens it copies it."""

    name: str
    server: str
    path: str

    def fetch(self, target: Path) -> LocalFile:
        try:
            with _file_system(self.server).open_input_stream(self.path, None) as source:
                copy_stream(source, target)
        except OSError as error:
            raise SourceError(f"'{self.name}' cannot be copied from {self.server}: {error}") from None
        return LocalFile(self.name, target)


def locate(
    locations: Sequence[str | Path], staging: Path, access: Access, progress: Progress
) -> list[LocalFile | RemoteFile]:
    """Patterns choose by name alone; only web addresses are read here."""
    paths: list[Path] = []
    others: list[LocalFile | RemoteFile] = []
    for location in map(str, locations):
        address = ADDRESS.fullmatch(location)
        if not address:
            paths += local_paths(location, access)
            continue
        check_address(location, access)
        if address[1].lower() in FILE_SYSTEMS:
            others += unless_cancelled(partial(_remote_files, address[1].lower(), address[2], address[3], access))
        else:
            from clustering.sources.download import download  # It loads the HTTP client.

            others.append(unless_cancelled(partial(download, location, staged(staging), access, progress)))
    paths = list(dict.fromkeys(paths))
    check_file_count(len(paths) + len(others))
    base = commonpath([path.parent for path in paths]) if paths else ""
    return [*(LocalFile(printable(path.relative_to(base).as_posix()), path.resolve()) for path in paths), *others]


def check_address(address: str, access: Access) -> None:
    """What can be refused without asking any server."""
    scheme = address.partition(":")[0].lower()
    if scheme in FILE_SYSTEMS:
        access.check_prefix(address)
    elif scheme not in ("http", "https"):
        raise SourceError(f"Addresses start with https://, http://, s3:// or hdfs://, not with {scheme}://.")


def printable(name: str) -> str:
    """File names need not be valid Unicode."""
    return name.encode(errors="replace").decode()


def check_file_count(count: int) -> None:
    if count == 0:
        raise SourceError("There is no file to import.")
    if count > MOST_FILES:
        raise SourceError(f"That is more than {MOST_FILES:,} files, the limit for one dataset.")


def is_data_file(relative: PurePath) -> bool:
    """Folders and archives also hold notes, lock files and the markers of other tools."""
    is_hidden = any(part.startswith((".", "_", "~$")) for part in relative.parts)
    return not is_hidden and not COMPANION.fullmatch(relative.name)


def local_paths(location: str, access: Access) -> list[Path]:
    """A relative location starts at the first root, if there are roots."""
    start = access.roots[0] if access.roots else Path.cwd()
    try:
        path = start / (Path(location).expanduser() if access.roots is None else location)
        fixed = Path(*takewhile(lambda part: not glob.has_magic(part), path.parts))
        if access.allows_path(path) and path.exists():
            fixed = path
        access.check_path(fixed, location)
        found = [path] if fixed == path and path.is_file() else _matches(fixed, path.relative_to(fixed), access)
    except OSError as error:
        raise SourceError(f"'{location}' cannot be read: {error.strerror}.") from None
    if not found:
        raise SourceError(f"There is no {'data file in' if fixed.is_dir() else 'file'} '{location}'.")
    return found


def _matches(folder: Path, pattern: Path, access: Access) -> list[Path]:
    if ".." in pattern.parts:
        raise SourceError("A pattern cannot have '..' after a wildcard.")
    found = []
    for path in folder.glob(str(pattern) if pattern.parts else "**/*"):
        stop_if_cancelled()
        is_named = bool(pattern.parts) and not path.name.startswith(".")
        if (is_named or is_data_file(path.relative_to(folder))) and access.allows_path(path) and path.is_file():
            found.append(path)
        if len(found) > MOST_FILES:
            break
    return sorted(found)


def _file_system(server: str) -> fs.FileSystem:
    return fs.FileSystem.from_uri(server)[0]


def _remote_files(scheme: str, host: str, path: str, access: Access) -> list[RemoteFile]:
    server = f"{scheme}://{host}"
    if not re.fullmatch(r"[\w.:-]+", host):
        raise SourceError(f"'{host}' is not the name of a bucket or a host.")
    # Arrow counts the bucket as part of an S3 path.
    pattern = PurePosixPath(host + path if scheme == "s3" else path or "/")
    fixed = PurePosixPath(*takewhile(lambda part: not glob.has_magic(part), pattern.parts))
    wildcards = pattern.relative_to(fixed).parts
    try:
        system = _file_system(server)
        info = system.get_file_info(str(fixed))
        if info.is_file and not wildcards:
            chosen = {fixed.name: info}
        else:
            listing = system.get_file_info(fs.FileSelector(str(fixed), True, recursive=len(wildcards) != 1))
            files = {PurePosixPath(entry.path).relative_to(fixed): entry for entry in listing if entry.is_file}
            chosen = {str(name): entry for name, entry in files.items() if _is_chosen(name, wildcards)}
    except (OSError, pa.ArrowException) as error:
        raise SourceError(f"{server}{path} cannot be read: {error}") from None
    if not chosen:
        raise SourceError(f"There is no data file at {server}{path}.")
    if sum(entry.size for entry in chosen.values()) > access.most_unpacked_bytes:
        raise SourceError(f"{server}{path} is larger than the limit of {size_text(access.most_unpacked_bytes)}.")
    return [RemoteFile(name, server, chosen[name].path) for name in sorted(chosen)]


def _is_chosen(relative: PurePosixPath, wildcards: tuple[str, ...]) -> bool:
    if not wildcards:
        return is_data_file(relative)
    if wildcards[0] == "**":
        return relative.match("/".join(wildcards[1:]) or "*")
    return len(relative.parts) == len(wildcards) and all(map(fnmatchcase, relative.parts, wildcards))
