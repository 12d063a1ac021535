"""A part that is scored may have no row in some cluster. It is described without those, which are then put back."""

import shutil
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from clustering.analysis import storage
from clustering.analysis.geometry import nearest_clusters
from clustering.analysis.records import Binned, ClusterMap, Extremes, Flows, Frame, Probe, Profile, SolutionSummary
from clustering.analysis.result import Result
from clustering.engines.base import Engine

VACANT = {
    **{"size": 0, "weight": 0.0, "share": 0.0, "separated": False, "flag": "", "rule": ""},
    "description": "No row of this part falls in this cluster.",
}
COUNTS = ("count", "level_share")


def restore_vacant_clusters(
    engine: Engine, occupied: np.ndarray, centers: np.ndarray, known: pa.Table, result: Result, part: Path
) -> None:
    """Rewrite the unpublished solution in `part`, whose cluster i is at place `occupied[i]` of the (k, d) centres."""
    k, numbers = len(centers), np.append(0, occupied + 1).astype(np.int32)

    def widened(values: np.ndarray, blank: float) -> np.ndarray:
        whole = np.full((k, *values.shape[1:]), blank, values.dtype)
        whole[occupied] = values
        return whole

    def rewrite(kind: type, **changes: Callable[[np.ndarray], np.ndarray]) -> None:
        stored = vars(storage.load_arrays(part, kind))
        storage.save_arrays(part, kind(**stored | {name: change(stored[name]) for name, change in changes.items()}))

    frame = storage.load_arrays(result.folder / storage.RUN, Frame)
    blanks = {field.name: 0 if field.name in COUNTS else np.nan for field in fields(Profile)}
    rewrite(Profile, **{name: partial(widened, blank=blank) for name, blank in blanks.items()})
    rewrite(Extremes, **{field.name: partial(widened, blank=0) for field in fields(Extremes)})
    rewrite(ClusterMap, cluster=numbers.take, centers=lambda _: (centers - frame.origin) @ frame.axes)
    rewrite(Flows, target=numbers.take)
    rewrite(Binned, labels=occupied.take)
    rewrite(Probe, labels=occupied.take)
    storage.save_array(part, "silhouettes", widened(storage.load_array(part, "silhouettes"), 0))
    storage.save_array(part, "centers", centers)
    storage.save_arrays(part, nearest_clusters(centers))
    storage.save_table(part, "clusters", _all_clusters(storage.load_table(part, "clusters"), occupied, known))
    summary = storage.load_record(part, SolutionSummary)
    flagged = {flag: numbers[getattr(summary, flag)].tolist() for flag in ("dominating", "tiny")}
    storage.save_record(part, summary.model_copy(update={"k": k, **flagged}))
    # A task may run twice, so it must not change its own input.
    described = (part / "rows").rename(part / "described")
    engine.map(partial(_renumber_rows, numbers, part), range(len(result.info.blocks)))
    shutil.rmtree(described)


def _all_clusters(described: pa.Table, occupied: np.ndarray, known: pa.Table) -> pa.Table:
    by_place = dict(zip(occupied.tolist(), described.to_pylist(), strict=True))
    records = [
        by_place.get(place, VACANT) | identity | {"cluster": place + 1}
        for place, identity in enumerate(known.select(["name", "color"]).to_pylist())
    ]
    return pa.Table.from_pylist(records, described.schema)


def _renumber_rows(numbers: np.ndarray, part: Path, block: int) -> None:
    rows = storage.load_table(part, f"described/{block}")
    storage.save_rows(part, block, numbers[rows["cluster"].to_numpy()], rows["distance"].to_numpy())
