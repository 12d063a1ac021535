"""What a run found, and its files. Tables have the columns of the CSV files of the same name."""

from typing import Annotated, Literal
from uuid import UUID

import pyarrow as pa
from django.http import Http404, HttpRequest
from ninja import Field, Query, Router
from pydantic import BaseModel, StringConstraints

from clustering.analysis.choice import Recommendation
from clustering.analysis.records import SolutionSummary, Verdict
from clustering.analysis.result import Result
from clustering.analysis.solution import check_cluster
from clustering.errors import ClusteringError
from clustering.reports import tables
from clustering.reports.scene import Names
from workbench.access import fetch
from workbench.api.common import FILE_RESPONSE, Input, Page, Paging, Row, Text
from workbench.api.jobs import not_ready
from workbench.forms.results import MOST_NOTE_CHARACTERS
from workbench.models import Run
from workbench.services.exports import DOWNLOADS, Download, downloads_of, export_stream, saved_name
from workbench.services.results import cluster_rename, cover_of, k_choose, k_unchoose, names_of
from workbench.views.common import attachment

router = Router(tags=["Results"])
FileName = Literal[tuple(download.name for download in DOWNLOADS)]  # type: ignore[valid-type]


class Choice(Input):
    k: int
    note: Annotated[Text, StringConstraints(max_length=MOST_NOTE_CHARACTERS)] = ""


class ClusterNaming(Input):
    name: Annotated[Text, StringConstraints(max_length=200)] = Field(description="Empty for the proposed name.")


class ResultOut(BaseModel):
    ks: list[int]
    skipped_ks: list[int] = Field(description="Those above the number of distinct rows.")
    recommendation: Recommendation
    chosen: Choice | None
    n_rows: int
    n_clustered: int
    features: list[str]
    removed: dict[str, int] = Field(description="The rows that each rule left out.")
    notes: list[str]
    periods: list[str] = Field(description="The parts of a split run, in order.")


class SolutionOut(SolutionSummary):
    verdict: Verdict
    verdict_reason: str


class MemberOut(BaseModel):
    row: int
    distance: float
    ids: Row
    values: Row = Field(description="The first 12 profiled columns.")


class PartQuery(BaseModel):
    part: int | None = Field(None, description="Of a split run, from 1. By default the first that has every k.")


class MemberQuery(PartQuery, Paging):
    pass


def finished(request: HttpRequest, run_id: UUID) -> tuple[Run, Result]:
    run = fetch(request, Run, run_id)
    result = Result(run.folder)
    if not result.ks:
        raise not_ready("This run has not finished any k", run.job)
    return run, result


def with_solution(
    request: HttpRequest, run_id: UUID, k: int, *, part: int | None = None, cluster: int = 1
) -> tuple[Run, Result]:
    """As `finished`, for an address that names more than the run. What the run lacks is a 404."""
    run, result = finished(request, run_id)
    if part is not None:
        n_parts = len(result.split.parts) if result.split else 1
        if not 1 <= part <= n_parts:
            raise Http404(f"This run has no part {part}. It has {n_parts}.")
        result = Result(run.folder, part, split=result.split)
    try:
        result.check_k(k)
        check_cluster(cluster, k)
    except ClusteringError as error:
        raise Http404(str(error)) from None
    return run, result


def _one_k(request: HttpRequest, run_id: UUID, k: int) -> tuple[Result, list[int], Names]:
    """The arguments of a table."""
    run, result = with_solution(request, run_id, k)
    return result, [k], names_of(run)


@router.get("/runs/{run_id}/result", response=ResultOut)
def get_result(request: HttpRequest, run_id: UUID) -> ResultOut:
    """The recommended k with its reasons, and what became of the rows."""
    run, result = finished(request, run_id)
    cover = cover_of(run)
    return ResultOut(
        ks=result.ks,
        skipped_ks=result.skipped,
        recommendation=result.recommendation,
        chosen=Choice(k=cover.chosen_k, note=cover.note) if cover.chosen_k else None,
        n_rows=result.overall.n_rows,
        n_clustered=result.overall.n_kept,
        features=list(result.info.fitted.feature_names),
        removed=dict(result.overall.removed),
        notes=[*result.overall.notes, *(result.split.shortfalls if result.split else [])],
        periods=[part.name for part in result.split.parts] if result.split else [],
    )


@router.put("/runs/{run_id}/chosen", response=Choice)
def choose_k(request: HttpRequest, run_id: UUID, body: Choice) -> Choice:
    k_choose(run=fetch(request, Run, run_id), k=body.k, note=body.note)
    return body


@router.delete("/runs/{run_id}/chosen", response={204: None})
def clear_chosen_k(request: HttpRequest, run_id: UUID) -> None:
    k_unchoose(run=fetch(request, Run, run_id))


@router.get("/runs/{run_id}/metrics", response=Page[Row])
def list_metrics(request: HttpRequest, run_id: UUID, paging: Query[Paging]) -> Row:
    """The rows of `metrics.csv`: one for each k."""
    _, result = finished(request, run_id)
    return paging.of_table(tables.metrics_table(result))


@router.get("/runs/{run_id}/solutions/{k}", response=SolutionOut)
def get_solution(request: HttpRequest, run_id: UUID, k: int, query: Query[PartQuery]) -> SolutionOut:
    """The verdict, the warnings, and what drove the solution."""
    solution = with_solution(request, run_id, k, part=query.part)[1].solution(k)
    return SolutionOut(**dict(solution.summary), verdict=solution.verdict, verdict_reason=solution.verdict_reason)


@router.get("/runs/{run_id}/solutions/{k}/clusters", response=Page[Row])
def list_clusters(request: HttpRequest, run_id: UUID, k: int, paging: Query[Paging]) -> Row:
    """The rows of `clusters.csv`: name, size, cohesion, description and rule."""
    return paging.of_table(tables.clusters_table(*_one_k(request, run_id, k)))


@router.get("/runs/{run_id}/solutions/{k}/profiles", response=Page[Row])
def list_profiles(request: HttpRequest, run_id: UUID, k: int, paging: Query[Paging]) -> Row:
    """The rows of `profiles.csv`: each cluster's numeric columns, in your units."""
    return paging.of_table(tables.profiles_table(*_one_k(request, run_id, k)))


@router.get("/runs/{run_id}/solutions/{k}/categories", response=Page[Row])
def list_categories(request: HttpRequest, run_id: UUID, k: int, paging: Query[Paging]) -> Row:
    """The rows of `categories.csv`: each value's share and lift in each cluster."""
    return paging.of_table(pa.concat_tables(tables.category_tables(*_one_k(request, run_id, k))))


@router.patch("/runs/{run_id}/solutions/{k}/clusters/{cluster}", response={204: None})
def name_cluster(request: HttpRequest, run_id: UUID, k: int, cluster: int, body: ClusterNaming) -> None:
    run, _ = with_solution(request, run_id, k, cluster=cluster)
    cluster_rename(run=run, k=k, cluster=cluster, name=body.name)


@router.get("/runs/{run_id}/solutions/{k}/clusters/{cluster}/members", response=Page[MemberOut])
def list_members(request: HttpRequest, run_id: UUID, k: int, cluster: int, paging: Query[MemberQuery]) -> Row:
    """In row order. For all rows at once, download `assignments.csv` or `rows.parquet`."""
    solution = with_solution(request, run_id, k, part=paging.part, cluster=cluster)[1].solution(k)
    members = solution.members(cluster, paging.offset, paging.limit)
    ids = members.ids.to_pylist() or [{}] * len(members.row)
    columns = zip(members.row.tolist(), members.distance.tolist(), ids, members.values.to_pylist(), strict=True)
    items = [MemberOut(row=row, distance=distance, ids=ids, values=values) for row, distance, ids, values in columns]
    return {"count": solution.clusters["size"][cluster - 1].as_py(), "items": items}


@router.get("/runs/{run_id}/exports", response=Page[Download], tags=["Exports"])
def list_exports(request: HttpRequest, run_id: UUID, paging: Query[Paging]) -> Row:
    return paging.of(downloads_of(*finished(request, run_id)))


@router.get("/runs/{run_id}/exports/{file}", openapi_extra=FILE_RESPONSE, tags=["Exports"])
def download_export(request: HttpRequest, run_id: UUID, file: FileName, k: int | None = None) -> object:  # type: ignore[valid-type]
    """For one k, or for all."""
    run, result = finished(request, run_id)
    return attachment(export_stream(run=run, result=result, name=file, k=k), saved_name(file, k))
