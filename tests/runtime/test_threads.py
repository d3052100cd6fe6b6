import threading
import weakref

import numpy as np
import pytest

from widemargin._runtime.threads import in_ranges, own_threads, parallel_map


def test_results_keep_their_order_and_calls_may_nest():
    def row(i):
        return parallel_map(lambda j: i * j, range(5), 3)

    assert parallel_map(row, range(20), 3) == [[i * j for j in range(5)] for i in range(20)]


def test_an_error_is_raised_and_the_pool_still_works():
    with pytest.raises(ZeroDivisionError):
        parallel_map(lambda i: 1 / (i - 3), range(100), 2)
    assert parallel_map(abs, [-1, -2], 2) == [1, 2]


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("cost", [0, 1, 1e4, 1e9])
def test_ranges_cover_each_item_once(workers, cost):
    visits = np.zeros(1001)
    in_ranges(lambda begin, end: np.add.at(visits, range(begin, end), 1), 1001, cost, workers)
    assert (visits == 1).all()


def test_a_nested_call_keeps_nothing_alive_while_the_pool_is_busy():
    both_at_work = threading.Barrier(2, timeout=60)

    def is_freed(_):
        both_at_work.wait()
        held = np.ones(2)
        watcher = weakref.ref(held)
        parallel_map(held.item, range(2), 2)
        del held
        freed = watcher() is None
        both_at_work.wait()
        return freed

    assert parallel_map(is_freed, range(2), 2) == [True, True]


def test_a_signal_that_numba_wrapped_is_raised_as_itself():
    with pytest.raises(KeyboardInterrupt), own_threads(1):
        raise SystemError from KeyboardInterrupt()
