"""Kernel models whose cost grows in step with the rows. Pickles of 0.1 look for them here."""

from widemargin.estimators.nystrom.svc import NystromSVC
from widemargin.estimators.nystrom.svr import NystromSVR

__all__ = ["NystromSVC", "NystromSVR"]
