"""What the algorithm did in a run, arranged for its page."""

from dataclasses import dataclass
from itertools import pairwise

from clustering.analysis.result import Result
from clustering.kmeans.options import KMeansOptions
from clustering.kmeans.trace import STOP_EXPLANATIONS, DataTrace, FitTrace

CURVE_WIDTH, CURVE_HEIGHT = 100, 30


@dataclass(frozen=True)
class Phase:
    name: str
    seconds: float
    share: float


@dataclass(frozen=True)
class Iteration:
    cost: float
    fall: float | None
    """As a share of the cost before."""


@dataclass(frozen=True)
class Fit:
    k: int
    trace: FitTrace

    @property
    def seconds(self) -> float:
        return sum(self.trace.seconds.values())

    @property
    def phases(self) -> list[Phase]:
        return _phases(self.trace.seconds)

    @property
    def stop_explanation(self) -> str:
        return STOP_EXPLANATIONS[self.trace.stop_reason]

    @property
    def iterations(self) -> list[Iteration]:
        costs = self.trace.costs
        falls = [1 - after / before if before else 0 for before, after in pairwise(costs)]
        return [Iteration(cost, fall) for cost, fall in zip(costs, [None, *falls], strict=False)]

    @property
    def curve(self) -> str:
        """The costs as the points of an SVG line, from the highest at the top to the lowest at the bottom."""
        costs = self.trace.costs if len(self.trace.costs) > 1 else self.trace.costs * 2
        lowest, highest = min(costs, default=0), max(costs, default=0)
        heights = [(cost - lowest) / (highest - lowest) if highest > lowest else 0.5 for cost in costs]
        return " ".join(
            f"{CURVE_WIDTH * at / (len(costs) - 1):.1f},{CURVE_HEIGHT * (1 - height):.1f}"
            for at, height in enumerate(heights)
        )


@dataclass(frozen=True)
class RunTrace:
    data: DataTrace
    fits: list[Fit]
    selected: Fit
    phases: list[Phase]
    options: dict[str, object]
    """Those that are not at their default, by their labels."""

    @property
    def seconds(self) -> float:
        return sum(phase.seconds for phase in self.phases)

    @property
    def distinct_share(self) -> float:
        return self.data.distinct_rows / self.data.rows


def describe_trace(result: Result, k: int) -> RunTrace:
    fits = {each: Fit(each, result.solution(each).trace) for each in result.ks}
    seconds = dict(result.trace.seconds)
    for fit in fits.values():
        for phase, spent in fit.trace.seconds.items():
            seconds[phase] = seconds.get(phase, 0) + spent
    changed = result.info.options.model_dump(exclude_defaults=True)
    options = {str(KMeansOptions.model_fields[name].title): value for name, value in changed.items()}
    return RunTrace(result.trace, list(fits.values()), fits[k], _phases(seconds), options)


def _phases(seconds: dict[str, float]) -> list[Phase]:
    total = sum(seconds.values()) or 1
    return [Phase(name, spent, spent / total) for name, spent in seconds.items()]
