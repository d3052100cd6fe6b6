"""Solvers that keep the weight vector, and stop on the duality gap."""
