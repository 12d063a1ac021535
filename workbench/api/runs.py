"""Starting, extending and stopping runs."""

from datetime import datetime
from typing import Annotated, Literal, Self
from uuid import UUID

from django.http import HttpRequest
from ninja import Field, Query, Router, Schema
from pydantic import StrictInt, ValidationError, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from clustering.analysis.ks import check_ks, parse_ks
from clustering.analysis.result import Result
from clustering.kmeans.options import KMeansOptions
from clustering.recipes.proposal import propose
from clustering.recipes.schema import Recipe
from workbench.access import accessible, fetch, fetch_with_jobs, signed_in
from workbench.api.common import Input, Name, Page, Renaming, Row, Rules, Search
from workbench.api.datasets import imported
from workbench.api.jobs import JobOut
from workbench.api.results import with_solution
from workbench.forms.runs import DEFAULT_KS, MAX_SEED
from workbench.models import Dataset, Job, Run, SavedRecipe
from workbench.services import runs
from workbench.services.deletion import run_delete

router = Router(tags=["Runs"])
K_FORMS = 'one or more whole numbers, as 5, "3-7" or [100, 500, 3000]'


def _as_list(k: int | str | list[int]) -> list[int]:
    return check_ks(k) if isinstance(k, list) else parse_ks(str(k))


def _in_one_sentence(k: object, validate: ValidatorFunctionWrapHandler) -> object:
    """Pydantic would complain once for each form that k may have."""
    try:
        return validate(k)
    except ValidationError:
        raise ValueError(f"Give {K_FORMS}") from None


Ks = Annotated[
    StrictInt | Annotated[str, Field(max_length=1000)] | list[StrictInt],
    WrapValidator(_in_one_sentence),
    Field(description=f"{K_FORMS.capitalize()}.", examples=["3-7"]),
]


class NewRun(Input):
    """With neither `recipe` nor `recipe_id`, the proposed rules are used."""

    dataset_id: UUID
    k: Ks = DEFAULT_KS
    recipe: Rules | None = None
    recipe_id: UUID | None = None
    name: Name | None = None
    seed: int = Field(0, ge=0, le=MAX_SEED)
    options: KMeansOptions = KMeansOptions()

    model_config = {"json_schema_extra": {"examples": [{"dataset_id": str(UUID(int=0)), "k": "3-7"}]}}

    @model_validator(mode="after")
    def _has_one_recipe(self) -> Self:
        if self.recipe and self.recipe_id:
            raise ValueError("Give a recipe or a recipe_id, not both")
        return self


class MoreKs(Input):
    k: Ks


class Subset(Input):
    clusters: list[int]
    mode: Literal["only", "without"]


class RunQuery(Search):
    dataset_id: UUID | None = None


class RunOut(Schema):
    id: UUID
    name: str
    owner: str = Field(validation_alias="owner.username")
    dataset_id: UUID
    ks: list[int] = Field(description="Those that were asked for.")
    seed: int
    created_at: datetime
    job: JobOut | None = Field(description="The one at work, or else the latest.")


class RunDetail(RunOut):
    recipe: Row
    options: Row = Field(description="Those that are not at their default.")
    finished_ks: list[int] = Field(description="They can be read while the run goes on.")

    @staticmethod
    def resolve_finished_ks(run: Run) -> list[int]:
        return Result(run.folder).ks


@router.get("/runs", response=Page[RunOut])
def list_runs(request: HttpRequest, search: Query[RunQuery]) -> Row:
    """Yours and those shared with you, the newest first."""
    found = accessible(signed_in(request), Run).filter(name__icontains=search.q)
    if search.dataset_id:
        found = found.filter(dataset=search.dataset_id)
    return search.of(found.select_related("owner").prefetch_related("jobs").defer("recipe"))


@router.post("/runs", response={202: RunDetail})
def start_run(request: HttpRequest, body: NewRun) -> Run:
    dataset = imported(fetch(request, Dataset, body.dataset_id))
    if body.recipe_id:
        recipe = Recipe.parse(fetch(request, SavedRecipe, body.recipe_id).rules)
    else:
        recipe = body.recipe or propose(dataset.stored().summaries).recipe
    settings = runs.RunSettings(_as_list(body.k), body.seed, body.options, body.name or "")
    return runs.run_create(owner=signed_in(request), dataset=dataset, recipe=recipe, settings=settings)


@router.get("/runs/{run_id}", response=RunDetail)
def get_run(request: HttpRequest, run_id: UUID) -> Run:
    return fetch_with_jobs(request, Run, run_id)


@router.patch("/runs/{run_id}", response=RunDetail)
def rename_run(request: HttpRequest, run_id: UUID, body: Renaming) -> Run:
    run = fetch(request, Run, run_id)
    run.name = body.name
    run.save(update_fields=["name"])
    return run


@router.delete("/runs/{run_id}", response={204: None})
def delete_run(request: HttpRequest, run_id: UUID) -> None:
    run_delete(run=fetch(request, Run, run_id))


@router.post("/runs/{run_id}/cancel", response=RunDetail)
def cancel_run(request: HttpRequest, run_id: UUID) -> Run:
    """The k that are finished stay."""
    run = fetch(request, Run, run_id)
    runs.run_cancel(run=run)
    return run


@router.post("/runs/{run_id}/extend", response={202: RunDetail})
def extend_run(request: HttpRequest, run_id: UUID, body: MoreKs) -> Run:
    """Larger k join this run. Smaller ones make a new run, which is then the answer."""
    return runs.run_extend(run=fetch(request, Run, run_id), ks=_as_list(body.k))


@router.post("/runs/{run_id}/solutions/{k}/subset", response={202: RunDetail})
def cluster_again(request: HttpRequest, run_id: UUID, k: int, body: Subset) -> Run:
    """A new run on `only` the members of these clusters, or on the rows `without` them."""
    run, _ = with_solution(request, run_id, k)
    return runs.run_subset(run=run, k=k, clusters=body.clusters, mode=body.mode)


@router.post("/runs/{run_id}/solutions/{k}/stability", response={202: JobOut})
def measure_stability(request: HttpRequest, run_id: UUID, k: int) -> Job:
    """For k above 100, where a run does not measure it unasked."""
    run, _ = with_solution(request, run_id, k)
    return runs.run_check_stability(run=run, k=k)
