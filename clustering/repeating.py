"""`record.json`: all that decides a run's result, so that the run can be repeated and checked anywhere."""

import platform
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from clustering.analysis.selection import Selection
from clustering.errors import ClusteringError
from clustering.kmeans.options import KMeansOptions
from clustering.outcome import Outcome
from clustering.sources.options import ImportOptions
from clustering.sweep import sweep

PACKAGES = ("cluster-workbench", "numpy", "numba", "scipy", "duckdb", "pyarrow")
"""Those whose version can change a figure. Spark only moves blocks."""


class Narrowing(BaseModel):
    """An earlier run with the same data, recipe and seed, and the clusters of its last k that chose the rows."""

    ks: list[int]
    options: KMeansOptions
    clusters: tuple[int, ...]
    mode: Literal["only", "without"]


class GivenName(BaseModel):
    k: int
    cluster: int
    name: str


class RunRecord(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    files: Sequence[str]
    data_hash: str
    import_options: ImportOptions
    """Without `offsets`, times were read as UTC."""
    recipe: dict[str, Any]
    ks: list[int]
    seed: int
    options: KMeansOptions
    narrowings: list[Narrowing] | None
    """From all rows down to this run's. `None` if one of those runs has been deleted."""
    names: list[GivenName]
    versions: dict[str, list[str]]
    """More than one if the run was continued after an upgrade."""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise ClusteringError(f"The record {path} cannot be read: {error.strerror}.") from None
        except ValidationError:
            raise ClusteringError(f"{path} is not a run's record.json, or is from a newer version.") from None

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    def version_notes(self) -> list[str]:
        """What is installed here in another version than the run had."""
        notes = [
            f"The run used {name} {' and '.join(used)}, and this is {present}: figures may differ."
            for name, present in installed_versions().items()
            if (used := self.versions.get(name, [present])) != [present]
        ]
        if self.names and not self.has_this_search:
            notes.append("Your names are left out, as this version may find other clusters under their numbers.")
        if self.narrowings and not self.has_this_search:
            notes.append("The run's rows were chosen by cluster number, so this version may choose others.")
        return notes

    @property
    def has_this_search(self) -> bool:
        return self.versions.get(PACKAGES[0]) == [version(PACKAGES[0])]


def installed_versions() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES} | {"python": platform.python_version()}


def repeat(record: RunRecord, sources: Sequence[str], engine: str = "local", *, other_data: bool = False) -> Outcome:
    """Other data is refused unless it is allowed. Its clusters are then other ones, and do not get the names."""
    if record.narrowings is None:
        raise ClusteringError("The run whose clusters chose these rows was deleted, so this one cannot be repeated.")
    run = partial(
        sweep,
        sources,
        recipe=record.recipe,
        engine=engine,
        seed=record.seed,
        import_options=record.import_options.model_copy(update={"offsets": record.import_options.offsets or "utc"}),
        data_hash=None if other_data else record.data_hash,
    )
    selection = None
    with TemporaryDirectory(prefix="clustering-earlier-") as name:
        for number, step in enumerate(record.narrowings):
            folder = Path(name, str(number))
            run(step.ks, options=step.options, selection=selection, folder=folder)
            selection = Selection(folder, max(step.ks), step.clusters, step.mode)
        outcome = run(record.ks, options=record.options, selection=selection)
    for given in record.names if record.has_this_search and not other_data else []:
        outcome.rename(given.cluster, given.name, given.k)
    return outcome
