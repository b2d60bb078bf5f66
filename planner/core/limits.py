"""Capacity and rules, compiled into the rows that every policy obeys."""

import math
from collections.abc import Iterator

import numpy as np

from planner.core.limit import Limit
from planner.core.roster import Roster
from planner.core.scenario import Rule, Scenario
from planner.core.scope import Scope


def capacity_limits(roster: Roster, cases: int) -> Iterator[Limit]:
    each = np.broadcast_to(1, cases)
    personal = [(shift.name, shift.allowance, index) for index, shift in enumerate(roster.shifts)]
    for owner, allowance, analyst in [*personal, ("capacity", roster.team, None)]:
        if math.isfinite(allowance.minutes):
            yield Limit(f"{owner} minutes", upper=allowance.minutes, analyst=analyst)
        if math.isfinite(allowance.cases):
            yield Limit(f"{owner} cases", upper=allowance.cases, counts=each, analyst=analyst)


def rule_limits(scenario: Scenario, scope: Scope, cases: int) -> Iterator[Limit]:
    for rule in scenario.rules:
        path = f"rules.{rule.name}.where"
        where = True if rule.where is None else scope.condition(rule.where, path)
        matches = np.broadcast_to(where, cases)
        lower, upper = _demand(rule, int(np.count_nonzero(matches)))
        yield Limit(rule.name, lower, upper, counts=matches, kind="rule")


def _demand(rule: Rule, matching: int) -> tuple[float, float]:
    """The fewest and the most reviews that a rule allows among its cases."""
    fewest = matching if rule.review == "all" else min(rule.at_least or 0, matching)
    most = 0 if rule.review == "none" else rule.at_most
    return float(fewest), math.inf if most is None else float(most)
