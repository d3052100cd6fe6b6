"""A model on few centres, fitted to another's scores. docs/compression.md gives the method."""
