"""Whatever a table holds, its proposed recipe runs and keeps every row."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustering.errors import RecipeError
from tests.recipes.helpers import proposed

NAMES = ["Date", "event_time", "Joined", "zip", "label", "Sample No", "Region", "wind direction", "x1", "x2", "id", "v"]
START = np.datetime64("2010-01-01")
KINDS = {
    "date": lambda steps: pa.array(START + steps),
    "datetime": lambda steps: pa.array(START.astype("datetime64[us]") + steps * np.timedelta64(7, "h")),
    "time": lambda steps: pa.array(steps * 60_000_000 % 86_400_000_000, pa.time64("us")),
    "integer": pa.array,
    "whole": lambda steps: pa.array(steps - 200.0),
    "close": lambda steps: pa.array(70 + steps / 1000),
    "skewed": lambda steps: pa.array(np.exp(steps % 20)),
    "text": lambda steps: pa.array(steps.astype(str)),
    "boolean": lambda steps: pa.array(steps % 2 == 0),
}
COLUMN = st.tuples(st.sampled_from(list(KINDS)), st.sampled_from([1, 2, 3, 361, 3650]), st.sampled_from([0, 0.3, 0.9]))


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(NAMES), COLUMN, min_size=1, max_size=6), st.sampled_from([2, 12, 400]))
def test_the_proposal_runs_or_says_that_no_column_is_usable(columns, n_rows):
    rng, table = np.random.default_rng(0), {}
    for name, (kind, n_values, gap_share) in columns.items():
        values = KINDS[kind](rng.integers(0, n_values, n_rows))
        table[name] = values.take(pa.array(np.arange(n_rows), mask=rng.random(n_rows) < gap_share))
    try:
        assert len(proposed(table)[1].X) == n_rows
    except RecipeError as error:
        if "no usable column" not in str(error):
            raise


@pytest.mark.parametrize("unit", ["D", "us"])
def test_a_date_has_no_hour_even_if_its_days_are_overestimated(unit):
    days = (START + np.arange(36_520) // 10).astype(f"datetime64[{unit}]")
    proposal, _ = proposed({"Date": days, "x": np.sin(np.arange(len(days)))})
    assert [column.part for column in proposal.recipe.derived] == ["month", "weekday"]
