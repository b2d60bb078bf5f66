"""Replan at noon, and count the results on Friday."""
