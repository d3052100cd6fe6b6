import numpy as np
import pytest
from scipy import sparse
from sklearn.preprocessing import normalize

from widemargin import LinearSVC


def cross_posted(documents=1500, copies=6, words=20_000):
    """Random texts, of which a few come again, slightly changed, under another label."""
    rng = np.random.default_rng(0)
    X = sparse.random_array((documents, words), density=0.002, rng=rng, format="csr")
    y = rng.integers(3, size=documents)
    again = X[:copies]
    again.data *= 1 + 0.1 * rng.normal(size=again.nnz)
    return normalize(sparse.vstack([X, again])), np.r_[y, (y[:copies] + 1) % 3]


@pytest.mark.parametrize(
    "options", [{"loss": "hinge"}, {"loss": "squared_hinge"}, {"multi_class": "crammer_singer"}]
)
def test_near_copies_with_other_labels_do_not_hold_up_a_fit(options):
    model = LinearSVC(C=100, random_state=0, **options).fit(*cross_posted())
    assert model.certificate_.converged
    assert model.n_iter_ <= 35  # with each row once a sweep: 44, 118 and 169
