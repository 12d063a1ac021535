"""Which columns a fitted recipe asks of new rows."""

from datetime import date

import pytest

from clustering.recipes.frozen import needed_inputs
from tests.recipes.helpers import run

ROWS = {"x": [1, 2], "y": [3, 4], "day": [date(2024, 1, 1), date(2024, 2, 1)]}
DERIVED = [{"name": "month", "part": "month", "of": "day"}, {"name": "later", "formula": '"month" + y'}]


@pytest.mark.parametrize(
    ("rule", "filters", "needed"),
    [
        ({"names": ["month", "later"], "role": "describe"}, [], ["x"]),
        ({"names": "month"}, [], ["x", "day"]),
        ({"names": "later"}, [], ["x", "y", "day"]),
        ({"names": "later", "role": "id"}, [], ["x", "y", "day"]),
        ({"names": "month", "role": "describe", "max": 6}, [], ["x", "day"]),
        ({"names": "month", "role": "describe"}, ["later > 0"], ["x", "y", "day"]),
    ],
)
def test_the_source_of_a_new_column_is_needed_only_if_the_result_depends_on_it(rule, filters, needed):
    fitted = run(ROWS, derived=DERIVED, filters=filters, columns=[{"names": "x"}, rule]).prepared.fitted
    assert [column.name for column in needed_inputs(fitted)] == needed
