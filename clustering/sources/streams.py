"""Copying that can be cancelled, and stops at a limit."""

from pathlib import Path
from typing import IO

from clustering.engines.cancelling import stop_if_cancelled
from clustering.errors import SourceError
from clustering.sources.access import NO_LIMIT, size_text

CHUNK_BYTES = 2**20


def copy_stream(source: IO[bytes], target: Path, most_bytes: int = NO_LIMIT) -> None:
    with target.open("wb") as file:
        while chunk := source.read(CHUNK_BYTES):
            stop_if_cancelled()
            check_unpacked_size(file.tell() + len(chunk), most_bytes)
            file.write(chunk)


def check_unpacked_size(n_bytes: int, most_bytes: int) -> None:
    if n_bytes > most_bytes:
        raise SourceError(f"Unpacked, the data is larger than the limit of {size_text(most_bytes)}.")
