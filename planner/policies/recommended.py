"""The plan that the product recommends, whichever command asks."""

from functools import partial

from planner.core.problem import Problem
from planner.policies.audit import audited
from planner.policies.optimal import Optimum
from planner.policies.steady import steady
from planner.solver.model import Settings


def recommended(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    """The optimal plan, kept steady where there was an earlier one, with any audit sample."""
    plan = partial(steady, settings=settings, start=start)
    audit = problem.scenario.audit
    return audited(problem, audit, plan) if audit and audit.share else plan(problem)
