"""Users' tables: reading files, what their cells mean, and the features that they become."""
