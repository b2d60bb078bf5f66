"""One function for each command: load, run a study, return a result."""
