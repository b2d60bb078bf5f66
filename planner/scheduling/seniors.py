"""Escalation in a timed plan: the terms of the day's problem, and the time that seniors keep."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.core.arrays import Grid
from planner.core.escalation import on_shift
from planner.core.limit import Limit, Pool
from planner.core.problem import Problem
from planner.core.scope import Scope
from planner.core.team import Team
from planner.core.times import MINUTE
from planner.core.timetable import Timetable
from planner.live.stream import Stream
from planner.live.terms import Terms
from planner.scheduling.workday import Workday


def as_expected(terms: Terms, problem: Problem, timetable: Timetable) -> Terms:
    """A plan values a review with all that it may lead to, where a replay draws lots."""
    team, own = problem.team, terms.team
    present = [shift.present for shift in team.roster.shifts]
    by_presence = sorted(range(len(team)), key=present.__getitem__)
    one_of = {timetable.kind_of[analyst]: analyst for analyst in by_presence}
    analysts = np.array([one_of[kind] for kind in range(len(own))])

    def by_kind(grid: Grid) -> Grid:
        return replace(grid, row_of=grid.row_of[analysts])

    handles = own.handles
    if problem.escalated is not None:
        theirs = team.handles.rows[team.handles.row_of[analysts]]
        rows = np.where(problem.escalated, theirs, handles.rows[handles.row_of])
        handles = Grid(rows, np.arange(len(own)))
    grids = team.effort, team.review_cost, team.catch_rate, team.false_block_rate
    expected = Team(own.roster, own.speed, handles, *map(by_kind, grids))
    return replace(terms, team=expected, expiry=terms.expiry + problem.escalation_cost, routes={})


def leaving_time(stream: Stream, problem: Problem) -> Stream:
    """For a baseline's replay: reviews end in time to be handed on, and some then are."""
    if not (handovers := problem.team.handovers):
        return stream
    due = np.minimum.reduce([stream.due, *(last[stream.case] for last in handovers.values())])
    scope, now = Scope(stream.terms.cases, stream.scenario), stream.terms.team
    terms = Terms.of(scope, stream.timetable, problem.forecast)
    terms = replace(terms, team=replace(terms.team, handles=now.handles, effort=now.effort))
    return replace(stream, due=due, closes=np.minimum(stream.closes, due), terms=terms)


def with_time_kept(workday: Workday, problem: Problem, today: int) -> Workday:
    def pools() -> Iterator[Limit]:
        for limit in problem.limits:
            if limit.pool is not None:
                yield replace(limit, upper=limit.upper - problem.done.use_of(limit))
        for role, asked in problem.team.escalated_minutes.items():
            members = on_shift(problem.team.roster, role)
            stretches = (of for at in np.flatnonzero(members) for of in workday.stretches[at])
            left = math.fsum(of.closes - of.start for of in stretches if of.day == today)
            yield Limit(f"{role} shifts", upper=left / MINUTE, pool=Pool(members, asked, role))

    return replace(workday, pools=tuple(pools()), today=today, handovers=problem.team.handovers)
