"""Holding BLAS to one thread while our own threads work, and leaving it as it was."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

cores = cache(cpu_count)


class _Limit(NamedTuple):
    """One library's count of threads."""

    get: Callable[[], int]
    set: Callable[[int], object]


class _Hold:
    """Counts the holders of some limits: the first lowers them, and the last restores them."""

    def __init__(self) -> None:
        self.holders = 0
        self.allowed = 1
        self.lowered: list[tuple[_Limit, int]] = []

    def acquire(self, limits: list[_Limit]) -> int:
        if not self.holders:
            self.allowed = cores()
            for limit in limits:
                count = limit.get()
                if count < self.allowed:
                    self.allowed = count
                if count > 1:
                    self.lowered.append((limit, count))
                    limit.set(1)
        self.holders += 1
        return self.allowed

    def release(self) -> None:
        self.holders -= 1
        while self.lowered and not self.holders:
            limit, count = self.lowered.pop()
            limit.set(count)


class _ThreadHold(_Hold, threading.local):
    """A hold for each thread."""


_lock, _of_process, _of_thread = threading.Lock(), _Hold(), _ThreadHold()


def acquire() -> int:
    """Hold BLAS to one thread until `release`, and give the number that it was allowed."""
    process_wide, per_thread = _limits()
    with _lock:
        allowed = _of_process.acquire(process_wide)
    return min(allowed, _of_thread.acquire(per_thread)) if per_thread else allowed


def release() -> None:
    with _lock:
        _of_process.release()
    if _of_thread.holders:
        _of_thread.release()


def hold_this_thread() -> None:
    """Lower for good those limits that bind only the calling thread."""
    _of_thread.acquire(_limits()[1])


@cache
def _limits() -> tuple[list[_Limit], list[_Limit]]:
    """The limits that bind the whole process, and those that bind the thread that sets them."""
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that it is found too)

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    if not libraries:
        return [_Limit(_allowed_by_environment, lambda _: None)], []
    return (
        [_limit_of(library) for library in libraries if not _is_per_thread(library)],
        [_limit_of(library) for library in libraries if _is_per_thread(library)],
    )


def _is_per_thread(library: Any) -> bool:
    api = library.internal_api
    return api == "mkl" or (api == "openblas" and library.threading_layer == "openmp")


def _limit_of(library: Any) -> _Limit:
    if library.internal_api != "openblas" or _is_per_thread(library):
        return _Limit(library.get_num_threads, library.set_num_threads)
    # threadpoolctl lets only the thread that set this limit lift it, but any fit may end last.
    getter = next(name for name in library.check_symbols if hasattr(library.dynlib, name))
    return _Limit(library.dynlib[getter], library.dynlib[getter.replace("_get_", "_set_")])


def _allowed_by_environment() -> int:
    """What a BLAS that threadpoolctl cannot see, such as Accelerate, was told."""
    for name in ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        with suppress(KeyError, ValueError):
            return max(1, int(os.environ[name].partition(",")[0]))
    return cores()


def _after_fork() -> None:
    global _lock
    _lock = threading.Lock()
    while _of_process.holders:  # they were the parent's other threads, which the child lacks
        _of_process.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
