"""A package, so that no library that installs its own `tests` can stand in for it."""
