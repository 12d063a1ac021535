"""How kernels are compiled and cached. They are serial and release the GIL: the engine owns the threads."""

import hashlib
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

from clustering.cache_folder import open_cache_folder


def _version() -> str:
    """Of this package's code: Numba does not notice a change to a kernel's callees in other files."""
    sources = sorted((file for file in files(__package__).iterdir() if file.name.endswith(".py")), key=str)
    code = b"".join(source.read_bytes() for source in sources)
    return hashlib.sha256(numba.__version__.encode() + code).hexdigest()[:16]


CACHE_FOLDER = open_cache_folder(_version(), numba.config.CACHE_DIR)
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class _SharedCache(FunctionCache):
    """Numba's cache, in our folder and safe for several processes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = usual_folder

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Unlocked, two processes can give one file name to the code for two different argument types."""
        from filelock import FileLock  # Slow to import, and of no use once the cache is full.

        with FileLock(Path(self.cache_path, "lock")):
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk."""
    dispatcher = numba.njit(**OPTIONS)(function)
    dispatcher._cache = _SharedCache(function)  # What cache=True does with Numba's own class.
    return dispatcher


def step(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel that allocates nothing. It is inlined, and spared Numba's reference counting."""
    return numba.njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function)


def reordered_step(function: Callable[..., Any]) -> Any:
    """A `step` whose sum may be added up in vector lanes. Never use it for a bound or a tie."""
    return numba.njit(_nrt=False, forceinline=True, fastmath={"reassoc"}, no_cpython_wrapper=True, **OPTIONS)(function)
