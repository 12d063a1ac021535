import numpy as np
import pandas as pd
import pytest

from clustering.recipes.schema import Recipe
from tests.platform.conftest import upload  # noqa: F401
from workbench.services.runs import RunSettings, run_create


@pytest.fixture
def shoppers():
    """Groups of 150, 100 and 50 by `a` and `b`. `c` cuts across them."""
    random = np.random.default_rng(0)
    centers = np.repeat([[0, 0], [20, 0], [0, 20]], [150, 100, 50], axis=0)
    frame = pd.DataFrame(centers + random.normal(size=centers.shape), columns=["a", "b"])
    return frame.assign(c=random.normal(size=300), key=[f"s{number}" for number in range(300)]).round(3)


@pytest.fixture
def solve(user, work, upload):  # noqa: F811
    def solve(data, rules, ks=(3,), **settings):
        dataset = upload(data.to_csv(index=False).encode()) if isinstance(data, pd.DataFrame) else data
        run = run_create(owner=user, dataset=dataset, recipe=Recipe.parse(rules), settings=RunSettings(ks, **settings))
        work()
        return type(run).objects.get(id=run.id)

    return solve
