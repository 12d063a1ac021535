import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from clustering.engines.local import LocalEngine
from clustering.errors import ClusteringError
from clustering.reports.labelled_rows import labelled_tables
from clustering.reports.parquet_bytes import parquet_chunks
from clustering.sources.frames import table_from
from tests.analysis.helpers import labels_of, rules, solve
from tests.reports.samples import customers

PURCHASES = pd.DataFrame(
    {
        "customer": [7, 30, 100, 7, 4, 30, 100, 5, 7],
        "amount": [1.0, 500, 2, 1, 900, 450, 3, -1, 2],
        "cluster": list("abcdefghi"),
    }
)


def labelled(result, data, k, block_rows, names=None):
    with LocalEngine() as engine:
        return list(labelled_tables(result, table_from(data, engine, block_rows=block_rows), [k], names))


def grouped_by(key, **more):
    group = {"by": [key], "aggregates": [{"name": "spent", "take": "sum", "of": "amount"}]}
    return rules(["spent"]) | {"group": group, **more}


def test_streamed_parquet_holds_every_row_with_its_cluster_and_name(result):
    tables = labelled(result, customers(), 3, 64, {(3, 1): "Savers"})
    chunks = list(parquet_chunks(tables))
    rows = pq.read_table(io.BytesIO(b"".join(chunks))).to_pandas()
    assert len(chunks) > len(tables) > 1
    pd.testing.assert_frame_equal(rows[customers().columns], customers())
    assert (rows["cluster_k3"].fillna(0) - 1).tolist() == labels_of(result, 3).tolist()
    assert ((rows["name_k3"] == "Savers") == (rows["cluster_k3"] == 1)).all()


def test_a_removed_duplicate_keeps_its_place_and_has_no_cluster(tmp_path):
    data = pd.DataFrame({"x": [0.0, 1, 2, 0, 50, 1, 51]})
    result = solve(tmp_path, data, [2], rules(["x"]) | {"drop_duplicates": True}, block_rows=2)
    assert pa.concat_tables(labelled(result, data, 2, 2))["cluster_k2"].to_pylist() == [1, 1, 1, None, 2, None, 2]


def test_after_a_group_by_each_row_gets_the_cluster_of_its_group(tmp_path):
    result = solve(tmp_path, PURCHASES, [2], grouped_by("customer", filters=["customer <> 5"]), block_rows=2)
    rows = pa.concat_tables(labelled(result, PURCHASES, 2, 2)).to_pydict()
    small, large = rows["cluster_k2"][:2]
    assert {small, large} == {1, 2}
    assert rows["cluster_k2"] == [small, large, small, small, large, large, small, None, small]
    assert rows["cluster"] == list("abcdefghi")


def test_rows_whose_key_sorts_before_or_after_the_only_group_have_no_cluster(tmp_path):
    result = solve(tmp_path, PURCHASES.query("customer == 30"), [1], grouped_by("customer"))
    clusters = pa.concat_tables(labelled(result, PURCHASES, 1, 4))["cluster_k1"].to_pylist()
    assert clusters == [1 if customer == 30 else None for customer in PURCHASES["customer"]]


def test_groups_with_a_derived_key_are_refused_by_name(tmp_path):
    recipe = grouped_by("twice", derived=[{"name": "twice", "formula": "customer * 2"}])
    with pytest.raises(ClusteringError, match="“twice”"):
        labelled(solve(tmp_path, PURCHASES, [2], recipe), PURCHASES, 2, None)
