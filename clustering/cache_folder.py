"""Where compiled kernels are kept: never in the installation, which may be read-only."""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

NAME = "cluster-workbench"
VERSIONS_KEPT = 5


def open_cache_folder(version: str, chosen_root: str) -> Path:
    """The folder for one version of the kernels. Those of versions that are long out of use are removed."""
    try:
        return _open(Path(chosen_root or user_cache_path(NAME)), version)
    except OSError:  # Services and containers often have no home to write in.
        return _open(_private_temporary_folder(), version)


def _open(root: Path, version: str) -> Path:
    folder = root / f"kernels-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)  # Notes the use, and fails if the folder cannot be written.
    with suppress(OSError):  # Another process may be removing them too.
        by_last_use = sorted(root.glob("kernels-*"), key=lambda each: each.stat().st_mtime)
        for old in by_last_use[:-VERSIONS_KEPT]:
            shutil.rmtree(old)
    return folder


def _private_temporary_folder() -> Path:
    """The cache holds machine code, so a folder that another user made or can write in is not used."""
    folder = Path(tempfile.gettempdir(), f"{NAME}-{os.getuid()}")
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
    found = folder.lstat()
    if found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and not found.st_mode & 0o077:
        return folder
    return Path(tempfile.mkdtemp(prefix=f"{NAME}-"))
