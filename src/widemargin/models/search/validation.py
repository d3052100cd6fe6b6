"""Scoring points on one set of rows: the kernel values, the threads and the record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from widemargin._runtime.threads import parallel_map
from widemargin.gram.cache import cached
from widemargin.models.search.family import Family
from widemargin.models.search.path import Path
from widemargin.models.search.results import Trial
from widemargin.models.search.tasks import Point, Task
from widemargin.solvers.budget import Budget
from widemargin.solvers.problem import NotSeparableError
from widemargin.solvers.trainer import Solve

Array = np.ndarray
Scorer = Callable[[Task, int, Point, Array], float]  # given a fold and its held-out scores
Enough = Callable[[list[Trial], bool], bool]  # given a line's trials, and if it is saturated


@dataclass
class Session:
    """What one search keeps through all of its stages."""

    scorer: Scorer
    tol: float
    budget: Budget
    megabytes: float
    workers: int
    report: Callable[[], None] | None = None
    trials: list[Trial] = field(default_factory=list)
    planned: int | None = None  # trials, where that is known beforehand
    failure: NotSeparableError | None = None


class Validation:
    def __init__(self, session: Session, task: Task, family: Family) -> None:
        self.session, self.task, self.family = session, task, family.on(task.origin)
        self.trials: dict[Point, Trial] = {}

    def run(self, lines: Sequence[Sequence[Point]], enough: Enough | None = None) -> None:
        """Score each line of points, which differ only in an ascending C, until it has enough."""

        def walk(line: Sequence[Point]) -> None:
            path, trials = Path(self.task, self._solves(line[0].gamma, threads), 0, 1), []
            for point in line:
                trials.append(self._trial(path, point))
                if enough and enough(trials, path.saturated):
                    break

        lines = [new for line in lines if (new := [p for p in line if p not in self.trials])]
        threads = min(self.session.workers, len(lines))
        parallel_map(walk, lines, threads)

    def _solves(self, gamma: float | None, sharers: int) -> list[Solve]:
        session, family = self.session, self.family
        weights = [fold.weight for fold in self.task.folds] if family.learns else [family.weight]
        rows, megabytes = np.arange(len(family.weight)), session.megabytes / sharers / len(weights)
        grams = [cached(family.gram(gamma, weight, 1), rows, megabytes) for weight in weights]
        return [Solve(gram, session.tol, session.budget, certify=False) for gram in grams]

    def _trial(self, path: Path, point: Point) -> Trial:
        session, task = self.session, self.task
        try:
            path.move_to(point)
        except NotSeparableError as error:
            session.failure, scores = error, [np.nan] * len(task.folds)
        else:
            scores = [session.scorer(task, f, point, held) for f, held in enumerate(path.scores)]
        trial = self.trials[point] = Trial.of(point, len(task.y), np.array(scores), path.converged)
        session.trials.append(trial)
        if session.report:
            session.report()
        return trial
