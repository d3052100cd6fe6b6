"""Groups of options. Each is a function whose parameters become a command's."""

import functools
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from widemargin.cli.errors import reported

_role = functools.partial(
    Option, rich_help_panel="Columns, by name or position", metavar="COLUMN", show_default=False
)
_model = functools.partial(Option, rich_help_panel="Model", show_default=False)
_run = functools.partial(Option, rich_help_panel="Running", show_default=False)

KernelName = Literal[
    "rbf", "linear", "poly", "sigmoid", "laplacian", "chi2", "mahalanobis", "overlap", "spectrum",
    "auto",
]  # fmt: skip
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Device = Annotated[str, _run(help="cpu (the default), cuda, cuda:1 or mps.")]
ModelFile = Annotated[
    Path, Argument(metavar="MODEL", help="A widemargin or LIBSVM model file.", readable=False)
]


def roles(
    target: Annotated[
        list[str] | None, _role(help="What to predict. Default: the last column.")
    ] = None,
    weight: Annotated[str | None, _role(help="How much each row counts.")] = None,
    group: Annotated[
        list[str] | None, _role(help="Rows that belong together, such as one patient's.")
    ] = None,
    ignore: Annotated[list[str] | None, _role(help="Leave out: a,b or repeated.")] = None,
    categorical: Annotated[list[str] | None, _role(help="Read as categories.")] = None,
    numeric: Annotated[list[str] | None, _role(help="Read as numbers.")] = None,
    text: Annotated[list[str] | None, _role(help="Read as free text.")] = None,
    task: Annotated[
        Literal["classification", "regression", "outliers"] | None,
        _model(metavar="TASK", help="classification, regression or outliers. Default: inferred."),
    ] = None,
) -> Any:
    from widemargin.tables.dataset import Roles

    return Roles(
        target=only(target, "--target"),
        weight=weight,
        group=only(group, "--group"),
        ignore=ignore or (),
        categorical=categorical or (),
        numeric=numeric or (),
        text=text or (),
        task=task,
    )


def only(values: list[str] | None, option: str) -> str | None:
    """The value of an option that takes one column, where the last would win in silence."""
    from widemargin.tables.frames import several

    if len(set(values or ())) > 1:
        raise several(option, len(set(values or ())))
    return values[0] if values else None


def settings(
    kernel: Annotated[
        KernelName | None,
        _model(
            metavar="KERNEL",
            help="auto chooses the scaling, the kernel and the weight of each column. Or "
            "rbf (the default), linear (the default for text alone), poly, sigmoid, "
            "laplacian, chi2, mahalanobis, overlap (for categories) or spectrum (for sequences).",
        ),
    ] = None,
    C: Annotated[float | None, _model("-C", help="The cost of errors. Default: searched.")] = None,
    gamma: Annotated[
        float | None, _model(help="The kernel's sharpness. Default: searched.")
    ] = None,
    hard_margin: Annotated[bool, _model("--hard-margin", help="Allow no errors: -C inf.")] = False,
    degree: Annotated[int | None, _model(help="Of the poly kernel. Default: 3.")] = None,
    coef0: Annotated[float | None, _model(help="Of poly and sigmoid. Default: 0.")] = None,
    kmer: Annotated[int | None, _model(help="Spectrum's substring length. Default: 3.")] = None,
    epsilon: Annotated[
        float | None, _model(help="Regression: errors that cost nothing, in the target's units.")
    ] = None,
    nu: Annotated[
        float | None, _model(help="Outliers: the share of new, normal rows to flag. Default: 0.05.")
    ] = None,
    slack_power: Annotated[float | None, _model(help="1 for hinge loss, 2 for squared.")] = None,
    multi_class: Annotated[
        Literal["ovo", "ovr"] | None, _model(help="One versus one (the default) or versus all.")
    ] = None,
    class_weight: Annotated[str | None, _model(help="'balanced', or such as yes=5,no=1.")] = None,
    probability: Annotated[
        bool | None, _model("--probability", help="Calibrate class probabilities.")
    ] = None,
    positive: Annotated[
        str | None, _model(metavar="LABEL", help="The class to find. Default: the second of two.")
    ] = None,
    scoring: Annotated[
        str | None,
        _model(
            metavar="NAME",
            help="What the search aims at: accuracy (the default), balanced_accuracy, f1, "
            "roc_auc, average_precision, log_loss and others; r2 (the default), mae, rmse or mape.",
        ),
    ] = None,
    threshold: Annotated[
        str | None,
        _model(
            metavar="VALUE",
            help="The probability or score from which to predict --positive, or a goal such as "
            "recall=0.9, precision=0.8 or specificity=0.95.",
        ),
    ] = None,
    rank: Annotated[
        int | None, _model(min=1, metavar="N", help="A low-rank kernel, for very many rows.")
    ] = None,
    scale: Annotated[
        Literal["standard", "power", "range", "maxabs", "none"] | None,
        _model(
            metavar="METHOD",
            help="standard, power (for skewed columns), range, maxabs or none. "
            "Default: by the data.",
        ),
    ] = None,
    folds: Annotated[
        int | None, _run(min=2, metavar="N", help="Of the search. Default: 5.")
    ] = None,
    max_time: Annotated[
        float | None, _run(metavar="SECONDS", help="End a search or a fit with its best so far.")
    ] = None,
    n_jobs: Annotated[int | None, _run("--jobs", help="Threads. Default: all cores.")] = None,
    device: Device = "cpu",
    seed: Annotated[int, _run(min=0, metavar="N", help="For folds and samples. Default: 0.")] = 0,
) -> Any:
    asked = dict(locals())
    from widemargin.tables.settings import given

    asked |= {"random_state": asked.pop("seed"), "verbose": sys.stderr.isatty()}
    if asked.pop("hard_margin"):
        if C is not None:
            raise ValueError("--hard-margin is -C inf. Give one or the other.")
        asked["C"] = float("inf")
    return {name: asked[name] for name in given(asked)}


def with_groups(
    *groups: Callable[..., Any],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """A command's parameter named after a group gives way to the group's, and gets its result."""
    members = {group.__name__: inspect.signature(group).parameters for group in groups}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            with reported():
                for group in groups:
                    own = {name: given.pop(name) for name in members[group.__name__]}
                    given[group.__name__] = group(**own)
                command(**given)

        parameters = [
            member.replace(kind=member.KEYWORD_ONLY)
            for name, parameter in inspect.signature(command).parameters.items()
            for member in members.get(name, {name: parameter}).values()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
