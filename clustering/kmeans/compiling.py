"""How kernels are compiled and cached. They are serial and release the GIL: the engine owns the threads."""

import hashlib
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any

import numba
from platformdirs import user_cache_path


def _cache_folder() -> str:
    """One folder per version of this package: Numba does not notice a change to a kernel's callees in other files."""
    sources = sorted((file for file in files(__package__).iterdir() if file.name.endswith(".py")), key=str)
    version = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]
    return str(Path(numba.config.CACHE_DIR or user_cache_path("cluster-workbench"), f"kernels-{version}"))


CACHE_FOLDER = _cache_folder()
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk."""
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, CACHE_FOLDER
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = usual_folder


def step(function: Callable[..., Any]) -> Any:
    """Compile a part of a kernel that allocates nothing. It is inlined, and spared Numba's reference counting."""
    return numba.njit(_nrt=False, forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function)


def reordered_step(function: Callable[..., Any]) -> Any:
    """A `step` whose sum may be added up in vector lanes. Never use it for a bound or a tie."""
    return numba.njit(_nrt=False, forceinline=True, fastmath={"reassoc"}, no_cpython_wrapper=True, **OPTIONS)(function)
