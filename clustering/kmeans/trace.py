"""What the algorithm did, for the run page. Times vary from run to run, so no export holds a trace."""

from typing import Literal

from pydantic import BaseModel

StopReason = Literal["converged", "small move", "small gain", "iteration limit"]
STOP_EXPLANATIONS: dict[StopReason, str] = {
    "converged": "No row changed its cluster.",
    "small move": "The centres moved less than the tolerance.",
    "small gain": "The SSE fell by less than the cost tolerance.",
    "iteration limit": "The limit on iterations was reached.",
}


class SkeletonRound(BaseModel):
    """One LSH round. The skeleton then holds all representatives so far and this round's outliers."""

    bucket_width: float
    epsilon: float
    representatives: int
    outliers: int
    size: int


class DataTrace(BaseModel):
    """The work that all k of a run share."""

    rows: int
    distinct_rows: int
    skeleton_rounds: list[SkeletonRound]
    seconds: dict[str, float]
    """By phase, in order; the keys are labels fit to show."""


class FitTrace(BaseModel):
    """The work for one k."""

    start: str
    """Where the winning centres came from, as a phrase fit to show."""
    search_points: int
    """The size of the skeleton that seeding and refinement worked on."""
    seconds: dict[str, float]
    costs: list[float]
    """The SSE at each assignment pass over all rows."""
    skipped_share: float
    """Of the row-to-centre distances in those passes, the share that was never completed."""
    stop_reason: StopReason
