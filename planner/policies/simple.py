"""The rules that teams use today, worked under the same capacity and rules as the plan.

None of them gives a thought to what a case would be worth on a later day.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain, repeat

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from planner.core.arrays import Bools, Floats, is_share
from planner.core.backlog import Aging, working_days_after
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.limit import TOLERANCE
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.core.roster import roster_on
from planner.core.scenario import Scenario
from planner.policies.modelling import best_gains, exceeds_capacity, todays_model
from planner.policies.policy import Policy
from planner.policies.walk import walk

Priority = Callable[[Problem], Floats]
"""A number for each work item. The highest goes first."""

_GRACE = 0.6
"""Seconds."""


@dataclass(frozen=True)
class Ranked:
    """Review in order of priority, for as long as there is room."""

    priority: Priority
    at_a_loss: bool = False
    """Whether it also takes cases whose review costs more than it is expected to save."""

    def decide(self, problem: Problem) -> Plan:
        return problem.once(self._work)

    def _work(self, problem: Problem) -> Plan:
        return in_order(problem, self.priority(problem), at_a_loss=self.at_a_loss)


@dataclass(frozen=True)
class ByScore:
    """Review the alerts, riskiest first."""

    least_risk: float
    """The threshold, on the scale of `Cases.risk`."""

    def decide(self, problem: Problem) -> Plan:
        risk = problem.item_scores
        plan = in_order(problem, risk, risk >= self.least_risk, at_a_loss=True)
        return replace(plan, alerts=problem.cases.risk >= self.least_risk)


@dataclass(frozen=True)
class Threshold:
    """Review the alerts, riskiest first.

    With a backlog, those due soonest go first for as long as every alert might still be reviewed
    in time. So a threshold that the team can keep up with loses no alert to the order of work.
    """

    threshold: float
    """In the score's own units."""

    def decide(self, problem: Problem) -> Plan:
        return problem.once(self._work)

    def _work(self, problem: Problem) -> Plan:
        by_score = ByScore(problem.cases.as_risk(self.threshold))
        if problem.aging is None:
            return by_score.decide(problem)
        alerts = problem.alerts(self.threshold)
        wanted = problem.wanted(alerts)
        if not _may_keep_up(problem, problem.aging, wanted):
            return by_score.decide(problem)
        flagged, waiting = problem.items.combine(np.logical_or, wanted), wanted.copy()
        waiting[problem.done.cases] = False
        items = np.flatnonzero(problem.items.combine(np.logical_or, waiting))
        if not exceeds_capacity(todays_model(problem), items):
            plan = by_score.decide(problem)
            if plan.is_reviewed[wanted].all():
                return plan
        return replace(in_order(problem, _due(problem), flagged, at_a_loss=True), alerts=alerts)


def in_order(
    problem: Problem, priority: Floats, among: Bools | bool = True, *, at_a_loss: bool = False
) -> Plan:
    """Required reviews first, and then the items `among`, from the highest priority down."""
    chosen = walk(todays_model(problem), priority, among, at_a_loss=at_a_loss)
    return replace(Plan.reviewing(problem, chosen), priority=problem.items.spread(priority))


def plan_by_priority(problem: Problem, priorities: ArrayLike) -> Plan:
    """Review the cases whose priority is above zero, highest first, for as long as there is room.

    Reviews that rules demand come first. Each case goes to the analyst with room who saves most on
    it, and a bundle has the priority of its highest case.

    Args:
        problem: The day to decide.
        priorities: A number for each row of `problem.table`, or one for all. A Series that has the
            table's index, or the ids as its index, may be in any order.
    """
    by_item = problem.items.combine(np.maximum, priorities_by_case(problem, priorities))
    return in_order(problem, by_item, by_item > 0, at_a_loss=True)


def priorities_by_case(problem: Problem, priorities: ArrayLike) -> Floats:
    if isinstance(priorities, pd.Series) and len(priorities) == len(problem):
        for labels in pd.RangeIndex(len(problem)), problem.cases.ids:
            if (rows := labels.get_indexer(priorities.index)).min(initial=0) >= 0:
                priorities = priorities.iloc[np.argsort(rows)]
                break
    wanted = f"Give one number for each of the {len(problem):,} open cases."
    try:
        values = np.asarray(priorities, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"the priorities are not numbers. {wanted}") from None
    if values.shape not in ((), (len(problem),), (len(problem), 1)):
        raise InputError(f"the priorities have the shape {values.shape}. {wanted}")
    values = np.broadcast_to(values.ravel(), len(problem))
    if (missing := np.isnan(values)).any():
        raise InputError(
            f"{problem.cases.locate(int(missing.argmax()))} has no priority. {wanted} "
            "A case with 0 is not reviewed."
        )
    return values


def thresholds_in_use(scenario: Scenario, score: Floats) -> dict[str, float]:
    """Today's rules by policy name. Unless the scenario says, 0.5 where scores are in 0..1."""
    thresholds = scenario.thresholds
    if thresholds is None:
        thresholds = (0.5,) if is_share(score) else ()
    return {f"threshold_{np.format_float_positional(t, trim='-')}": t for t in thresholds}


def baselines(scenario: Scenario, score: Floats) -> dict[str, Policy]:
    """The policies that stand beside every plan, by name."""
    thresholds = {name: Threshold(at) for name, at in thresholds_in_use(scenario, score).items()}
    return {**thresholds, **RANKINGS, **(BY_WAITING_TIME if scenario.backlog else {})}


def baselines_on(problem: Problem, due: float = math.inf) -> dict[str, Evaluation]:
    """All but the first are left out once they would end well past `due`.

    One that was cut short instead would flatter the plan.
    """
    made: dict[str, Evaluation] = {}
    longest = 0.0
    for name, policy in baselines(problem.scenario, problem.cases.score).items():
        started = time.monotonic()
        if made and started + longest > due + _GRACE:
            break
        made[name] = Evaluation(problem, policy.decide(problem))
        longest = max(longest, time.monotonic() - started)
    return made


def best_gain(problem: Problem) -> Floats:
    """(items,) The most that any analyst would save over the best unreviewed action."""
    return problem.once(_best_gains)[0]


def _best_gain_per_minute(problem: Problem) -> Floats:
    return problem.once(_best_gains)[1]


def _best_gains(problem: Problem) -> tuple[Floats, Floats]:
    return best_gains(todays_model(problem))


def _risk(problem: Problem) -> Floats:
    return problem.item_scores


def _miss_cost(problem: Problem) -> Floats:
    return np.broadcast_to(problem.items.combine(np.add, problem.costs.miss), problem.items.count)


def _age(problem: Problem) -> Floats:
    assert problem.aging is not None
    return problem.items.combine(np.maximum, problem.aging.age) + _risk_rank(problem)


def _due(problem: Problem) -> Floats:
    assert problem.aging is not None
    return _risk_rank(problem) - problem.items.combine(np.minimum, problem.aging.days_left)


def _risk_rank(problem: Problem) -> Floats:
    """From 0 to under 1, to order the items of one day."""
    return np.unique(problem.item_scores, return_inverse=True)[1] / max(1, problem.items.count)


def _may_keep_up(problem: Problem, aging: Aging, wanted: Bools) -> bool:
    """False where the work due by some day exceeds the whole team's capacity until then."""
    quickest = problem.effort.across(np.minimum) / problem.team.speed.max()
    days_left, minutes = aging.days_left[wanted], np.broadcast_to(quickest, len(problem))[wanted]
    due = np.cumsum([np.bincount(days_left, minutes), np.bincount(days_left)], axis=1).T
    later = (
        repeat(None) if problem.day is None else working_days_after(problem.day, problem.scenario)
    )
    rosters = chain([problem.team.roster], (roster_on(day, problem.scenario) for day in later))
    capacity = np.zeros(2)
    for work, roster in zip(due, rosters, strict=False):
        capacity += roster.total.minutes * (1 + TOLERANCE), np.floor(roster.total.cases)
        if (work > capacity).any():
            return False
        if (due[-1] <= capacity).all():
            break
    return True


RANKINGS = {
    "top_score": Ranked(_risk, at_a_loss=True),
    "top_miss_cost": Ranked(_miss_cost, at_a_loss=True),
    "top_value": Ranked(best_gain),
    "value_per_minute": Ranked(_best_gain_per_minute),
}
BY_WAITING_TIME = {"oldest_first": Ranked(_age), "earliest_due": Ranked(_due)}
