"""Groups and their summaries, against DuckDB."""

from datetime import date, time

import duckdb
import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from clustering.recipes.groups import Groups

VALUES = {
    pa.int64(): [-(2**63), -1, 2**53 + 1, 2**63 - 1],
    pa.float64(): [-0.0, 0.0, -1.5, 2.25],
    pa.string(): ["", "a", "B", "é", "z"],
    pa.date32(): [date(1, 1, 1), date(2024, 2, 29)],
    pa.time64("us"): [time(0), time(23, 59)],
    pa.bool_(): [True, False],
}


@st.composite
def tables(draw):
    """One to three keys, then a column of values; sometimes sorted by the keys, or with coded texts."""
    n_rows, columns = draw(st.integers(0, 30)), []
    for kind in draw(st.lists(st.sampled_from(list(VALUES)), min_size=2, max_size=4)):
        cells = st.lists(st.sampled_from([None, *VALUES[kind]]), min_size=n_rows, max_size=n_rows)
        columns.append(pa.array(draw(cells), kind))
    table = pa.table(columns, [*"abc"[: len(columns) - 1], "value"])
    return table.sort_by([(key, "ascending") for key in table.column_names[:-1]]) if draw(st.booleans()) else table


def with_coded_texts(table):
    """Each dictionary also holds a text that no row has."""
    columns = (
        pa.chunked_array([["unused"], *column.chunks]).combine_chunks().dictionary_encode()[1:]
        if column.type == pa.string()
        else column
        for column in table.columns
    )
    return pa.table(list(columns), table.column_names)


@given(tables(), st.booleans())
def test_summaries_are_those_of_sql(table, is_coded):
    rows = with_coded_texts(table) if is_coded else table
    groups, value = Groups.of(rows.drop_columns("value")), rows["value"]
    ours = {
        "min(place)": groups.firsts,
        "count(*)": groups.sizes,
        "count(value)": groups.count(value),
        "count(DISTINCT value)": groups.distinct(value),
        "min(value)": groups.extreme(np.minimum, value),
        "max(value)": groups.extreme(np.maximum, value),
    }
    if value.type in (pa.float64(), pa.bool_()):
        ours["sum(value::DOUBLE)"] = groups.sum(value)
    numbered = duckdb.from_arrow(table.append_column("place", pa.array(range(len(table)), pa.int64())))
    expected = numbered.aggregate(", ".join(ours), ", ".join(table.column_names[:-1])).fetchall()
    assert sorted(tuple(row.values()) for row in pa.table(ours).to_pylist()) == sorted(expected)
