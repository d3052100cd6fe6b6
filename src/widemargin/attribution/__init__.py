"""Shapley values: each column's share of a score. docs/guides/explain.md gives the methods."""
