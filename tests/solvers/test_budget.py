import numba

from widemargin.solvers.budget import Budget


def test_compiling_does_not_count_against_max_time(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])

    def slow(_):
        now[0] += 60
        return numba.types.none(), lambda context, *_: context.get_dummy_value()

    slow_to_compile, budget = numba.extending.intrinsic(slow), Budget(max_time=5)
    numba.njit(lambda: slow_to_compile())()
    assert now[0] >= 60
    assert budget.spent() is None
    now[0] += 6
    assert budget.spent() == "max_time"
