import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from clustering.recipes.schema import Recipe
from tests.reports.samples import RECIPE, customers
from workbench.services.datasets import dataset_upload
from workbench.services.runs import RunSettings, run_create


@pytest.fixture
def start(user, work):
    """Queues a run on the customers, or on another frame."""

    def start(ks, frame=None, recipe=RECIPE):
        content = (customers() if frame is None else frame).to_csv(index=False).encode()
        dataset = dataset_upload(owner=user, files=[SimpleUploadedFile("customers.csv", content)])
        work()
        dataset.refresh_from_db()
        return run_create(owner=user, dataset=dataset, recipe=Recipe.parse(recipe), settings=RunSettings(ks))

    return start


@pytest.fixture
def solved(start, work):
    def solved(*arguments, **options):
        run = start(*arguments, **options)
        work()
        return run

    return solved


@pytest.fixture
def run(solved):
    return solved([2, 3, 4])
