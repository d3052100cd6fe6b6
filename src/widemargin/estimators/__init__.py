"""The scikit-learn face: validation, weights and fitted attributes."""
