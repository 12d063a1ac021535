"""The layout of a result folder. Each part is written aside, renamed into place and never changed.

run/           the run's summary, the population's profile; ids/N and values/N.parquet for the rows of block N
k5/            a solution's summary, clusters and arrays; rows/N.parquet with each row's cluster and distance
k5-evidence/   its stability and gap statistic
search/        what the algorithm did for all k
skipped-k9/    marks a k above the number of distinct rows

A split run has these instead:

run/           the summary of all rows and the list of parts; ids/N and periods/N.parquet for the rows of block N
part-1/        a result folder as above, for the rows of one part
fitted/        a result folder for the rows that were fitted, if one fit serves all parts
"""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from clustering.analysis.records import FORMAT, RunInfo
from clustering.errors import ClusteringError

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)
Publishing = Callable[[], AbstractContextManager[Any]]
"""Entered around each rename, so that a caller can refuse it or record it."""

RUN = "run"
SEARCH = "search"
SOLUTION = "k{}"
EVIDENCE = "k{}-evidence"
SKIPPED = "skipped-k{}"
PART = "part-{}"
FITTED = "fitted"

# NumPy reads a file's header with `ast`, which in Python 3.11 can raise SystemError when two threads use it at once.
_parsing_header = threading.Lock()


def published_ks(folder: Path, part: str) -> list[int]:
    """The k for which a part such as `SOLUTION` exists."""
    prefix, suffix = part.split("{}")
    numbers = (path.name.removeprefix(prefix).removesuffix(suffix) for path in folder.glob(part.format("*")))
    return sorted(int(number) for number in numbers if number.isdecimal())


@dataclass(frozen=True)
class Publisher:
    folder: Path
    publishing: Publishing
    scratch: Path | None

    @contextmanager
    def part(self, name: str) -> Iterator[Path]:
        """An empty folder that becomes the part if the block ends well."""
        with self.aside() as aside:
            (aside / name).mkdir()
            yield aside / name
            self._publish(aside / name)

    @contextmanager
    def aside(self) -> Iterator[Path]:
        """A temporary folder on the result's file system."""
        scratch = self.scratch or self.folder
        scratch.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".aside-", dir=scratch, ignore_cleanup_errors=True) as name:
            yield Path(name).resolve()

    def adopt(self, result: Path) -> None:
        """Publish the parts of a result that was written aside, in an order that can be resumed at any point."""
        names = [part.name for part in result.iterdir()]
        for name in sorted(names, key=lambda name: (name != RUN, name.startswith("k"), len(name), name)):
            self._publish(result / name)

    def _publish(self, part: Path) -> None:
        with self.publishing():
            self.folder.mkdir(parents=True, exist_ok=True)
            part.rename(self.folder / part.name)

    def add(self, name: str, *records: BaseModel) -> None:
        """Publish a part that holds only these records, unless it is there already."""
        if not (self.folder / name).exists():
            with self.part(name) as part:
                for record in records:
                    save_record(part, record)


def save_record(part: Path, record: BaseModel) -> None:
    (part / f"{type(record).__name__}.json").write_bytes(record.model_dump_json().encode())


def load_record(part: Path, kind: type[M]) -> M:
    return kind.model_validate_json((part / f"{kind.__name__}.json").read_bytes())


def load_info(run: Path) -> RunInfo:
    record = json.loads((run / "RunInfo.json").read_bytes())
    if record["format"] != FORMAT:
        raise ClusteringError(f"This result has format {record['format']}, and this version reads {FORMAT}.")
    return RunInfo.model_validate(record)


def find_record(part: Path, kind: type[M]) -> M | None:
    return load_record(part, kind) if (part / f"{kind.__name__}.json").exists() else None


def save_array(part: Path, name: str, array: np.ndarray) -> None:
    np.save(part / f"{name}.npy", array, allow_pickle=False)


def load_array(part: Path, name: str) -> np.ndarray:
    """Mapped, not read, so that a page pays only for what it shows."""
    with _parsing_header:
        return np.asarray(np.load(f"{part}/{name}.npy", mmap_mode="r"))


def save_arrays(part: Path, group: Any) -> None:
    for field in fields(group):
        save_array(part, f"{type(group).__name__}.{field.name}", getattr(group, field.name))


def load_arrays(part: Path, kind: type[T]) -> T:
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: load_array(part, f"{kind.__name__}.{name}") for name in names})


def save_table(part: Path, name: str, table: pa.Table, **settings: Any) -> None:
    path = part / f"{name}.parquet"
    path.parent.mkdir(exist_ok=True)
    pq.write_table(table, path, write_statistics=False, **settings)


def load_table(part: Path, name: str, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(part / f"{name}.parquet") as file:
        return file.read(columns, use_threads=False)


def save_rows(solution: Path, block: int, clusters: np.ndarray, distances: np.ndarray) -> None:
    """For every row of a block. One that was left out has cluster 0, and its distance takes no room."""
    table = pa.table({"cluster": clusters, "distance": pa.array(distances, mask=clusters == 0)})
    save_table(solution, f"rows/{block}", table, use_dictionary=["cluster"], compression="none")


def load_clusters(solution: Path, block: int) -> np.ndarray:
    """The cluster of every row of a block, from 1; 0 for a row that was left out."""
    return load_table(solution, f"rows/{block}", ["cluster"])["cluster"].to_numpy()
