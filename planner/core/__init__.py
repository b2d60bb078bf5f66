"""Scenarios, cases, costs, limits and the evaluation of a plan."""
