import threading
import weakref

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from widemargin._runtime.threads import in_ranges, own_threads, parallel_map


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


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


def test_blas_is_held_until_the_last_holder_leaves():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with own_threads(None) as first:
            with own_threads(None) as second:
                assert second == first
            assert blas_threads() == {1}
        assert blas_threads() == before


def test_default_follows_what_blas_is_allowed():
    with threadpool_limits(1, "blas"), own_threads(None) as default, own_threads(3) as asked:
        assert (default, asked) == (1, 3)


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
