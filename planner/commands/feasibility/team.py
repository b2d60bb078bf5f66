"""The smallest team that can work some reviews, found by the quick tests and then replayed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from planner.capacity.roles import Work
from planner.capacity.verdict import Alerts, Feasibility
from planner.capacity.workload import Workload, first_true
from planner.core.arrays import Floats, Ints

_Works = Callable[[Ints], bool]
"""Takes a head count for each role. More people never turn it false."""

_DAYS_TO_TRY, _FEWEST_TRIALS = 400, 40
"""The search for a better mix ends after it has checked this many days, over all its teams."""


class SmallestTeam(NamedTuple):
    people: dict[str, int]
    """By role."""
    proven: bool
    """Whether every smaller team was ruled out."""


def has_personal_limits(workload: Workload) -> bool:
    return any(workload.one_each(day).has_personal_limits for day in workload.days)


def smallest_team(
    check: Feasibility, alerts: Alerts, loads: Floats, *, feasible: bool
) -> SmallestTeam | None:
    """Part of today's team where that is `feasible`, and otherwise all of it with more people.

    `loads` has today's load on each day. None where no number of people would do.
    """
    workload, reviews = check.workload, check.entries(alerts)
    today, work = workload.roster, workload.work(reviews)
    strongest = _strongest_first(workload, work)
    low, high = 0 * today, today.copy()
    if not feasible:
        # The team's own limit would stop any number of people.
        workload, low = replace(workload, growth=np.inf), today
        high[_worth_hiring(workload, work, strongest)] += int(work.size.sum()) + 1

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
        team, proven = _smallest(works, low, high, strongest[::-1], trials)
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

        if (grown := _grown(lambda team: passes(*team.tolist()), team, high, strongest)) is None:
            return None
        # With one role, one person fewer was tried. With more, another mix might do.
        team, proven = grown, proven and (len(team) == 1 or grown.sum() == team.sum())
        proven &= workload.scenario.bundle is None
    names = (role.name for role in workload.scenario.analysts)
    return SmallestTeam(dict(zip(names, team.tolist(), strict=True)), proven)


def _grown(works: _Works, team: Ints, high: Ints, strongest: list[int]) -> Ints | None:
    """The team, with the few more people that it takes to work."""
    most = 2 * int(team.sum()) + 8
    more = first_true(lambda each: works(np.minimum(team + each, high)), 0, most)
    if more > most:
        return None
    return _trimmed(works, np.minimum(team + more, high), team, strongest[::-1])


def capacity_that_fits(workload: Workload, reviews: Ints) -> dict[str, float] | None:
    """For a team with no personal limits: the mean day's, with every day's grown in proportion."""
    mean = np.mean([workload.one_each(day).allowance for day in workload.days], axis=0).tolist()
    units = zip(("minutes", "cases"), mean, strict=True)
    if not (limits := {unit: limit for unit, limit in units if 0 < limit < np.inf}):
        return None
    step = 1 / min(limits.values())  # One more case, or minute, a day.

    def fits(steps: float) -> bool:
        return replace(workload, growth=1 + steps * step).fits(reviews)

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
    works: _Works, low: Ints, high: Ints, weakest: list[int], trials: int
) -> tuple[Ints, bool]:
    """Trim a team that works. Then branch and bound looks for another mix with one fewer."""
    best, boxes = _trimmed(works, high, low, weakest), [(low, high)]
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
            best = _trimmed(works, most, low, weakest)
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


def _trimmed(works: _Works, team: Ints, low: Ints, roles: list[int]) -> Ints:
    """With each role in turn cut to the fewest people that work."""
    team = team.copy()
    for role in roles:
        team[role] = _fewest(works, team, role, int(low[role]))
    return team


def _fewest(works: _Works, team: Ints, role: int, least: int) -> int:
    own = np.arange(len(team)) == role
    return first_true(lambda count: works(np.where(own, count, team)), least, int(team[role]) - 1)


def _shifts(workload: Workload) -> Floats:
    """(2, roles, days) The minutes, and the cases, of one person. Zero on a day off."""
    return np.stack([workload.one_each(day).by_role for day in workload.days], axis=-1)


def _strongest_first(workload: Workload, work: Work) -> list[int]:
    """The roles, by how many of the reviews one person could do, and then by lower pay."""
    minutes, cases = _shifts(workload)
    handled = work.able @ work.size
    needed = ((work.able * work.minutes) @ work.size)[:, None]
    share = np.divide(minutes, needed, out=np.where(minutes > 0, np.inf, 0.0), where=needed > 0)
    done = np.minimum(share.clip(max=1) * handled[:, None], cases).sum(axis=1)
    pay = [role.daily_cost or 0.0 for role in workload.scenario.analysts]
    return [int(role) for role in np.lexsort((pay, -done))]


def _worth_hiring(workload: Workload, work: Work, roles: list[int]) -> list[int]:
    """Without each role whose every possible day an earlier role could work in its place."""
    minutes, cases = _shifts(workload)

    def replaces(role: int, other: int) -> bool:
        own, days = work.able[other], cases[other] > 0
        if (own & ~work.able[role]).any() or (cases[role] < cases[other]).any():
            return False
        limited = days & np.isfinite(minutes[role])
        longer = (minutes[role, limited] / minutes[other, limited]).min(initial=np.inf)
        if np.isinf(longer):
            return True
        return bool((work.minutes[role, own] <= longer * work.minutes[other, own]).all())

    kept: list[int] = []
    for role in roles:
        if not any(replaces(earlier, role) for earlier in kept):
            kept.append(role)
    return kept
