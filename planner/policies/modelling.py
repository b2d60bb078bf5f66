"""A problem in the solver's terms: work items, gains, and the room that is left."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from planner.core.arrays import EVERY, Floats, Grid, Index, Ints, pick
from planner.core.costs import Reviewer, net
from planner.core.limit import Limit
from planner.core.problem import Problem
from planner.core.team import Team
from planner.solver.bounds import uses
from planner.solver.formulation import worthwhile_items
from planner.solver.model import GradedGain, Model


def as_model(problem: Problem) -> Model:
    """A review's gain is what it saves over leaving the case unreviewed."""
    items, done = problem.items, problem.done
    forgone = problem.unreviewed_saving
    if problem.waiting_value is not None:
        forgone = forgone + problem.waiting_value
    handles = _still_open(problem)
    gains = _Gains(problem, handles, forgone if forgone.any() else None)
    base = forgone.sum()
    if len(done.cases):
        base += gains.of(problem.team.reviewer(done.analysts, done.cases), done.cases).sum()
    eligible = replace(handles, rows=items.combine(np.logical_and, handles.rows))
    return Model(
        gain=GradedGain(_grades(problem.team), partial(items.total, gains.of_options), eligible),
        ceiling=items.combine(np.add, gains.ceiling()),
        eligible=eligible,
        effort=replace(problem.effort, rows=items.combine(np.add, problem.effort.rows)),
        speed=problem.team.speed,
        limits=tuple(_room_left(problem)),
        base=float(base),
    )


def todays_model(problem: Problem) -> Model:
    """With no thought for later days. It is made once, however many policies ask."""
    return problem.once(_without_waiting)


def _without_waiting(problem: Problem) -> Model:
    return as_model(replace(problem, waiting_value=None))


@dataclass(frozen=True)
class _Gains:
    """What reviews gain, case by case."""

    problem: Problem
    handles: Grid
    forgone: Floats | None
    """What each case saves without a review today. None where that is nothing."""

    def of(self, reviewer: Reviewer, cases: Index) -> Floats:
        problem = self.problem
        saving = problem.costs.of_review(cases, reviewer).weighted(problem.probability[cases])
        return saving if self.forgone is None else net(saving, pick(self.forgone, cases))

    def of_options(self, analysts: Ints, cases: Ints) -> Floats:
        return self.of(self.problem.team.reviewer(analysts, cases), cases)

    def ceiling(self) -> Floats:
        """(cases,) No analyst gains more."""
        ceiling = self.of(self.problem.team.ideal_reviewer(EVERY), EVERY)
        np.copyto(ceiling, -np.inf, where=~self.handles.across(np.logical_or))
        return ceiling


def _grades(team: Team) -> Ints:
    """Formulas that are written alike share a row of their grid."""
    terms = team.review_cost, team.catch_rate, team.false_block_rate
    first: dict[tuple[int, ...], int] = {}
    keys = zip(*(grid.row_of.tolist() for grid in terms), strict=True)
    return np.array([first.setdefault(key, analyst) for analyst, key in enumerate(keys)])


def _still_open(problem: Problem) -> Grid:
    closed = problem.forbidden.copy()
    closed[problem.done.cases] = True
    handles = problem.team.handles
    return replace(handles, rows=handles.rows & ~closed) if closed.any() else handles


def _room_left(problem: Problem) -> Iterator[Limit]:
    """The limits on items, once done work has taken its part."""
    items, done = problem.items, problem.done
    still_open = np.ones(len(problem), dtype=bool)
    still_open[done.cases] = False
    sizes = problem.item_sizes
    for limit in problem.limits:
        if limit.counts is None:
            counts = None
        elif limit.kind == "capacity":
            counts = sizes
        else:
            counts = items.count_of(limit.counts & still_open if len(done.cases) else limit.counts)
        left = limit.after(done.use_of(limit))
        if left.pool is not None:
            left = replace(left, pool=left.pool.for_items(items.combine))
        yield left if counts is left.counts else replace(left, counts=counts)


def best_gains(model: Model) -> tuple[Floats, Floats]:
    """Each item's best gain, and best gain a minute, over the analysts who may take it.

    An item that no analyst gains on, and no rule asks for, gets its ceiling for both.
    """
    analysts = _fastest_of_each_kind(model)[:, None]
    timed = model.effort.rows.any()
    gain, rate = model.ceiling.copy(), model.ceiling.copy()
    candidates = worthwhile_items(model)
    for items in np.array_split(candidates, 1 + len(candidates) * len(analysts) // 2**16):
        gains = model.gain(analysts, items)
        gain[items] = gains.max(axis=0)
        # The floor ranks a review that takes no time first, and divides nothing by zero.
        minutes = np.maximum(model.minutes(analysts, items), 1e-9) if timed else 1.0
        rate[items] = (gains / minutes).max(axis=0)
    return gain, rate


def _fastest_of_each_kind(model: Model) -> Ints:
    by_speed = np.argsort(-model.speed, kind="stable")
    return np.sort(by_speed[np.unique(model.kinds[by_speed], return_index=True)[1]])


def priced_gain(model: Model, prices: Floats, analysts: Ints, items: Ints) -> Floats:
    """The gain of each option, less the price of what it uses of every limit."""
    gain, minutes = model.gain(analysts, items), model.minutes(analysts, items)
    for limit, price in zip(model.limits, prices, strict=True):
        if price and (limit.analyst is None or limit.analyst in analysts):
            gain = gain - price * limit.needs(analysts, items, minutes)
    return gain


def exceeds_capacity(model: Model, items: Ints) -> bool:
    """A quick proof of overload: these items are more than the team's limits can hold together."""
    room = np.full((2, len(model.speed) + 1), math.inf)
    for limit in model.limits:
        if limit.kind == "capacity" and limit.pool is None:
            room[int(limit.unit == "cases"), -1 if limit.analyst is None else limit.analyst] = (
                limit.allowed
            )
    (minutes, cases), (team_minutes, team_cases) = room[:, :-1], room[:, -1]
    time = min(minutes @ model.speed, team_minutes * model.speed.max())
    effort = np.broadcast_to(model.least_effort, len(model.ceiling))[items].sum()
    return bool(effort > time * (1 + 1e-9) or len(items) > min(cases.sum(), team_cases))


def holding(model: Model, items: Ints, analyst_of: Ints) -> Model:
    """What is left to decide once `items` are settled, as `analyst_of` has them."""
    is_open = np.ones(len(model.ceiling), dtype=bool)
    is_open[items] = False
    limits = tuple(map(Limit.after, model.limits, uses(model, analyst_of)))
    eligible = replace(model.eligible, rows=model.eligible.rows & is_open)
    gain = replace(model.graded, eligible=eligible)
    ceiling = np.where(is_open, model.ceiling, -np.inf)
    return replace(model, gain=gain, ceiling=ceiling, eligible=eligible, limits=limits)
