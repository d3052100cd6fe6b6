"""Shapley values: each column's share of a score. docs/shapley.md gives the methods."""
