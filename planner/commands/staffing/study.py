"""Saving against head count, the worth of more capacity, and the best team, by solving again."""

import math
from collections.abc import Iterator
from dataclasses import astuple, replace
from functools import partial
from operator import mul, neg

import numpy as np
import pandas as pd

from planner.capacity.roles import MANY_ROLES
from planner.capacity.teams import days_worked, with_capacity
from planner.commands.figures import DayFacts
from planner.commands.staffing.loading import grown
from planner.commands.staffing.period import StaffedPeriod, TeamOutcome
from planner.commands.staffing.result import (
    BestTeam,
    CapacityChange,
    MarginalWorth,
    StaffingResult,
    TeamTotals,
)
from planner.commands.staffing.search import FEW_ROLES, TeamSearch, moved
from planner.commands.staffing.teams import (
    HeadCounts,
    TeamPlanner,
    at_least,
    without_absent,
)
from planner.commands.staffing.uncovered import Uncovered
from planner.core.arrays import Floats
from planner.core.errors import InputError, parameter
from planner.core.roster import roster_on
from planner.core.scenario.sections import MAX_PEOPLE
from planner.core.summary import summarised
from planner.replay.day import Day
from planner.report.words import number
from planner.solver.model import Settings

_CURVE_POINTS = 9
_PLANS_A_ROLE, _FEWEST_ROLES = 3, 2


def study_staffing(day: Day, settings: Settings, growth: float | None = None) -> StaffingResult:
    scenario, period = day.scenario, StaffedPeriod.of(grown(without_absent(day), growth), settings)
    teams = TeamPlanner(period)
    if not (scenario.analysts or scenario.capacity):
        raise InputError(
            "The scenario sets no analysts and no capacity, so there is no team to size. "
            "Add `analysts`, each with `minutes` or `cases`, and a `daily_cost`."
        )
    worked = _days_worked(period)
    on_shift = np.flatnonzero(worked).tolist()
    teams.outcome(teams.current)
    roles = scenario.analysts
    wages = {
        role: wage * float(worked[role])
        for role in on_shift
        if roles and (wage := roles[role].daily_cost) is not None
    }
    search = TeamSearch(teams, wages)
    studied = _roles_to_study(teams, on_shift) if roles else []
    _try_head_counts(teams, studied, few_roles=len(on_shift) <= FEW_ROLES)
    best_team = _best_team(search) if wages else None
    margins = [*_role_margins(search, studied), *_team_margins(teams)]
    gaps = Uncovered(teams) if roles and scenario.deadline else None
    warnings = list(_warnings(teams, teams.outcome(teams.current)))
    if roles and len(studied) < len(on_shift):
        warnings.append(
            f"Of {len(on_shift):,} roles, only {len(studied)} were planned with one person more "
            "and fewer, as each takes three plans. It is not proven that no other is worth more."
        )
    return StaffingResult(
        scenario=scenario,
        day=DayFacts.of(day),
        cases=len(period.whole.cases),
        days=len(period.dates),
        growth=growth,
        today=_team_totals(search, teams.current),
        best_team=best_team,
        margins=margins,
        uncovered_hours=gaps.hours() if gaps else None,
        new_shifts=gaps.shifts() if gaps else None,
        staffing=_by_role(search, studied) if roles else _by_capacity(teams),
        teams=_teams_tried(search) if roles else None,
        warnings=warnings,
        seconds=teams.seconds,
    )


def _roles_to_study(teams: TeamPlanner, on_shift: list[int]) -> list[int]:
    """As many as there is time for: those whose time has the highest shadow price, if any has."""
    most = int(
        min(max(teams.period.affordable_teams / _PLANS_A_ROLE, _FEWEST_ROLES), len(on_shift))
    )
    if (ceiling := teams.outcome(teams.current).ceiling) is not None:
        on_shift = sorted(on_shift, key=lambda role: -ceiling.per_head[role])
    return sorted(on_shift[:most])


def _try_head_counts(teams: TeamPlanner, roles: list[int], *, few_roles: bool) -> None:
    current = teams.current
    for role in roles:
        for count in _counts_to_try(current[role], few_roles):
            teams.outcome(moved(current, {role: count - current[role]}))


def _by_role(search: TeamSearch, on_shift: list[int]) -> pd.DataFrame:
    """The teams that differ from today's in one role alone."""
    roles, current = search.teams.scenario.analysts, search.teams.current
    return pd.DataFrame(
        {"role": roles[role].name, "count": team[role], **_row(search, team)}
        for role in on_shift
        for team in sorted(search.teams.tried)
        if moved(team, {role: current[role] - team[role]}) == current
    )


def _teams_tried(search: TeamSearch) -> pd.DataFrame:
    """By size, and among teams of one size the best first."""
    teams = search.teams
    ranked = sorted(teams.tried, key=lambda team: (sum(team), *map(neg, search.merit(team))))
    return pd.json_normalize([{"counts": _named(teams, t), **_row(search, t)} for t in ranked])


def _row(search: TeamSearch, team: HeadCounts) -> dict[str, object]:
    return {**summarised(_team_totals(search, team)), "current": team == search.teams.current}


def _team_totals(search: TeamSearch, team: HeadCounts) -> TeamTotals:
    totals = _totals(search.teams.outcome(team), sum(team) if team else None)
    if not search.wages:
        return totals
    payroll = search.payroll(team)
    return replace(totals, wages=payroll, net_saving=totals.expected_saving - payroll)


def _named(teams: TeamPlanner, team: HeadCounts) -> dict[str, int]:
    return {role.name: count for role, count in zip(teams.scenario.analysts, team, strict=True)}


def _best_team(search: TeamSearch) -> BestTeam:
    teams, best = search.teams, search.best()
    extra_wages = search.payroll(best) - search.payroll(teams.current)
    gain = teams.outcome(best).worth_over(
        teams.outcome(teams.current), extra_wages, only_adds=False
    )
    return BestTeam(
        **vars(_team_totals(search, best)),
        counts=_named(teams, best),
        current=best == teams.current,
        gain=gain.worth - extra_wages,
        pays=gain.pays,
        settled=not search.gave_up,
    )


def _role_margins(search: TeamSearch, on_shift: list[int]) -> Iterator[MarginalWorth]:
    teams = search.teams
    now = teams.outcome(teams.current)
    for position in on_shift:
        role = teams.scenario.analysts[position]
        hired = teams.outcome(moved(teams.current, {position: 1}))
        yield _margin("analyst", role.name, now, hired, search.wages.get(position))
        if role.minutes is not None and role.names:
            yield _margin("overtime", role.name, now, teams.with_overtime(position))


def _by_capacity(teams: TeamPlanner) -> pd.DataFrame:
    """With no roster, from none of the team's capacity to twice as much."""
    rows, outcome = [], None
    for share in np.linspace(0, 2, _CURVE_POINTS).tolist():
        scale = partial(mul, share)
        scenario = with_capacity(teams.scenario, minutes=scale, cases=scale)
        own = teams.outcome(()) if share == 1 else teams.plan(scenario)
        outcome = at_least(own, outcome or own)
        days = [astuple(roster_on(day, scenario).team) for day in teams.period.dates]
        team = zip(("minutes", "cases"), np.mean(days, axis=0).tolist(), strict=True)
        limits = {unit: limit for unit, limit in team if math.isfinite(limit)}
        totals = summarised(_totals(outcome))
        rows.append({"capacity_share": share, **limits, **totals, "current": share == 1})
    return pd.DataFrame(rows).drop(columns="analysts")


def _team_margins(teams: TeamPlanner) -> list[MarginalWorth]:
    """The worth of more of each limit on the team as a whole."""
    scenario, now, margins = teams.scenario, teams.outcome(teams.current), []
    if scenario.capacity and scenario.capacity.minutes is not None:
        margins.append(_margin("overtime", None, now, teams.with_overtime(None)))
    if scenario.capacity and scenario.capacity.cases is not None:
        more = teams.with_more(with_capacity(scenario, cases=lambda limit: limit + 1))
        margins.append(_margin("review", None, now, more))
    return margins


def _days_worked(period: StaffedPeriod) -> Floats:
    """(roles,) The share of the period's days."""
    if not (worked := days_worked(period.whole.scenario, period.dates)).any():
        days = "any of these days" if len(period.dates) > 1 else period.dates[0] or "this day"
        raise InputError(f"Nobody works on {days}. Choose another {parameter('date')}.")
    return worked


def _counts_to_try(count: int, few_roles: bool) -> list[int]:
    near = {max(0, count - 1), count, count + 1}
    spread = np.linspace(0, min(max(2 * count, count + 2), MAX_PEOPLE), _CURVE_POINTS)
    return sorted(near | set(map(round, spread.tolist())) if few_roles else near)


def _totals(outcome: TeamOutcome, analysts: int | None = None) -> TeamTotals:
    return TeamTotals(
        analysts=analysts,
        reviews=outcome.reviews,
        expected_saving=outcome.saving,
        saving_bound=outcome.bound,
        shortfall=outcome.shortfall,
        in_time=outcome.in_time,
    )


def _margin(
    change: CapacityChange,
    role: str | None,
    now: TeamOutcome,
    then: TeamOutcome,
    cost: float | None = None,
) -> MarginalWorth:
    return MarginalWorth(change, role, *then.worth_over(now, cost, only_adds=True))


def _warnings(teams: TeamPlanner, now: TeamOutcome) -> Iterator[str]:
    scenario = teams.scenario
    if now.shortfall:
        days = len(teams.period.dates)
        short, period = number(round(now.shortfall * days, 6)), f", over {days} days" * (days > 1)
        yield f"This team falls {short} short of the reviews that the rules demand{period}."
    if now.bound is None and not scenario.deadline:
        yield (
            "The backlog or the audit gives up some of today's saving on purpose, so these "
            "differences in today's saving have no proven range."
        )
    if scenario.analysts and scenario.capacity:
        yield "The team's own limit, `capacity`, stays as it is when analysts are added."
    if unpriced := [role.name for role in scenario.analysts if role.daily_cost is None]:
        named = ", ".join(unpriced) if len(unpriced) <= MANY_ROLES else f"{len(unpriced):,} roles"
        yield f"Without a daily_cost, there is no best head count for {named}."
