"""A job that ends while its page is being made."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from tests.platform.tables import blobs
from tests.results.conftest import solved, start  # noqa: F401
from workbench.services.datasets import dataset_upload
from workbench.services.scoring import scoring_create


@pytest.fixture
def page_as_it_ends(signed_in, work):
    """The worker does all of the job just before the page first asks for one."""

    def get(subject):
        waiting = [work]

        def finish_first(execute, sql, *others):
            if waiting and 'FROM "workbench_job"' in sql:
                waiting.pop()()
            return execute(sql, *others)

        with connection.execute_wrapper(finish_first):
            page = signed_in.get(subject.get_absolute_url(), follow=True).text
        assert not waiting
        return page

    return get


def test_a_dataset_shows_its_rows(user, page_as_it_ends):
    dataset = dataset_upload(owner=user, files=[SimpleUploadedFile("rows.csv", blobs())])
    assert "Rejected rows" in page_as_it_ends(dataset)


def test_a_run_shows_its_result(start, page_as_it_ends):  # noqa: F811
    assert "is recommended" in page_as_it_ends(start([2, 3]))


def test_a_scoring_shows_its_report(user, solved, page_as_it_ends):  # noqa: F811
    run = solved([2])
    assert "Change in shares" in page_as_it_ends(scoring_create(owner=user, origin=run, data=run.dataset))
