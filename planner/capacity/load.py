"""Demand over capacity, with the work shared among the roles as evenly as their skills allow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from planner.capacity.roles import MANY_ROLES, AlertWork, RoleCapacity
from planner.core.arrays import Bools, Floats, Ints, alike_columns
from planner.core.limit import TOLERANCE

if TYPE_CHECKING:
    import highspy

FULL = 1 + TOLERANCE
"""The highest load that keeps every limit."""

_QUICK_ROUNDS = 4
_DEAR, _LAST_ROLE = 100.0, 1.001


@dataclass(frozen=True)
class _Rates:
    """The share of a limit that one minute, and one case, takes.

    Limits are in this order: each role's minutes, each role's cases, and then the team's two.
    """

    own: Floats
    """(2, roles)"""
    team: Floats
    """(2,)"""

    def __len__(self) -> int:
        return self.own.size + 2

    def fullness(self, minutes: Floats, cases: Floats) -> Floats:
        """(limits,) Given what each role does."""
        done = np.array([minutes, cases])
        return np.append(self.own * done, self.team * done.sum(axis=1))

    def priced(self, prices: Floats) -> Floats:
        """(2, roles) The price of a minute and of a case, given that of each limit."""
        return prices[:-2].reshape(2, -1) * self.own + (prices[-2:] * self.team)[:, None]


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
    group, a_minute = alike_columns(able), 1 / staff.by_role[0, roles]
    rates = _Rates(np.array([a_minute, 0 * a_minute]), np.zeros(2))
    *_, shares = _solve(group, able, minutes, work.size, rates)
    role_of = np.empty(len(work), dtype=np.intp)
    for number, share in enumerate(shares.T):
        own, takers = np.flatnonzero(group == number), np.flatnonzero(share > 0)
        done = np.cumsum(minutes[takers[0], own])
        ends = share[takers].cumsum()[:-1] * done[-1]
        role_of[own] = roles[takers[ends.searchsorted(done)]]
    return role_of


def fewest_people(work: AlertWork, each: RoleCapacity, low: Ints, high: Ints) -> Floats | None:
    """(roles,) Head counts within these, of least sum, if people and alerts could be divided.

    `each` has one person of each role that works. Where `high` is too few, the counts are those
    that come nearest. None where nobody handles one of the alerts.
    """
    import highspy

    by_role, roles = each.by_role, len(low)
    able = work.able & (by_role.min(axis=0)[:, None] > 0)
    if not able.any(axis=0).all():
        return None
    rates = _Rates(np.divide(1, by_role, out=np.zeros((2, roles)), where=by_role > 0), np.zeros(2))
    sharing = _Sharing.of(np.arange(len(work)), able, work.minutes * work.size, work.size, rates)
    highs = sharing.program(np.zeros(len(rates)))
    rows, starts = np.arange(2 * roles).reshape(2, -1).T.ravel(), 2 * np.arange(roles)
    entries = len(rows), starts, rows, -np.ones(len(rows))
    # People beyond `high` are dear, not barred, so that one tight skill leaves the rest an answer.
    highs.addCols(roles, np.full(roles, _DEAR), np.zeros(roles), np.full(roles, np.inf), *entries)
    # Equal costs would leave a part of a person in each of several equal roles, all to round up.
    costs = np.linspace(1, _LAST_ROLE, roles)
    highs.addCols(roles, costs, 1.0 * low, 1.0 * high, *entries)
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    return np.array(highs.getSolution().col_value[-roles:])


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
    rates = _Rates(1 / by_role[:, roles], 1 / np.array([staff.team.minutes, staff.team.cases]))
    if len(roles) == 1:
        share = float(rates.fullness(minutes.sum(axis=1), cases.sum(keepdims=True)).max())
        yield share, share
    else:
        yield from _balanced(able[roles], minutes, cases, rates)


def _balanced(
    able: Bools, minutes: Floats, cases: Floats, rates: _Rates
) -> Iterator[tuple[float, float]]:
    """Solve for groups of alerts, and split a group whenever the prices would send it two ways.

    Any prices give a lower bound, and any groups an upper one. They meet within a few rounds, so
    the linear program stays small however many alerts there are.
    """

    group = alike_columns(able) if len(able) > MANY_ROLES else None
    role, may_take, takes = _takers(able, minutes, group)

    def priced(prices: Floats) -> Floats:
        a_minute, a_case = rates.priced(prices)
        return np.where(may_take, a_minute[role] * takes + a_case[role] * cases, np.inf)

    # Pricing each role's minutes by how much they get done settles most overloads.
    taken = rates.own[0] * minutes.sum(axis=1)
    if taken.all():
        by_pace = np.pad(1 / taken, (0, len(rates) - len(taken))) / (1 / taken).sum()
        yield float(priced(by_pace).min(axis=0).sum()), math.inf
    # Dividing every alert in proportion to the roles' spare room settles most light days.
    weight, skilled, own_minutes = np.ones(len(able)), able.astype(float), able * minutes
    for _ in range(_QUICK_ROUNDS):
        part = 1 / (weight @ skilled)
        used = rates.fullness(weight * (own_minutes @ part), weight * (skilled @ (part * cases)))
        yield 0.0, float(used.max())
        fullness = used[:-2].reshape(2, -1).max(axis=0)
        weight /= np.maximum(fullness / (fullness.max() or 1.0), 0.01)
    group = alike_columns(able) if group is None else group
    while True:
        highest, prices, _ = _solve(group, able, minutes, cases, rates)
        price = priced(prices)
        lowest = float(price.min(axis=0).sum())
        yield lowest, highest
        finer = pd.factorize(len(able) * group + price.argmin(axis=0))[0]
        if lowest >= highest * (1 - 1e-9) or finer.max() == group.max():
            return
        group = finer


def _takers(able: Bools, minutes: Floats, group: Ints | None) -> tuple[Ints, Bools, Floats]:
    """Roles for each alert, with `able` and `minutes` for those. They include all who handle it.

    Given the alerts' groups by skill, it has only as many rows as some alert has takers.
    """
    if group is None:
        return np.arange(len(able))[:, None], able, minutes
    by_group = able[:, np.unique(group, return_index=True)[1]]
    role = np.argsort(~by_group, axis=0, kind="stable")[: by_group.sum(axis=0).max(), group]
    return role, np.take_along_axis(able, role, 0), np.take_along_axis(minutes, role, 0)


def _solve(
    group: Ints, able: Bools, minutes: Floats, cases: Floats, rates: _Rates
) -> tuple[float, Floats, Floats]:
    """Share out each group so that the fullest limit is least full.

    Gives that load, the limits' prices, which add up to 1, and the shares as (roles, groups).
    """
    sharing, limits = _Sharing.of(group, able, minutes, cases, rates), len(rates)
    shares, taken = np.zeros((len(able), sharing.groups)), (sharing.role, sharing.group)
    if not (unit := sharing.use.max()):
        shares[taken] = 1 / np.bincount(sharing.group)[sharing.group]
        return 0.0, np.zeros(limits), shares
    highs = sharing.program(np.zeros(limits), unit)
    highs.addCol(1.0, 0.0, np.inf, limits, np.arange(limits), -np.ones(limits))
    highs.run()
    solution = highs.getSolution()
    prices, shares[taken] = np.abs(solution.row_dual[:limits]), solution.col_value[:-1]
    highest = unit * highs.getObjectiveValue()
    return highest, prices / prices.sum() if highest else np.zeros(limits), shares


@dataclass(frozen=True)
class _Sharing:
    """The shares that roles may take of groups of alerts. Those of a group need the same skill."""

    role: Ints
    """(shares,)"""
    group: Ints
    """(shares,)"""
    use: Floats
    """(4, shares) What the whole group would take of the role's two limits, and of the team's."""
    groups: int

    @classmethod
    def of(cls, group: Ints, able: Bools, minutes: Floats, cases: Floats, rates: _Rates) -> Self:
        member = np.empty(int(group.max()) + 1, dtype=np.intp)
        member[group] = np.arange(len(group))
        role, share_of = np.nonzero(able[:, member])
        total_minutes = np.array([np.bincount(group, row) for row in minutes])[role, share_of]
        totals = np.array([total_minutes, np.bincount(group, cases)[share_of]])
        use = np.vstack([rates.own[:, role] * totals, rates.team[:, None] * totals])
        return cls(role, share_of, use, len(member))

    def program(self, room: Floats, unit: float = 1.0) -> "highspy.Highs":
        """A column for each share. The rows are the limits, and then each group's total of 1."""
        import highspy

        limits, shares, whole = len(room), len(self.role), np.ones(self.groups)
        highs = highspy.Highs()
        highs.silent()
        lower, upper = np.append(np.full(limits, -np.inf), whole), np.append(room, whole)
        highs.addRows(len(lower), lower, upper, 0, np.zeros(0), np.zeros(0), np.zeros(0))
        own = self.role, limits // 2 - 1 + self.role
        rows = np.stack(np.broadcast_arrays(*own, limits - 2, limits - 1, limits + self.group), 1)
        values, zeros = np.vstack([self.use / unit, np.ones(shares)]).T, np.zeros(shares)
        starts = np.arange(0, rows.size, rows.shape[1])
        highs.addCols(
            shares, zeros, zeros, zeros + np.inf, rows.size, starts, rows.ravel(), values.ravel()
        )
        return highs
