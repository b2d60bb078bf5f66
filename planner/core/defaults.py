"""Defaults that the command line and the API share. Kept free of imports, so `--help` is quick."""

GAP = 0.0005
TIME_LIMIT = 30.0
STABILITY = 0.01
