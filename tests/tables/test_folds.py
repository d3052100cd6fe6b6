import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from widemargin.tables.dataset import Dataset
from widemargin.tables.folds import spared, splits
from widemargin.tables.target import Target


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 2)), min_size=2, max_size=60))
def test_a_group_is_never_on_both_sides_and_no_class_is_all_spared(rows):
    groups, y = np.array(rows).T
    data = Dataset(y[:, None], Target("y", "classification", y, np.unique(y)), groups=groups)
    folds = splits(data, 4, seed=0)
    for train, test in folds:
        assert len(test)
        assert sorted([*train, *test]) == [*range(len(y))]
        assert not set(groups[train]) & set(groups[test])
    assert not folds or sorted(np.concatenate([test for _, test in folds])) == [*range(len(y))]
    held = spared(data, 4, 1000, np.random.default_rng(0))
    assert not set(groups[held]) & set(np.delete(groups, held))
    assert set(np.delete(y, held)) == set(y)
