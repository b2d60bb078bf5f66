"""Demand over capacity, with the work shared among the roles as evenly as their skills allow."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from planner.capacity.roles import AlertWork, RoleCapacity
from planner.core.arrays import Bools, Floats, Ints
from planner.core.limit import TOLERANCE

FULL = 1 + TOLERANCE
"""The highest load that keeps every limit."""

_QUICK_ROUNDS = 4


def load(work: AlertWork, staff: RoleCapacity) -> float:
    """The least factor on every limit that would let the work in, if alerts could be divided.

    It is infinite where nobody on shift handles one of the alerts.
    """
    *_, (lowest, _) = _bounds(work, staff)
    return lowest


def is_over(work: AlertWork, staff: RoleCapacity) -> bool:
    """Whether the load is above full, which loose bounds on it usually settle."""
    for lowest, highest in _bounds(work, staff):
        if lowest > FULL or highest <= FULL:
            break
    return lowest > FULL


def shared_out(work: AlertWork, staff: RoleCapacity) -> Ints:
    """A role for each alert, which evens out their minutes. Every alert is someone's to handle."""
    roles = np.flatnonzero(staff.by_role[0] > 0)
    able, minutes = work.able[roles], work.minutes[roles]
    group, a_minute = _by_skills(able), np.diag(1 / staff.by_role[0, roles])
    *_, shares = _solve(group, able, minutes, work.size, a_minute, 0 * a_minute)
    role_of = np.empty(len(work), dtype=np.intp)
    for number, share in enumerate(shares.T):
        own, takers = np.flatnonzero(group == number), np.flatnonzero(share > 0)
        done = np.cumsum(minutes[takers[0], own])
        ends = share[takers].cumsum()[:-1] * done[-1]
        role_of[own] = roles[takers[ends.searchsorted(done)]]
    return role_of


def _by_skills(able: Bools) -> Ints:
    """(alerts,) Those of one group can go to the same roles."""
    group = np.zeros(able.shape[1], dtype=np.intp)
    for skilled in able:
        group = pd.factorize(2 * group + skilled)[0]
    return group


def _bounds(work: AlertWork, staff: RoleCapacity) -> Iterator[tuple[float, float]]:
    """Lower and upper bounds on the load, until they meet."""
    by_role = staff.by_role
    able = work.able & (by_role.min(axis=0)[:, None] > 0)
    if not len(work):
        yield 0.0, 0.0
        return
    if not (able.any(axis=0).all() and staff.team.cases > 0 and staff.team.minutes > 0):
        yield math.inf, math.inf
        return
    roles = np.flatnonzero(able.any(axis=1))
    minutes, cases = work.minutes[roles] * work.size, work.size
    # (limits, roles) The share of each limit that a minute, or a case, of each role takes.
    own, nothing = np.eye(len(roles)), np.zeros((len(roles), len(roles)))
    team = np.ones((1, len(roles)))
    a_minute = np.vstack([own / by_role[0, roles], nothing, team / staff.team.minutes, 0 * team])
    a_case = np.vstack([nothing, own / by_role[1, roles], 0 * team, team / staff.team.cases])
    if len(roles) == 1:
        share = float((a_minute * minutes.sum() + a_case * cases.sum()).max())
        yield share, share
    else:
        yield from _balanced(able[roles], minutes, cases, a_minute, a_case)


def _balanced(
    able: Bools, minutes: Floats, cases: Floats, a_minute: Floats, a_case: Floats
) -> Iterator[tuple[float, float]]:
    """Solve for groups of alerts, and split a group whenever the prices would send it two ways.

    Any prices give a lower bound, and any groups an upper one. They meet within a few rounds, so
    the linear program stays small however many alerts there are.
    """

    def priced(prices: Floats) -> Floats:
        price = (prices @ a_minute)[:, None] * minutes + (prices @ a_case)[:, None] * cases
        return np.where(able, price, np.inf)

    # Pricing each role's minutes by how much they get done settles most overloads.
    taken = a_minute.diagonal() * minutes.sum(axis=1)
    if taken.all():
        by_pace = np.pad(1 / taken, (0, len(a_minute) - len(taken))) / (1 / taken).sum()
        yield float(priced(by_pace).min(axis=0).sum()), math.inf
    # Dividing every alert in proportion to the roles' spare room settles most light days.
    weight, skilled = np.ones(len(able)), able.astype(float)
    for _ in range(_QUICK_ROUNDS):
        share = weight[:, None] * skilled / (weight @ skilled)
        used = a_minute * (share * minutes).sum(axis=1) + a_case * (share @ cases)
        yield 0.0, float(used.sum(axis=1).max())
        fullness = used[: 2 * len(able)].max(axis=0)
        weight /= np.maximum(fullness / (fullness.max() or 1.0), 0.01)
    group = _by_skills(able)
    while True:
        highest, prices, _ = _solve(group, able, minutes, cases, a_minute, a_case)
        price = priced(prices)
        lowest = float(price.min(axis=0).sum())
        yield lowest, highest
        finer = pd.factorize(len(able) * group + price.argmin(axis=0))[0]
        if lowest >= highest * (1 - 1e-9) or finer.max() == group.max():
            return
        group = finer


def _solve(
    group: Ints, able: Bools, minutes: Floats, cases: Floats, a_minute: Floats, a_case: Floats
) -> tuple[float, Floats, Floats]:
    """Share out each group so that the fullest limit is least full.

    Gives that load, the limits' prices, which add up to 1, and the shares as (roles, groups).
    """
    import highspy

    limits, groups = len(a_minute), int(group.max()) + 1
    role, share_of = np.nonzero([np.bincount(group, skilled) for skilled in able])
    total_minutes = np.array([np.bincount(group, row) for row in minutes])[role, share_of]
    use = a_minute[:, role] * total_minutes + a_case[:, role] * np.bincount(group, cases)[share_of]
    shares = np.zeros((len(able), groups))
    if not (unit := use.max()):
        shares[role, share_of] = 1 / np.bincount(share_of)[share_of]
        return 0.0, np.zeros(limits), shares

    highs = highspy.Highs()
    highs.silent()
    highs.addVars(len(role) + 1, np.zeros(len(role) + 1), np.full(len(role) + 1, np.inf))
    highs.changeColCost(len(role), 1.0)
    for row in np.column_stack([use / unit, -np.ones(limits)]):
        used = np.flatnonzero(row)
        highs.addRow(-np.inf, 0.0, len(used), used, row[used])
    by_group = np.argsort(share_of, kind="stable")
    starts, each = np.searchsorted(share_of[by_group], np.arange(groups)), np.ones(groups)
    highs.addRows(groups, each, each, len(role), starts, by_group, np.ones(len(role)))
    highs.run()
    solution = highs.getSolution()
    prices, shares[role, share_of] = np.abs(solution.row_dual[:limits]), solution.col_value[:-1]
    highest = unit * highs.getObjectiveValue()
    return highest, prices / prices.sum() if highest else np.zeros(limits), shares
