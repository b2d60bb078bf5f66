"""A random sample of the cases that would pass, so that labels exist below the queue too.

The chances are exact only if every possible draw can be worked. So the reserve is gathered on a few
analysts, and the size of the sample is what fits if it draws the longest cases.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.evaluation import Evaluation
from planner.core.limit import TOLERANCE, Limit
from planner.core.plan import Plan, Sample
from planner.core.problem import Problem
from planner.core.scenario import Audit
from planner.policies.optimal import Optimum
from planner.policies.options import as_model
from planner.policies.simple import SimplePolicies
from planner.solver.model import Model


def audited(problem: Problem, audit: Audit, plan: Callable[[Problem], Optimum]) -> Optimum:
    """Reserve a share of capacity, `plan` the rest, and spend the reserve on the sample."""
    model = as_model(problem)
    auditors = _auditors(model, audit.share)
    reserve = _reserve(model, auditors, audit.share)
    less_reserve = (
        replace(limit, upper=limit.upper - held)
        for limit, held in zip(problem.limits, reserve, strict=True)
    )
    rest = replace(problem, limits=tuple(less_reserve))
    planned = plan(rest).no_worse_than(SimplePolicies(rest).baselines().values())
    if planned.evaluation.shortfall:
        planned = plan(problem)  # Rules come before the audit, which gets what room is left.
    evaluation = Evaluation(problem, planned.evaluation.plan)
    room = [
        min(limit.upper - use, held if held and limit.kind == "capacity" else math.inf)
        for (limit, use), held in zip(evaluation.uses, reserve, strict=True)
    ]
    sampled = Evaluation(problem, _with_sample(evaluation, model, auditors, room, audit))
    if not sampled.fits:
        raise RuntimeError("The audit sample failed its check. Please report this as a bug.")
    return replace(
        planned,
        evaluation=sampled,
        bound=planned.bound + (sampled.objective - planned.evaluation.objective),
        given=(*planned.given, "the audit's reserve and sample"),
    )


def _auditors(model: Model, share: float) -> list[int]:
    """Few analysts who between them handle every kind of case, and have the share to give."""
    handles = np.broadcast_to(model.eligible.rows, (len(model.eligible.rows), len(model.ceiling)))
    day = np.ones(len(model.speed))
    for limit in model.limits:
        if limit.analyst is not None:
            day[limit.analyst] = limit.upper
    present = np.asarray(handles.any(axis=1))[model.eligible.row_of]
    auditors: list[int] = []
    uncovered, free = handles.any(axis=0), present.copy()
    while free.any() and (uncovered.any() or day[auditors].sum() < 2 * share * day[present].sum()):
        reach = (handles & uncovered if uncovered.any() else handles).sum(axis=1)
        analyst = int(np.lexsort((-day, -reach[model.eligible.row_of], ~free))[0])
        auditors.append(analyst)
        free[analyst] = False
        uncovered = uncovered & ~handles[model.eligible.row_of[analyst]]
    return auditors


def _reserve(model: Model, auditors: list[int], share: float) -> list[float]:
    """What is held back from each limit: enough for one usual case, at least."""
    if not auditors:
        return [0.0] * len(model.limits)
    usual = np.median(model.effort.rows, axis=1)[model.effort.row_of] / model.speed
    reserve = []
    for limit in model.limits:
        if limit.upper == math.inf or limit.analyst not in (None, *auditors):
            held = 0.0
        elif limit.kind == "rule":
            held = math.floor(share * limit.upper)
        else:
            held = share * limit.upper
            if limit.analyst is not None:
                held = share * _pooled(model, limit, None) * limit.upper
                held = held and held / _pooled(model, limit, auditors)
            if limit.unit == "cases":
                held = max(1, math.floor(held * (1 + TOLERANCE)))
            else:
                held = max(usual[auditors if limit.analyst is None else limit.analyst].max(), held)
        reserve.append(float(min(held, limit.upper)))
    return reserve


def _pooled(model: Model, like: Limit, analysts: list[int] | None) -> float:
    """The personal limits of one unit, summed over some analysts or all."""
    return sum(
        limit.upper
        for limit in model.limits
        if limit.unit == like.unit
        and limit.analyst is not None
        and (analysts is None or limit.analyst in analysts)
    )


def _with_sample(
    planned: Evaluation, model: Model, auditors: list[int], room: list[float], audit: Audit
) -> Plan:
    problem, plan = planned.problem, planned.plan
    passed = ~plan.is_reviewed & ~plan.blocked
    if problem.aging is not None:
        passed &= problem.aging.days_left == 0  # The others have not passed yet.
    items = np.flatnonzero(problem.items.combine(np.logical_and, passed))
    takes, slots, most = _slots(model, items, auditors, room)
    covered = takes.any(axis=0)
    items, takes = items[covered], takes[:, covered]
    size = min(most, (slots @ takes).min(initial=len(items)))
    if not any(limit.kind == "capacity" and limit.upper for limit in model.limits):
        size = min(size, max(1, audit.share * len(planned.reviewed)))
    seed = [audit.seed, problem.day.toordinal() if problem.day else 0]
    draw = np.random.default_rng(seed).choice(len(items), int(size), replace=False)

    analyst_of, chance = np.full(len(model.ceiling), NOBODY), np.zeros(len(model.ceiling))
    chance[items] = len(draw) / max(1, len(items))
    for position in draw:
        auditor = np.argmax(slots * takes[:, position])
        analyst_of[items[position]] = auditors[auditor]
        slots[auditor] -= 1
    analyst_of = problem.items.spread(analyst_of)
    inclusion = np.where(plan.is_reviewed, 1.0, problem.items.spread(chance))
    sample = Sample(drawn=analyst_of != NOBODY, inclusion=inclusion)
    return Plan(np.where(sample.drawn, analyst_of, plan.analyst_of), plan.blocked, sample)


def _slots(
    model: Model, items: Ints, auditors: list[int], room: list[float]
) -> tuple[Bools, Ints, int]:
    """Which auditor can take which item, how many each surely can, and how many all can."""
    analysts = np.array(auditors, dtype=np.intp)[:, None]
    takes = np.isfinite(model.gain(analysts, items))
    minutes = np.broadcast_to(model.minutes(analysts, items), takes.shape)
    rows = []
    for limit, left in zip(model.limits, room, strict=True):
        if left < math.inf and limit.analyst in (None, *auditors):
            use = minutes if limit.counts is None else pick(limit.counts, items)
            use = use * (analysts == limit.analyst if limit.analyst is not None else 1)
            takes &= use <= left
            rows.append((limit.analyst, np.broadcast_to(use, takes.shape), left))
    slots, most = np.full(len(auditors), len(items)), len(items)
    for analyst, use, left in rows:
        fitting = _sure_to_fit((use * takes).max(axis=0, initial=0), left)
        if analyst is None:
            most = min(most, fitting)
        else:
            slots[auditors.index(analyst)] = min(slots[auditors.index(analyst)], fitting)
    return takes, slots, most


def _sure_to_fit(uses: Floats, room: float) -> int:
    """How many of the largest fit."""
    return int(np.searchsorted(np.cumsum(np.sort(uses)[::-1]), room, side="right"))
