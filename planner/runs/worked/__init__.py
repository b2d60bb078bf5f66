"""Runs that were worked, read together with what was reported of them into one log."""
