"""Whether a dataset holds the data of a run. Up to format 1, the hash was that of the stored Parquet bytes."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from clustering.arrow_files import map_table
from clustering.engines.local import LocalEngine
from clustering.errors import ClusteringError
from clustering.sources.dataset import Dataset
from clustering.sources.packing import decoded
from clustering.sources.parts import staged
from clustering.sources.scanning import content_hash, scan

LATE_HASH = "data-hash.txt"
"""Beside a manifest of format 1, from the first time that it is needed."""


def data_hash(dataset: Dataset) -> str:
    """It depends on the data alone, whichever version stored them."""
    if dataset.manifest.format > 1:
        return dataset.manifest.content_hash
    kept = dataset.folder / LATE_HASH
    if not kept.exists():
        with LocalEngine() as engine:
            found = content_hash(dataset.table, scan(dataset.table, engine))
        aside = staged(dataset.folder)
        aside.write_text(found)
        aside.replace(kept)
    return kept.read_text()


def check_data_hash(dataset: Dataset, expected: str) -> None:
    """`dataset` is newly imported, and `expected` comes from a record of any version."""
    found = data_hash(dataset)
    if expected != found and expected != _format_1_hash(dataset):
        raise ClusteringError(f"This is not the run's data: its hash is {found:.12}, not {expected:.12}.")


def _format_1_hash(dataset: Dataset) -> str:
    """It comes out as it was under the same version of PyArrow."""
    digests = hashlib.sha256()
    for path in sorted(dataset.folder.glob("*-*.arrow")):
        for rows in _format_1_blocks(path, has_file_column=len(dataset.manifest.files) > 1):
            repetitive = [name for name in rows.column_names if len(rows[name][:2048].unique()) < 1800]
            sink = pa.BufferOutputStream()
            pq.write_table(
                rows, sink, use_dictionary=repetitive, compression="lz4", write_statistics=False, store_schema=False
            )
            digests.update(hashlib.sha256(sink.getvalue()).digest())
    return digests.hexdigest()


def _format_1_blocks(path: Path, has_file_column: bool) -> Iterator[pa.Table]:
    """Small files did not share a block."""
    packed = map_table(path)
    rows = pa.table(list(map(decoded, packed.columns)), packed.column_names).combine_chunks()
    ends = [rows.num_rows]
    if has_file_column and rows.num_rows:
        ends = pc.run_end_encode(rows.columns[-1].chunk(0)).run_ends.to_pylist()
    for start, end in zip([0, *ends], ends, strict=False):
        yield rows.slice(start, end - start)
