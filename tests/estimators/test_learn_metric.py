import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold

import widemargin as wm
from widemargin.kernels import Laplacian


def rings(count, width=12, seed=0):
    X = np.random.default_rng(seed).normal(size=(count, width))
    return X, 1 * (X[:, 0] ** 2 + X[:, 1] ** 2 > 1.4)


@pytest.mark.parametrize(
    ("kernel", "container"),
    [("rbf", pd.DataFrame), (Laplacian(), np.asarray), ("rbf", sparse.csr_matrix)],
)
def test_noise_columns_stop_counting(kernel, container):
    (X, y), (new, truth) = rings(200), rings(1000, seed=1)
    plain, learnt = (
        wm.SVCCV(kernel=kernel, cv=3, learn_metric=learns).fit(container(X), y)
        for learns in (False, True)
    )
    assert 1 - learnt.score(container(new), truth) < (1 - plain.score(container(new), truth)) / 2
    assert learnt.relevance_[:2].sum() > 0.9
    assert learnt.certificate_.converged
    assert learnt.best_score_ == [s["score"] for s in learnt.steps_ if s["kept"]][-1]
    assert (learnt.C_, learnt.gamma_) == (
        learnt.best_estimator_.C,
        learnt.best_estimator_.kernel.gamma,
    )
    assert container is not sparse.csr_matrix or learnt.best_estimator_.kernel.W.ndim == 1
    assert not hasattr(learnt.set_params(learn_metric=False).fit(X, y), "relevance_")


def test_a_slanted_ridge_gets_a_full_matrix_and_given_values_are_kept():
    X = rings(150, 6)[0]
    search = wm.SVRCV(
        Cs=[3, 30], gammas=[0.05], epsilons=[0.02], cv=GroupKFold(3), learn_metric=True
    )
    search.set_params(scoring="neg_mean_absolute_error")
    search.fit(X, np.sin(X.sum(axis=1) / 1.5), groups=np.arange(150) // 2)
    direction = np.linalg.svd(search.best_estimator_.kernel.W)[0][:, 0]
    assert abs(direction.sum()) / np.sqrt(6) > 0.98
    assert (search.C_ in (3, 30), search.gamma_, search.epsilon_) == (True, 0.05, 0.02)
    assert -0.3 < search.best_score_ < 0


def test_on_shuffled_labels_the_score_is_chance():
    X, y = rings(200, 200)[0], np.arange(200) % 2
    search = wm.SVCCV(cv=3, learn_metric=True).fit(X, y)
    assert max(step["score"] for step in search.steps_) < 0.61  # three standard errors


def test_probabilities_are_calibrated_on_rows_that_did_not_shape_the_metric():
    def noisy(count, seed):
        X, y = rings(count, 30, seed)
        return X, np.where(np.arange(count) % 6, y, 1 - y)

    (X, y), (new, truth) = noisy(400, 0), noisy(2000, 1)
    options = {"probability": True, "random_state": 0}
    search = wm.SVCCV(cv=3, learn_metric=True, **options).fit(X, y)
    naive = wm.SVC(C=search.C_, kernel=search.best_estimator_.kernel, **options).fit(X, y)
    assert log_loss(truth, search.predict_proba(new)) < log_loss(truth, naive.predict_proba(new))


@pytest.mark.parametrize("kernel", ["linear", "precomputed", Laplacian(norm=1)])
def test_other_kernels_are_refused(kernel):
    with pytest.raises(ValueError, match="learn_metric needs a kernel"):
        wm.SVCCV(kernel=kernel, learn_metric=True).fit(*rings(20))
