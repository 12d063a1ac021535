"""Work of a second or two is one task: its passes take less time than the Spark jobs for them would."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from clustering.analysis import storage
from clustering.analysis.solving import Sweep
from clustering.analysis.storage import Publisher
from clustering.engines.base import Engine
from clustering.engines.local import THREADS_PAY_FROM_VALUES
from clustering.progress import silent
from clustering.recipes.prepared import Prepared

BRIEF_WORK, BRIEF_SOLUTIONS = 75e6, 64
LEAST_CENTERS = 25
"""With fewer in all, the time goes into reading the rows."""

Work = Callable[[Sweep, Publisher], None]


def fill_folder(work: Work, sweep: Sweep, rows: Prepared, publisher: Publisher, n_parts: int = 1) -> None:
    """Do the work in one task if it is brief and not yet begun. The result is the same."""
    values = rows.n_kept * len(rows.fitted.dimension_names)
    cells = values + rows.n_kept * len(rows.fitted.profile_columns)
    is_brief = cells * max(sum(sweep.ks), LEAST_CENTERS) <= BRIEF_WORK and n_parts * len(sweep.ks) <= BRIEF_SOLUTIONS
    if sweep.is_one_task or not is_brief or (publisher.folder / storage.RUN).exists():
        work(sweep, publisher)
        return
    sweep.progress("Clustering", 0, 1)
    in_task = partial(Sweep, ks=sweep.ks, options=sweep.options, seed=sweep.seed, progress=silent, is_one_task=True)
    with publisher.aside() as aside:
        job = partial(_work_aside, work, in_task, values < THREADS_PAY_FROM_VALUES * n_parts)
        publisher.adopt(next(sweep.engine.spread(job, [aside])))


def _work_aside(work: Work, sweep_on: Callable[[Engine], Sweep], serial: bool, engine: Engine, aside: Path) -> Path:
    if serial:
        engine.slots = 1
    folder = Path(mkdtemp(dir=aside))
    work(sweep_on(engine), Publisher(folder, nullcontext, aside))
    return folder
