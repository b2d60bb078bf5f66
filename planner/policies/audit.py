"""A random sample of the cases that would pass, so that labels exist below the queue too.

Room is reserved before the plan is made, and the sample is drawn after it. So neither the plan nor
the size of the sample depends on the draw, and the chances are exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.evaluation import Evaluation
from planner.core.items import WHOLE
from planner.core.limit import TOLERANCE, Limit
from planner.core.plan import Plan, Sample
from planner.core.problem import Problem
from planner.core.scenario import Audit
from planner.policies.modelling import as_model, holding
from planner.policies.optimal import Optimum
from planner.policies.policy import Policy
from planner.policies.sampling import Frame
from planner.policies.simple import baselines_on
from planner.solver.bounds import uses
from planner.solver.model import Model, Settings
from planner.solver.solve import solve

Planner = Callable[[Problem], Optimum]

_LONG_TAIL, _WORTH_CUTTING = 0.01, 1.25
"""Room for the longest case can idle most of a reserve. This share of the cases is left out, where
that makes the sample at least this many times larger."""


def audited(problem: Problem, audit: Audit, plan: Planner) -> Optimum:
    """Reserve a share of capacity, `plan` the rest, and spend the reserve on the sample."""
    design = _Design(problem, audit, _would_pass(problem))
    planned = _around(design.reserve, problem, plan)
    return _bounded(planned, design.sampled(planned.evaluation))


def under_audit(problem: Problem) -> Callable[[Policy], Evaluation]:
    """Works any policy on the problem. Under an audit it leaves the reserve, for a sample of what
    it passes."""
    if (audit := problem.scenario.audit) and audit.share:
        return _Design(problem, audit, _would_pass(problem)).work
    return lambda policy: Evaluation(problem, policy.decide(problem))


def sampled_among(problem: Problem, audit: Audit, passed: Bools) -> Sample:
    """A sample of cases that have passed already, which fits this day's reserve."""
    idle = Evaluation(problem, Plan(np.full(len(problem), NOBODY)))
    return cast(Sample, _Design(problem, audit, passed).sampled(idle).plan.sample)


def with_sample_kept(problem: Problem, sample: Sample, plan: Planner) -> Optimum:
    """Replan around a sample that has been drawn already.

    A drawn case competes for the plan like any other, and leaves the sample if it wins a place.
    Otherwise the sample would stand for cases that the plan reviews anyway.
    """
    assert problem.queued is not None
    # An arrival may join a drawn bundle. It had no chance in the draw, so it stands for nothing.
    may_join = (sample.inclusion == 0) & _would_pass(problem)
    units = problem.sampling_alone(sample.drawn & _taken_singly(problem, sample.drawn | may_join))
    model, queued, combine = as_model(units), problem.queued, units.items.combine
    wanted, auditors = combine(np.logical_or, sample.drawn), combine(np.maximum, queued.analyst_of)
    reserve = uses(model, _placed(model, wanted, auditors))
    others = replace(queued, analyst_of=np.where(sample.drawn, NOBODY, queued.analyst_of))
    planned = _around(np.array(reserve), replace(problem, queued=others), plan)

    made = planned.evaluation
    room = _room_after(made, problem)
    left = replace(model, limits=tuple(map(_up_to, model.limits, room)))
    wanted = wanted & ~combine(np.logical_or, made.plan.is_reviewed)
    analyst_of = units.items.spread(_placed(left, wanted, auditors))
    done = problem.done.cases[sample.drawn[problem.done.cases]]
    analyst_of[done] = made.plan.analyst_of[done]
    staying = np.count_nonzero(sample.drawn & (analyst_of != NOBODY))
    lost = np.count_nonzero(sample.drawn & (analyst_of == NOBODY) & ~made.plan.is_reviewed)
    could_be_drawn = sample.drawn | (sample.inclusion < 1)
    chance = sample.inclusion * could_be_drawn * (staying / (staying + lost) if lost else 1)
    return _bounded(planned, _with_sample(made, units, analyst_of, chance))


def sampled_singly(problem: Problem) -> Bools:
    """The cases that an audit would draw without the rest of their bundle."""
    return _taken_singly(problem, _would_pass(problem))


def _would_pass(problem: Problem) -> Bools:
    """The cases that close today as passed, unless the plan reviews them."""
    passes = problem.items.all_of(~problem.required) & (problem.unreviewed_saving == 0)
    return passes if problem.aging is None else passes & (problem.aging.days_left == 0)


def _taken_singly(problem: Problem, cases: Bools) -> Bools:
    """A bundle is one unit of the sample if it is whole and all among `cases`.

    Its other members may wait or be blocked, and the sample must not stand for those.
    """
    return cases & (~problem.items.all_of(cases) | problem.oversize)


@dataclass(frozen=True)
class _Design:
    """A day's audit, as far as it is settled before any plan is made."""

    problem: Problem
    audit: Audit
    passing: Bools
    """The cases to draw from, unless the plan reviews them."""

    @cached_property
    def reserve(self) -> Floats:
        """(limits,)"""
        return self._frame.most_used(self._frame.largest(self._most, self._budget.allows))

    def work(self, policy: Policy) -> Evaluation:
        """Rules come first, and take the reserve back if they need it."""
        made = Evaluation(self._rest, policy.decide(self._rest))
        if made.shortfall and self.reserve.any():
            whole = Evaluation(self.problem, policy.decide(self.problem))
            made = whole if whole.shortfall < made.shortfall else made
        return self.sampled(made)

    @cached_property
    def _rest(self) -> Problem:
        return _less(self.reserve, self.problem)

    def sampled(self, made: Evaluation) -> Evaluation:
        """With a sample of what `made` leaves unreviewed, in the room that it leaves."""
        items, problem = self._units.items, self.problem
        room = _room_after(made, problem)
        reviewed = items.combine(np.logical_or, made.plan.is_reviewed)
        frame = self._frame.only(~reviewed[self._frame.items]).within(room)
        size = frame.largest(
            self._most, lambda use: self._budget.allows(use) and bool((use <= room).all())
        )
        day = problem.day.toordinal() if problem.day else 0
        auditor_of = frame.draw(size, np.random.default_rng([self.audit.seed, day]))
        chance = np.zeros(items.count)
        chance[frame.items] = size / max(1, len(frame))
        return _with_sample(made, self._units, items.spread(auditor_of), items.spread(chance))

    @cached_property
    def _units(self) -> Problem:
        """Its items are what the sample draws."""
        return self.problem.sampling_alone(_taken_singly(self.problem, self.passing))

    @cached_property
    def _budget(self) -> "_Budget":
        return _Budget(as_model(self._units), self.audit.share)

    @cached_property
    def _frame(self) -> Frame:
        passing = self._units.items.combine(np.logical_and, self.passing)
        whole = Frame.of(self._budget.model, np.flatnonzero(passing), self.audit.share)
        return self._budget.narrowed(whole)

    @cached_property
    def _most(self) -> int:
        return self._budget.most_items(self._frame)


@dataclass(frozen=True)
class _Budget:
    """What the sample may take."""

    model: Model
    share: float

    def allows(self, use: Floats) -> bool:
        """`use` is (limits,)."""
        within_share = all(use[pool].sum() <= most for pool, most in self._pools)
        return within_share and bool((use <= self._ceilings).all())

    def narrowed(self, frame: Frame) -> Frame:
        """To the items that fit the reserve. However small its share, a usual item does."""
        room = self._ceilings.copy()
        for pool, most in self._pools:
            if used := [frame.uses[position] for position in pool if position in frame.uses]:
                usual = np.median(np.sum(used, axis=0)) if len(frame) else 0.0
                room[pool] = np.minimum(room[pool], max(most, usual))
        whole = frame.within(room)
        quicker = whole.without_longest(_LONG_TAIL)
        size, larger = (each.largest(len(each), self.allows) for each in (whole, quicker))
        return quicker if larger >= _WORTH_CUTTING * size else whole

    def most_items(self, frame: Frame) -> int:
        """Where capacity is unlimited, the share is of the items that are worth a review."""
        capacities = (limit for limit in self.model.limits if limit.kind == "capacity")
        limited = {limit.analyst for limit in capacities if limit.role is None}
        if None in limited or limited >= set(np.unique(frame.analysts).tolist()):
            return len(frame)
        return round(self.share * np.count_nonzero(self.model.ceiling > 0))

    @cached_property
    def _pools(self) -> list[tuple[list[int], float]]:
        """The limits on one kind of capacity, such as everyone's minutes, and their share."""
        limits, pools = self.model.limits, dict[tuple[str, bool], list[int]]()
        for position, limit in enumerate(limits):
            if limit.kind == "capacity" and limit.role is None:
                pools.setdefault((limit.unit, limit.analyst is None), []).append(position)
        return [
            (pool, self.share * sum(limits[position].allowed for position in pool))
            for pool in pools.values()
        ]

    @cached_property
    def _ceilings(self) -> Floats:
        """(limits,) A rule's cap is on the plan too, so the sample takes half of it at most."""
        return np.array(
            [limit.upper / (2 if limit.kind == "rule" else 1) for limit in self.model.limits]
        )


def _around(reserve: Floats, problem: Problem, plan: Planner) -> Optimum:
    """Plan without the reserve, (limits,). Rules come first, and take it back if they need it."""
    rest = _less(reserve, problem)
    planned = plan(rest)
    planned = planned.no_worse_than(baselines_on(rest, planned.due).values())
    if planned.solution.interrupted or not (planned.evaluation.shortfall and reserve.any()):
        return planned
    whole = plan(problem)
    return whole if planned.evaluation.lags(whole.evaluation) else planned


def _less(reserve: Floats, problem: Problem) -> Problem:
    limits = (
        _up_to(limit, limit.upper - held)
        for limit, held in zip(problem.limits, reserve, strict=True)
    )
    return replace(problem, limits=tuple(limits)).with_bundles_that_fit()


def _up_to(limit: Limit, most: float) -> Limit:
    return limit if most >= limit.upper else replace(limit, upper=max(0.0, float(most)))


def _room_after(made: Evaluation, problem: Problem) -> Floats:
    """(limits,) What a plan leaves of the problem's limits, half their tolerance included."""
    most = np.array([limit.upper for limit in problem.limits]) * (1 + TOLERANCE / 2)
    return np.maximum(0.0, most - [use for _, use in made.uses])


def _placed(model: Model, wanted: Bools, auditors: Ints) -> Ints:
    """As many of the wanted items as fit, each with its own auditor where possible."""
    open_only = holding(model, np.flatnonzero(~wanted), np.full(len(wanted), NOBODY))

    def gain(analysts: Ints, items: Ints) -> Floats:
        allowed = open_only.gain(analysts, items) > -math.inf
        return np.where(allowed, 4.0 + (analysts == auditors[items]), -math.inf)

    ceiling = np.where(open_only.ceiling > -math.inf, 5.0, -math.inf)
    limits = tuple(replace(limit, lower=0.0) for limit in open_only.limits)
    counting = replace(open_only, gain=gain, ceiling=ceiling, limits=limits, base=0.0)
    return solve(counting, Settings()).analyst_of


def _with_sample(made: Evaluation, units: Problem, auditor_of: Ints, chance: Floats) -> Evaluation:
    """`units` has the whole day's limits. `auditor_of` and `chance` are by case."""
    plan, rest, drawn = made.plan, made.problem, auditor_of != NOBODY
    # The plan had less room, and may have cut a bundle that the sample takes whole.
    part_of = np.where(drawn, units.parts, rest.parts)
    problem = replace(units, part_of=None if (part_of == WHOLE).all() else part_of)
    both = replace(
        plan, analyst_of=np.where(drawn, auditor_of, plan.analyst_of), blocked=plan.blocked & ~drawn
    )
    sampled = Evaluation(problem, both)
    if not sampled.fits:
        raise RuntimeError("The audit sample failed its check. Please report this as a bug.")
    # The sample may have outgrown its reserve, into time that the plan left idle.
    limits = (
        _up_to(limit, max(planned, whole.upper - (total - planned)))
        for (limit, planned), (whole, total) in zip(made.uses, sampled.uses, strict=True)
    )
    inclusion = np.where(plan.is_reviewed & ~drawn, 1.0, chance)
    sample = Sample(drawn, inclusion, replace(rest, limits=tuple(limits)))
    return replace(made, problem=problem, plan=replace(both, sample=sample))


def _bounded(planned: Optimum, sampled: Evaluation) -> Optimum:
    return replace(
        planned,
        evaluation=sampled,
        bound=planned.bound + (sampled.objective - planned.evaluation.objective),
        given=(*planned.given, "the audit's reserve and sample"),
    )
