import pytest

from tests.api.caller import Caller
from tests.platform.conftest import dataset, run, start, upload  # noqa: F401


@pytest.fixture
def api(user):
    return Caller(user)
