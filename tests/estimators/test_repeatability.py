"""A result does not depend on the container, the batch, the cache, or who else is running."""

import gc
import multiprocessing
import os
import signal
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.estimators.oracle import FAMILY, SIZES, blobs, data_for, scores
from widemargin import SVC
from widemargin.kernels.rows import dense


def assert_identical(model, other):
    for name in "support_", "dual_coef_", "intercept_":
        assert_array_equal(dense(getattr(model, name)), dense(getattr(other, name)))


def with_zeros(X, density):
    return X * (np.random.default_rng(0).random(X.shape) < density)


@pytest.mark.parametrize("family", FAMILY)
@pytest.mark.parametrize(("classes", "width"), [(2, 4), (3, 150)])
def test_threads_change_no_bit(family, classes, width):
    X, y = data_for(family, 2500, classes, width=width, apart=3)
    one, three = (family(n_jobs=n).fit(X, y) for n in (1, 3))
    assert_identical(one, three)
    assert_array_equal(scores(one, X), scores(three, X))


@pytest.mark.parametrize("family", FAMILY)
@pytest.mark.parametrize("rows", SIZES)
@pytest.mark.parametrize("density", [0.1, 0.9])
def test_the_container_changes_no_bit(family, rows, density):
    X, y = data_for(family, rows, width=40)
    X = with_zeros(X, density)
    expected = family().fit(X, y)
    for container in sparse.csr_array, sparse.coo_matrix, np.asfortranarray, pd.DataFrame:
        model = family().fit(container(X), y)
        assert_identical(model, expected)
        assert_allclose(scores(model, container(X)), scores(expected, X), atol=1e-10)


@pytest.mark.parametrize("fault", ["int64", "unsorted", "halves"])
@pytest.mark.parametrize("rows", SIZES)
def test_untidy_csr_gives_the_dense_model_and_is_left_alone(fault, rows):
    X, y = blobs(rows)
    values, columns = X, np.tile(np.arange(4), (rows, 1))
    if fault == "unsorted":
        values, columns = values[:, ::-1], columns[:, ::-1]
    if fault == "halves":
        values, columns = np.tile(values / 2, 2), np.tile(columns, 2)
    parts = values.ravel(), columns.ravel(), np.arange(rows + 1) * values.shape[1]
    untidy = sparse.csr_array(parts, copy=True)
    assert untidy.indices.dtype == np.int64
    model, expected = SVC().fit(untidy, y), SVC().fit(X, y)
    assert_identical(model, expected)
    assert_allclose(scores(model, untidy), scores(expected, X), atol=1e-10)
    for now, before in zip((untidy.data, untidy.indices, untidy.indptr), parts, strict=True):
        assert_array_equal(now, before)


@pytest.mark.parametrize("family", FAMILY)
def test_a_row_does_not_depend_on_its_batch(family):
    X, y = data_for(family, 700, 3)
    model, batch = family().fit(X, y), np.vstack([X, 1e4 * X[:1]])
    for method in model.predict, lambda rows: scores(model, rows):
        alone = np.concatenate([method(row[None]) for row in X[:40]])
        assert_allclose(method(batch)[:40], alone, rtol=0, atol=1e-11)


def test_the_cache_changes_nothing():
    X, y = blobs(1500, width=300, apart=3)
    small, large = (SVC(cache_size=size).fit(X, y) for size in (1, 4096))
    assert_allclose(scores(small, X), scores(large, X), atol=small.tol)


def test_memory_stays_flat_over_refits():
    X, y = blobs(300)
    model = SVC().fit(X, y)

    def held_after(refits):
        for _ in range(refits):
            model.fit(X, y).predict(X[:30])
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        early, late = held_after(20), held_after(500)
    finally:
        tracemalloc.stop()
    assert late - early < 100_000  # a single leaked vector a fit would be twelve times that


@pytest.fixture(scope="module")
def serial():
    X, y = blobs(2500, 3)
    return X, y, SVC(n_jobs=2).fit(X, y)


def test_fits_in_eight_threads(serial):
    X, y, expected = serial
    with ThreadPoolExecutor(8) as pool:
        for model in pool.map(lambda _: SVC(n_jobs=2).fit(X, y), range(8)):
            assert_identical(model, expected)


def test_fits_in_joblib_workers_on_read_only_memory_maps(serial):
    X, y, expected = serial

    def fit(X, y):
        assert isinstance(X, np.memmap)
        assert not X.flags.writeable
        return SVC().fit(X, y)

    for model in Parallel(2, max_nbytes=0, mmap_mode="r")(delayed(fit)(X, y) for _ in range(2)):
        assert_identical(model, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_a_fork(serial):
    X, y, expected = serial
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_identical(pool.apply_async(SVC(n_jobs=2).fit, (X, y)).get(60), expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_ctrl_c_ends_a_long_fit_and_the_next_one_works(serial, classes):
    X, y, expected = serial
    endless = SVC(C=1e7, gamma=1, n_jobs=2, max_time=30)
    rows = blobs(60_000, classes, apart=0)
    timer = threading.Timer(0.5, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            endless.fit(*rows)
    finally:
        timer.cancel()
    assert not hasattr(endless, "n_features_in_")
    assert_identical(SVC(n_jobs=2).fit(X, y), expected)
