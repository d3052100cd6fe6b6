"""Low-rank kernel models."""
