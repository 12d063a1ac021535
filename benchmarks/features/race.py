"""A case, and how it is timed."""

import pickle
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from benchmarks.features.inputs import Input
from benchmarks.features.shapes import Shape
from benchmarks.harness import timed_fairly
from tests.processes import WORKBENCH

SECONDS_EACH = 0.4

Interface = Literal["library", "command", "API", "page", "step"]
"""A step is an inner function on its own, which users reach only as part of a longer job."""
IN_PROCESS: tuple[Interface, ...] = ("library", "step")


@dataclass(frozen=True)
class Race:
    ours: Callable[[], Any]
    script: partial
    """A function from `scripts/`, with plain arguments."""
    agree: Callable[[Any, Any], bool] | None = None
    """Whether our answer and the script's are the same."""


@dataclass(frozen=True)
class Case:
    feature: str
    shape: Shape
    interface: Interface
    stage: Callable[[Input], Race]
    """Is not timed."""


@dataclass(frozen=True)
class Times:
    ours: float
    script: float

    @property
    def speed_up(self) -> float:
        return self.script / self.ours


def command(*arguments: object) -> None:
    """Run `workbench` as a new process."""
    _run([*WORKBENCH, *map(str, arguments)])


def measure(case: Case, data: Input, warm_up: bool) -> Times:
    """In this process both sides are warm. Against any other interface, the script runs as a program does."""
    race = case.stage(data)
    script = race.script if case.interface in IN_PROCESS else partial(_as_new_process, race.script)
    if warm_up:
        race.ours()
        script()
    (ours, our_answer), (theirs, their_answer) = (timed_fairly(work, SECONDS_EACH) for work in (race.ours, script))
    if race.agree and not race.agree(our_answer, their_answer if script is race.script else race.script()):
        raise AssertionError(f"{case.feature}, {case.shape.name}, {case.interface}: the script gives another answer.")
    return Times(ours, theirs)


def _as_new_process(script: partial) -> None:
    _run([sys.executable, "-c", "import pickle, sys; pickle.load(sys.stdin.buffer)()"], pickle.dumps(script))


def _run(words: list[str], stdin: bytes = b"") -> None:
    done = subprocess.run(words, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
