"""What a backlog changes: which mandatory cases can wait, and what waiting is worth."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.backlog import Aging
from planner.core.problem import Problem
from planner.policies.modelling import as_model, priced_gain
from planner.policies.overload import solve_easing
from planner.solver.model import Settings

ROUGHLY = Settings(gap=0.01)

PATIENCE = 0.98
"""A forecast is worth a little less than a review today, so no time is left idle on a tie."""

_FURTHEST_DAY = 10
_MORE_URGENT_BY = 4.0


def with_mandates_that_fit(problem: Problem) -> Problem:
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
    due = problem.postponing(can_wait)
    model = as_model(due)
    # Weighing by work leaves as little as possible for the days that are closest.
    work = problem.effort.rows.min(axis=0) if problem.effort.rows.all() else 1.0
    urgency = mandatory * work * _MORE_URGENT_BY ** -np.minimum(aging.days_left, _FURTHEST_DAY)
    urgency = problem.items.combine(np.add, urgency)

    def gain(analysts: Ints, items: Ints) -> Floats:
        return np.where(np.isfinite(model.gain(analysts, items)), urgency[items], -np.inf)

    ceiling = np.where(np.isfinite(model.ceiling), urgency, -np.inf)
    by_urgency = replace(model, gain=gain, ceiling=ceiling, base=0.0)
    chosen = solve_easing(due, by_urgency, Settings(gap=0.0)).solution
    return problem.postponing(can_wait & problem.items.spread(chosen.analyst_of == NOBODY))


def waiting_values(
    today: Problem, aging: Aging, futures: Sequence[tuple[Problem, Floats]]
) -> Floats:
    """What each case is expected to save if it is passed today and reviewed once that pays.

    Each future is today's cases on a later working day, with the prices that its limits might have.
    On its last day a case is reviewed if it beats those prices; on a day before, if that also beats
    waiting longer.
    """
    waits = (aging.days_left > 0) & (today.unreviewed_saving == 0) & ~today.required
    cases = np.flatnonzero(waits & today.items.spread(as_model(today).ceiling > 0))
    worth = np.zeros(len(cases))
    margins = [_Margin(future, prices, cases) for future, prices in futures]
    for later in range(min(_FURTHEST_DAY, aging.days_left.max(initial=0)), 0, -1):
        share = aging.daily_share[cases] ** (later - 1)
        best = np.mean([np.maximum(margin.at(share), worth) for margin in margins], axis=0)
        worth = np.where(aging.days_left[cases] >= later, PATIENCE * best, 0.0)
    values = np.zeros(len(today))
    values[cases] = worth
    return values


class _Margin:
    """What a review on a later day saves beyond the price of the room that it takes."""

    def __init__(self, future: Problem, prices: Floats, cases: Ints) -> None:
        model = as_model(future)
        fruitless = replace(future, costs=future.costs.decayed(np.zeros(1)))
        self.margin, self.benefit = np.full(len(cases), -np.inf), np.zeros(len(cases))
        for analyst in np.arange(len(model.speed))[:, None]:
            margin = priced_gain(model, np.maximum(prices, 0), analyst, cases)
            lost = fruitless.review_saving(analyst, cases).weighted(future.probability[cases])
            saving = future.review_saving(analyst, cases).weighted(future.probability[cases])
            self.benefit = np.where(margin > self.margin, saving - lost, self.benefit)
            self.margin = np.maximum(margin, self.margin)

    def at(self, share: Floats) -> Floats:
        """Once only this share of the benefit is left."""
        return self.margin - (1 - share) * self.benefit
