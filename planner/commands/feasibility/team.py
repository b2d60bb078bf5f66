"""The smallest team that can work some reviews, found by the quick tests and then replayed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from planner.capacity.bands import Bands
from planner.capacity.bisection import first_true
from planner.capacity.by_clock import ServedAlerts
from planner.capacity.load import fewest_people
from planner.capacity.roles import MANY_ROLES, AlertWork, by_kind
from planner.capacity.teams import (
    DAY,
    on_new_shift,
    shift_minutes,
    uncovered,
    with_counts,
    with_roles,
)
from planner.capacity.verdict import Alerts, Feasibility
from planner.capacity.workload import Workload
from planner.core.arrays import Bools, Floats, Ints
from planner.core.scenario import Analyst, Scenario
from planner.core.scenario.sections import MAX_PEOPLE
from planner.core.timetable import Timetable
from planner.live.stream import Stream

_Works = Callable[[Ints], bool]
"""Takes a head count for each role. More people never turn it false."""

_DAYS_TO_TRY, _FEWEST_TRIALS = 400, 40
"""The search for a better mix ends after it has checked this many days, over all its teams."""
_ALERTS_TO_REPLAY = 200_000
"""Its budget under a deadline."""
_PAIRS_TO_TRY, _FEWEST_CUTS = 100_000_000, 6
"""Of a role and a review, over all the trials that cut a team of many roles."""
_CUT_SINGLY = 4
_DAYS_TO_SIZE = 5
_CRUMB = 1e-6
"""Less of a person than this is rounding error."""


class SmallestTeam(NamedTuple):
    people: dict[str, int]
    """By role."""
    proven: bool
    """Whether every smaller team was ruled out."""
    new_roles: tuple[Analyst, ...] = ()
    """Shifts that today's team does not have."""


def has_personal_limits(workload: Workload) -> bool:
    return any(workload.one_each(day).has_personal_limits for day in workload.days)


def smallest_team(
    check: Feasibility, alerts: Alerts, loads: Floats, *, feasible: bool
) -> SmallestTeam | None:
    """Part of today's team where that is `feasible`, and otherwise all of it with more people.

    `loads` has today's load on each day. None where no number of people would do.
    """
    workload, reviews = check.workload, check.entries(alerts)
    today, (kinds, kind_of) = workload.roster, by_kind(workload.skills)
    work = AlertWork.of(kinds, reviews, workload.size(reviews))
    strongest = _strongest_first(workload, work, kind_of)
    low, high = 0 * today, today.copy()
    if not feasible:
        # The team's own limit would stop any number of people.
        workload, low = replace(workload, growth=np.inf), today
        high[_worth_hiring(workload, work, kind_of, strongest)] += int(work.size.sum()) + 1

    # A few hard days nearly always settle it, and a team is far quicker to try on those alone.
    hard = np.argsort(-loads, kind="stable")[: workload.days_to_spare + 1]
    while True:
        trial, own = (workload, reviews) if workload.links_days else workload.on(hard, reviews)
        works = _test_of(trial, own)
        if not works(high):
            if not feasible:
                return None
            team, proven = today, False  # Only the replay knows what bundles save.
            break
        trials = max(_FEWEST_TRIALS, _DAYS_TO_TRY // len(trial.days))
        # With many roles, the search for a better mix could not get far enough to find one.
        trials *= len(today) <= MANY_ROLES
        team = _near_the_fewest(trial, own, works, low, high) if len(today) > MANY_ROLES else high
        trim = partial(_trimmed, works, low=low, roles=strongest[::-1], reviews=len(own))
        team, proven = _smallest(works, trim, trim(team), low, high, trials)
        if workload.links_days:
            break
        failing = list(workload.staffed(team).overloaded(reviews))
        if len(failing) <= workload.days_to_spare:
            break
        hard = np.union1d(hard, failing)
    if check.is_replayed and len(reviews):

        @cache
        def passes(*people: int) -> bool:
            return check.staffed(np.array(people), workload.growth).fits(alerts)

        grown = _grown(lambda team: passes(*team.tolist()), team, high, strongest, len(reviews))
        if grown is None:
            return None
        # With one role, one person fewer was tried. With more, another mix might do.
        team, proven = grown, proven and (len(team) == 1 or grown.sum() == team.sum())
        proven &= workload.scenario.bundle is None
    names = (role.name for role in workload.scenario.analysts)
    return SmallestTeam(dict(zip(names, team.tolist(), strict=True)), proven)


def _grown(
    works: _Works, team: Ints, high: Ints, strongest: list[int], reviews: int
) -> Ints | None:
    """The team, with the few more people that it takes to work."""
    most = 2 * int(team.sum()) + 8
    more = first_true(lambda each: works(np.minimum(team + each, high)), 0, most)
    if more > most:
        return None
    return _trimmed(works, np.minimum(team + more, high), team, strongest[::-1], reviews)


def smallest_team_by_clock(service: ServedAlerts, today: Ints) -> SmallestTeam | None:
    """As `smallest_team`, with new shifts where too many alerts are out of the reach of today's."""
    scenario, known = service.worked.stream.scenario, len(today)
    if not service.fits:
        scenario = scenario.model_copy(update={"capacity": None})
        if (covering := _with_cover(service, scenario)) is None:
            return None
        scenario, today = covering, np.pad(today, (0, len(covering.analysts) - known))

    @cache
    def fits(*team: int) -> bool:
        return sum(team) <= MAX_PEOPLE and service.under(with_counts(scenario, team)).fits

    def works(team: Ints) -> bool:
        return fits(*team.tolist())

    low, high = 0 * today, today
    if not service.fits:
        most = min(int(service.asked.sum()), (MAX_PEOPLE - int(today.sum())) // len(today))
        if (more := first_true(lambda each: works(today + each), 0, most)) > most:
            return None
        low, high = today, today + more
    dearest = np.argsort([-(role.daily_cost or 0) for role in scenario.analysts], kind="stable")
    asked = int(service.asked.sum())
    trim = partial(_trimmed, works, low=low, roles=dearest.tolist(), reviews=asked)
    team = trim(high)
    ceiling = today if service.fits else today + (team - today).sum()
    trials = min(_FEWEST_TRIALS, _ALERTS_TO_REPLAY // max(1, asked))
    team, proven = _smallest(works, trim, team, low, ceiling, trials)
    roles = zip(scenario.analysts, team.tolist(), strict=True)
    people = {role.name: n for place, (role, n) in enumerate(roles) if n or place < known}
    new = tuple(role for role in scenario.analysts[known:] if role.name in people)
    return SmallestTeam(people, proven and len(today) == known, new)


def _with_cover(service: ServedAlerts, scenario: Scenario) -> Scenario | None:
    """Add the shift that reaches most of the alerts left, until few enough are out of reach."""
    models, empty = scenario.analysts, uncovered(scenario)
    staffed = with_counts(scenario, [max(1, len(role.names)) for role in models])
    kinds = Timetable(staffed).kinds
    if len(kinds) > 1 or any(role.days_off for role in models):
        empty[:] = True  # Someone may be in on paper, and yet of no use to an alert.
    shifts = [
        on_new_shift(role, start, shift_minutes(role), empty)
        for role in kinds
        for start in range(0, DAY, 60)
    ]
    now = service.under(staffed)
    stream, left = now.worked.stream, now.unreachable.copy()
    if now.can_spare(left):
        return staffed
    cases = stream.terms.cases.take(np.sort(stream.case[left]))

    def reached(role: Analyst) -> Bools:
        alone = Timetable(scenario.model_copy(update={"analysts": (role,)}))
        return Stream.of(cases, alone, np.zeros((1, len(alone.scenario.class_names)))).reachable

    out_of_reach, reach = np.flatnonzero(left), np.array(list(map(reached, shifts)))
    while not now.can_spare(left):
        counts = (reach & left[out_of_reach]).sum(axis=1)
        if not counts[best := int(counts.argmax())]:
            return None
        staffed, left[out_of_reach[reach[best]]] = with_roles(staffed, shifts[best]), False
    return staffed


def capacity_that_fits(check: Feasibility, alerts: Alerts) -> dict[str, float] | None:
    """For a team with no personal limits: the mean day's, with every day's grown in proportion."""
    workload, reviews = check.workload, check.entries(alerts)
    mean = np.mean([workload.one_each(day).allowance for day in workload.days], axis=0).tolist()
    units = zip(("minutes", "cases"), mean, strict=True)
    if not (limits := {unit: limit for unit, limit in units if 0 < limit < np.inf}):
        return None
    step = 1 / min(limits.values())  # One more case, or minute, a day.

    def fits(steps: float) -> bool:
        grown = check.staffed(workload.roster, 1 + steps * step)
        return grown.fits(alerts) if workload.scenario.deadline else grown.workload.fits(reviews)

    if not fits(np.inf):
        return None
    factor = 1 + first_true(fits, 0, np.iinfo(np.int64).max // 2) * step
    return {unit: factor * limit for unit, limit in limits.items()}


def _test_of(workload: Workload, reviews: Ints) -> _Works:
    @cache
    def fits(*team: int) -> bool:
        return workload.staffed(np.array(team)).fits(reviews)

    return lambda team: fits(*team.tolist())


def _smallest(
    works: _Works, trim: Callable[[Ints], Ints], best: Ints, low: Ints, high: Ints, trials: int
) -> tuple[Ints, bool]:
    """From a team that works, branch and bound looks for another mix with one fewer."""
    boxes = [(low, high)]
    while boxes:
        (least, most), total = boxes.pop(), best.sum() - 1
        most = np.minimum(most, least + total - least.sum())
        if (most < least).any():
            continue
        if not trials:
            return best, False
        trials -= 1
        if not works(most):
            continue
        if most.sum() <= total:
            best = trim(most)
            boxes.append((least, most))
            continue
        # If a smaller team in the box works, so does one of exactly `total`.
        least = np.maximum(least, most + total - most.sum())
        role = (most - least).argmax()
        fewer, more = most.copy(), least.copy()
        fewer[role] = (least[role] + most[role]) // 2
        more[role] = fewer[role] + 1
        boxes += [(least, fewer), (more, most)]
    return best, True


def _near_the_fewest(
    workload: Workload, reviews: Ints, works: _Works, low: Ints, high: Ints
) -> Ints:
    """A team that works, as `high` does. Many roles are too many to cut one by one from there."""
    days = sorted(
        zip(workload.days, workload.by_day(reviews), strict=True), key=lambda d: -len(d[1])
    )
    team, one_each = low, workload.staffed(np.ones_like(low))
    for day, own in days[:_DAYS_TO_SIZE]:
        if not len(own):
            break
        bands = Bands.of(workload.skills, own, workload.size(own))
        work, each = bands.to_divide(one_each.on_shift(day), whole=workload.whole)
        if (people := fewest_people(work, each, team, high)) is not None:
            team = np.ceil(people - _CRUMB).astype(np.intp)
    most = int((high - team).max())
    more = first_true(lambda each: works(np.minimum(team + each, high)), 0, most)
    return np.minimum(team + more, high)


def _trimmed(works: _Works, team: Ints, low: Ints, roles: list[int], reviews: int) -> Ints:
    """With each role in turn cut to the fewest people that work.

    With many roles it stops after as many trials as that number of `reviews` allows.
    """
    trials = count()
    most = max(_FEWEST_CUTS, _PAIRS_TO_TRY // max(1, len(roles) * reviews))

    def still_works(team: Ints) -> bool:
        return (len(roles) <= MANY_ROLES or next(trials) < most) and works(team)

    return _cut(still_works, team, low, [role for role in roles if team[role] > low[role]])


def _cut(works: _Works, team: Ints, low: Ints, roles: list[int]) -> Ints:
    cut = team.copy()
    if len(roles) <= _CUT_SINGLY:
        for role in roles:
            cut[role] = _fewest(works, cut, role, int(low[role]))
        return cut
    # One trial can show that none of many roles is needed.
    cut[roles], half = low[roles], len(roles) // 2
    return (
        cut if works(cut) else _cut(works, _cut(works, team, low, roles[:half]), low, roles[half:])
    )


def _fewest(works: _Works, team: Ints, role: int, least: int) -> int:
    own = np.arange(len(team)) == role
    return first_true(lambda people: works(np.where(own, people, team)), least, int(team[role]) - 1)


def _shifts(workload: Workload) -> Floats:
    """(2, roles, days) One person's minutes at speed 1, and their cases. Zero on a day off."""
    shifts = np.stack([workload.one_each(day).by_role for day in workload.days], axis=-1)
    shifts[0] *= workload.skills.speed[:, None]
    return shifts


def _strongest_first(workload: Workload, work: AlertWork, kind_of: Ints) -> list[int]:
    """The roles, by how many of the reviews one person could do, and then by lower pay."""
    minutes, cases = _shifts(workload)
    handled = (work.able @ work.size)[kind_of]
    needed = np.einsum("ra,ra,a->r", work.able, work.minutes, work.size)[kind_of, None]
    share = np.divide(minutes, needed, out=np.where(minutes > 0, np.inf, 0.0), where=needed > 0)
    done = np.minimum(share.clip(max=1) * handled[:, None], cases).sum(axis=1)
    pay = [role.daily_cost or 0.0 for role in workload.scenario.analysts]
    return [int(role) for role in np.lexsort((pay, -done))]


def _worth_hiring(
    workload: Workload, work: AlertWork, kind_of: Ints, roles: list[int]
) -> list[int]:
    """Without each role whose every possible day an earlier role could work in its place."""
    minutes, cases = _shifts(workload)

    def replaces(role: int, other: int) -> bool:
        kind, theirs = kind_of[role], kind_of[other]
        own, days = work.able[theirs], cases[other] > 0
        if (own & ~work.able[kind]).any() or (cases[role] < cases[other]).any():
            return False
        limited = days & np.isfinite(minutes[role])
        longer = (minutes[role, limited] / minutes[other, limited]).min(initial=np.inf)
        if np.isinf(longer):
            return True
        return bool((work.minutes[kind, own] <= longer * work.minutes[theirs, own]).all())

    kept: list[int] = []
    for role in roles:
        if not any(replaces(earlier, role) for earlier in kept):
            kept.append(role)
    return kept
