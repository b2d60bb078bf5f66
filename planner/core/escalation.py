"""Reviews that a junior hands on to a senior role: those expected, and those reported.

An expected share changes the junior's accuracy and cost, and draws on one pooled limit for the
role. A reported escalation leaves a case that only the role may take, and must.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.core.arrays import EVERY, NOBODY, Bools, Floats, Grid, Ints
from planner.core.handover import Handovers
from planner.core.limit import Limit, Pool
from planner.core.roster import Roster
from planner.core.scenario import Analyst
from planner.core.scope import Scope
from planner.core.times import day_number

if TYPE_CHECKING:
    from planner.core.evaluation import Evaluation
    from planner.core.problem import Problem

AnyProblem = TypeVar("AnyProblem", bound="Problem")

ESCALATED = "escalated"
"""The outcome, and the name of the rule that demands a review of every such case."""

_COLUMNS = {
    "id": "str",
    "analyst": "str",
    "minutes": float,
    "to": "str",
    "needs": float,
    "age": int,
}
_NONE = np.zeros(1)
_NO_ASK = _NONE, _NONE


@dataclass(frozen=True)
class Escalations:
    """What analysts have reported. It names cases by id, so it outlasts arrivals and days."""

    steps: pd.DataFrame = field(default_factory=cache(lambda: Escalations.table([])))
    """Oldest first: the `id`, the `analyst` who handed it on, their `minutes`, the role that it
    went `to`, the minutes that it `needs` there, and its `age` in carries."""
    finished: Sequence[str] | pd.Index = ()
    """The ids of done reviews, which will not be escalated any more."""
    now: float | None = None
    """Under a deadline, the time from which the day is planned."""

    @staticmethod
    def table(rows: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
        return pd.DataFrame(list(rows), columns=list(_COLUMNS)).astype(_COLUMNS)

    def carried(self, ids: pd.Index) -> Self:
        """For a later day, on which `ids` are open. Today's are kept for `results` regardless."""
        steps = self.steps[self.steps["id"].isin(ids) | (self.steps["age"] == 0)]
        return type(self)(steps.assign(age=steps["age"] + 1))


class HandedOn(NamedTuple):
    """Reviews that ended in an escalation. Each array is (reviews,)."""

    cases: Ints
    analysts: Ints
    minutes: Floats


class RoleDemand(NamedTuple):
    """What a review by each analyst is expected to ask of one role. Each is (analysts, cases)."""

    minutes: Grid
    cases: Grid


def share_and_minutes(role: Analyst, scope: Scope) -> tuple[Floats, Floats]:
    """As the scenario states them for a role that escalates. Each is (cases,) or (1,)."""
    assert role.escalates is not None
    path = f"analysts.{role.name}"
    handled = None if role.handles is None else scope.condition(role.handles, f"{path}.handles")
    return (
        scope.number(role.escalates.share, f"{path}.escalates.share", high=1, where=handled),
        scope.number(role.escalates.minutes, f"{path}.escalates.minutes", where=handled),
    )


def on_shift(roster: Roster, role: str) -> Bools:
    return np.array([shift.present and shift.role.name == role for shift in roster.shifts])


def deciding_alone(roster: Roster) -> dict[str, str]:
    """Each role on shift whose senior role is not, with that role."""
    roles = {shift.role.name: shift.role.escalates for shift in roster.shifts if shift.present}
    return {name: up.to for name, up in roles.items() if up and up.to not in roles}


def with_escalation(problem: AnyProblem, scope: Scope, reported: Escalations | None) -> AnyProblem:
    own_cost = problem.team.review_cost
    if problem.scenario.escalates:
        problem = _expecting(problem, scope, reported or Escalations())
    if reported is None or not len(steps := reported.steps):
        return problem
    steps = steps.assign(
        case=problem.cases.ids.get_indexer(steps["id"]),
        by=problem.team.roster.positions(steps["analyst"]),
    )
    steps = steps[steps["case"] >= 0]
    return _awaiting(problem, steps, own_cost) if len(steps) else problem


def repooled(problem: "Problem") -> "Problem":
    """With each role's pooled limit made up afresh from its members' own."""

    def pooled(limit: Limit) -> Limit:
        if limit.pool is None or limit.role is None:
            return limit
        # One senior's overrun takes nothing from the others.
        own = _own_limits(problem.limits, limit.pool.members, limit.unit)
        return replace(limit, upper=sum(max(each.upper, problem.done.use_of(each)) for each in own))

    return replace(problem, limits=tuple(map(pooled, problem.limits)))


def reserved_minutes(evaluation: "Evaluation") -> Floats:
    """(analysts,) A role's expected escalations, shared out by the time that each has to spare."""
    team, analysts = evaluation.problem.team, evaluation.analysts
    reserved, spare = np.zeros(len(team)), np.full(len(team), np.inf)
    for limit, use in evaluation.uses if team.escalated_minutes else ():
        if limit.analyst is not None and limit.unit == "minutes":
            spare[limit.analyst] = max(0.0, limit.upper - use)
    for role, minutes in team.escalated_minutes.items():
        members = on_shift(team.roster, role)
        asked = np.broadcast_to(minutes.at(analysts, evaluation.reviewed), analysts.shape).sum()
        total = spare[members].sum()
        reserved[members] = asked * (
            spare[members] / total if 0 < total < np.inf else 1 / members.sum()
        )
    return reserved


def booked_minutes(problem: "Problem") -> Floats:
    """(analysts,) Spent today on the reviews that each escalated."""
    booked = np.zeros(len(problem.team))
    if problem.handed_on is not None:
        np.add.at(booked, problem.handed_on.analysts, problem.handed_on.minutes)
    return booked


class _Review(NamedTuple):
    """A role's review, with all that it may lead to. Each array is (cases,) or (1,)."""

    cost: Floats
    catch_rate: Floats
    false_block_rate: Floats
    asks: Mapping[str, tuple[Floats, Floats]]
    """The minutes and the cases that it is expected to ask of each role above."""


def _expecting(problem: AnyProblem, scope: Scope, reported: Escalations) -> AnyProblem:
    """Where the role is off shift, does not handle the case or is too late, the junior is alone."""
    team, shifts = problem.team, problem.team.roster.shifts
    one_of = {shift.role.name: at for at, shift in enumerate(shifts) if shift.present}
    own = [_rows(grid) for grid in (team.review_cost, team.catch_rate, team.false_block_rate)]
    is_open = ~problem.cases.ids.isin(reported.finished) if len(reported.finished) else np.True_
    clock, handovers = None, {}
    if problem.scenario.deadline and problem.day and problem.cases.times is not None:
        clock = Handovers(scope, team, day_number(problem.day), reported.now)

    known: dict[object, tuple[Floats, dict[str, tuple[Floats, Floats]]]] = {}

    def asked(role: Analyst, to: str) -> tuple[Floats, dict[str, tuple[Floats, Floats]]]:
        share, minutes = share_and_minutes(role, scope)
        # With no clock, juniors with the same formulas share their arrays.
        key = to, id(share), id(minutes), clock and role.name
        if key not in known:
            share = share * (team.handles.at(one_of[to], EVERY) & is_open)
            if clock:
                junior = [shift.role.name for shift in shifts].index(role.name)
                last = clock.last(junior, one_of[to], minutes)
                handovers[role.name] = np.where(share > 0, last, np.inf)
                share = share * (last < np.inf)
            share = _compact(share)
            above = review(one_of[to]).asks
            further = {name: (share * a, share * b) for name, (a, b) in above.items()}
            known[key] = share, {to: (share * minutes, share)} | further
        return known[key]

    @cache
    def review(analyst: int) -> _Review:
        role, (cost, catch_rate, false_block_rate) = shifts[analyst].role, (r[analyst] for r in own)
        if role.escalates is None or (to := role.escalates.to) not in one_of:
            return _Review(cost, catch_rate, false_block_rate, {})
        (share, asks), senior = asked(role, to), review(one_of[to])
        return _Review(
            cost + share * senior.cost,
            catch_rate + share * (senior.catch_rate - catch_rate),
            false_block_rate + share * (senior.false_block_rate - false_block_rate),
            asks,
        )

    reviews = [review(one_of.get(shift.role.name, at)) for at, shift in enumerate(shifts)]
    demands = {
        role: RoleDemand(
            *(Grid.of([r.asks.get(role, _NO_ASK)[k] for r in reviews]) for k in (0, 1))
        )
        for role in one_of
        if any(role in each.asks for each in reviews)
    }
    team = replace(
        team,
        review_cost=Grid.of([each.cost for each in reviews]),
        catch_rate=Grid.of([each.catch_rate for each in reviews]),
        false_block_rate=Grid.of([each.false_block_rate for each in reviews]),
        escalated_minutes={role: demand.minutes for role, demand in demands.items()},
        handovers=handovers,
    )
    limits = (_with_team_time(limit, reviews) for limit in problem.limits)
    return replace(problem, team=team, limits=(*limits, *_role_limits(problem, demands)))


def _with_team_time(limit: Limit, reviews: Sequence[_Review]) -> Limit:
    """Escalations take the team's minutes too."""
    if limit.analyst is not None or limit.counts is not None:
        return limit
    asked = [sum((minutes for minutes, _ in each.asks.values()), _NONE) for each in reviews]
    return replace(limit, pool=Pool(np.ones(len(reviews), dtype=bool), Grid.of(asked)))


def _role_limits(problem: "Problem", demands: Mapping[str, RoleDemand]) -> Iterator[Limit]:
    """Any member can take an escalation, so it needs room in the role and not in one queue."""
    for role, demand in demands.items():
        members = on_shift(problem.team.roster, role)
        for unit, asked in zip(demand._fields, demand, strict=True):
            if own := _own_limits(problem.limits, members, unit):
                yield Limit(
                    f"{role} {unit} with escalations",
                    upper=math.fsum(limit.upper for limit in own),
                    counts=own[0].counts,
                    pool=Pool(members, asked, role),
                )


def _own_limits(limits: Sequence[Limit], members: Bools, unit: str) -> list[Limit]:
    return [
        limit
        for limit in limits
        if limit.analyst is not None and members[limit.analyst] and limit.unit == unit
    ]


def _awaiting(problem: AnyProblem, steps: pd.DataFrame, own_cost: Grid) -> AnyProblem:
    """Each case is its latest role's alone, whatever that role usually handles."""
    latest, team = steps.drop_duplicates("case", keep="last"), problem.team
    cases, roster = latest["case"].to_numpy(), team.roster
    escalated = np.zeros(len(problem), dtype=bool)
    escalated[cases] = True
    theirs = np.array([(latest["to"] == shift.role.name).to_numpy() for shift in roster.shifts])
    present = np.array([shift.present for shift in roster.shifts])[:, None]
    effort = theirs * latest["needs"].to_numpy() * team.speed[:, None]
    known = steps[steps["by"] != NOBODY]
    so_far = HandedOn(*(known[name].to_numpy() for name in ("case", "by", "minutes")))
    today = HandedOn(*(each[known["age"].to_numpy() == 0] for each in so_far))
    # The review that closes a case also bears the cost of those that led to it.
    spent = np.zeros(len(problem))
    np.add.at(spent, so_far.cases, own_cost.at(so_far.analysts, so_far.cases))
    everyone, size = np.arange(len(team))[:, None], len(problem)
    effort = np.where(theirs, effort, team.effort.at(everyone, cases))
    team = replace(
        team,
        handles=_with_columns(team.handles, size, cases, theirs & present),
        effort=_with_columns(team.effort, size, cases, effort),
        review_cost=replace(team.review_cost, rows=team.review_cost.rows + spent),
    )
    limits = [_booked(limit, today) for limit in problem.limits]
    demand = Limit(ESCALATED, lower=float(len(cases)), counts=escalated, kind="rule")
    return replace(
        problem,
        team=team,
        limits=(*limits, demand),
        may_block=problem.may_block & ~escalated,
        escalated=escalated,
        handed_on=today,
        escalation_cost=spent,
    )


def _booked(limit: Limit, reviews: HandedOn) -> Limit:
    """An escalation is one of its analyst's cases. The team and the rules count the case once."""
    is_team_count = limit.counts is not None and limit.analyst is None and limit.pool is None
    if is_team_count:
        return limit
    amounts = reviews.minutes if limit.counts is None else np.ones(len(reviews.cases))
    return replace(limit, booked=float((amounts * limit.covers(reviews.analysts)).sum()))


def _rows(grid: Grid) -> list[Floats]:
    """One for each analyst. Those who share a row get the same object, as `Grid.of` wants."""
    rows = list(map(_compact, grid.rows))
    return [rows[row] for row in grid.row_of]


def _compact(values: Floats) -> Floats:
    """(1,) where every case has the same."""
    values = np.atleast_1d(values)
    return values[:1] if len(values) and (values == values[0]).all() else values


def _with_columns(grid: Grid, size: int, cases: Ints, values: NDArray[Any]) -> Grid:
    """`values` is (analysts, cases)."""
    kinds = np.column_stack([grid.row_of, values])
    _, first, row_of = np.unique(kinds, axis=0, return_index=True, return_inverse=True)
    rows = np.broadcast_to(grid.rows, (len(grid.rows), size))[grid.row_of[first]]
    rows[:, cases] = values[first]
    return Grid(rows, row_of)
