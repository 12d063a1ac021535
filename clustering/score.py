"""Scoring in one call. Every import of the package loads this module, so it imports the rest on first use."""

from __future__ import annotations

import datetime
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from clustering.progress import Progress
from clustering.sweep import locations_in, progress_bar, start_engine

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from clustering.engines.base import Engine
    from clustering.model import Model
    from clustering.outcome import Outcome
    from clustering.scoring.labelling import Labelled
    from clustering.scoring.report import Report
    from clustering.sources.options import ImportOptions


@dataclass(frozen=True, repr=False)
class Scores:
    table: pa.Table
    """`row`, the ids, `cluster`, `name`, `distance`, `far` and `note`, for every row in its order."""
    report: Report

    @property
    def labels(self) -> np.ndarray:
        """Each row's cluster, from 1; 0 for a row that a rule left out."""
        return self.table["cluster"].fill_null(0).to_numpy()

    def write(self, path: str | os.PathLike[str]) -> None:
        """As Parquet if the name ends so, else as CSV."""
        from clustering.scoring.files import write_scores

        write_scores([self.table], path)

    def __repr__(self) -> str:
        return str(self.report)


def score(
    model: Model | Outcome | str | os.PathLike[str],
    source: Any,
    k: int | None = None,
    engine: str | Engine = "local",
    *,
    as_of: datetime.date | None = None,
    import_options: ImportOptions | Mapping[str, Any] | None = None,
    progress: Progress | None = None,
) -> Scores:
    """Give each row of `source` the nearest cluster of the solution for `k`, by default the recommended one.

    `model` is what `sweep` returned, a `Model`, or the path of a `model.json` or its folder. `source` is anything that
    `sweep` takes. `as_of` is the day that each recency is counted up to.
    """
    import pyarrow as pa

    from clustering.model import Model

    if isinstance(model, str | os.PathLike):
        model = Model.read(model)
    elif not isinstance(model, Model):
        model = model.model
    with scoring(model, source, k, engine, as_of=as_of, import_options=import_options, progress=progress) as labelled:
        return Scores(pa.concat_tables(labelled.tables()), labelled.report)


@contextmanager
def scoring(
    model: Model,
    source: Any,
    k: int | None = None,
    engine: str | Engine = "local",
    *,
    as_of: datetime.date | None = None,
    import_options: ImportOptions | Mapping[str, Any] | None = None,
    progress: Progress | None = None,
    scratch: Path | None = None,
) -> Iterator[Labelled]:
    """As `score`, for labels that need not fit in memory: their blocks lie in `scratch` until the block is left."""
    from clustering.scoring.reading import options_like_training, read_new_files, read_new_frame
    from clustering.sources.options import ImportOptions
    from clustering.validating import validated

    model.solution(k)  # A wrong k is refused before any file is read.
    locations = locations_in(source)
    with ExitStack() as stack:
        # For a few rows in memory, a folder would take a fifth of the time.
        work = cache(lambda: Path(stack.enter_context(TemporaryDirectory(prefix=".scoring-", dir=scratch))))
        if isinstance(engine, str):
            engine = stack.enter_context(start_engine(engine, None if engine == "local" and not scratch else work()))
        with ExitStack() as bar:
            progress = progress or bar.enter_context(progress_bar())
            options = options_like_training(model, validated(ImportOptions, import_options))
            if locations:
                new = read_new_files(model, locations, options, work() / "rows", engine, progress)
            else:
                new = read_new_frame(model, source, options, work, engine, progress)
            from clustering.scoring.labelling import label  # Numba is slow to load, so a bad file is refused first.

            labelled = label(new, model, k, engine, as_of, progress)
        yield labelled
