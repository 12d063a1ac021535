"""Start Spark and load the kernels while the user is still choosing a file."""

import logging
import tempfile
import time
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
from workbench.job_kinds import KINDS, Queue
from workbench.services.scratch import temporary_folder
from worker.runner import Runner

logger = logging.getLogger(__name__)


def warm_up(runner: Runner) -> None:
    """Jobs wait for this, as otherwise each of Spark's processes would compile the same kernels at once."""
    started = time.monotonic()
    try:
        if runner.queue == Queue.RUNS and runner.spark:
            runner.spark.start()
        for kind in KINDS.values():
            if kind.queue == runner.queue:
                import_string(kind.handler)
        if runner.queue == Queue.RUNS:
            _warm_engines(runner)
        logger.info("Worker %s is ready after %.1f s", runner.name, time.monotonic() - started)
    except Exception as error:
        # A job will meet the same fault, and can tell its owner.
        logger.warning("Worker %s could not warm up: %s", runner.name, error)
    finally:
        runner.warming_stage = None


def _warm_engines(runner: Runner) -> None:
    with temporary_folder() as scratch:
        runner.warming_stage = "Loading the kernels (the very first start compiles them, in about a minute)"
        with LocalEngine(scratch=Path(scratch)) as engine:
            _practise(engine, Path(scratch))
        _load_kernels_for_large_tables()
        if runner.spark and is_embedded(settings.WORKBENCH.spark_master):
            runner.warming_stage = "Starting Spark"
            with runner.spark.engine(Path(scratch)) as engine:
                _practise(engine, Path(scratch))


def _load_kernels_for_large_tables() -> None:
    """Those of the skeleton and of passes over several blocks, which the small sweeps do not reach."""
    fit_array = import_module("clustering.kmeans.arrays").fit_array
    fit_array(np.random.default_rng(0).random((15_000, 2)), 2)


def _practise(engine: Engine, scratch: Path) -> None:
    """Small sweeps with work for every slot. Whole numbers take the float32 kernels, and scaled ones the float64."""
    run_sweep = import_module("clustering.analysis.job").run_sweep  # Not at the top: import workers need no Numba.
    rows = np.random.default_rng(0).integers(0, 50, (200 * engine.slots, 3))
    table = table_from(rows, engine, block_rows=200)
    for scale in ("none", "standard"):
        recipe = Recipe.from_features([column.name for column in table.columns], scale=scale)
        ks = range(2, 3 + min(engine.slots, 8))
        run_sweep(table, recipe, ks, engine=engine, folder=Path(tempfile.mkdtemp(dir=scratch)))
