"""Replan without reshuffling: keep as many queued reviews in place as a small loss allows.

Each review that stays in place earns a bonus. The higher the bonus, the more stay and the more is
lost, so a short search finds one that the allowance just pays for.
"""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints, pick
from planner.core.problem import Problem, Queued
from planner.policies.modelling import holding
from planner.policies.optimal import Optimum, optimal
from planner.policies.overload import Eased, comparable_plans, topped_up
from planner.solver.bounds import assess
from planner.solver.formulation import Options, Row, formulate, has_few_options, useful_options
from planner.solver.mip import solve_mip
from planner.solver.model import CLOSED_GAP, Model, Settings, Solution
from planner.solver.solve import solve

_ROUGHNESS = 0.15
"""The share of the allowance that a solve made only to steer the search may leave unproven."""

_FIRST_BONUS = 20
"""In allowances, spread over the queued reviews. Most would stay for far less."""

_AIM, _WELL_SPENT = 0.8, 0.5
"""Shares of the allowance: what a bonus is aimed to lose, and past what few more would stay."""

_USUAL_TRIES, _MOST_TRIES = 2, 6
"""The search goes past the usual number only while every bonus has lost too much."""

_NODES = 2_000


def steady(problem: Problem, settings: Settings, start: Optimum | None = None) -> Optimum:
    """Where no earlier plan has queued anything, this is the optimal plan."""
    if problem.queued is None or (problem.queued.analyst_of == NOBODY).all():
        return optimal(problem, settings, start)
    deadline = settings.deadline_from_now()
    rough = replace(settings, gap=max(settings.gap, _ROUGHNESS * problem.queued.stability))
    fresh = optimal(problem, rough)
    search = _Search.of(fresh, problem.queued, settings, deadline)
    best = search.keeping_all() or search.keeping_most() or search.by_bonus()
    if floor := fresh.evaluation.work_floor:
        best = topped_up(problem, search.model, best)
    return replace(
        Optimum.checked(problem, search.model, Eased(best, floor), settings),
        given=("the same reviews left in place",),
        given_up=max(0.0, search.fresh.gain - best.gain),
    )


@dataclass(frozen=True)
class _Places:
    """Where the earlier plan put each item. Each array is (items,)."""

    analyst_of: Ints
    """NOBODY also where that analyst can no longer take it."""
    reviews: Ints
    """How many of the item's cases were in that queue."""

    @classmethod
    def of(cls, problem: Problem, queued: Queued, model: Model) -> Self:
        analyst_of = problem.items.combine(np.maximum, queued.analyst_of).copy()
        items = np.flatnonzero(analyst_of != NOBODY)
        analyst_of[items[model.gain(analyst_of[items], items) == -np.inf]] = NOBODY
        there = (queued.analyst_of == problem.items.spread(analyst_of)).astype(np.intp)
        return cls(analyst_of, problem.items.combine(np.add, there) * (analyst_of != NOBODY))

    @cached_property
    def items(self) -> Ints:
        return np.flatnonzero(self.reviews)

    def staying(self, plan: Ints) -> Ints:
        return self.items[plan[self.items] == self.analyst_of[self.items]]

    def kept(self, plan: Ints) -> int:
        return int(self.reviews[self.staying(plan)].sum())

    def in_place(self, analysts: Ints, items: Ints) -> Ints:
        """How many reviews each option keeps."""
        return self.reviews[items] * (analysts == self.analyst_of[items])

    def rewarded(self, model: Model, bonus: float) -> Model:
        def gain(analysts: Ints, items: Ints) -> Floats:
            return model.gain(analysts, items) + bonus * self.in_place(analysts, items)

        return replace(model, gain=gain, ceiling=model.ceiling + bonus * self.reviews)


@dataclass(frozen=True)
class _Search:
    """Each solution that it gives has a bound on the plans that keep the same reviews in place."""

    model: Model
    places: _Places
    fresh: Solution
    is_short: bool
    """Whether the fresh plan misses a rule, though it may meet every floor of `model`."""
    least_gain: float
    tolerance: float
    """The gap that was asked for, in money."""
    settings: Settings
    deadline: float

    @classmethod
    def of(cls, optimum: Optimum, queued: Queued, settings: Settings, deadline: float) -> Self:
        problem, fresh = optimum.evaluation.problem, optimum.solution
        model, done = comparable_plans(optimum.evaluation)[0], problem.done
        saved = problem.review_saving(done.analysts, done.cases)
        done_savings = saved.weighted(problem.probability[done.cases])
        done_gain = (done_savings - pick(problem.unreviewed_saving, done.cases)).sum()
        allowance = queued.stability * abs(model.base + fresh.gain - done_savings.sum())
        # Measured from the bound, so that it holds against the true optimum and not only this one.
        least_gain = min(fresh.gain, fresh.bound - allowance)
        scale = min(abs(model.base + least_gain), abs(done_gain + least_gain))
        places = _Places.of(problem, queued, model)
        is_short, tolerance = optimum.evaluation.shortfall > 0, settings.gap * scale
        return cls(model, places, fresh, is_short, least_gain, tolerance, settings, deadline)

    def keeping_all(self) -> Solution | None:
        """Where the queues are good enough as they stand, only their gaps are filled."""
        as_queued = assess(self.model, self.places.analyst_of)
        if not as_queued.fits or as_queued.gain < self.least_gain:
            return None
        filled = self._filled(replace(self.fresh, analyst_of=as_queued.analyst_of))
        return filled if self._is_allowed(filled.analyst_of) else None

    def keeping_most(self) -> Solution | None:
        """A bonus can step over the best trade. Few options allow a direct search for it."""
        items = self.places.items
        worst = self.model.gain(self.places.analyst_of[items], items).min(initial=0)
        staying_pays = self.places.rewarded(self.model, bonus=1 - 2 * worst)
        if not has_few_options(staying_pays):
            return None
        useful = useful_options(staying_pays)
        options = Options.of(self.model, useful.analysts, useful.items)
        plans, columns = formulate(self.model, options, self._shortfall), np.arange(len(options))
        keeps = self.places.in_place(options.analysts, options.items).astype(float)
        allowed = plans.with_rows(Row("gain", columns, options.gain, lower=self.least_gain))
        by_kept = allowed.maximising(np.pad(keeps, (0, len(plans.continuous))))
        if not (most := solve_mip(by_kept, self.deadline, nodes=_NODES).choice):
            return None
        as_many = Row("kept", columns, keeps, lower=self.places.kept(most.analyst_of))
        best = solve_mip(plans.with_rows(as_many), self.deadline, most.analyst_of, nodes=_NODES)
        if not (best.choice and self._is_allowed(best.choice.analyst_of)):
            return None
        return self._found(best.choice.analyst_of, best.bound)

    def by_bonus(self) -> Solution:
        best, too_low, too_high = self.fresh, 0.0, math.inf
        allowance = max(self.fresh.bound - self.least_gain, CLOSED_GAP * abs(self.fresh.gain))
        bonus = _FIRST_BONUS * (allowance or 1) / max(1, self.places.reviews.sum())
        for tries in range(1, _MOST_TRIES + 1):
            if time.monotonic() > self.deadline:
                break
            trial = self._with_bonus(bonus, start=best)
            loss = self.fresh.bound - trial.gain
            if self._is_allowed(trial.analyst_of):
                best = max(trial, best, key=lambda each: self.places.kept(each.analyst_of))
                all_stay = len(self.places.staying(best.analyst_of)) == len(self.places.items)
                if all_stay or loss >= _WELL_SPENT * allowance:
                    break
                too_low = bonus
            else:
                too_high = bonus
            if too_low and tries >= _USUAL_TRIES:
                break
            # The loss grows about in step with the bonus.
            bonus *= np.clip(_AIM * allowance / loss, 0.1, 10) if loss > 0 else 10
            if not too_low < bonus < too_high:
                bonus = (too_low + min(too_high, 2 * bonus)) / 2
        return best if best.bound - best.gain <= self.tolerance else self._filled(best)

    @cached_property
    def _shortfall(self) -> float:
        return assess(self.model, self.fresh.analyst_of).shortfall

    def _is_allowed(self, plan: Ints) -> bool:
        choice, rounding = assess(self.model, plan), 1e-12 * abs(self.least_gain)
        return choice.shortfall <= self._shortfall and choice.gain >= self.least_gain - rounding

    def _with_bonus(self, bonus: float, start: Solution) -> Solution:
        within = max(self.tolerance, _ROUGHNESS * (self.fresh.bound - self.least_gain))
        most = abs(self.fresh.bound) + bonus * self.places.reviews.sum()
        found = self._solve(self.places.rewarded(self.model, bonus), start, within / most)
        earned = bonus * self.places.kept(found.analyst_of)
        return self._found(found.analyst_of, found.bound - earned)

    def _filled(self, start: Solution) -> Solution:
        """The best use of the room around the reviews that `start` keeps in place."""
        staying = self.places.staying(start.analyst_of)
        held, others = np.full_like(start.analyst_of, NOBODY), start.analyst_of.copy()
        held[staying], others[staying] = others[staying], NOBODY
        held_gain = assess(self.model, held).gain
        gap = self.tolerance / (abs(start.bound - held_gain) or 1)
        rest = holding(self.model, staying, held)
        found = self._solve(rest, replace(start, analyst_of=others), gap)
        return self._found(np.maximum(held, found.analyst_of), held_gain + found.bound)

    def _solve(self, model: Model, start: Solution, gap: float) -> Solution:
        """`gap` is a share of the gain alone. All solves share one time limit."""
        left = self.settings.time_limit and max(0.0, self.deadline - time.monotonic())
        settings = replace(self.settings, gap=min(gap, 0.5), time_limit=left, progress=None)
        return solve(replace(model, base=0.0), settings, start)

    def _found(self, plan: Ints, bound: float) -> Solution:
        """With the fresh plan's prices, which are in money, and its proof of any shortfall."""
        gain, bound = assess(self.model, plan).gain, min(bound, self.fresh.bound)
        status = self.fresh.status
        if not self.is_short:
            late = time.monotonic() > self.deadline and bound - gain > self.tolerance
            status = "time_limit" if late else "within_gap"
        return replace(self.fresh, analyst_of=plan, gain=gain, bound=bound, status=status)
