"""Fixtures for tests of services and pages, in this process and against a real database."""

import pytest


@pytest.fixture
def configure(settings):
    """Change WORKBENCH_* settings for one test, by their lower-case names."""

    def change(**values):
        settings.WORKBENCH = settings.WORKBENCH.model_copy(update=values)

    return change


@pytest.fixture
def data_dir(configure, settings, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbench-data")
    configure(data_dir=folder)
    settings.WORKBENCH.scratch_dir.mkdir()
    settings.FILE_UPLOAD_TEMP_DIR = settings.WORKBENCH.scratch_dir
    return folder


@pytest.fixture
def user(django_user_model, data_dir):
    return django_user_model.objects.create_user("analyst")


@pytest.fixture
def other_user(django_user_model, data_dir):
    return django_user_model.objects.create_user("colleague")


@pytest.fixture
def signed_in(client, user):
    client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
    return client


@pytest.fixture
def work(db, data_dir):
    """Call it to run every queued job now, as a worker without Java would."""
    from workbench.job_kinds import Queue
    from worker.runner import Runner

    def drain():
        for queue in Queue:
            Runner("test", queue, spark=None).drain()

    return drain
