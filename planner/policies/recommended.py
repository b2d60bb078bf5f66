"""The plan that the product recommends, whichever command asks."""

from planner.core.problem import Problem
from planner.policies.optimal import Optimum, optimal
from planner.solver.model import Settings


def recommended(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    return optimal(problem, settings, start)
