import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from widemargin._runtime import blas
from widemargin._runtime.threads import own_threads, parallel_map


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def overlap(look):
    """Two threads hold at once, and the first in is the first out. What `look` sees in each."""
    first, second = own_threads(None), own_threads(None)
    with ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        a.submit(first.__enter__).result()
        b.submit(second.__enter__).result()
        a.submit(first.__exit__, None, None, None).result()
        during = b.submit(look).result()
        b.submit(second.__exit__, None, None, None).result()
        return during, a.submit(look).result(), b.submit(look).result()


@pytest.fixture
def libraries(monkeypatch):
    """A list that stands for what threadpoolctl finds, on a machine of eight cores."""
    found = SimpleNamespace(lib_controllers=[])
    controller = SimpleNamespace(select=lambda user_api: found)
    monkeypatch.setattr(blas, "ThreadpoolController", lambda: controller)
    monkeypatch.setattr(blas, "_limits", cache(blas._limits.__wrapped__))
    monkeypatch.setattr(blas, "cores", lambda: 8)
    return found.lib_controllers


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


def test_overlapping_holds_leave_blas_as_it_was():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        assert overlap(blas_threads) == ({1}, before, before)


def test_the_user_can_still_set_limits_after_a_hold_in_another_thread():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(overlap, blas_threads).result()
        with threadpool_limits(1, "blas"):
            assert blas_threads() == {1}
        with threadpool_limits(2, "blas"):
            assert blas_threads() == before


def test_a_limit_for_each_thread_is_held_and_restored_in_each(libraries):
    class MKL(threading.local):
        internal_api, count = "mkl", 4

        def get_num_threads(self):
            return self.count

        def set_num_threads(self, count):
            self.count = count

    libraries.append(mkl := MKL())
    assert overlap(mkl.get_num_threads) == (1, 4, 4)
    both_at_work = threading.Barrier(2, timeout=60)
    with own_threads(None) as workers:
        assert workers == 4
        counts = parallel_map(lambda _: (both_at_work.wait(), mkl.count)[1], range(2), 11)
    assert (counts, mkl.count) == ([1, 1], 4)


@pytest.mark.parametrize(("setting", "workers"), [("1", 1), ("3,2", 3), ("64", 8), ("", 8)])
def test_the_environment_rules_where_no_blas_is_found(libraries, monkeypatch, setting, workers):
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    with own_threads(None) as default:
        assert default == workers
