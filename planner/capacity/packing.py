"""Whether a day's alerts can really be given out, each to one analyst with the skill and time."""

from dataclasses import replace

import numpy as np

from planner.capacity.load import FULL, is_over
from planner.capacity.roles import AlertWork, RoleCapacity
from planner.core.arrays import NOBODY, Floats, Grid, Ints
from planner.core.limit import Limit
from planner.core.roster import Allowance

_MOST_PAIRS_TO_DEAL = 2_000_000
_MOST_PAIRS_TO_SEARCH = 10_000
_FEW_ALERTS, FEW_EACH = 40, 10
_TRADES_EACH = 20


def can_assign(
    work: AlertWork, staff: RoleCapacity, *, whole: bool, search: bool = True
) -> bool | None:
    """None where the alerts fit in total, but neither an assignment nor a proof was found.

    Unless `whole`, the alerts are a scaled sample, and analysts may share one.
    """
    if not staff.has_room_in_total(work):
        return False
    work = staff.within_reach(work)
    if not whole:
        return not is_over(work, staff)
    staff = staff.in_whole_reviews(work)
    if not is_over(work, with_room_to_round(work, staff)):
        return True
    if is_over(work, staff):
        return False
    if is_worth_dealing(len(work), staff) and _dealt(work, staff) is not None:
        return True
    return _search(work, staff)[0] if search and _is_worth_a_search(work, staff) else None


def assignment(work: AlertWork, staff: RoleCapacity) -> Ints | None:
    """Each alert's analyst, where a way to give them all out is found."""
    if not staff.has_room_in_total(work):
        return None
    work = staff.within_reach(work)
    staff = staff.in_whole_reviews(work)
    if is_over(work, staff):
        return None
    if (dealt := _dealt(work, staff)) is not None:
        return dealt
    if _is_worth_a_search(work, staff) or not is_over(work, with_room_to_round(work, staff)):
        found, analyst_of = _search(work, staff)
        return analyst_of if found else None
    return None


def is_worth_dealing(alerts: int, staff: RoleCapacity) -> bool:
    return bool(staff.people.sum() * alerts <= _MOST_PAIRS_TO_DEAL)


def _is_worth_a_search(work: AlertWork, staff: RoleCapacity) -> bool:
    """With many reviews each, trading fails only within a hair of full, and so would a search."""
    people = staff.people.sum()
    few_each = len(work) <= max(_FEW_ALERTS, FEW_EACH * people)
    return bool(few_each and people * len(work) <= _MOST_PAIRS_TO_SEARCH)


def with_room_to_round(work: AlertWork, staff: RoleCapacity) -> RoleCapacity:
    """Divided alerts can be made whole, adding at most one review's minutes to anyone's day, and
    nothing to a count of cases or to the team's minutes (Shmoys-Tardos rounding)."""
    longest = work.minutes.max(axis=1, where=work.able, initial=0.0)
    may_overrun = np.minimum(staff.cases, work.size.sum()) * longest > staff.minutes * FULL
    return replace(staff, minutes=np.where(may_overrun, staff.minutes - longest, np.inf))


def _dealt(work: AlertWork, staff: RoleCapacity) -> Ints | None:
    """Deal the alerts out, hardest first, then trade them until nobody is over their minutes."""
    role_of = staff.role_of
    most = staff.cases[role_of]
    shift = staff.minutes[:, None]
    share = np.full(work.minutes.shape, np.inf)
    np.divide(work.minutes, shift, out=share, where=work.able & (shift > 0))
    owner = np.empty(len(work), dtype=np.intp)
    used, count = np.zeros(len(role_of)), [0] * len(role_of)
    # The share of their cases that each would have used with one more. Infinite with none left.
    by_count = np.where(most >= 1, 1 / np.maximum(most, 1), np.inf)
    order = np.lexsort((-work.minutes.max(axis=0), work.able.sum(axis=0)))
    for alert, added in zip(order.tolist(), share.T[order].take(role_of, axis=1), strict=True):
        owner[alert] = analyst = np.maximum(used + added, by_count).argmin()
        used[analyst] += added[analyst] if count[analyst] < most[analyst] else np.inf
        count[analyst] = taken = count[analyst] + 1
        by_count[analyst] = (taken + 1) / most[analyst] if taken < most[analyst] else np.inf
    if np.isinf(used).any():
        return None
    # Among many alerts, a few nearly always offer a good trade.
    breadths = (128, 1024) if len(work) > 1024 else (1024,)
    for _ in range(_TRADES_EACH * len(role_of)):
        trades = (_trade(owner, used, share, staff, breadth) for breadth in breadths)
        if used.max() <= FULL or not any(trades):
            break
    minutes = work.minutes[role_of[owner], np.arange(len(work))]
    return owner if used.max() <= FULL and minutes.sum() <= staff.team.minutes * FULL else None


def _trade(owner: Ints, used: Floats, share: Floats, staff: RoleCapacity, breadth: int) -> bool:
    """Relieve the fullest analyst by the best move of one alert, or swap of two, if there is any.

    `share` is (roles, alerts): the part of a shift that each takes. It looks at about `breadth`
    of the other analysts' alerts, and updates `owner` and `used`.
    """
    role_of, fullest = staff.role_of, used.argmax()
    given = _thinned(np.flatnonzero(owner == fullest), 64)
    swapped = _thinned(np.flatnonzero(owner != fullest), breadth)
    free = np.flatnonzero(np.bincount(owner, minlength=len(used)) < staff.cases[role_of])
    partner = np.append(owner[swapped], free)
    gained = np.append(share[role_of[fullest], swapped], np.zeros(len(free)))
    shed = np.append(share[role_of[owner[swapped]], swapped], np.zeros(len(free)))
    fuller = np.maximum(
        used[fullest] - share[role_of[fullest], given][:, None] + gained,
        used[partner] - shed + share[role_of[partner], given[:, None]],
    )
    if fuller.min(initial=np.inf) * FULL >= used[fullest]:
        return False
    give, take = np.unravel_index(fuller.argmin(), fuller.shape)
    used[fullest] += gained[take] - share[role_of[fullest], given[give]]
    used[partner[take]] += share[role_of[partner[take]], given[give]] - shed[take]
    owner[given[give]] = partner[take]
    if take < len(swapped):
        owner[swapped[take]] = fullest
    return True


def _thinned(alerts: Ints, most: int) -> Ints:
    return alerts[:: 1 + len(alerts) // most]


def _search(work: AlertWork, staff: RoleCapacity) -> tuple[bool | None, Ints]:
    """Ask the solver for a plan in which every alert is required."""
    from planner.solver.model import Model, Settings
    from planner.solver.solve import solve

    role_of = staff.role_of
    eligible, each = Grid(work.able, role_of), np.ones(len(work), dtype=np.intp)

    def gain(analysts: Ints, alerts: Ints) -> Floats:
        return np.where(work.able[role_of[analysts], alerts], 0.0, -np.inf)

    limits: list[Limit] = []
    for analyst, role in enumerate(role_of):
        limits += Allowance(staff.minutes[role], staff.cases[role]).limits("analyst", analyst, each)
    limits += staff.team.limits("team", None, each)
    limits.append(Limit("alerts", lower=len(work), counts=each, kind="rule"))
    effort, speed = Grid(work.minutes, role_of), np.ones(len(role_of))
    model = Model(gain, np.zeros(len(work)), eligible, effort, speed, tuple(limits))
    solution = solve(model, Settings())
    if (solution.analyst_of != NOBODY).all():
        return True, solution.analyst_of
    return False if solution.status == "short" else None, solution.analyst_of
