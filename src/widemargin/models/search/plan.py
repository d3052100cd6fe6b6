"""Which points to try: all of a given grid, or a few well-chosen powers of two."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from widemargin.models.search.family import Family, power_of_two
from widemargin.models.search.results import Trial, best
from widemargin.models.search.tasks import Point, Task
from widemargin.models.search.validation import Session, Validation

COARSE = 4.0
FIRST_GAMMAS = ((1.0, 4.0), (0.25, 16.0))  # times the natural one; a wave learns from the last
REACH = 2.0**14  # how far a value may move from its natural one
FIRST_ROWS = 4000
GROWTH = 4
NOTICEABLE = 0.1  # standard errors
HOPE = 2  # more gains like the last one are all that a larger C is expected to bring


class Grid(NamedTuple):
    """Ascending values for each parameter of `Point`, or None to leave them to the plan."""

    C: Sequence[float] | None
    epsilon: Sequence[Any] | None
    gamma: Sequence[Any] | None


class Plan:
    """Decisions rest on finished waves of work only, so threads do not change them."""

    def __init__(self, session: Session, task: Task, family: Family, grid: Grid) -> None:
        self.session, self.task, self.family, self.grid = session, task, family, grid
        self.natural_C = cache(self._natural_C)
        gamma = family.natural_gamma() if grid.gamma is None else _middle(grid.gamma)
        epsilon = power_of_two(task.unit / 8) if grid.epsilon is None else _middle(grid.epsilon)
        C = self.natural_C(gamma) if grid.C is None else _middle(grid.C)
        self.first_guess = Point(C, epsilon, gamma)

    def run(self, random: np.random.RandomState) -> None:
        Cs, epsilons, gammas = self.grid
        if Cs is not None and epsilons is not None and gammas is not None:
            self.session.planned = len(Cs) * len(epsilons) * len(gammas)
            # From the upper middle outwards, so that a search cut short has seen the likely points.
            order = np.abs(np.arange(len(gammas)) - 2 * len(gammas) // 3).argsort(kind="stable")
            lines = [[Point(C, e, gammas[g]) for C in Cs] for g in order for e in epsilons]
            self._validation(self.task).run(lines)
            return
        size = len(self.task.y)
        order, sizes = random.permutation(size) if size > FIRST_ROWS else np.arange(size), [size]
        while sizes[0] > FIRST_ROWS:
            sizes.insert(0, sizes[0] // GROWTH)
        for stage, size in enumerate(sizes):
            task = self.task.subsample(order, size) if size < len(order) else self.task
            validation = self._validation(task)
            # More rows cost more, so a step must promise more.
            noticeable = NOTICEABLE * min(max(1, size / FIRST_ROWS), 10)
            if stage:
                validation.run([[best(self.session.trials).point]])
            else:
                self._survey(validation)
            self._refine(validation, noticeable, diagonals=not stage)
            del validation  # with its kernel values, before the next stage makes its own

    def _validation(self, task: Task) -> Validation:
        return Validation(self.session, task, self.family, self.first_guess.gamma)

    def _survey(self, validation: Validation) -> None:
        """Climb in C at widely spaced gammas, and go on outwards while an outermost one leads."""
        if self.grid.gamma is not None:
            self._climb(validation, self.grid.gamma)
            return
        natural = self.first_guess.gamma
        assert natural is not None
        for wave in FIRST_GAMMAS:
            self._climb(validation, [natural * factor for factor in wave])
        while (gamma := self._beyond(validation)) and _within_reach(gamma, natural):
            self._climb(validation, [gamma])

    def _beyond(self, validation: Validation) -> float | None:
        """The next gamma past an edge of those tried, if that edge is promising."""
        by_gamma: dict[Any, list[Trial]] = defaultdict(list)
        for trial in validation.trials.values():
            by_gamma[trial.point.gamma].append(trial)
        gammas = sorted(by_gamma)
        lines = [best(by_gamma[gamma]) for gamma in gammas]
        if _beats(lines[0], best(lines[1:])):
            return gammas[0] / COARSE
        rival = best(lines[:-1])
        # Fine structure shows only under a narrow kernel, so there a draw is reason to go on.
        draw = self.family.decays and lines[-1].mean + rival.error >= rival.mean
        return gammas[-1] * COARSE if draw or _beats(lines[-1], rival) else None

    def _climb(self, validation: Validation, gammas: Sequence[Any]) -> None:
        def line(gamma: Any, epsilon: Any) -> list[Point]:
            Cs = self.grid.C or [self.natural_C(gamma) * COARSE**k for k in range(8)]
            return [Point(C, epsilon, gamma) for C in Cs]

        epsilons = self.grid.epsilon or [self.first_guess.epsilon]
        leader = best(validation.trials.values()) if validation.trials else None
        lines = [line(*pair) for pair in product(gammas, epsilons)]
        validation.run(lines, None if self.grid.C else partial(_enough, leader))

    def _refine(self, validation: Validation, noticeable: float, *, diagonals: bool) -> None:
        """Try the leader's neighbours, until none of them is noticeably better."""
        leader = best(validation.trials.values())
        while True:
            here = leader.point
            Cs, epsilons, gammas = (self._around(here, axis) for axis in range(3))
            lines = [
                [
                    Point(C, here.epsilon, g)
                    for C in (Cs if diagonals or g == here.gamma else here[:1])
                ]
                for g in gammas
            ]
            validation.run(
                lines + [[here._replace(epsilon=e)] for e in epsilons if e != here.epsilon]
            )
            former, leader = leader, best(validation.trials.values())
            if not _beats(leader, former, noticeable):
                return

    def _around(self, point: Point, axis: int) -> Sequence[Any]:
        value: Any = point[axis]
        if (given := self.grid[axis]) is not None:
            at = given.index(value)
            return given[max(0, at - 1) : at + 2]
        natural: Any = self.first_guess[axis] if axis else self.natural_C(point.gamma)
        return [v for v in (value / 2, value, value * 2) if _within_reach(v, natural)]

    def _natural_C(self, gamma: float | None) -> float:
        """The C at which one row at its bound moves the function by about one unit."""
        weight = self.task.weight[self.task.weight > 0].mean()
        magnitude = 64.0 ** round(np.log(weight) / np.log(64))  # modest weights are repeats
        return power_of_two(self.task.unit / self.family.spread(gamma) / magnitude / 2)


def _enough(leader: Trial | None, line: list[Trial], saturated: bool) -> bool:
    """Whether a larger C, which costs more, is unlikely to win."""
    last, top = line[-1], best(line)
    if saturated or len(line) < 2:
        return saturated
    if all(trial.mean == last.mean for trial in line):  # the model may still be a constant
        return len(line) > 4
    rival = best([top, leader or top])
    hopeless = last.mean + HOPE * max(0, last.mean - line[-2].mean) + rival.error < rival.mean
    return hopeless or (len(line) > 2 and not _beats(top, best(line[:-2])))


def _beats(trial: Trial, other: Trial, noticeable: float = NOTICEABLE) -> bool:
    return trial.mean > other.mean + noticeable * other.error


def _within_reach(value: float, natural: float) -> bool:
    return natural / REACH <= value <= natural * REACH


def _middle(values: Sequence[Any]) -> Any:
    return values[len(values) // 2]
