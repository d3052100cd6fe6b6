"""The perceptron in dual form: δ(x) = Σ αⱼ yⱼ (K(xⱼ, x) + 1), where αⱼ counts row j's mistakes."""

from typing import NamedTuple

import numpy as np

from widemargin._runtime.jit import compiled
from widemargin.gram.base import Gram
from widemargin.solvers.budget import Budget
from widemargin.solvers.certificate import Certificate

Array = np.ndarray
BLOCK = 256
TIE = 1e-12  # discrete kernels give scores of zero, which rounding must not turn into successes


class Run(NamedTuple):
    mistakes: Array
    epochs: int
    certificate: Certificate


def train(
    gram: Gram, rows: Array, y: Array, weight: Array, seed: int | None, budget: Budget
) -> Run:
    """Pass over the rows, shuffled if there is a seed, until none is misclassified.

    If the budget ends first, the pass that left the least weight misclassified is kept.
    """
    random = None if seed is None else np.random.default_rng(seed)
    tie = TIE * weight.max()
    mistakes, scores = np.zeros(len(rows)), np.zeros(len(rows))
    best, least, epochs = (mistakes, scores), np.inf, 0
    while True:
        order = np.arange(len(rows)) if random is None else random.permutation(len(rows))
        for start in range(0, len(rows), BLOCK):
            block = order[start : start + BLOCK]
            margins = y[block] * scores[block] - tie
            if margins.min() > 0:
                continue
            here = rows[block]
            made = _visit(gram.block(here, here), y[block], weight[block], margins)
            mistakes[block] += made
            steps = (made * y[block])[made > 0]
            scores += gram.matvec(here[made > 0], steps, rows) + steps.sum()
            if budget.spent() == "max_time":
                break
        epochs += 1
        wrong = weight[y * scores <= tie].sum()
        if wrong < least:
            best, least = (mistakes.copy(), scores.copy()), wrong
        if reason := budget.spent(epochs) if wrong else "converged":
            break
    errors = np.maximum(0, -y * best[1])
    figures = float(errors.max()), float(weight @ errors), 0.0
    return Run(
        best[0], epochs, Certificate(not wrong, reason, *figures, "the perceptron criterion")
    )


@compiled()
def _visit(K: Array, y: Array, weight: Array, margins: Array) -> Array:
    """The mistakes on each row in turn. A weight stands for that many copies in a row."""
    made = np.zeros(len(y))
    for i in range(len(y)):
        if margins[i] <= 0:
            gain = K[i, i] + 1
            needed = np.floor(-margins[i] / gain) + 1 if gain > 0 else np.inf
            made[i] = min(weight[i], needed)
            for j in range(i + 1, len(y)):
                margins[j] += made[i] * y[i] * y[j] * (K[i, j] + 1)
    return made
