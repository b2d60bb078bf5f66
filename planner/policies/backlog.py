"""What a backlog changes: which mandatory cases can wait, and what waiting is worth."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.backlog import Aging
from planner.core.evaluation import Evaluation
from planner.core.problem import Problem
from planner.policies.modelling import as_model, holding
from planner.policies.overload import ENOUGH_PERCENT, solve_easing
from planner.policies.simple import in_order
from planner.policies.walk import walk
from planner.solver.estimate import CapPrices
from planner.solver.model import Model, Settings

PATIENCE = 0.98
"""A forecast is worth a little less than a review today, so no time is left idle on a tie."""

_FURTHEST_DAY = 10
_MORE_URGENT_BY = 4.0

_ROUGHLY = Settings(gap=0.03, closing_gap=1.0)
"""Urgency is a rule of thumb, so it is not worth a proof."""


def with_mandates_that_fit(problem: Problem, until: float = math.inf) -> Problem:
    """Where mandatory cases exceed the day, demand those due first and postpone the others."""
    if (aging := problem.aging) is None:
        return problem
    mandatory = problem.counted_by(problem.mandates)
    # No later day will lift a rule that forbids the review, so that clash is reported now.
    can_wait = mandatory & (aging.days_left > 0) & ~problem.forbidden
    can_wait[problem.done.cases] = False
    if problem.escalated is not None:
        can_wait &= ~problem.escalated
    if not can_wait.any():
        return problem
    longest = problem.items.combine(np.add, problem.effort.across(np.minimum))
    longest = np.broadcast_to(longest, problem.items.count)
    if not Evaluation(problem, in_order(problem, longest, among=False)).shortfall:
        return problem.postponing(np.zeros(len(problem), dtype=bool))
    due = problem.postponing(can_wait)
    model = as_model(due)
    # Weighing by work leaves as little as possible for the days that are closest.
    work = problem.effort.rows.min(axis=0) if problem.effort.rows.all() else 1.0
    urgency = mandatory * work * _MORE_URGENT_BY ** -np.minimum(aging.days_left, _FURTHEST_DAY)
    urgency = problem.items.combine(np.add, urgency)

    by_urgency = model.gaining(urgency)
    chosen = solve_easing(due, by_urgency, replace(_ROUGHLY, until=until)).solution.analyst_of
    rest = holding(by_urgency, np.flatnonzero(chosen != NOBODY), chosen)
    chosen = np.maximum(chosen, walk(rest, urgency, urgency > 0, at_a_loss=False))
    analyst_of = problem.items.spread(chosen)
    waits = can_wait & (analyst_of == NOBODY)
    if waits.any() and _shares_out_minutes(model):
        spared = _least_urgent(due, model, (chosen != NOBODY) & (urgency > 0), aging.days_left)
        waits |= can_wait & problem.items.spread(spared)
    # The day is nearly full, so a solver might never find another way to fit the rest.
    return replace(problem, room_for_mandates=analyst_of).postponing(waits)


def _shares_out_minutes(model: Model) -> bool:
    return sum(limit.unit == "minutes" and limit.analyst is not None for limit in model.limits) > 1


def _least_urgent(due: Problem, model: Model, chosen: Bools, days_left: Ints) -> Bools:
    """The items in the last 1% of the chosen work, which may give way as on any overloaded day.

    With every shift full to the brim, cases would go to whom they fit, whatever that saves.
    """
    minutes = np.broadcast_to(model.least_effort, len(chosen)) * chosen
    items = np.flatnonzero((minutes > 0) & ~due.items.combine(np.logical_or, due.required))
    gain, days = model.ceiling[items], due.items.combine(np.minimum, days_left)[items]
    items = items[np.lexsort((gain, gain <= 0, -days))]
    spared = np.zeros(len(chosen), dtype=bool)
    spared[items] = minutes[items].cumsum() <= minutes.sum() * (1 - ENOUGH_PERCENT / 100)
    # No policy would choose a review that saves nothing, so those stay demanded.
    return spared & (model.ceiling > 0)


class Margin(NamedTuple):
    """What a review on a later day saves beyond the price of its room. Each array is (cases,)."""

    saving: Floats
    """Zero where that is nothing."""
    benefit: Floats
    """The part of the review's saving that decays."""

    def at(self, cases: Ints, share: Floats) -> Floats:
        """Once only this share of the benefit is left."""
        return self.saving[cases] - (1 - share) * self.benefit[cases]


class Tomorrow:
    """Today's cases on a later working day."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.model = problem, as_model(problem)
        self.fruitless = replace(problem, costs=problem.costs.decayed(np.zeros(1)))

    def margin(self, prices: CapPrices) -> Margin:
        margin = Margin(*np.zeros((2, len(self.problem))))
        cases, analysts, surplus = prices.paying(self.model)
        saving, lost = (
            problem.review_saving(analysts, cases).weighted(problem.probability[cases])
            for problem in (self.problem, self.fruitless)
        )
        margin.saving[cases], margin.benefit[cases] = surplus, saving - lost
        return margin


def worth_keeping(today: Problem, aging: Aging) -> Ints:
    """The cases that would wait if they were passed, and whose review may pay."""
    waits = (aging.days_left > 0) & (today.unreviewed_saving == 0) & ~today.required
    return np.flatnonzero(waits & today.items.spread(as_model(today).ceiling > 0))


def waiting_values(cases: Ints, aging: Aging, futures: Sequence[Margin]) -> Floats:
    """What each of `cases` is expected to save if it is passed today and reviewed once that pays.

    On its last day a case is reviewed if it beats that future's prices; on a day before, if that
    also beats waiting longer.
    """
    values = np.zeros(len(aging.age))
    if not futures:
        return values
    cases = cases[np.any([future.saving[cases] > 0 for future in futures], axis=0)]
    worth = np.zeros(len(cases))
    for later in range(min(_FURTHEST_DAY, aging.days_left.max(initial=0)), 0, -1):
        share = aging.daily_share[cases] ** (later - 1)
        best = np.mean([np.maximum(future.at(cases, share), worth) for future in futures], axis=0)
        worth = np.where(aging.days_left[cases] >= later, PATIENCE * best, 0.0)
    values[cases] = worth
    return values
