"""The scenario's rules, as limits."""

import math
from collections.abc import Iterator

import numpy as np

from planner.core.limit import Limit
from planner.core.scenario import Rule, Scenario
from planner.core.scope import Scope


def rule_limits(scenario: Scenario, scope: Scope) -> Iterator[Limit]:
    for rule in scenario.rules:
        path = f"rules.{rule.name}.where"
        where = True if rule.where is None else scope.condition(rule.where, path)
        matches = np.broadcast_to(where, len(scope.cases))
        lower, upper = _demand(rule, int(np.count_nonzero(matches)))
        yield Limit(rule.name, lower, upper, counts=matches, kind="rule")


def _demand(rule: Rule, matching: int) -> tuple[float, float]:
    """The fewest and the most reviews that a rule allows among its cases."""
    fewest = matching if rule.review == "all" else min(rule.at_least or 0, matching)
    most = 0 if rule.review == "none" else rule.at_most
    return float(fewest), math.inf if most is None else float(most)
