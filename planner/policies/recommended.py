"""The plan that the product recommends, whichever command asks."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from planner.core import defaults
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.audit import audited
from planner.policies.optimal import Optimum
from planner.policies.simple import baselines_on
from planner.policies.steady import steady
from planner.solver.model import Settings

_MOST_DAYS_IN_FULL, _CLOSING_GAP = 60, 0.02
"""Where a shift holds only a few cases, the last 2% of a proof takes nine tenths of the time."""


@dataclass(frozen=True)
class Optimal:
    """Review what saves most, today and, with a backlog, on the days to come."""

    settings: Settings = field(default_factory=Settings)

    @classmethod
    def over(cls, days: int, settings: Settings) -> Self:
        """For a study of this many days. Each plan still gives its true gap."""
        is_long = days > _MOST_DAYS_IN_FULL and settings.gap >= defaults.GAP
        return cls(replace(settings, closing_gap=_CLOSING_GAP) if is_long else settings)

    def decide(self, problem: Problem) -> Plan:
        ahead = problem.looking_ahead()
        simple = (Evaluation(ahead, made.plan) for made in baselines_on(problem).values())
        return steady(ahead, self.settings).no_worse_than(simple).plan


def recommended(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    """The optimal plan, kept steady where there was an earlier one, with any audit sample."""
    plan = partial(steady, settings=settings, start=start)
    audit = problem.scenario.audit
    return audited(problem, audit, plan) if audit and audit.share else plan(problem)
