"""Why one case was decided as it was, and what would change that."""

from planner.studies.explain.study import explain_case

__all__ = ["explain_case"]
