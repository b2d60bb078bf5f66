"""The most that any policy could have saved with a backlog: every day planned at once.

It is a generalised assignment of the positive cases to pairs of a day and an analyst. Only limits
from above are kept, and whatever is hard to solve is relaxed, so the result is never too low.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.backlog import days_allowed
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.core.roster import roster_on
from planner.core.scope import Scope
from planner.replay.log import Action, Arrived, Decided, Finished, Log
from planner.replay.replay import Replay, ReplayStep, Trace

_MOST_WHOLE, _MOST_NODES = 200, 200
"""With more options, or after so long a search, a review may be split between shifts."""
_MOST_UNPOOLED = 50_000
"""With more options, each day's analysts are pooled into one who has the best of their terms."""
_ROUNDING = 1e-9


class _Rows(NamedTuple):
    """Limits of one kind on one day. Each of the day's options counts towards one of them."""

    row: Ints
    needs: Floats
    upper: Floats


class _Options(NamedTuple):
    """What could be done on one day."""

    actions: Action
    limits: list[_Rows]


class _DoNothing:
    """It acts on nothing, so it has every case open that any policy could have."""

    def decide(self, problem: Problem) -> Plan:
        return Plan(np.full(len(problem), NOBODY), np.zeros(len(problem), dtype=bool))


def best_schedule(name: str, replay: Replay, positive: Bools, classes: Ints | None = None) -> Trace:
    """`positive` is (cases,), and False for a case with no label. The replay has no audit."""
    last, positions = replay.epochs[-1], range(len(replay.epochs))
    analysts = roster_on(last.date, last.scenario).names
    assert last.scenario.backlog is not None
    wait = int(days_allowed(last.scenario.backlog, Scope(replay.cases, last.scenario)).max())
    shifts = len(analysts) * min(len(positions), 1 + wait)
    tested = np.concatenate([epoch.arrivals for epoch in replay.epochs])
    is_pooled = int(positive[tested].sum()) * shifts > _MOST_UNPOOLED
    days, times, carried = [], [], []
    for steps in replace(replay, forecasts=False).steps({name: _DoNothing()}, positions):
        step = steps[name] if classes is None else _knowing(steps[name], classes)
        days += _options(step, positive, is_pooled=is_pooled)
        times.append(step.time)
        carried.append(step.carried)

    done = _chosen(days)
    decided = Decided(**vars(done))
    arrivals = (Arrived.at(epoch.time, epoch.arrivals) for epoch in replay.epochs)
    events = (*arrivals, decided, Finished(**vars(done.where(done.is_review))))
    left_open = [
        np.count_nonzero(~np.isin(cases, done.case[done.time <= time]))
        for time, cases in zip(times, carried, strict=True)
    ]
    return Trace(
        Log(name, replay.cases.ids, analysts, events),
        times=np.array(times),
        left_open=np.array(left_open),
        shortfall=np.zeros(len(times)),
        gap=np.zeros(len(times)),
    )


def _knowing(step: ReplayStep, classes: Ints) -> ReplayStep:
    """With each positive at the costs of its own class."""
    problem = step.evaluation.problem
    known = replace(problem, costs=problem.costs.knowing(classes[step.cases]))
    return step._replace(evaluation=replace(step.evaluation, problem=known))


def _options(step: ReplayStep, positive: Bools, *, is_pooled: bool) -> list[_Options]:
    """No review saves more than a block, so a positive that may be blocked is."""
    problem, positive = step.evaluation.problem, positive[step.cases]
    may_block = np.zeros(1, dtype=bool)
    if (auto_block := problem.scenario.auto_block) is not None:
        may_block = Scope(problem.cases, problem.scenario).condition(auto_block, "auto_block")
    assert problem.aging is not None
    blocked = np.flatnonzero(positive & may_block & (problem.aging.age == 0))
    nobody = np.full(len(blocked), NOBODY)
    blocks = _actions(step, blocked, nobody, 0.0, *problem.costs.of_block(blocked))
    reviews = _reviews(step, np.flatnonzero(positive & ~may_block), is_pooled=is_pooled)
    return [_Options(blocks, []), reviews]


def _reviews(step: ReplayStep, cases: Ints, *, is_pooled: bool) -> _Options:
    """The grids here are (analysts, cases)."""
    problem, team = step.evaluation.problem, step.evaluation.problem.team
    analysts, shape = np.arange(len(team))[:, None], (len(team), len(cases))
    effort = np.broadcast_to(team.effort.at(analysts, cases), shape)
    if (bundle := problem.scenario.bundle) is not None:
        effort = effort * _least_share_of_effort(problem, bundle.extra_minutes)[cases]
    minutes = effort / team.speed[:, None]
    gain, harm = (np.broadcast_to(of, shape) for of in problem.review_saving(analysts, cases))
    useful = team.handles.at(analysts, cases) & (gain > 0)
    if is_pooled:
        case = np.flatnonzero(useful.any(axis=0))
        analyst = np.where(useful, gain, 0).argmax(axis=0)[case]
    else:
        analyst, case = np.nonzero(useful)

    def rows(needs: Floats, upper: Floats) -> _Rows:
        """`upper` has an entry for each analyst, or one for the team."""
        needs = np.broadcast_to(needs, shape)
        if is_pooled:
            least = np.where(useful, needs, np.inf).min(axis=0)[case]
            return _Rows(np.zeros_like(case), least, upper.sum(keepdims=True))
        return _Rows(analyst % len(upper), needs[analyst, case], upper)

    shifts = team.roster.shifts
    own = np.array(
        [(s.allowance.minutes, s.allowance.cases) if s.present else (0, 0) for s in shifts]
    )
    limits = [rows(effort, own[:, 0] * team.speed), rows(np.ones(1), own[:, 1])]
    limits += [
        rows(limit.needs(analysts, cases, minutes), np.array([limit.upper]))
        for limit in problem.limits
        if limit.analyst is None and limit.upper < np.inf
    ]
    terms = (grid[analyst, case] for grid in (minutes, gain, harm))
    return _Options(_actions(step, cases[case], analyst, *terms), limits)


def _least_share_of_effort(problem: Problem, extra_share: float) -> Floats:
    """(cases,) Any case that has a bundle to join may be one of its cheaper ones."""
    _, bundle, sizes = np.unique(problem.bundle_keys.codes, return_inverse=True, return_counts=True)
    return np.where(sizes[bundle] > 1, extra_share, 1.0)


def _actions(
    step: ReplayStep,
    cases: Ints,
    analyst: Ints,
    minutes: Floats | float,
    gain: Floats,
    harm: Floats,
) -> Action:
    columns = {
        "analyst": analyst,
        "minutes": minutes,
        "chance": 1.0,
        "probability": 1.0,
        "miss": pick(step.evaluation.problem.costs.miss, cases),
        "if_positive": gain,
        "if_negative": harm,
    }
    whole = {name: np.broadcast_to(column, len(cases)) for name, column in columns.items()}
    return Action.at(step.time, step.cases[cases], **whole)


def _chosen(days: Sequence[_Options]) -> Action:
    """A review that is split stands where most of it is made, and saves the sum of its parts."""
    options = Action.joined([day.actions for day in days])
    if not len(options):
        return options
    share = _shares(options, days)
    taken = np.flatnonzero(share > _ROUNDING)
    taken = taken[np.argsort(-share[taken], kind="stable")]
    _, first, case = np.unique(options.case[taken], return_index=True, return_inverse=True)
    gain = np.bincount(case, (share * options.if_positive)[taken]).astype(float)
    return replace(options.where(taken[first]), if_positive=gain)


def _shares(options: Action, days: Sequence[_Options]) -> Floats:
    """(options,) How much of each is taken."""
    from scipy.optimize import milp
    from scipy.sparse import coo_array

    cases, case = np.unique(options.case, return_inverse=True)
    entries, uppers = [(np.ones(len(case)), case, np.arange(len(case)))], [np.ones(len(cases))]
    first_row, first_column = len(cases), 0
    for actions, limits in days:
        for row, needs, upper in limits:
            entries.append((needs, first_row + row, first_column + np.arange(len(actions))))
            uppers.append(upper)
            first_row += len(upper)
        first_column += len(actions)
    needs, rows, columns = map(np.concatenate, zip(*entries, strict=True))
    matrix = coo_array((needs, (rows, columns)), shape=(first_row, len(options)))
    constraints = matrix, -np.inf, np.concatenate(uppers)
    # The solver overlooks differences below about 1e-7, so the largest gain is made a million.
    costs = -1e6 * options.if_positive / (options.if_positive.max() or 1.0)
    if len(options) <= _MOST_WHOLE:
        search = {"mip_rel_gap": 0, "node_limit": _MOST_NODES}
        whole = milp(costs, integrality=1, bounds=(0, 1), constraints=constraints, options=search)
        if whole.success:
            return np.asarray(whole.x.round())
    share = np.asarray(milp(costs, bounds=(0, 1), constraints=constraints).x)
    return np.where(share > 1 - _ROUNDING, 1.0, share)
