import pytest

from tests.analysis.helpers import solve
from tests.reports.samples import RECIPE, customers


@pytest.fixture(scope="session")
def result(tmp_path_factory):
    return solve(tmp_path_factory.mktemp("customers"), customers(), [2, 3, 4], RECIPE, block_rows=64)
