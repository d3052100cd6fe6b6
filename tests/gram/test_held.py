import numpy as np

from widemargin.gram.bind import bind
from widemargin.gram.held import ClassBlocks
from widemargin.kernels import RBF


def test_a_pair_from_class_blocks_has_the_same_entries():
    rng = np.random.default_rng(0)
    gram, codes = bind(RBF(), rng.normal(size=(400, 3))), rng.integers(3, size=400)
    rows = np.concatenate([np.flatnonzero(codes == 0), np.flatnonzero(codes == 2)])
    held, some = ClassBlocks(gram, codes, 200).pair(rows), rng.permutation(rows)[:50]
    np.testing.assert_array_equal(held.block(some, rows), gram.block(some, rows))
    coef = rng.normal(size=50)
    np.testing.assert_allclose(held.matvec(some, coef, rows), coef @ gram.block(some, rows))
    assert ClassBlocks(gram, codes, 0.01).pair(rows) is None
