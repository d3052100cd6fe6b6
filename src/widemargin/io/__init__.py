"""Data files, model files and exports."""
