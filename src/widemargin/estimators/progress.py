"""The progress bar of `verbose=True`."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from widemargin.solvers.budget import Budget


@contextmanager
def progress_bar(name: str, budget: Budget, tol: float) -> Iterator[None]:
    """Progress on one problem is the violation's way down to `tol`, on a log scale."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    status = "violation {task.fields[violation]:.2e}  support vectors {task.fields[support]:,}"
    columns = "{task.description}", BarColumn(), TaskProgressColumn(), status, TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True)) as bar:
        task = bar.add_task(name, total=1, violation=math.inf, support=0)
        worst, done = 2 * tol, 0.0

        def report(violation: float, support: int) -> None:
            nonlocal worst, done
            worst = max(worst, violation)
            share = math.log(worst / max(violation, tol)) / math.log(worst / tol)
            done = max(done, min(0.99, (budget.finished + share) / max(1, budget.planned)))
            bar.update(task, completed=done, violation=violation, support=support)

        budget.report = report
        yield
        bar.update(task, completed=1)
