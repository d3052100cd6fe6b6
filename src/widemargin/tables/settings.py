"""What the user asked of a table model, and the estimator that this amounts to."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

import widemargin
from widemargin import kernels
from widemargin.tables import cells
from widemargin.tables.dataset import Dataset
from widemargin.tables.names import listed, positions_among
from widemargin.tables.scores import SCORES, score_named
from widemargin.tables.target import Target, Task
from widemargin.tables.thresholds import Goal, read_threshold

Settings = dict[str, Any]  # the parameters that are not None

WITH_GAMMA = ("rbf", "poly", "sigmoid", "laplacian", "chi2", "mahalanobis")
KERNEL_CLASSES = {
    "laplacian": kernels.Laplacian,
    "chi2": kernels.Chi2,
    "mahalanobis": kernels.Mahalanobis,
    "overlap": kernels.Overlap,
    "spectrum": kernels.Spectrum,
}
CHOICES = {
    "kernel": ("rbf", "linear", "poly", "sigmoid", *KERNEL_CLASSES, "auto"),
    "scale": ("standard", "power", "range", "maxabs", "none"),
    "decimal": (".", ","),
}
LEAST = {"folds": 2, "rank": 1, "random_state": 0}
FOR_KERNELS = {
    "gamma": WITH_GAMMA,
    "degree": ("poly",),
    "coef0": ("poly", "sigmoid"),
    "kmer": ("spectrum",),
    "text": ("rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "auto"),
}
HANDED_ON = (
    *("C", "gamma", "degree", "coef0", "nu", "rank", "slack_power", "multi_class", "probability"),
    *("max_time", "n_jobs", "verbose"),
)


def given(parameters: dict[str, Any]) -> Settings:
    """The parameters that were set, checked as far as they can be without data."""
    settings = {name: value for name, value in parameters.items() if value is not None}
    for name, value in settings.items():
        if name in CHOICES and not (isinstance(value, str) and value in CHOICES[name]):
            raise ValueError(f"{flag(name)} is one of {listed(CHOICES[name], 20)}; got {value!r}.")
        if name in ("C", "gamma", "nu", "max_time") and not (
            isinstance(value, Real) and float(value) > 0
        ):
            raise ValueError(f"{flag(name)} must be above 0; got {value!r}.")
        if name in LEAST and not (isinstance(value, Integral) and int(value) >= LEAST[name]):
            raise ValueError(f"{flag(name)} is a whole number from {LEAST[name]}; got {value!r}.")
    kernel = settings.get("kernel", "rbf")
    for name, allowed in FOR_KERNELS.items():
        if name in settings and kernel not in allowed:
            raise ValueError(f"{flag(name)} does not apply to the {kernel} kernel.")
    fixed = np.inf == settings.get("C") or "slack_power" in settings
    if "rank" in settings and (fixed or settings.get("multi_class") == "ovo"):
        raise ValueError("--rank has a soft margin, squared slack and one versus all only.")
    if "rank" in settings and kernel == "auto":
        raise ValueError("--kernel auto chooses among exact models, so --rank does not apply.")
    if "threshold" in settings:
        settings["threshold"] = read_threshold(settings["threshold"])
    return settings


def settled(settings: Settings, data: Dataset) -> Settings:
    """With the defaults that depend on the data, and checked against it."""
    task, is_text = data.target.task, data.is_text and "gamma" not in settings
    settings = {"kernel": "linear" if is_text else "rbf", "random_state": 0} | settings
    keeps_zero = sparse.issparse(data.X) or settings["kernel"] == "chi2"
    if settings["kernel"] == "auto":
        if task == "outliers":
            raise ValueError("--kernel auto needs a target to choose by, and outliers have none.")
        settings["any_scale"] = "scale" not in settings
    settings.setdefault("scale", "maxabs" if keeps_zero else "standard")
    if settings["kernel"] in ("spectrum", "overlap"):
        settings["scale"] = "none"
    if np.inf == settings.get("C") and task != "classification":
        raise ValueError(f"A hard margin does not apply to the task {task}.")
    if task != "outliers":
        settings["scoring"] = score_named(settings.get("scoring", _usual(settings, task)), task)
    if task == "classification":
        settings |= _of_classes(settings, data.target)
    holds_out = task != "classification" or isinstance(settings.get("threshold"), Goal)
    if not searched(settings, task):
        for name, idle in ("folds", not holds_out), ("max_time", "rank" in settings):
            if idle and name in settings:
                raise ValueError(
                    f"{flag(name)} applies to the search, but nothing is left to search."
                )
    return settings


def searched(settings: Settings, task: Task) -> list[str]:
    names = ["C", "gamma"] if settings["kernel"] in (*WITH_GAMMA, "auto") else ["C"]
    if task == "regression" and any(name not in settings for name in names):
        names.append("epsilon")
    return [] if task == "outliers" else [name for name in names if name not in settings]


def unfitted(settings: Settings, target: Target, target_scale: float) -> Any:
    """The estimator, with every parameter that was given."""
    own = {name: settings[name] for name in HANDED_ON if name in settings}
    own["kernel"] = kernel = settings["kernel"]
    if kernel in KERNEL_CLASSES:
        shape = {"gamma": own.pop("gamma", None), "k": settings.get("kmer")}
        own["kernel"] = KERNEL_CLASSES[kernel](**{k: v for k, v in shape.items() if v})
    if "epsilon" in settings:
        own["epsilon"] = settings["epsilon"] / target_scale
    if "class_weight" in settings:
        own["class_weight"] = _class_weight(settings["class_weight"], target)
    if settings["device"] != "cpu":
        own["device"] = settings["device"]
    if "rank" in own or own.get("probability"):
        own["random_state"] = settings["random_state"]
    name = {"classification": "SVC", "regression": "SVR", "outliers": "OneClassSVM"}[target.task]
    if "rank" in own:
        name = f"Nystrom{name}"
        own.pop("multi_class", None)
        own.pop("max_time", None)
    return getattr(widemargin, name)().set_params(**own)


def flag(name: str) -> str:
    return "-C" if name == "C" else "--" + name.replace("_", "-")


def label_positions(wanted: list[Any], labels: tuple[str, ...], option: str) -> np.ndarray:
    words = [cells.text(label) for label in wanted]
    if ((positions := positions_among(words, labels)) < 0).any():
        unknown = words[positions.argmin()]
        raise ValueError(f"{option} names {unknown!r}, but the labels are {listed(labels)}.")
    return positions


def _usual(settings: Settings, task: Task) -> str:
    if task == "regression":
        return "r2"
    if "threshold" in settings:  # which will move, so only the order of the rows counts
        return "roc_auc"
    return "balanced_accuracy" if settings.get("class_weight") == "balanced" else "accuracy"


def _of_classes(settings: Settings, target: Target) -> Settings:
    """`positive` becomes a position among the classes, or None if no class is singled out."""
    count, threshold = len(target.classes), settings.get("threshold")
    if threshold is not None and count > 2:
        raise ValueError(f"--threshold needs two classes, and there are {count}.")
    if settings["probability"] and isinstance(threshold, float) and not 0 < threshold < 1:
        raise ValueError(
            f"With --probability, --threshold lies between 0 and 1; got {threshold:g}."
        )
    if SCORES[settings["scoring"]].needs == "probabilities" and not settings["probability"]:
        raise ValueError(f"--scoring {settings['scoring']} needs --probability.")
    if "positive" not in settings:
        return {"positive": 1 if count == 2 else None}
    return {
        "positive": int(label_positions([settings["positive"]], target.labels, "--positive")[0])
    }


def _class_weight(asked: Any, target: Target) -> Any:
    if asked == "balanced":
        return asked
    try:
        pairs = [p.rpartition("=")[::2] for p in asked.split(",")] if type(asked) is str else asked
        weights = {label: float(weight) for label, weight in dict(pairs).items()}
    except (ValueError, TypeError):
        weights = {}
    if not weights or not all(weight > 0 for weight in weights.values()):
        raise ValueError(
            "--class-weight takes 'balanced' or LABEL=WEIGHT,LABEL=WEIGHT with weights above 0; "
            f"got {asked!r}."
        )
    by_class = np.ones(len(target.classes))
    by_class[label_positions([*weights], target.labels, "--class-weight")] = [*weights.values()]
    return dict(zip(target.classes.tolist(), by_class.tolist(), strict=True))
