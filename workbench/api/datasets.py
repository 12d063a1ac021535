"""Adding datasets and looking at them."""

from datetime import datetime
from typing import Literal, Self
from uuid import UUID

from django.http import HttpRequest
from ninja import Field, File, Query, Router, Schema, UploadedFile
from pydantic import BaseModel, model_validator
from pydantic.json_schema import SkipJsonSchema

from clustering.recipes.proposal import propose
from clustering.sources.dataset import Manifest
from clustering.sources.identity import data_hash
from clustering.sources.options import ImportOptions
from clustering.sources.samples import SAMPLES
from clustering.sources.summary import ColumnSummary
from workbench.access import accessible, fetch, fetch_with_jobs, signed_in
from workbench.api.common import FILE_RESPONSE, Input, Location, Page, Paging, Renaming, Row, Search
from workbench.api.jobs import JobOut, not_ready
from workbench.models import Dataset
from workbench.services.datasets import dataset_from_sample, dataset_import_again, dataset_point_to, dataset_upload
from workbench.services.deletion import dataset_delete
from workbench.services.exports import rejects_stream
from workbench.views.common import attachment

router = Router(tags=["Datasets"])
SampleKey = Literal[tuple(SAMPLES)]  # type: ignore[valid-type]


class NewDataset(Input):
    location: Location | None = None
    sample: SampleKey | None = None  # type: ignore[valid-type]

    model_config = {"json_schema_extra": {"examples": [{"sample": "iris"}]}}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.location is None) == (self.sample is None):
            raise ValueError("Give either a location or a sample")
        return self


class Reading(ImportOptions):
    """What is left out is guessed."""

    # The server chooses it, as tiny blocks would flood the disk with files.
    block_rows: SkipJsonSchema[None] = None

    @model_validator(mode="after")
    def _can_be_stored(self) -> Self:
        if r"\u0000" in self.model_dump_json():
            raise ValueError("An option cannot hold a NUL character")
        return self


class DatasetOut(Schema):
    id: UUID
    name: str
    origin: Dataset.Origin
    location: str
    is_ready: bool = Field(description="It has rows, and no import is going on. `job` tells whether that one failed.")
    n_rows: int | None
    n_columns: int | None
    created_at: datetime
    job: JobOut | None = Field(description="The latest import.")

    @staticmethod
    def resolve_is_ready(dataset: Dataset) -> bool:
        return dataset.is_ready and not (dataset.job and dataset.job.is_active)


class ImportOut(Schema):
    files: list[str]
    options: ImportOptions = Field(description="As given, with the guesses filled in.")
    notes: list[str]
    rejected_rows: int
    unreadable_cells: int
    content_hash: str


class ProposalOut(BaseModel):
    recipe: Row
    reasons: list[str]


def imported(dataset: Dataset) -> Dataset:
    if not dataset.is_ready:
        raise not_ready(f"“{dataset.name}” has not been imported", dataset.job)
    return dataset


def manifest_of(dataset: Dataset) -> Manifest:
    return imported(dataset).stored().manifest


@router.get("/datasets", response=Page[DatasetOut])
def list_datasets(request: HttpRequest, search: Query[Search]) -> Row:
    """The newest first."""
    return search.of(accessible(signed_in(request), Dataset).filter(name__icontains=search.q))


@router.post("/datasets", response={202: DatasetOut})
def add_dataset(request: HttpRequest, body: NewDataset) -> Dataset:
    """Imports what a location holds, or a sample."""
    if body.location:
        return dataset_point_to(owner=signed_in(request), location=body.location)
    return dataset_from_sample(owner=signed_in(request), sample=SAMPLES[str(body.sample)])


@router.post("/uploads", response={202: DatasetOut})
def upload_dataset(request: HttpRequest, files: File[list[UploadedFile]]) -> Dataset:
    """Several files make one dataset."""
    return dataset_upload(owner=signed_in(request), files=files)


@router.get("/datasets/{dataset_id}", response=DatasetOut)
def get_dataset(request: HttpRequest, dataset_id: UUID) -> Dataset:
    return fetch_with_jobs(request, Dataset, dataset_id)


@router.patch("/datasets/{dataset_id}", response=DatasetOut)
def rename_dataset(request: HttpRequest, dataset_id: UUID, body: Renaming) -> Dataset:
    dataset = fetch(request, Dataset, dataset_id)
    dataset.name = body.name
    dataset.save(update_fields=["name"])
    return dataset


@router.delete("/datasets/{dataset_id}", response={204: None})
def delete_dataset(request: HttpRequest, dataset_id: UUID) -> None:
    """Its runs go with it."""
    dataset_delete(dataset=fetch(request, Dataset, dataset_id))


@router.get("/datasets/{dataset_id}/import", response=ImportOut)
def get_import(request: HttpRequest, dataset_id: UUID) -> Manifest:
    """How the files were read."""
    stored = imported(fetch(request, Dataset, dataset_id)).stored()
    return stored.manifest.model_copy(update={"content_hash": data_hash(stored)})


@router.post("/datasets/{dataset_id}/import", response={202: DatasetOut})
def import_again(request: HttpRequest, dataset_id: UUID, body: Reading) -> Dataset:
    """These options replace all earlier ones. If the dataset has runs, it stays as it is and the answer is a copy."""
    dataset = dataset_import_again(dataset=fetch(request, Dataset, dataset_id), options=body)
    return fetch(request, Dataset, dataset.id)


@router.get("/datasets/{dataset_id}/columns", response=Page[ColumnSummary])
def list_columns(request: HttpRequest, dataset_id: UUID, paging: Query[Paging]) -> Row:
    return paging.of(manifest_of(fetch(request, Dataset, dataset_id)).summaries)


@router.get("/datasets/{dataset_id}/rejects", openapi_extra=FILE_RESPONSE)
def download_rejects(request: HttpRequest, dataset_id: UUID) -> object:
    """The rejected rows and unreadable cells, as CSV."""
    return attachment(rejects_stream(dataset=imported(fetch(request, Dataset, dataset_id))), "rejects.csv")


@router.get("/datasets/{dataset_id}/proposal", response=ProposalOut)
def propose_recipe(request: HttpRequest, dataset_id: UUID) -> ProposalOut:
    """The rules that a run without a recipe gets."""
    proposal = propose(manifest_of(fetch(request, Dataset, dataset_id)).summaries)
    return ProposalOut(recipe=proposal.recipe.to_dict(), reasons=[str(reason) for reason in proposal.reasons])
