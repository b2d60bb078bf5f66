"""How much more than the plan's next best use of the time a review of one case gains."""

import math
from typing import Literal, NamedTuple

import numpy as np

from planner.commands.explain.subject import Subject
from planner.core import defaults
from planner.core.arrays import NOBODY, Floats
from planner.policies.modelling import holding, priced_gain
from planner.policies.overload import comparable_plans
from planner.solver.bounds import FEW_OPTIONS, assess
from planner.solver.model import CLOSED_GAP, Model, Settings, relative_gap
from planner.solver.solve import solve


class Advantages(NamedTuple):
    by_analyst: Floats
    """The best plan that gives the case to each of the subject's analysts, less the best that
    leaves it out. Infinite where a limit or a rule decides, whatever the money."""
    method: Literal["re-solving", "prices"]
    exact: bool


def advantages(subject: Subject) -> Advantages:
    """By solving again where that is exact and quick, or where the plan has no prices.

    On a larger day, a solve within the gap can be out by more than the case is worth. Prices are
    closer there.
    """
    problem = subject.problem
    options = np.count_nonzero(subject.model.ceiling > 0) * len(problem.team)
    is_small = len(problem.team) == 1 or options <= FEW_OPTIONS
    # Only the prices know of the audit's reserve.
    if subject.evaluation.shortfall or (is_small and subject.evaluation.plan.sample is None):
        gap = 0.0 if is_small else defaults.GAP
        return _by_solving(subject, Settings(gap=gap))
    return Advantages(_by_prices(subject), "prices", exact=False)


def _by_prices(subject: Subject) -> Floats:
    model = subject.model
    values = priced_gain(model, subject.prices, subject.analysts, subject.item)
    if any(limit.demands_all and subject.needs(limit).any() for limit in model.limits):
        values[:] = math.inf
    for limit in model.limits:
        values[subject.needs(limit) > limit.allowed] = -math.inf
    return values


class _Best(NamedTuple):
    shortfall: float
    gain: float
    proven: bool

    def over(self, other: "_Best") -> float:
        if self.shortfall == other.shortfall:
            return self.gain - other.gain
        return math.inf if self.shortfall < other.shortfall else -math.inf


def _by_solving(subject: Subject, settings: Settings) -> Advantages:
    model, _ = comparable_plans(subject.evaluation, subject.model)
    without = _best_with(subject, model, NOBODY, settings)
    with_each = [_best_with(subject, model, analyst, settings) for analyst in subject.analysts]
    proven = all(best.proven for best in (without, *with_each))
    # What a case would save on a later day is a forecast, and an audit's draw would change.
    fixed = subject.problem.waiting_value is not None or subject.evaluation.plan.sample is not None
    values = np.array([best.over(without) for best in with_each])
    return Advantages(values, "re-solving", exact=proven and not fixed)


def _best_with(subject: Subject, model: Model, analyst: int, settings: Settings) -> _Best:
    """The best plan in which `analyst` has the case."""
    held = subject.held_by(analyst)
    if not assess(model, held).fits:
        return _Best(math.inf, 0.0, proven=True)
    others = solve(holding(model, subject.item, held), settings)
    whole = assess(model, np.maximum(held, others.analyst_of))
    closed = relative_gap(others.gain, others.bound) <= CLOSED_GAP
    return _Best(whole.shortfall, whole.gain, proven=closed and others.status != "time_limit")
