"""Comparing solutions of different runs, and a run's record."""

from uuid import UUID

import pyarrow as pa
from django.http import HttpRequest
from ninja import Field, Query, Router
from pydantic import BaseModel

from clustering.recipes.differences import Difference
from clustering.repeating import RunRecord
from workbench.access import fetch_to_read, signed_in
from workbench.api.common import Input, Page, Paging, Row
from workbench.api.results import finished, with_solution
from workbench.models import Run
from workbench.services.records import record_of, repeat_command
from workbench.services.run_pairs import RunPair, names_carry, side_of

router = Router(tags=["Comparing runs"])


class Other(Input):
    other_run_id: UUID
    other_k: int


class OtherPaged(Other, Paging):
    pass


class ComparisonOut(BaseModel):
    differences: list[Difference] = Field(description="`left` is the other run, and `right` this one.")
    ari: float | None = Field(description="Null if no rows can be paired.")
    n_shared: int
    n_moved: int
    paired_by: list[str] = Field(description="The id columns; empty for rows of the same data.")
    sse_is_comparable: bool


class MatchOut(BaseModel):
    other_cluster: int
    cluster: int
    quality: float
    is_poor: bool


class FlowOut(BaseModel):
    other_cluster: int
    cluster: int
    rows: int


class RecordOut(BaseModel):
    record: RunRecord
    command: str | None = Field(
        description="It repeats the run, beside the export `record.json`. Null if the record's `narrowings` is."
    )


def _pair(request: HttpRequest, run_id: UUID, k: int, other: Other) -> RunPair:
    run, _ = with_solution(request, run_id, k)
    other_run = fetch_to_read(request, Run, other.other_run_id)
    return RunPair(side_of(other_run, other.other_k), side_of(run, k))


@router.get("/runs/{run_id}/solutions/{k}/comparison", response=ComparisonOut)
def compare_solutions(request: HttpRequest, run_id: UUID, k: int, other: Query[Other]) -> ComparisonOut:
    pair = _pair(request, run_id, k, other)
    return ComparisonOut(
        differences=pair.differences,
        ari=pair.agreement.ari,
        n_shared=pair.agreement.n_shared,
        n_moved=pair.agreement.n_moved,
        paired_by=list(pair.agreement.paired_by),
        sse_is_comparable=pair.sse_is_comparable,
    )


@router.get("/runs/{run_id}/solutions/{k}/comparison/matches", response=Page[MatchOut])
def list_matches(request: HttpRequest, run_id: UUID, k: int, other: Query[OtherPaged]) -> Row:
    """A cluster without a partner is not listed."""
    found = _pair(request, run_id, k, other).agreement.matching
    columns = {"other_cluster": found.source, "cluster": found.target, "quality": found.quality, "is_poor": found.poor}
    return other.of_table(pa.table(columns))


@router.get("/runs/{run_id}/solutions/{k}/comparison/flows", response=Page[FlowOut])
def list_flows(request: HttpRequest, run_id: UUID, k: int, other: Query[OtherPaged]) -> Row:
    """How many rows each two clusters share, the most first."""
    flows = _pair(request, run_id, k, other).agreement.flows
    return other.of_table(pa.table({"other_cluster": flows.source, "cluster": flows.target, "rows": flows.rows}))


@router.post("/runs/{run_id}/solutions/{k}/carry-names", response=dict[int, str])
def carry_names(request: HttpRequest, run_id: UUID, k: int, body: Other) -> dict[int, str]:
    """Gives good matches the names that you gave in the other run. The answer lists them by cluster."""
    return names_carry(pair=_pair(request, run_id, k, body))


@router.get("/runs/{run_id}/record", response=RecordOut)
def get_record(request: HttpRequest, run_id: UUID) -> RecordOut:
    run, result = finished(request, run_id)
    record = record_of(run, result)
    command = None if record.narrowings is None else repeat_command(run, signed_in(request))
    return RecordOut(record=record, command=command)
