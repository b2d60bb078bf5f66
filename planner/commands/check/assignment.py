"""Analysts for a queue that says only which cases to review."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.items import WHOLE
from planner.core.limit import Limit
from planner.core.problem import Done, Problem
from planner.policies.modelling import as_model
from planner.policies.sharing import shared_out
from planner.solver.bounds import assess
from planner.solver.formulation import has_few_options
from planner.solver.model import Model, Settings, Solution
from planner.solver.solve import solve

_SECONDS = 10.0
"""To settle whether every review fits, unless a time limit is given."""

_POLISH_SECONDS = 1.0
"""To look for a better assignment once that is settled."""


class Allocation(NamedTuple):
    analyst_of: Ints
    """(cases,) NOBODY also for the listed reviews for which no room was found."""
    settled: bool
    """Either every review has an analyst, or it is proven that they cannot all have one."""


def assigned(
    problem: Problem, named: Ints, unnamed: Bools, hint: Ints, settings: Settings
) -> Allocation:
    """Share out the `unnamed` reviews around the `named` ones.

    `hint` is the planner's own plan. Each array is (cases,).
    """
    with_bundle = problem.items.spread(problem.items.combine(np.maximum, named))
    named = np.where(unnamed & ~problem.oversize, with_bundle, named)
    if not (unnamed := unnamed & (named == NOBODY)).any():
        return Allocation(named, settled=True)
    seconds = _SECONDS if settings.time_limit is None else settings.time_limit
    # Cut short by Ctrl-C, this would report on a search that the user has given up.
    settings = replace(settings, interruptible=False, progress=None)
    search = _AllocationSearch(named, unnamed, hint, settings, time.monotonic() + seconds)

    found = search.on(problem)
    if (problem.oversize & unnamed).any() and not search.is_whole(found):
        # The queue may have cut a bundle that fits nobody in another way than the planner.
        singly = search.on(_in_single_cases(problem, share_of_time=1.0))
        if search.is_whole(singly):
            return singly
        assert problem.scenario.bundle is not None
        at_best = search.on(_in_single_cases(problem, problem.scenario.bundle.extra_minutes))
        return found._replace(settled=at_best.settled and not search.is_whole(at_best))
    return found


def _in_single_cases(problem: Problem, share_of_time: float) -> Problem:
    """With each case of a split bundle on its own, and taking this share of its time."""
    oversize, effort = problem.oversize, problem.team.effort
    effort = replace(effort, rows=effort.rows * np.where(oversize, share_of_time, 1.0))
    part_of = np.where(oversize, WHOLE + 1 + np.arange(len(problem)), problem.parts)
    return replace(problem, part_of=part_of, team=replace(problem.team, effort=effort))


@dataclass(frozen=True)
class _AllocationSearch:
    named: Ints
    unnamed: Bools
    hint: Ints
    settings: Settings
    deadline: float

    def is_whole(self, found: Allocation) -> bool:
        return bool((found.analyst_of[self.unnamed] != NOBODY).all())

    def on(self, problem: Problem) -> Allocation:
        rest = self._rest(problem)
        model, combine = as_model(rest), rest.items.combine
        wanted, hint = combine(np.logical_or, self.unnamed), combine(np.maximum, self.hint)
        analyst_of, settled = self._best(model, wanted, hint)
        return Allocation(np.maximum(self.named, rest.items.spread(analyst_of)), settled)

    def _rest(self, problem: Problem) -> Problem:
        """The problem whose one rule is to review the unnamed cases, and no others."""
        limits = (
            *(limit for limit in problem.limits if limit.kind == "capacity"),
            Limit("listed", lower=int(self.unnamed.sum()), counts=self.unnamed, kind="rule"),
            Limit("not listed", upper=0, counts=~self.unnamed, kind="rule"),
        )
        cases = np.flatnonzero(self.named != NOBODY)
        analysts = self.named[cases]
        done = Done(cases, analysts, problem.minutes(analysts, cases))
        return replace(problem, limits=limits, done=done)

    def _best(self, model: Model, wanted: Bools, hint: Ints) -> tuple[Ints, bool]:
        is_the_plan = np.array_equal(self.hint != NOBODY, self.unnamed | (self.named != NOBODY))
        as_planned = assess(model, np.where(wanted, hint, NOBODY))
        if is_the_plan and as_planned.fits and as_planned.gain > -np.inf:
            return as_planned.analyst_of, True
        if has_few_options(model):
            found = solve(model, replace(self.settings, until=self.deadline))
            return found.analyst_of, found.status != "time_limit" or _places_all(model, found)

        start = self._packed(model, wanted, hint)
        if start is None:
            start = solve(model, replace(self.settings, until=self.deadline, all_or_nothing=True))
        settled = start.status == "short" or _places_all(model, start)
        soon = time.monotonic() + (self.settings.time_limit or _POLISH_SECONDS)
        found = solve(model, replace(self.settings, until=soon), start)
        return found.analyst_of, settled or _places_all(model, found)

    def _packed(self, model: Model, wanted: Bools, hint: Ints) -> Solution | None:
        """The solver seeks savings, and seldom fits every last review into a full day."""
        items, now = np.flatnonzero(wanted), time.monotonic()
        analysts = shared_out(model, items, hint[items], now + (self.deadline - now) / 2)
        if analysts is None:
            return None
        analyst_of = np.full(len(wanted), NOBODY)
        analyst_of[items] = analysts
        choice = assess(model, analyst_of)
        return (
            Solution(analyst_of, choice.gain, np.inf, "stalled", np.zeros(0))
            if choice.fits
            else None
        )


def _places_all(model: Model, found: Solution) -> bool:
    return not assess(model, found.analyst_of).shortfall
