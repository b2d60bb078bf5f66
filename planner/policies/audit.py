"""A random sample of the cases that would pass, so that labels exist below the queue too.

Room is reserved before the plan is made, and the sample is drawn after it. So neither the plan nor
the size of the sample depends on the draw, and the chances are exact.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.core.plan import Plan, Sample
from planner.core.problem import Problem
from planner.core.scenario import Audit
from planner.policies.modelling import as_model, holding
from planner.policies.optimal import Optimum
from planner.policies.sampling import Frame
from planner.policies.simple import SimplePolicies
from planner.solver.model import Model, Settings
from planner.solver.solve import solve
from planner.solver.standing import uses

Planner = Callable[[Problem], Optimum]

_LONG_TAIL, _WORTH_CUTTING = 0.01, 1.25
"""Room for the longest case can idle most of a reserve. This share of the cases is left out, where
that makes the sample at least this many times larger."""


def audited(problem: Problem, audit: Audit, plan: Planner) -> Optimum:
    """Reserve a share of capacity, `plan` the rest, and spend the reserve on the sample."""
    model = as_model(problem)
    if not len(items := np.flatnonzero(_would_pass(problem))):
        return _with_sample(plan(problem), problem, NOBODY, chance=0.0)
    budget = _Budget(model, audit.share)
    frame = budget.narrowed(Frame.of(model, items, audit.share))
    most = budget.most_items(frame)
    planned = _around(frame.most_used(frame.largest(most, budget.allows)), problem, plan)

    taken = planned.evaluation.analyst_of_item
    room = np.array([limit.allowed for limit in model.limits]) - uses(model, taken)
    frame = frame.only(taken[frame.items] == NOBODY).within(room)
    size = frame.largest(most, lambda use: budget.allows(use) and bool((use <= room).all()))
    random = np.random.default_rng([audit.seed, problem.day.toordinal() if problem.day else 0])
    chance = np.zeros(len(taken))
    chance[frame.items] = size / max(1, len(frame))
    spread = problem.items.spread
    return _with_sample(planned, problem, spread(frame.draw(size, random)), spread(chance))


def with_sample_kept(problem: Problem, sample: Sample, plan: Planner) -> Optimum:
    """Replan around a sample that has been drawn already.

    A drawn case competes for the plan like any other, and leaves the sample if it wins a place.
    Otherwise the sample would stand for cases that the plan reviews anyway.
    """
    assert problem.queued is not None
    model, queued, combine = as_model(problem), problem.queued, problem.items.combine
    wanted, auditors = combine(np.logical_or, sample.drawn), combine(np.maximum, queued.analyst_of)
    reserve = uses(model, _placed(model, wanted, auditors))
    others = replace(queued, analyst_of=np.where(sample.drawn, NOBODY, queued.analyst_of))
    planned = _around(np.array(reserve), replace(problem, queued=others), plan)

    taken = planned.evaluation.analyst_of_item
    left = holding(model, np.flatnonzero(taken != NOBODY), taken)
    analyst_of = problem.items.spread(_placed(left, wanted, auditors))
    done = problem.done.cases[sample.drawn[problem.done.cases]]
    analyst_of[done] = planned.evaluation.plan.analyst_of[done]
    staying = np.count_nonzero(sample.drawn & (analyst_of != NOBODY))
    lost = np.count_nonzero(
        sample.drawn & (analyst_of == NOBODY) & ~planned.evaluation.plan.is_reviewed
    )
    could_be_drawn = sample.drawn | (sample.inclusion < 1)
    chance = sample.inclusion * could_be_drawn * (staying / (staying + lost) if lost else 1)
    return _with_sample(planned, problem, analyst_of, chance)


def _would_pass(problem: Problem) -> Bools:
    """(items,) Those that close today as passed, unless the plan reviews them."""
    passes = ~problem.required & (problem.unreviewed_saving == 0)
    if problem.aging is not None:
        passes &= problem.aging.days_left == 0
    return problem.items.combine(np.logical_and, passes)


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
        limited = {limit.analyst for limit in self.model.limits if limit.kind == "capacity"}
        if None in limited or limited >= set(np.unique(frame.analysts).tolist()):
            return len(frame)
        return round(self.share * np.count_nonzero(self.model.ceiling > 0))

    @cached_property
    def _pools(self) -> list[tuple[list[int], float]]:
        """The limits on one kind of capacity, such as everyone's minutes, and their share."""
        limits, pools = self.model.limits, dict[tuple[str, bool], list[int]]()
        for position, limit in enumerate(limits):
            if limit.kind == "capacity":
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

    def less(limit: Limit, held: float) -> Limit:
        return replace(limit, upper=max(0.0, limit.upper - held)) if held else limit

    rest = replace(problem, limits=tuple(map(less, problem.limits, reserve.tolist())))
    planned = plan(rest).no_worse_than(SimplePolicies(rest).baselines().values())
    if not planned.evaluation.shortfall:
        return planned
    return min(planned, plan(problem), key=lambda optimum: optimum.evaluation.shortfall)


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


def _with_sample(
    planned: Optimum, problem: Problem, auditor_of: Ints | int, chance: Floats | float
) -> Optimum:
    """`auditor_of` and `chance` are by case."""
    plan, drawn = planned.evaluation.plan, np.broadcast_to(auditor_of != NOBODY, len(problem))
    sample = Sample(drawn, inclusion=np.where(plan.is_reviewed & ~drawn, 1.0, chance))
    analyst_of = np.where(drawn, auditor_of, plan.analyst_of)
    sampled = Evaluation(problem, Plan(analyst_of, plan.blocked & ~drawn, sample))
    if not sampled.fits:
        raise RuntimeError("The audit sample failed its check. Please report this as a bug.")
    return replace(
        planned,
        evaluation=sampled,
        bound=planned.bound + (sampled.objective - planned.evaluation.objective),
        given=(*planned.given, "the audit's reserve and sample"),
    )
