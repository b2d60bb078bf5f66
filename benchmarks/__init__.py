"""Measure the planner beside other tools: `python -m benchmarks SUITE`."""
