"""Start Spark and load the kernels while the user is still choosing a file."""

import logging
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from django.conf import settings
from django.utils.module_loading import import_string

from clustering.engines.base import Engine
from clustering.engines.local import LocalEngine
from clustering.engines.spark import is_embedded
from clustering.recipes.schema import Recipe
from clustering.sources.frames import table_from
from clustering.sources.importing import import_dataset
from workbench.job_kinds import KINDS, Queue
from workbench.services.scratch import temporary_folder
from worker.runner import Runner

logger = logging.getLogger(__name__)

EngineMaker = Callable[[Path], Engine]


def warm_up(runner: Runner) -> None:
    """A job waits for the compiler and for the practice that is going on. It loads the rest by itself."""
    started = time.monotonic()
    try:
        if runner.queue == Queue.RUNS and runner.spark:
            runner.spark.start()
        for kind in KINDS.values():
            if kind.queue == runner.queue:
                import_string(kind.handler)
        if runner.queue == Queue.RUNS:
            _warm_engines(runner)
        else:
            _import_small_table()
        logger.info("Worker %s is ready after %.1f s", runner.name, time.monotonic() - started)
    except Exception as error:
        # A job will meet the same fault, and can tell its owner.
        logger.warning("Worker %s could not warm up: %s", runner.name, error)
    finally:
        runner.warming_stage = None


def _warm_engines(runner: Runner) -> None:
    def show(stage: str, done: int, total: int) -> None:
        runner.warming_stage = (stage, done, total)

    # Not imported at the top, as workers for imports need no Numba.
    import_module("clustering.precompiling").precompile(show)
    for stage, practice in _practices(runner):
        if runner.current:
            return
        show(stage, 0, 0)
        practice()


def _practices(runner: Runner) -> Iterator[tuple[str, Callable[[], None]]]:
    """What most jobs need comes first. Scaled features take the float64 kernels, and whole numbers the float32."""
    for scale in ("standard", "none"):
        yield "Loading the kernels", partial(_sweep_small_table, lambda scratch: LocalEngine(scratch=scratch), scale)
        if runner.spark and is_embedded(settings.WORKBENCH.spark_master):
            yield "Starting Spark", partial(_sweep_small_table, runner.spark.engine, scale)
    yield "Loading the kernels", _fit_large_table


def _import_small_table() -> None:
    """Arrow loads much of itself on first use."""
    with temporary_folder() as scratch:
        (file := Path(scratch, "rows.csv")).write_text("day,number,word\n" + "31/1/2024,1.5,a\n" * 1000)
        import_dataset([file], Path(scratch, "table"), LocalEngine(1))


def _sweep_small_table(make_engine: EngineMaker, scale: str) -> None:
    """With work for every slot."""
    run_sweep = import_module("clustering.analysis.job").run_sweep
    with temporary_folder() as scratch, make_engine(Path(scratch)) as engine:
        rows = np.random.default_rng(0).integers(0, 50, (200 * engine.slots, 3))
        table = table_from(rows, engine, block_rows=200)
        recipe = Recipe.from_features([column.name for column in table.columns], scale=scale)
        folder = Path(scratch, "result")
        folder.mkdir()
        run_sweep(table, recipe, range(2, 3 + min(engine.slots, 8)), engine=engine, folder=folder)


def _fit_large_table() -> None:
    """For the kernels of the skeleton and of passes over several blocks."""
    import_module("clustering.kmeans.arrays").fit_array(np.random.default_rng(0).random((40_000, 2)), 2)
