import threading
import weakref

import numpy as np
import pyarrow as pa
import pytest

from clustering.engines.cancelling import stop_if_cancelled
from clustering.engines.local import LocalEngine
from clustering.engines.sharing import side_by_side
from clustering.engines.store import Filed, Held, SpillingStore
from clustering.errors import CancelledError


def in_a_task(threads, work, tasks=1):
    with LocalEngine(threads) as engine:
        return engine.map(lambda _: work(engine), range(tasks))


def test_a_lone_task_uses_every_core_and_keeps_the_order():
    together = threading.Barrier(3, timeout=30)

    def meet(number):
        together.wait()
        return -number

    assert in_a_task(3, lambda _: side_by_side(meet, range(6))) == [[0, -1, -2, -3, -4, -5]]


@pytest.mark.parametrize(("threads", "values_each"), [(1, 10**6), (3, 10)])
def test_one_thread_or_little_work_stays_on_the_tasks_own_thread(threads, values_each):
    (used,) = in_a_task(threads, lambda _: side_by_side(lambda _: threading.get_ident(), range(500), values_each))
    assert set(used) == {threading.get_ident()}


def test_tasks_that_fill_the_engine_do_not_wait_for_helpers():
    def nested(_):
        return side_by_side(lambda n: sum(side_by_side(abs, range(n))), range(5))

    assert in_a_task(2, nested, tasks=9) == [[0, 0, 1, 3, 6]] * 9


def test_results_are_freed_while_the_helpers_that_came_too_late_still_queue():
    together = threading.Barrier(2, timeout=30)

    def is_freed(_):
        together.wait()
        result = weakref.ref(side_by_side(np.zeros, [1, 2])[0])
        freed = result() is None
        together.wait()
        return freed

    assert in_a_task(2, is_freed, tasks=2) == [True, True]


def test_the_first_item_that_fails_gives_the_error_even_if_it_fails_last():
    second_failed = threading.Event()

    def fail(number):
        if number:
            second_failed.set()
        assert second_failed.wait(30)
        raise IndexError(number)

    with pytest.raises(IndexError, match="0"):
        in_a_task(2, lambda _: side_by_side(fail, range(2)))


def test_a_cancel_reaches_the_helpers():
    together = threading.Barrier(2, timeout=30)

    def is_stopped(_):
        together.wait()
        try:
            stop_if_cancelled()
        except CancelledError:
            return True
        return False

    assert in_a_task(2, lambda engine: engine.cancel() or side_by_side(is_stopped, range(2))) == [[True, True]]


def test_blocks_go_to_files_only_while_the_memory_is_taken(tmp_path):
    store, block = SpillingStore(tmp_path, 2500), (np.arange(50.0), {"rows": pa.table({"a": np.arange(75)})})
    first, second, third = (store.put(block) for _ in range(3))
    assert list(map(type, (first, second, third))) == [Held, Held, Filed]
    assert third.get()[1] == block[1]
    del first
    assert isinstance(store.put(block), Held)
