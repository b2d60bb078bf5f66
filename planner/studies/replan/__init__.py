"""It is noon and things have changed: plan what is still open, and say what moved."""

from planner.studies.replan.study import Replan
from planner.studies.replan.time_left import TimeLeft

__all__ = ["Replan", "TimeLeft"]
