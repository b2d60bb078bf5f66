"""The plan that the product recommends, whichever command asks."""

from dataclasses import dataclass, field
from functools import partial

from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.audit import audited
from planner.policies.optimal import Optimum
from planner.policies.simple import baselines_on
from planner.policies.steady import steady
from planner.solver.model import Settings


@dataclass(frozen=True)
class Optimal:
    """Review what saves most, today and, with a backlog, on the days to come."""

    settings: Settings = field(default_factory=Settings)

    def decide(self, problem: Problem) -> Plan:
        ahead = problem.looking_ahead()
        simple = (Evaluation(ahead, made.plan) for made in baselines_on(problem).values())
        return steady(ahead, self.settings).no_worse_than(simple).plan


def recommended(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    """The optimal plan, kept steady where there was an earlier one, with any audit sample."""
    plan = partial(steady, settings=settings, start=start)
    audit = problem.scenario.audit
    return audited(problem, audit, plan) if audit and audit.share else plan(problem)
