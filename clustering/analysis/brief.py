"""Work of a few seconds is one task: its passes take less time than the Spark jobs for them would."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from clustering.analysis import storage
from clustering.analysis.solving import Sweep
from clustering.analysis.storage import Publisher
from clustering.engines.base import Engine
from clustering.engines.local import THREADS_PAY_FROM_VALUES, LocalEngine
from clustering.engines.store import Held
from clustering.progress import silent
from clustering.recipes.prepared import Prepared

BRIEF_WORK, BRIEF_SOLUTIONS = 75e6, 64
EMBEDDED_FACTOR = 8
"""There a task has all cores, and each Spark job that it saves is pure gain."""
LEAST_CENTERS = 25
"""With fewer in all, the time goes into reading the rows."""

Work = Callable[[Prepared, Sweep, Publisher], None]


def fill_folder(work: Work, sweep: Sweep, rows: Prepared, publisher: Publisher, n_parts: int = 1) -> None:
    """Do the work in one task if it is brief and not yet begun. The result is the same."""
    engine, values = sweep.engine, rows.n_kept * len(rows.fitted.dimension_names)
    size = rows.n_kept * rows.fitted.row_width * max(sum(sweep.ks), LEAST_CENTERS)
    is_embedded_spark = engine.is_one_machine and not isinstance(engine, LocalEngine)
    is_brief = size <= BRIEF_WORK * (EMBEDDED_FACTOR if is_embedded_spark else 1)
    is_begun = sweep.is_one_task or (publisher.folder / storage.RUN).exists()
    if is_begun or not is_brief or n_parts * len(sweep.ks) > BRIEF_SOLUTIONS:
        work(rows, sweep, publisher)
        return
    sweep.progress("Clustering", 0, 1)
    in_task = partial(Sweep, ks=sweep.ks, options=sweep.options, seed=sweep.seed, progress=silent, is_one_task=True)
    with publisher.aside() as aside:
        job = partial(_work_aside, work, rows, in_task, values < THREADS_PAY_FROM_VALUES * n_parts)
        publisher.adopt(next(engine.spread(job, [aside])))


def _work_aside(
    work: Work, rows: Prepared, sweep_on: Callable[[Engine], Sweep], serial: bool, engine: Engine, aside: Path
) -> Path:
    if serial:
        engine.slots = 1
    folder, opened = Path(mkdtemp(dir=aside)), tuple(Held(block.get()) for block in rows.blocks)
    work(replace(rows, blocks=opened), sweep_on(engine), Publisher(folder, nullcontext, aside))
    return folder
