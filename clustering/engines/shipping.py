"""Getting this package to a cluster's executors, and refusing executors whose libraries differ from the driver's.

This module is the first that an executor imports, so it needs nothing beyond the standard library.
"""

import hashlib
import pickle
import shutil
import socket
import tempfile
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from clustering.errors import EngineError

PACKAGE = Path(__file__).parents[1]
LIBRARIES = ("numpy", "numba", "scipy", "pyarrow", "duckdb", "pydantic", "sqlglot")
"""Those whose version can change a result, or the form in which tasks travel."""


def ship_package(shared: Path) -> Path:
    """Copy the package into storage that executors share, and return the folder for their PYTHONPATH.

    The folder is named after the code, so compiled kernels stay valid in it. In a zip file, as Spark would send it,
    every new executor would compile them again.
    """
    sources = sorted(PACKAGE.rglob("*.py"))
    digest = hashlib.sha256()
    for source in sources:
        digest.update(source.relative_to(PACKAGE).as_posix().encode() + source.read_bytes())
    target = shared.resolve() / f"code-{digest.hexdigest()[:16]}"
    if not target.exists():
        shared.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=shared) as draft:
            shutil.copytree(PACKAGE, Path(draft, "code", PACKAGE.name), ignore=shutil.ignore_patterns("__pycache__"))
            with suppress(OSError):  # Another driver was quicker.
                Path(draft, "code").rename(target)
    return target


@cache
def library_versions() -> dict[str, str]:
    versions = dict.fromkeys(LIBRARIES, "none")
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def run_if_alike(driver_versions: dict[str, str], work: bytes, items: bytes) -> Any:
    """Run on an executor. The task stays pickled until the libraries that it will import are known to fit."""
    own = library_versions()
    differences = [
        f"{name} {own[name]} instead of {version}" for name, version in driver_versions.items() if own[name] != version
    ]
    if differences:
        return EngineError(
            f"The Spark executor on {socket.gethostname()} has {', '.join(differences)}. "
            "Install the same versions there as on the workbench's machine."
        )
    return pickle.loads(work)(pickle.loads(items))
