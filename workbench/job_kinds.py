"""The kinds of background work. Handlers are named, not imported, so the web process never loads an engine."""

from dataclasses import dataclass
from enum import StrEnum


class Queue(StrEnum):
    """Short work has a queue of its own, so that it never waits for a long run."""

    IMPORTS = "imports"
    RUNS = "runs"


@dataclass(frozen=True)
class JobKind:
    name: str
    label: str
    queue: Queue
    handler: str
    """The dotted path of a function of a `Job` and a `JobContext`. It may run again after a crash."""


IMPORT = JobKind("import", "Import", Queue.IMPORTS, "worker.imports.import_dataset")
SWEEP = JobKind("sweep", "Run", Queue.RUNS, "worker.runs.sweep_run")
STABILITY = JobKind("stability", "Stability check", Queue.RUNS, "worker.runs.check_stability")
SCORE = JobKind("score", "Scoring", Queue.RUNS, "worker.scoring.score_rows")

KINDS = {kind.name: kind for kind in (IMPORT, SWEEP, STABILITY, SCORE)}
