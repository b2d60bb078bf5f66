"""What every way of deciding a day has in common."""

from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from planner.core.arrays import NOBODY
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem


@runtime_checkable
class Policy(Protocol):
    """A way to decide a day. Any object with this method can be planned and backtested."""

    def decide(self, problem: Problem) -> Plan:
        """Choose an action for each open case.

        Args:
            problem: The day's cases, costs, team and limits. It holds no labels.

        Returns:
            A plan that the team can work. It may fall short of the rules.
        """
        ...


@dataclass(frozen=True)
class Checked:
    """A user's policy. It is shown the open cases and no others, and its plan must fit."""

    name: str
    policy: Policy

    def decide(self, problem: Problem) -> Plan:
        plan = self.policy.decide(replace(problem, cases=problem.cases.alone()))
        fault: str | None
        if not _is_complete(plan, problem):
            fault = (
                f"is no Plan for the {len(problem):,} open cases. Give each an analyst's position "
                "in the roster, or -1, and block none that is reviewed"
            )
        elif not (fault := Evaluation(problem, plan).fault):
            return Plan(plan.analyst_of, plan.blocked, alerts=plan.alerts)
        on = f" for {problem.day}" if problem.day else ""
        raise InputError(f"The plan that the policy {self.name!r} made{on} {fault}.")


def _is_complete(plan: object, problem: Problem) -> bool:
    if not isinstance(plan, Plan):
        return False
    arrays = (plan.analyst_of, "i"), (plan.blocked, "b")
    if not all(
        isinstance(array, np.ndarray) and (array.shape, array.dtype.kind) == ((len(problem),), kind)
        for array, kind in arrays
    ):
        return False
    on_roster = (plan.analyst_of >= NOBODY) & (plan.analyst_of < len(problem.team))
    return bool(on_roster.all() and not (plan.is_reviewed & plan.blocked).any())
