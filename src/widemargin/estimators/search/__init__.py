"""Estimators that choose their own parameters."""

from widemargin.estimators.search.cv import SVCCV, SVRCV

__all__ = ["SVCCV", "SVRCV"]
