"""Putting our estimators under the names of `sklearn.svm`.

The module that defines scikit-learn's classes is left alone. Pickles name a class by that module,
so each side's models are written and read as themselves, patched or not.
"""

from typing import Any

import sklearn.svm

import widemargin

ESTIMATORS = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR")
_displaced: dict[str, Any] = {}


def patch_sklearn() -> None:
    """Make `sklearn.svm` give widemargin's seven estimators and `l1_min_c`.

    Call it before importing the code that should use them: a module that has already run
    `from sklearn.svm import SVC` keeps what it got. A second call changes nothing.

    See Also
    --------
    unpatch_sklearn : Undoes the patch.
    from_sklearn : Converts a model that scikit-learn has trained already.

    Examples
    --------
    >>> import sklearn.svm, widemargin
    >>> widemargin.patch_sklearn()
    >>> sklearn.svm.SVC is widemargin.SVC
    True
    >>> widemargin.unpatch_sklearn()
    """
    for name in (*ESTIMATORS, "l1_min_c"):
        _displaced.setdefault(name, getattr(sklearn.svm, name))
        setattr(sklearn.svm, name, getattr(widemargin, name))


def unpatch_sklearn() -> None:
    """Undo `patch_sklearn`, if it was called.

    Models that were made meanwhile, and names that were imported, stay widemargin's.

    See Also
    --------
    patch_sklearn : Puts widemargin's estimators under the names of `sklearn.svm`.

    Examples
    --------
    >>> import sklearn.svm, widemargin
    >>> widemargin.patch_sklearn()
    >>> widemargin.unpatch_sklearn()
    >>> sklearn.svm.SVC is widemargin.SVC
    False
    """
    while _displaced:
        setattr(sklearn.svm, *_displaced.popitem())
