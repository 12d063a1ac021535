import operator
import os
import threading
import time
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustering.engines.local import LocalEngine
from clustering.engines.spark import SparkEngine
from clustering.engines.store import FolderStore
from clustering.engines.tree import Subtree, merge_all, merge_siblings
from clustering.errors import CancelledError, RecipeError


@pytest.fixture(params=["one thread", "three threads", "spark"])
def engine(request, tmp_path):
    if request.param == "spark":
        made = SparkEngine(request.getfixturevalue("spark"), tmp_path, partitions=3)
    else:
        made = LocalEngine(1) if request.param == "one thread" else LocalEngine(3, tmp_path)
    with made:
        yield made
    assert not list(tmp_path.iterdir())


def bracket(left, right):
    return f"({left} {right})"


def test_map_keeps_the_order(engine):
    assert engine.map(operator.neg, range(30)) == [-n for n in range(30)]
    assert engine.map(operator.neg, []) == []


def test_reduce_merges_in_one_tree(engine):
    assert engine.reduce(str, range(7), lambda a, b: f"({a} {b})") == "((((0 1) (2 3)) (4 5)) 6)"


@given(st.integers(1, 70), st.sets(st.integers(1, 69)))
def test_the_tree_ignores_partition_borders(count, borders):
    leaves = [Subtree(at, 1, str(at)) for at in range(count)]
    edges = [0, *sorted(borders), 70]
    parts = [merge_siblings(leaves[edges[at] : edges[at + 1]], bracket) for at in range(len(edges) - 1)]
    assert merge_all([subtree for part in parts for subtree in part], bracket) == merge_all(leaves, bracket)


def test_exchange_brings_keys_together_in_block_order(engine):
    blocks = [np.arange(0, 5), np.arange(5, 9)]
    parts = engine.exchange(lambda block: [block[block % 3 == key] for key in range(3)], blocks, np.concatenate, 3)
    assert [part.tolist() for part in parts] == [[0, 3, 6], [1, 4, 7], [2, 5, 8]]


def test_spread_gives_each_job_an_engine(engine):
    totals = engine.spread(lambda inner, n: inner.reduce(abs, range(n), operator.add), [3, 4, 5, 6])
    assert list(totals) == [3, 6, 10, 15]


def test_an_expected_failure_keeps_its_type_and_message(engine):
    def refuse(item):
        raise RecipeError("No such column.")

    with pytest.raises(RecipeError, match=r"^No such column\.$"):
        engine.map(refuse, range(4))


def test_cancel_stops_the_running_call_and_later_ones(engine):
    threading.Timer(0.2, engine.cancel).start()
    with pytest.raises(CancelledError):
        engine.map(time.sleep, [0.1] * 3000)
    with pytest.raises(CancelledError):
        engine.map(abs, [1])


def test_spark_tasks_run_in_other_processes_and_leave_rows_there(spark):
    def work(store, item):
        return store.put((os.getpid(), np.full(1000, item)))

    with SparkEngine(spark) as engine:
        pid, rows = engine.map(partial(work, engine.store), range(2))[1].get()
        assert pid != os.getpid()
        assert rows.sum() == 1000


def test_a_filed_block_comes_back_whole(tmp_path):
    table = pa.table({"name": ["a", None], "x": [1.5, 2.5]})
    matrix, empty, stored = FolderStore(tmp_path).put((np.eye(3)[:, :2], np.empty((0, 4)), table)).get()
    assert matrix.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert empty.shape == (0, 4)
    assert stored.equals(table)
