"""Saving against head count, the worth of more capacity, and the best team, by solving again."""

import math
from collections.abc import Iterator
from functools import partial
from operator import mul, neg

import numpy as np
import pandas as pd

from planner.capacity.crew import Crew
from planner.commands.staffing.search import FEW_ROLES, TeamSearch, moved
from planner.commands.staffing.teams import (
    HeadCounts,
    Teams,
    Trial,
    at_least,
    with_capacity,
    with_counts,
    without_absent,
)
from planner.core.errors import InputError, parameter
from planner.core.findings import Findings
from planner.core.roster import roster_on
from planner.core.scenario.sections import MAX_PEOPLE
from planner.core.summary import Summary
from planner.replay.day import Day
from planner.solver.model import Settings

_CURVE_POINTS = 9


def study_staffing(day: Day, settings: Settings) -> Findings:
    scenario, teams = day.scenario, Teams(without_absent(day), settings)
    if not (scenario.analysts or scenario.capacity):
        raise InputError(
            "The scenario sets no analysts and no capacity, so there is no team to size. "
            "Add `analysts`, each with `minutes` or `cases`, and a `daily_cost`."
        )
    on_shift = _on_shift(day)
    teams.trial(teams.current)
    answers, tables = _by_role(teams, on_shift) if scenario.analysts else _by_capacity(teams)
    now = teams.trial(teams.current)
    summary = {
        **day.summary(),
        "cases": len(day.cases),
        "analysts": sum(teams.current) if scenario.analysts else None,
        **_figures(now),
        **answers,
        "warnings": list(_warnings(teams, now)),
        "seconds": teams.seconds,
    }
    return Findings(summary, tables | {"marginal": pd.DataFrame(answers["marginal"])})


def _by_role(teams: Teams, on_shift: list[int]) -> tuple[Summary, dict[str, pd.DataFrame]]:
    roles, current = teams.day.scenario.analysts, teams.current
    for role in on_shift:
        for count in _counts_to_try(current[role], few_roles=len(on_shift) <= FEW_ROLES):
            teams.trial(moved(current, {role: count - current[role]}))
    wages = {role: wage for role in on_shift if (wage := roles[role].daily_cost) is not None}
    search = TeamSearch(teams, wages)
    answers = {
        "best_team": _best_team(search) if wages else None,
        "marginal": [*_role_margins(teams, on_shift), *_team_margins(teams)],
    }
    curve = [
        {"role": roles[role].name, "count": team[role], **_row(search, team)}
        for role in on_shift
        for team in sorted(teams.tried)
        if moved(team, {role: current[role] - team[role]}) == current
    ]
    ranked = sorted(teams.tried, key=lambda team: (sum(team), *map(neg, search.merit(team))))
    tried = [{"counts": _named(teams, team), **_row(search, team)} for team in ranked]
    tables = {"staffing": pd.DataFrame(curve), "teams": pd.json_normalize(tried)}
    today = {key: value for key, value in _row(search, current).items() if key != "current"}
    return today | answers, tables


def _row(search: TeamSearch, team: HeadCounts) -> Summary:
    trial, payroll = search.teams.trial(team), search.payroll(team)
    net = {"wages": payroll, "net_saving": trial.saving - payroll} if search.wages else {}
    is_current = team == search.teams.current
    return {"analysts": sum(team), **_figures(trial), **net, "current": is_current}


def _named(teams: Teams, team: HeadCounts) -> dict[str, int]:
    return {role.name: count for role, count in zip(teams.day.scenario.analysts, team, strict=True)}


def _best_team(search: TeamSearch) -> Summary:
    teams, best = search.teams, search.best()
    extra_wages = search.payroll(best) - search.payroll(teams.current)
    gain = _worth("team", None, teams.trial(teams.current), teams.trial(best), extra_wages)
    return {
        "counts": _named(teams, best),
        **_row(search, best),
        "gain": gain["net"],
        "pays": gain["pays"],
        "settled": not search.gave_up,
    }


def _role_margins(teams: Teams, on_shift: list[int]) -> Iterator[Summary]:
    now = teams.trial(teams.current)
    for position in on_shift:
        role = teams.day.scenario.analysts[position]
        hired = teams.trial(moved(teams.current, {position: 1}))
        yield _worth("analyst", role.name, now, hired, role.daily_cost)
        if role.minutes is not None and role.names:
            yield _worth("overtime", role.name, now, teams.with_overtime(position))


def _by_capacity(teams: Teams) -> tuple[Summary, dict[str, pd.DataFrame]]:
    """With no roster, from none of the team's capacity to twice as much."""
    rows, trial = [], None
    for share in np.linspace(0, 2, _CURVE_POINTS).tolist():
        scale = partial(mul, share)
        scenario = with_capacity(teams.day.scenario, minutes=scale, cases=scale)
        own = teams.trial(()) if share == 1 else teams.plan(scenario)
        trial = at_least(own, trial or own)
        team = vars(roster_on(teams.day.date, scenario).team)
        limits = {unit: limit for unit, limit in team.items() if math.isfinite(limit)}
        rows.append({"capacity_share": share, **limits, **_figures(trial), "current": share == 1})
    return {"marginal": _team_margins(teams), "best_team": None}, {"staffing": pd.DataFrame(rows)}


def _team_margins(teams: Teams) -> list[Summary]:
    """The worth of more of each limit on the team as a whole."""
    scenario, now, margins = teams.day.scenario, teams.trial(teams.current), []
    if scenario.capacity and scenario.capacity.minutes is not None:
        margins.append(_worth("overtime", None, now, teams.with_overtime(None)))
    if scenario.capacity and scenario.capacity.cases is not None:
        more = teams.plan(with_capacity(scenario, cases=lambda limit: limit + 1))
        margins.append(_worth("review", None, now, at_least(more, now)))
    return margins


def _on_shift(day: Day) -> list[int]:
    """The roles that would work on the day, if they had anyone and the team any capacity."""
    one_each = with_counts(day.scenario, (1,) * len(day.scenario.analysts))
    crew = Crew.on(day.date, with_capacity(one_each, minutes=lambda _: 1, cases=lambda _: 1))
    if not crew.people.any():
        raise InputError(
            f"Nobody works on {day.date or 'this day'}. Choose another {parameter('date')}."
        )
    return np.flatnonzero(crew.people).tolist()


def _counts_to_try(count: int, few_roles: bool) -> list[int]:
    near = {max(0, count - 1), count, count + 1}
    spread = np.linspace(0, min(max(2 * count, count + 2), MAX_PEOPLE), _CURVE_POINTS)
    return sorted(near | set(map(round, spread.tolist())) if few_roles else near)


def _figures(trial: Trial) -> Summary:
    return {
        "reviews": trial.reviews,
        "expected_saving": trial.saving,
        "saving_bound": trial.bound,
        "shortfall": trial.shortfall,
    }


def _worth(
    change: str, role: str | None, now: Trial, then: Trial, cost: float | None = None
) -> Summary:
    """`low` and `high` are proven, from the bounds of the two plans."""
    worth, low, high, pays = then.saving - now.saving, None, None, None
    if now.bound is not None and then.bound is not None:
        low, high = then.saving - now.bound, then.bound - now.saving
        if change != "team" and then.distance == now.distance:
            low = max(low, 0.0)
        if cost is not None and (low > cost or high <= cost):
            pays = low > cost
    return {
        "change": change,
        "role": role,
        "worth": worth,
        "low": low,
        "high": high,
        "daily_cost": cost,
        "net": None if cost is None else worth - cost,
        "pays": pays,
        "shortfall_removed": now.shortfall - then.shortfall,
    }


def _warnings(teams: Teams, now: Trial) -> Iterator[str]:
    scenario = teams.day.scenario
    if now.shortfall:
        yield f"This team falls {now.shortfall:g} short of the reviews that the rules demand."
    if now.bound is None:
        yield (
            "The backlog or the audit gives up some of today's saving on purpose, so these "
            "differences in today's saving have no proven range."
        )
    if scenario.analysts and scenario.capacity:
        yield "The team's own limit, `capacity`, stays as it is when analysts are added."
    if unpriced := [role.name for role in scenario.analysts if role.daily_cost is None]:
        yield f"Without a daily_cost, there is no best head count for {', '.join(unpriced)}."
