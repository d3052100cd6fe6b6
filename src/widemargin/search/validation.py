"""Scoring points on one set of rows: the kernel values, the threads and the record."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from widemargin._runtime.threads import parallel_map
from widemargin.gram.base import Gram
from widemargin.gram.kept import DecayedGram, KeptGram, exponents
from widemargin.search.family import Family
from widemargin.search.path import Path
from widemargin.search.results import Trial
from widemargin.search.tasks import Point, Task
from widemargin.solvers.budget import Budget
from widemargin.solvers.problem import NotSeparableError
from widemargin.solvers.trainer import Solve

Array = np.ndarray
Scorer = Callable[[Task, int, Point, Array], float]  # given a fold and its held-out scores
Enough = Callable[[list[Trial], bool], bool]  # given a line's trials, and if it is saturated
THREADS_FROM = 300  # rows
FAINT = 2.0**-16  # of the natural gamma: even far rows then have an entry to take the log of


@dataclass
class Session:
    """What one search keeps through all of its stages."""

    scorer: Scorer | None  # None for the task's own score
    tol: float
    budget: Budget
    megabytes: float
    workers: int
    report: Callable[[], None] | None = None
    trials: list[Trial] = field(default_factory=list)
    planned: int | None = None  # trials, where that is known beforehand
    failure: NotSeparableError | None = None


class Validation:
    """Where entries are dear, it keeps the distances for all gammas, or else each whole Gram."""

    def __init__(self, session: Session, task: Task, family: Family, gamma: float | None) -> None:
        self.session, self.task, self.family = session, task, family.on(task.origin)
        self.trials: dict[Point, Trial] = {}
        family, size = self.family, len(task.y)
        self.workers = session.workers if size >= THREADS_FROM else 1
        self.megabytes, self.faint, self.exponents = session.megabytes, 0.0, None
        dear, single = family.gram(gamma, family.weight, 1).dear, size**2 * 4 / 2**20
        if dear and family.decays and single <= self.megabytes:
            self.faint, self.megabytes = FAINT * family.natural_gamma(), self.megabytes - single
            self.exponents = exponents(family.gram(self.faint, family.weight, 1), self.workers)
        # A kernel that learns from its training rows has a Gram for each fold.
        self.parts = (
            [replace(task, folds=[fold]) for fold in task.folds] if family.learns else [task]
        )
        wanted = 2 * single * len(self.parts)
        self.keeps = dear and self.exponents is None and wanted <= self.megabytes
        self.kept_megabytes = wanted * self.keeps

    def run(self, lines: Sequence[Sequence[Point]], enough: Enough | None = None) -> None:
        """Score each line of points, which differ only in an ascending C, until it has enough."""

        def walk(line: Sequence[Point]) -> None:
            paths, trials = [self._path(part, line[0], threads) for part in self.parts], []
            for point in line:
                trials.append(self._trial(paths, point))
                if enough and enough(trials, all(path.saturated for path in paths)):
                    break

        lines = [new for line in lines if (new := [p for p in line if p not in self.trials])]
        room = int(self.megabytes / self.kept_megabytes) if self.keeps else len(lines)
        threads = min(self.workers, len(lines), room)
        parallel_map(walk, lines, threads)

    def _path(self, part: Task, point: Point, sharers: int) -> Path:
        workers = -(-self.workers // sharers)
        weight = part.folds[0].weight if self.family.learns else self.family.weight
        gram = self._gram(point.gamma, weight, -(-workers // len(part.rows)), workers)
        solve = Solve(gram, self.session.tol, self.session.budget, certify=False)
        return Path(
            part, point.epsilon, solve, self.megabytes / sharers - self.kept_megabytes, workers
        )

    def _gram(self, gamma: float | None, weight: Array, workers: int, builders: int) -> Gram:
        direct = partial(self.family.gram, gamma, weight, workers)
        if self.exponents is not None and gamma is not None and gamma >= self.faint:
            return DecayedGram(self.exponents, gamma / self.faint, direct, workers)
        return KeptGram(direct(), builders) if self.keeps else direct()

    def _trial(self, paths: list[Path], point: Point) -> Trial:
        session, task = self.session, self.task
        try:
            plain = session.scorer is None
            held_out = [fold for path in paths for fold in path.move_to(point, winners_only=plain)]
        except NotSeparableError as error:
            session.failure, scores = error, [np.nan] * len(task.folds)
        else:
            scorer = session.scorer or _own_score
            scores = [scorer(task, f, point, held) for f, held in enumerate(held_out)]
        converged = all(path.converged for path in paths)
        trial = self.trials[point] = Trial.of(point, len(task.y), np.array(scores), converged)
        session.trials.append(trial)
        if session.report:
            session.report()
        return trial


def _own_score(task: Task, fold: int, point: Point, scores: Array) -> float:
    return task.score(task.folds[fold].test, scores)
