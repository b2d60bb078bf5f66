"""How much more than the plan's next best use of the time a review of one case gains."""

import math
import time
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from planner.commands.explain.subject import Subject
from planner.core import defaults
from planner.core.arrays import NOBODY, Floats, Ints
from planner.policies.modelling import holding, priced_gain
from planner.policies.overload import eased, solve_easing
from planner.solver.bounds import FEW_OPTIONS, assess
from planner.solver.model import CLOSED_GAP, Model, Settings, Solution, relative_gap
from planner.solver.solve import solve

_DOUBT = 0.05
"""Of what is at stake in the case. Solves that may be out by more settle nothing."""

_NEAR_ITS_BOUND = 0.01
"""Prices describe the bound. They say little about a plan that is further from it."""


class Advantages(NamedTuple):
    by_analyst: Floats | None
    """The best plan that gives the case to each of the subject's analysts, less the best that
    leaves it out. Infinite where a limit or a rule decides, whatever the money. None where the
    search could not settle it."""
    method: Literal["re-solving", "prices"]
    exact: bool = False


def advantages(subject: Subject, deadline: float) -> Advantages:
    """By solving again where that is exact and quick, or where no prices can be had.

    On a larger day, a solve within the gap can be out by more than the case is worth. Prices are
    closer there. All solves end by `deadline`, on the clock of `time.monotonic`.
    """
    evaluation, team = subject.evaluation, len(subject.problem.team)
    is_small = team == 1 or np.count_nonzero(subject.model.ceiling > 0) * team <= FEW_OPTIONS
    # Only the plan's own prices know of the audit's reserve.
    if not evaluation.shortfall and not (is_small and evaluation.plan.sample is None):
        return Advantages(_by_prices(subject, subject.model, subject.prices), "prices")
    model, own = _as_planned(subject, deadline), evaluation.analyst_of_item
    if is_small or assess(model, own).shortfall:
        settings = Settings(gap=0.0 if is_small else defaults.GAP, until=deadline)
        return _by_solving(subject, model, settings)
    # A run does not keep the price of its floor on required work.
    found = solve(model, Settings(until=deadline), Solution.unproven(own))
    is_near = relative_gap(model.base + found.gain, model.base + found.bound) <= _NEAR_ITS_BOUND
    if not is_near or found.status == "time_limit":
        return Advantages(None, "prices")
    return Advantages(_by_prices(subject, model, found.prices), "prices")


def _as_planned(subject: Subject, deadline: float) -> Model:
    """With the run's floor on required work in place of the `review: all` rules that it missed."""
    evaluation, problem = subject.evaluation, subject.problem
    floor = evaluation.work_floor
    if floor is None and evaluation.shortfall and problem.mandates:  # An older folder has none.
        settings = _with_share(Settings(until=deadline), 2 / 3)
        own = Solution.unproven(evaluation.analyst_of_item)
        floor = solve_easing(problem, subject.model, settings, own).work_floor
    return eased(problem, subject.model, floor, evaluation.quota_shortfall)


def _with_share(settings: Settings, share: float) -> Settings:
    """Of the time that is left."""
    now = time.monotonic()
    return replace(settings, until=now + min(share, 1.0) * (settings.until - now))


def _by_prices(subject: Subject, model: Model, prices: Floats) -> Floats:
    values = priced_gain(model, prices, subject.analysts, subject.item)
    if any(limit.demands_all and subject.needs(limit).any() for limit in model.limits):
        values[:] = math.inf
    for limit in model.limits:
        values[subject.needs(limit) > limit.allowed] = -math.inf
    return values


class _Best(NamedTuple):
    shortfall: float
    gain: float
    doubt: float = 0.0
    """How much more a plan that is as close to the rules might gain."""
    is_closest: bool = True
    """Whether it is proven that no plan is closer to the rules."""

    def over(self, other: "_Best", stake: float) -> float | None:
        """None where the two searches leave that open."""
        if self.shortfall != other.shortfall:
            further = self if self.shortfall > other.shortfall else other
            if not further.is_closest:
                return None
            return math.inf if further is other else -math.inf
        lead = self.gain - other.gain
        is_sharp = max(self.doubt, other.doubt) <= _DOUBT * max(abs(lead), stake)
        return lead if is_sharp and self.is_closest and other.is_closest else None


def _by_solving(subject: Subject, model: Model, settings: Settings) -> Advantages:
    heads, head_of = _alike(model, subject.analysts)
    gains = model.gain(heads, subject.item)
    stake = float(np.abs(gains).max(initial=0.0, where=np.isfinite(gains)))
    # Each gets twice an even share. Where there are too many to finish, the first already fails.
    without = _best_with(subject, model, NOBODY, _with_share(settings, 2 / (len(heads) + 2)))
    values, proven = np.empty(len(heads)), not without.doubt
    for done, analyst in enumerate(heads):
        best = _best_with(subject, model, analyst, _with_share(settings, 2 / (len(heads) - done)))
        if (value := best.over(without, stake)) is None:
            return Advantages(None, "re-solving")
        values[done], proven = value, proven and not best.doubt
    # What a case would save on a later day is a forecast, and an audit's draw would change.
    fixed = subject.problem.waiting_value is not None or subject.evaluation.plan.sample is not None
    return Advantages(values[head_of], "re-solving", exact=proven and not fixed)


def _alike(model: Model, analysts: Ints) -> tuple[Ints, Ints]:
    """One of each set of analysts who could swap queues, and each analyst's place among those."""
    traits = [[kind, speed] for kind, speed in zip(model.kinds, model.speed, strict=True)]
    for limit in model.limits:
        if limit.analyst is not None:
            traits[limit.analyst] += [limit.unit, limit.upper]
        elif (pool := limit.pool) is not None:
            for own, *part in zip(traits, pool.members, pool.passed_up.row_of, strict=True):
                own += part
    first: dict[tuple[object, ...], int] = {}
    heads = [first.setdefault(tuple(traits[analyst]), analyst) for analyst in analysts]
    return np.unique(np.array(heads, dtype=np.intp), return_inverse=True)


def _best_with(subject: Subject, model: Model, analyst: int, settings: Settings) -> _Best:
    """The best plan in which `analyst` has the case. It starts from the rest of the run's own."""
    held = subject.held_by(analyst)
    if not assess(model, held).fits:
        return _Best(math.inf, 0.0)
    rest = subject.evaluation.analyst_of_item.copy()
    rest[subject.item] = NOBODY
    if time.monotonic() >= settings.until:
        return _Best(assess(model, held).shortfall, 0.0, math.inf, is_closest=False)
    others = solve(holding(model, subject.item, held), settings, Solution.unproven(rest))
    whole = assess(model, np.maximum(held, others.analyst_of))
    return _Best(
        whole.shortfall,
        whole.gain,
        doubt=0.0 if others.gap <= CLOSED_GAP else others.bound - others.gain,
        is_closest=not whole.shortfall or others.status == "short",
    )
