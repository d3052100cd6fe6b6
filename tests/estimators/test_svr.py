import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tests.estimators.oracle import SIZES, data_for
from widemargin import SVR, NuSVR


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_tube_that_holds_every_row_has_no_support_vectors(kernel, container):
    X = container(np.arange(4.0)[:, None])
    model = SVR(kernel=kernel, warm_start=True).fit(X, [0.04, 0.04, 0.10, 0.16])
    assert model.dual_coef_.shape == (1, 0)
    assert_allclose(model.predict(X), 0.10)
    assert_allclose(model.explain(X).groupby("row")["contribution"].sum(), 0.10)
    assert model.fit(X, [0, 1, 2, 3]).certificate_.converged


@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("nu", [0.1, 0.6])
def test_nu_svr_is_the_svr_of_its_own_tube(rows, nu):
    X, y = data_for(NuSVR, rows)
    model = NuSVR(nu=nu, tol=1e-7).fit(X, y)
    errors = np.abs(y - model.predict(X))
    epsilon = errors[model.support_].min()
    assert (errors > epsilon + 1e-6).mean() <= nu <= len(model.support_) / rows
    assert_allclose(
        SVR(epsilon=epsilon, tol=1e-7).fit(X, y).predict(X), model.predict(X), atol=1e-5
    )


@pytest.mark.parametrize("model", [SVR(epsilon=0), NuSVR(nu=1), NuSVR(nu=1e-6)], ids=str)
@pytest.mark.parametrize("rows", [1, *SIZES])
def test_a_constant_target_is_predicted(model, rows):
    X, _ = data_for(SVR, rows)
    assert_allclose(model.fit(X, np.full(rows, 7)).predict(X), 7, atol=1e-3)


@pytest.mark.parametrize("y", [[1, None, 2], [1, np.nan, 2], ["1", "nan", "2"]])
def test_a_missing_target_is_refused(y):
    with pytest.raises(ValueError, match="y contains NaN"):
        SVR().fit([[0], [1], [2]], y)
