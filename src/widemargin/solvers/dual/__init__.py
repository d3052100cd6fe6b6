"""SMO and the loops around it, for the one problem of `solvers.problem`."""
