"""SciPy's `linprog`, made to give way to Ctrl-C."""

import sys
from concurrent.futures import Future, wait
from threading import Event, Thread
from typing import Any

from scipy.optimize import linprog

GLANCE = 0.05  # seconds


def interruptible_linprog(ended: Event, *program: Any, **options: Any) -> Any:
    """HiGHS is deaf to signals, so it runs on a thread that the caller can walk away from.

    That is no daemon, since one that returns from HiGHS during Python's exit aborts the process.
    `ended` does for a caller on another thread what Ctrl-C does for the main one.
    """
    outcome: Future = Future()

    def run() -> None:
        try:
            outcome.set_result(linprog(*program, **options))
        except Exception as error:
            outcome.set_exception(error)

    solver = Thread(target=run, name="widemargin-highs", daemon=False)
    try:
        solver.start()
        while not wait([outcome], GLANCE).done:
            if ended.is_set():
                raise InterruptedError
    except BaseException:
        Thread(target=_stop, args=[solver], name="widemargin-highs", daemon=False).start()
        raise
    return outcome.result()


def _stop(solver: Thread) -> None:
    """`linprog` gives no handle on HiGHS, so find it in the running frame and end its time.

    Before SciPy 1.15 there is none to find, and the program runs to its end.
    """
    while solver.is_alive():
        frame = sys._current_frames().get(solver.ident or 0)
        for value in list(frame.f_locals.values()) if frame else ():
            if hasattr(type(value), "setOptionValue"):
                value.setOptionValue("time_limit", 0.0)
        solver.join(GLANCE)
