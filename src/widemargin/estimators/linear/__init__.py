"""Models that keep their weight vector. Pickles of version 0.1 look for them here."""

from widemargin.estimators.linear.l1 import l1_min_c
from widemargin.estimators.linear.svc import LinearSVC
from widemargin.estimators.linear.svr import LinearSVR

__all__ = ["LinearSVC", "LinearSVR", "l1_min_c"]
