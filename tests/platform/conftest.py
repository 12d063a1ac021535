import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from clustering.recipes.schema import Recipe
from tests.platform.tables import LONG_KS, NOISE_RULES, RULES, blobs, noise
from tests.visitor import Visitor
from workbench.services.datasets import dataset_upload
from workbench.services.runs import RunSettings, run_create


@pytest.fixture
def upload(user, work):
    def upload(content, name="rows.csv"):
        dataset = dataset_upload(owner=user, files=[SimpleUploadedFile(name, content)])
        work()
        return type(dataset).objects.get(id=dataset.id)

    return upload


@pytest.fixture
def dataset(upload):
    return upload(blobs(), "private-blobs.csv")


@pytest.fixture
def start(user, dataset):
    def start(ks=(2, 3, 4), **settings):
        return run_create(owner=user, dataset=dataset, recipe=Recipe.parse(RULES), settings=RunSettings(ks, **settings))

    return start


@pytest.fixture
def run(start, work):
    run = start()
    work()
    return run


@pytest.fixture(scope="session")
def undisturbed(server):
    """The result files of the long run on noise, from a server that nothing happened to."""
    visitor = Visitor(server)
    return visitor.results(visitor.start_run(visitor.imported(noise()), NOISE_RULES, LONG_KS))
