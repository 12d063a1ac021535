import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.platform.services import require_java

pytest_plugins = ["tests.web_fixtures", "tests.browser_fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("WORKBENCH_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if not DATA.is_dir():
        pytest.skip(f"No real data at {DATA}: point WORKBENCH_TEST_DATA to it (see CONTRIBUTING.md).")
    return DATA


@pytest.fixture(scope="session")
def spark():
    """An embedded Spark context that all tests share."""
    from clustering.engines.spark import spark_context

    require_java()
    context = spark_context("local[2]")
    yield context
    context.stop()
