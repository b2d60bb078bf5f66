"""Decide each case as it arrives, and choose the next review when an analyst is free."""
