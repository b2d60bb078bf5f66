"""Calibrate a score, and test the plan on days that it has not seen."""
