"""A regular package, so that a stray `tests` that some wheel installs cannot shadow it."""
