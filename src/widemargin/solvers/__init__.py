"""The optimisation problems, their solvers and their certificates."""
