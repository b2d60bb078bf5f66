"""The scenario: what cases cost, who can review them, and the rules that a plan must keep."""

from planner.core.scenario.scenario import Scenario
from planner.core.scenario.sections import (
    Analyst,
    Assumption,
    Audit,
    Backlog,
    Bundle,
    Capacity,
    Columns,
    Costs,
    Deadline,
    InputFormat,
    Labels,
    Rule,
    Sweep,
)
from planner.core.scenario.values import WEEKDAYS, DailyLimit

__all__ = [
    "WEEKDAYS",
    "Analyst",
    "Assumption",
    "Audit",
    "Backlog",
    "Bundle",
    "Capacity",
    "Columns",
    "Costs",
    "DailyLimit",
    "Deadline",
    "InputFormat",
    "Labels",
    "Rule",
    "Scenario",
    "Sweep",
]
