"""Evaluate thresholds, and the team that they need."""
