"""A grouped model's sums and counts hold only for data that spans as long as its training data."""

import numpy as np
import pandas as pd
import pytest

from clustering import score
from tests.scoring.helpers import train

SUMMARIES = [
    {"name": "orders", "take": "count"},
    {"name": "spend", "take": "sum", "of": "price"},
    {"name": "basket", "take": "mean", "of": "price"},
]


def a_year_of_sales(seed):
    """Most customers buy a few times, and some very often."""
    random = np.random.default_rng(seed)
    customer = np.repeat(np.arange(3000), random.poisson(random.lognormal(1, 1, 3000)))
    month, price = random.integers(1, 13, len(customer)), random.lognormal(4, 1, len(customer))
    return pd.DataFrame({"customer": customer, "month": month, "price": price})


@pytest.mark.parametrize("log", [False, True])
def test_a_month_under_the_model_of_a_year_is_warned_of_and_another_year_is_not(log):
    columns = [{"names": ["orders", "spend", "basket"], "log": log}]
    rules = {"group": {"by": "customer", "aggregates": SUMMARIES}, "columns": columns}
    model, new = train(a_year_of_sales(0), rules, k=4, block_rows=50_000).model, a_year_of_sales(1)
    for alike in (new, new[new.customer < 40], new[new.month > 1]):
        assert score(model, alike).report.shifted == []
    (warning,) = score(model, new[new.month == 1]).report.shift_warnings
    assert warning.startswith("The values of orders and spend are far lower than in training. Sums and counts grow")
