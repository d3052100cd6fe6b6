"""The working behind `lagrange.solve`."""
