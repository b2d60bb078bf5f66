"""What every way of deciding a day has in common."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Protocol, runtime_checkable

import numpy as np

from planner.core.arrays import NOBODY
from planner.core.errors import InputError, quoted
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.files.own_columns import own_columns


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


class OnArrival:
    """Marks a `LivePolicy`, which decides case by case and never a whole day."""


@dataclass(frozen=True)
class Checked:
    """A user's policy. It is shown a copy of the open cases alone, and its plan must fit."""

    name: str
    policy: Policy

    def decide(self, problem: Problem) -> Plan:
        plan = self.policy.decide(_own_copy(problem))
        fault: str | None = (
            f"is no Plan for the {len(problem):,} open cases. Give each an analyst's position "
            "in the roster, or -1, and block none that is reviewed"
        )
        if _is_complete(plan, problem):
            plan = _with_done_work(plan, problem)
            if not (fault := Evaluation(problem, plan).fault):
                return plan
        on = f" for {problem.day}" if problem.day else ""
        raise InputError(f"The plan that the policy {quoted(self.name)} made{on} {fault}.")


def _own_copy(problem: Problem) -> Problem:
    """Whatever a policy writes into it, the problem that its plan is judged on stays as it was."""
    cases = replace(problem.cases.alone(), cells=own_columns(problem.cases, problem.scenario))
    copy = deepcopy(replace(problem, cases=cases, outlook=None))
    if (outlook := problem.outlook) is None:
        return copy
    return replace(copy, outlook=lambda: outlook().copy())


def _with_done_work(plan: Plan, problem: Problem) -> Plan:
    """A copy, in which the reviews that are made already stand as they were made."""
    copy = deepcopy(replace(plan, sample=None, gap=None))
    analyst_of = copy.analyst_of.astype(np.intp)
    analyst_of[problem.done.cases] = problem.done.analysts
    return replace(copy, analyst_of=analyst_of, blocked=copy.blocked & (analyst_of == NOBODY))


def _is_complete(plan: object, problem: Problem) -> bool:
    if not isinstance(plan, Plan):
        return False
    arrays = (plan.analyst_of, "i"), (plan.blocked, "b"), (plan.alerts, "b"), (plan.priority, "f")
    if not all(
        array is None or (array.shape, array.dtype.kind) == ((len(problem),), kind)
        for array, kind in arrays
    ):
        return False
    on_roster = (plan.analyst_of >= NOBODY) & (plan.analyst_of < len(problem.team))
    return bool(on_roster.all() and not (plan.is_reviewed & plan.blocked).any())
