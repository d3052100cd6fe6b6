"""Probabilities from scores: a sigmoid for each binary problem, fitted on held-out scores.

A sigmoid is Platt's pair (A, B): the positive side has the probability 1 / (1 + exp(A score + B)).
"""

import math
from dataclasses import replace

import numpy as np
from scipy.special import expit, log_expit, softmax

from widemargin._runtime.jit import compiled, inner
from widemargin.models.held_out import held_out_scores
from widemargin.models.multiclass import OneVersusAll, OneVersusOne, Strategy
from widemargin.solvers.problem import Problem, Solution
from widemargin.solvers.trainer import Solve

Array = np.ndarray
FOLDS = 5
ENOUGH_ROWS = 2000  # two parameters fitted on m rows add about 1 / m to the log loss
ENOUGH_OF_EACH = 200
FOLD_TOL = 0.1  # of the margin
SUREST = 1e-7  # no pair may rule a class out


def stratified_folds(codes: Array, random: np.random.RandomState) -> Array:
    """A fold for each row, with every class dealt out in turn."""
    shuffled = random.permutation(len(codes))
    folds = np.empty(len(codes), np.int64)
    folds[shuffled[codes[shuffled].argsort(kind="stable")]] = np.arange(len(codes)) % FOLDS
    return folds


def folds_needed(sign: Array) -> int:
    """How many folds to hold out in turn. With too few rows for folds, training scores serve."""
    rarer = min(np.count_nonzero(sign > 0), np.count_nonzero(sign < 0))
    if rarer < FOLDS:
        return 0
    return min(FOLDS, math.ceil(FOLDS * max(ENOUGH_ROWS / len(sign), ENOUGH_OF_EACH / rarer)))


def calibrate(
    solve: Solve, problem: Problem, solution: Solution, weight: Array, folds: Array
) -> tuple[float, float]:
    """The sigmoid of a solved classification.

    A row far outside the margin has no say in the model, so its training score is already the
    one that it would get if held out. Only the rows near the margin go through the folds.
    """
    sign, needed = problem.target, folds_needed(problem.target)
    scores = sign - solution.gradient + solution.levels[0]
    if not needed:
        return fit_sigmoid(scores, sign, weight)
    near = _near_margin(sign, np.where(solution.b == 0, sign * scores, -np.inf))
    part = problem.part(near, problem.start[near])
    rough = replace(solve, tol=max(solve.tol, FOLD_TOL), certify=False)
    b, gradient = solution.b[near], solution.gradient[near]
    scores[near] = held_out_scores(rough, part, b, gradient, folds[near], needed)
    scored = folds < needed
    return fit_sigmoid(scores[scored], sign[scored], weight[scored])


def _near_margin(sign: Array, margin: Array) -> Array:
    """Each side's support vectors, whose `margin` is -inf, and as many of its nearest others."""
    near = np.zeros(len(sign), bool)
    for side in (sign > 0).nonzero()[0], (sign < 0).nonzero()[0]:
        count = min(len(side), 2 * int(np.isinf(margin[side]).sum()) + 4 * FOLDS)
        near[side[margin[side].argpartition(count - 1)[:count]]] = True
    return near.nonzero()[0]


def fit_sigmoid(scores: Array, sign: Array, weight: Array) -> tuple[float, float]:
    """Platt's maximum likelihood, with A <= 0 so that a higher score is never less probable."""
    positive = sign > 0
    # A row counts as its copies, but weights that sum to 1 do not stand for a single row.
    weight = weight / min(1.0, weight.mean())
    share = weight / weight.sum()
    above, below = weight[positive].sum(), weight[~positive].sum()
    wanted = np.where(positive, (above + 1) / (above + 2), 1 / (below + 2))
    centre, prior = share @ scores, share @ wanted
    width, odds = math.sqrt(share @ (scores - centre) ** 2), math.log(prior / (1 - prior))
    if width <= 1e-9 * (1 + abs(centre)) or share @ ((scores - centre) * wanted) <= 0:
        return 0.0, -odds
    slope, offset = _logistic((scores - centre) / width, wanted, share, odds)
    return -slope / width, slope * centre / width - offset


def class_probabilities(scheme: Strategy, scores: Array, A: Array, B: Array) -> Array:
    """A column for each class, from a column of scores and a sigmoid for each binary problem."""
    odds = -(A * scores + B)
    if isinstance(scheme, OneVersusOne):
        return _coupled(scheme, expit(odds).clip(SUREST, 1 - SUREST))
    if isinstance(scheme, OneVersusAll):
        return softmax(log_expit(odds), axis=1)
    return expit(odds * [-1, 1])


def _coupled(scheme: OneVersusOne, wins: Array) -> Array:
    """The p that best meets r[j, i] p[i] = r[i, j] p[j] (Wu, Lin and Weng, JMLR 2004, method 2)."""
    count, each = scheme.n_classes, np.arange(scheme.n_classes)
    r = np.zeros((len(wins), count, count))
    r[:, scheme.positive, scheme.negative], r[:, scheme.negative, scheme.positive] = wins, 1 - wins
    Q = -r * r.transpose(0, 2, 1)
    Q[:, each, each] = np.einsum("nji,nji->ni", r, r)
    # Q p is constant at the minimum; adding 1 to Q keeps that so, and makes it invertible.
    p = np.linalg.solve(Q + 1, np.ones((count, 1)))[..., 0].clip(0)
    return p / p.sum(axis=1, keepdims=True)


@inner
def _log_loss(x: Array, wanted: Array, share: Array, slope: float, offset: float) -> float:
    total = 0.0
    for t in range(len(x)):
        z = slope * x[t] + offset
        total += share[t] * (max(z, 0.0) + math.log1p(math.exp(-abs(z))) - wanted[t] * z)
    return total


@compiled(allocates=False)
def _logistic(x: Array, wanted: Array, share: Array, offset: float) -> tuple[float, float]:
    """Logistic regression on one feature, by Newton's method with backtracking."""
    slope, loss = 0.0, _log_loss(x, wanted, share, 0.0, offset)
    for _ in range(100):
        gs, go, hss, hso, hoo = 0.0, 0.0, 1e-12, 0.0, 1e-12
        for t in range(len(x)):
            p = 1 / (1 + math.exp(-slope * x[t] - offset))
            error, curve = share[t] * (wanted[t] - p), share[t] * p * (1 - p)
            gs, go = gs + error * x[t], go + error
            hss, hso, hoo = hss + curve * x[t] ** 2, hso + curve * x[t], hoo + curve
        determinant = hss * hoo - hso**2
        ds, do = (hoo * gs - hso * go) / determinant, (hss * go - hso * gs) / determinant
        if not ds * gs + do * go > 1e-12:
            break
        for _halving in range(40):
            lower = _log_loss(x, wanted, share, slope + ds, offset + do)
            if lower <= loss:
                break
            ds, do = ds / 2, do / 2
        slope, offset, loss = slope + ds, offset + do, lower
    return slope, offset
