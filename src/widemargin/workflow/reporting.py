"""Gathering what the report shows."""

from collections.abc import Sequence
from functools import partial

from scipy.stats import binomtest

from widemargin.plot import report
from widemargin.plot.search import search_map
from widemargin.tables.dataset import Dataset
from widemargin.workflow.description import describe
from widemargin.workflow.holdout import Holdout
from widemargin.workflow.training import Trained
from widemargin.workflow.view import choose_view


def report_page(
    name: str, data: Dataset, trained: Trained, holdout: Holdout | None, notices: Sequence[str]
) -> str:
    model, pictures, interval = trained.model, {}, None
    if trained.search is not None:
        # The page states the choice, with epsilon in the target's units, so the title goes.
        pictures["search"] = report.picture(
            lambda ax: search_map(trained.search, ax=ax).set_title("", loc="left")
        )
    if view := choose_view(model, data, holdout.importance if holdout else {}):
        pictures["boundary"] = report.picture(view.draw, (8, 5.6))
    if holdout and model.task == "classification":
        rows = holdout.scores["rows"]
        right = round(holdout.scores["accuracy"] * rows)
        interval = binomtest(right, rows).proportion_ci(method="wilson")
    elif holdout and model.task == "regression":
        pictures["errors"] = report.picture(
            partial(report.residuals, holdout.truth, holdout.predicted)
        )
    elif holdout:
        pictures["errors"] = report.picture(partial(report.outlier_histogram, holdout.predicted))
    return report.page(
        name=name,
        facts=describe(model),
        holdout=holdout,
        refitted=holdout is not None and holdout.trained is not trained,
        interval=interval,
        pictures=pictures,
        view=view and view.along,
        notices=notices,
    )
