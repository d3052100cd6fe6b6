"""What the user asked of the model, and the estimator that this amounts to."""

from dataclasses import dataclass
from typing import Any

import numpy as np

import widemargin
from widemargin import kernels
from widemargin.tables.pipeline import Task
from widemargin.tables.preparation import listed, positions_among
from widemargin.tables.target import Target

WITH_GAMMA = ("rbf", "poly", "sigmoid", "laplacian", "chi2", "mahalanobis")
KERNEL_CLASSES = {
    "laplacian": kernels.Laplacian,
    "chi2": kernels.Chi2,
    "mahalanobis": kernels.Mahalanobis,
    "overlap": kernels.Overlap,
    "spectrum": kernels.Spectrum,
}
FOR_KERNELS = {
    "gamma": WITH_GAMMA,
    "degree": ("poly",),
    "coef0": ("poly", "sigmoid"),
    "kmer": ("spectrum",),
}
FOR_TASKS = {
    "C": ("classification", "regression"),
    "rank": ("classification", "regression"),
    "epsilon": ("regression",),
    "nu": ("outliers",),
    **dict.fromkeys(
        ["slack_power", "multi_class", "class_weight", "probability"], ("classification",)
    ),
}
DEFAULT_NU = 0.05


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the search or to the estimator."""

    kernel: str = "rbf"
    C: float | None = None
    gamma: float | None = None
    degree: int | None = None
    coef0: float | None = None
    kmer: int | None = None
    epsilon: float | None = None
    nu: float | None = None
    slack_power: float | None = None
    multi_class: str | None = None
    class_weight: str | None = None
    probability: bool | None = None
    rank: int | None = None
    scale: str | None = None
    folds: int | None = None
    max_time: float | None = None
    n_jobs: int | None = None
    device: str = "cpu"
    seed: int = 0
    verbose: bool = False

    def __post_init__(self) -> None:
        for name in ("C", "gamma", "nu", "max_time"):
            if (value := getattr(self, name)) is not None and not value > 0:
                raise ValueError(f"{flag(name)} must be above 0; got {value:g}.")
        self._refuse(FOR_KERNELS, self.kernel, f"the {self.kernel} kernel")
        if self.rank and (np.inf == self.C or self.slack_power or self.multi_class == "ovo"):
            raise ValueError("--rank has a soft margin, squared slack and one versus all only.")

    def check_task(self, task: Task) -> None:
        self._refuse(FOR_TASKS, task, f"the task {task}")
        if np.inf == self.C and task != "classification":
            raise ValueError(f"A hard margin does not apply to the task {task}.")
        if not self.searched(task) and (self.folds or (self.rank and self.max_time)):
            name = "folds" if self.folds else "max_time"
            raise ValueError(f"{flag(name)} applies to the search, but nothing is left to search.")

    def searched(self, task: Task) -> list[str]:
        names = ["C", "gamma"] if self.kernel in WITH_GAMMA else ["C"]
        if task == "regression" and any(getattr(self, name) is None for name in names):
            names.append("epsilon")
        return [] if task == "outliers" else [n for n in names if getattr(self, n) is None]

    def estimator(self, target: Target, target_scale: float) -> Any:
        """Unfitted, with every parameter that was given."""
        given = {
            name: value
            for name in (*FOR_TASKS, "gamma", "degree", "coef0", "max_time", "n_jobs")
            if (value := getattr(self, name)) is not None
        }
        given |= {"kernel": self.kernel, "verbose": self.verbose}
        if self.kernel in KERNEL_CLASSES:
            own = {"gamma": given.pop("gamma", None), "k": self.kmer}
            given["kernel"] = KERNEL_CLASSES[self.kernel](**{k: v for k, v in own.items() if v})
        if self.epsilon is not None:
            given["epsilon"] = self.epsilon / target_scale
        if self.class_weight is not None:
            given["class_weight"] = _class_weight(self.class_weight, target)
        if self.device != "cpu":
            given["device"] = self.device
        if self.rank or self.probability:
            given["random_state"] = self.seed
        if target.task == "outliers":
            return widemargin.OneClassSVM(nu=DEFAULT_NU).set_params(**given)
        name = "SVC" if target.task == "classification" else "SVR"
        if self.rank:
            given.pop("multi_class", None)
            given.pop("max_time", None)
        return getattr(widemargin, f"Nystrom{name}" if self.rank else name)().set_params(**given)

    def _refuse(self, allowed: dict[str, Any], case: str, described: str) -> None:
        for name, cases in allowed.items():
            if getattr(self, name) is not None and case not in cases:
                raise ValueError(f"{flag(name)} does not apply to {described}.")


def flag(name: str) -> str:
    return "-C" if name == "C" else "--" + name.replace("_", "-")


def _class_weight(text: str, target: Target) -> Any:
    if text == "balanced":
        return text
    try:
        pairs = [part.rpartition("=") for part in text.split(",")]
        weights = {label.strip(): float(weight) for label, _, weight in pairs}
    except ValueError:
        raise ValueError(
            f"--class-weight takes 'balanced' or LABEL=WEIGHT,LABEL=WEIGHT; got {text!r}."
        ) from None
    positions = positions_among(list(weights), target.labels)
    if (positions < 0).any():
        raise ValueError(
            f"--class-weight names {list(weights)[positions.argmin()]!r}, but the labels are "
            f"{listed(target.labels)}."
        )
    by_class = np.ones(len(target.classes))
    by_class[positions] = list(weights.values())
    return dict(zip(target.classes.tolist(), by_class.tolist(), strict=True))
