"""Who reviews what today, what that saves, and how it compares with the simple policies."""

from planner.studies.plan.study import Run, plan_day

__all__ = ["Run", "plan_day"]
