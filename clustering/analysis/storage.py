"""The layout of a result folder. Each part is written aside, renamed into place and never changed.

run/           the run's summary, the population's profile; ids/N, values/N and kept/N for the rows of block N
k5/            a solution's summary, clusters and arrays; rows/N with each row's cluster and distance
k5-evidence/   its stability and gap statistic
search/        what the algorithm did for all k
skipped-k9/    marks a k above the number of distinct rows

A split run has these instead:

run/           the summary of all rows and the list of parts; ids/N and periods/N for the rows of block N
part-1/        a result folder as above, for the rows of one part
fitted/        a result folder for the rows that were fitted, if one fit serves all parts

Where kept/N lists the rows that no rule left out, values/N holds only those.

Tables and arrays are Arrow files. Format 1 had Parquet and NumPy files, and gains Arrow files when it is extended.
"""

import json
import shutil
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from clustering.analysis.records import FORMAT, RunInfo
from clustering.arrow_files import map_table, write_table
from clustering.engines.sharing import side_by_side
from clustering.errors import ClusteringError
from clustering.sources.packing import packed, unpacked, whole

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
            yield aside
            self._publish(aside, name)

    @contextmanager
    def aside(self) -> Iterator[Path]:
        """A temporary folder on the result's file system."""
        aside = (self.scratch or self.folder).absolute() / f".aside-{uuid.uuid4().hex}"
        aside.mkdir(parents=True)
        try:
            yield aside
        finally:
            shutil.rmtree(aside, ignore_errors=True)

    def adopt(self, result: Path) -> None:
        """Publish the parts of a result that was written aside, in an order that can be resumed at any point."""
        names = [part.name for part in result.iterdir()]
        for name in sorted(names, key=lambda name: (name != RUN, name.startswith("k"), len(name), name)):
            self._publish(result / name, name)

    def _publish(self, part: Path, name: str) -> None:
        with self.publishing():
            self.folder.mkdir(parents=True, exist_ok=True)
            part.rename(self.folder / name)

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
    if record["format"] > FORMAT:
        raise ClusteringError(f"This result has format {record['format']}, and this version reads up to {FORMAT}.")
    return RunInfo.model_validate(record)


def find_record(part: Path, kind: type[M]) -> M | None:
    return load_record(part, kind) if (part / f"{kind.__name__}.json").exists() else None


def save_array(part: Path, name: str, array: np.ndarray) -> None:
    _save_arrays(part, name, {name: array})


def load_array(part: Path, name: str) -> np.ndarray:
    """Read-only."""
    return _load_arrays(part, name, {name: name})[name]


def save_arrays(part: Path, group: Any) -> None:
    _save_arrays(part, type(group).__name__, vars(group))


def load_arrays(part: Path, kind: type[T]) -> T:
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**_load_arrays(part, kind.__name__, {name: f"{kind.__name__}.{name}" for name in names}))


def _save_arrays(part: Path, name: str, arrays: dict[str, np.ndarray]) -> None:
    """One file, as each costs more than a small array does. Its one row holds the bytes of each array."""
    layouts = {key: (array.dtype.str, array.shape) for key, array in arrays.items()}
    cells = [_as_cell(np.ascontiguousarray(array)) for array in arrays.values()]
    table = pa.Table.from_arrays(cells, list(arrays), metadata={"layouts": json.dumps(layouts)})
    write_table(table, part / f"{name}.arrow")


def _as_cell(array: np.ndarray) -> pa.Array:
    ends = pa.py_buffer(np.array([0, array.nbytes], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, pa.py_buffer(array.ravel().view(np.uint8))])


def _load_arrays(part: Path, name: str, format_1_names: dict[str, str]) -> dict[str, np.ndarray]:
    try:
        table = map_table(part / f"{name}.arrow")
    except FileNotFoundError:
        with _parsing_header:
            return {key: np.asarray(np.load(part / f"{own}.npy", mmap_mode="r")) for key, own in format_1_names.items()}
    layouts = json.loads(table.schema.metadata[b"layouts"])
    return {key: np.ndarray(shape, dtype, table[key][0].as_buffer()) for key, (dtype, shape) in layouts.items()}


def save_table(part: Path, name: str, table: pa.Table) -> None:
    """The rows of one part of a split run are mostly gaps, which compress well."""
    path = part / f"{name}.arrow"
    path.parent.mkdir(exist_ok=True)
    write_table(table, path, compress=any(2 * column.null_count > len(table) for column in table.columns))


def save_packed(part: Path, name: str, table: pa.Table) -> None:
    """For a table with a row for each row of a block."""
    columns = side_by_side(lambda column: packed(whole(column)), table.columns, len(table))
    save_table(part, name, pa.table(columns, table.column_names))


def load_table(part: Path, name: str, positions: np.ndarray | pa.Array | None = None) -> pa.Table:
    """All rows, or those at `positions`, `unpacked`."""
    table = _as_stored(part, name)
    return unpacked(table if positions is None or not table.num_columns else table.take(positions))


def _as_stored(part: Path, name: str) -> pa.Table:
    try:
        return map_table(part / f"{name}.arrow")
    except FileNotFoundError:
        with pq.ParquetFile(part / f"{name}.parquet") as file:
            return file.read(use_threads=False)


def save_rows(solution: Path, block: int, clusters: np.ndarray, distances: np.ndarray) -> None:
    """For every row of a block. One that was left out has cluster 0, and no distance."""
    narrow = clusters.astype(np.min_scalar_type(clusters.max(initial=0)))
    gaps = None if narrow.all() else narrow == 0
    table = pa.table({"cluster": narrow, "distance": pa.array(distances.astype(np.float32, copy=False), mask=gaps)})
    save_table(solution, f"rows/{block}", table)


def load_clusters(solution: Path, block: int) -> np.ndarray:
    """The cluster of every row of a block, from 1; 0 for a row that was left out."""
    return _as_stored(solution, f"rows/{block}")["cluster"].to_numpy().astype(np.int32, copy=False)
