"""The scenario's rules, as limits."""

import math
from collections.abc import Iterator

import numpy as np

from planner.core.arrays import Bools
from planner.core.limit import Limit
from planner.core.scenario import Rule, Scenario
from planner.core.scope import Scope


def rule_limits(scenario: Scenario, scope: Scope) -> Iterator[Limit]:
    for rule in scenario.rules:
        matches = matching(rule, scope)
        lower, upper = _demand(rule, int(np.count_nonzero(matches)))
        yield Limit(rule.name, lower, upper, counts=matches, kind="rule")


def matching(rule: Rule, scope: Scope) -> Bools:
    where = True if rule.where is None else scope.condition(rule.where, f"rules.{rule.name}.where")
    return np.broadcast_to(where, len(scope.cases))


def _demand(rule: Rule, matches: int) -> tuple[float, float]:
    """The fewest and the most reviews that a rule allows among its cases."""
    fewest = matches if rule.review == "all" else min(rule.at_least or 0, matches)
    most = 0 if rule.review == "none" else rule.at_most
    return float(fewest), math.inf if most is None else float(most)
