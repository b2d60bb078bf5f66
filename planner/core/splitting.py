"""Which bundles fit nobody, and how they are cut into parts that do.

Each step takes one analyst and every bundle at once, so no loop runs over bundles or cases.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints, pick
from planner.core.items import Bundles
from planner.core.limit import TOLERANCE, Limit
from planner.core.team import Team

if TYPE_CHECKING:
    from planner.core.problem import Problem


@dataclass(frozen=True)
class Room:
    """What a day has left for a bundle."""

    team: Team
    limits: Sequence[Limit]
    """The upper limits, less any done work."""
    extra_share: float
    """Of its own time, which each case but a bundle's longest takes."""

    def oversize(self, cases: Ints, bundle_of: Ints) -> Ints:
        """Of `cases`, those whose bundle nobody could take whole, though someone could in part."""
        for analyst in self._distinct_analysts:
            if not len(cases):
                break
            cases = cases[~self._takes_whole(analyst, cases, bundle_of[cases])]
        in_part = np.zeros(len(bundle_of), dtype=bool)
        for analyst in self._distinct_analysts if len(cases) else ():
            in_part[bundle_of[cases[self._takes_alone(analyst, cases)]]] = True
        return cases[in_part[bundle_of[cases]]]

    def for_groups(self, cases: Ints, groups: Ints) -> Self:
        """Without the rules, perhaps hundreds, that none of these groups could break."""

        def may_bind(limit: Limit) -> bool:
            if limit.analyst is not None or limit.counts is None:
                return True
            return bool(np.bincount(groups, limit.counts[cases]).max(initial=0) > limit.upper)

        return replace(self, limits=list(filter(may_bind, self.limits)))

    def beside(self, cases: Ints) -> Self:
        """Less about what these cases need. Each analyst bears a share as large as their day."""
        if not len(cases):
            return self
        quickest = self.team.effort.across(np.minimum) / self.team.speed.max()
        minutes = np.broadcast_to(pick(quickest, cases), cases.shape)
        pooled = {"minutes": 0.0, "cases": 0.0}
        for limit in self.limits:
            pooled[limit.unit] += 0.0 if limit.analyst is None else limit.upper

        def less(limit: Limit) -> Limit:
            need = minutes.sum() if limit.counts is None else limit.counts[cases].sum()
            if limit.analyst is not None and limit.upper:
                need *= limit.upper / pooled[limit.unit]
            return limit.after(float(need))

        return replace(self, limits=[less(limit) for limit in self.limits])

    def parts(self, cases: Ints, groups: Ints) -> Ints:
        """A number for each case's part. `cases` come most valuable first, and `groups` with them.

        Each analyst in turn takes from every group the first cases that they have room for, so
        the parts of a group fit the day side by side. What nobody takes is left in single cases.
        """
        groups, distinct = pd.factorize(groups)
        part_of = np.arange(len(cases))
        spent = {limit: np.zeros(len(distinct)) for limit in self._shared}
        waiting = np.arange(len(cases))
        for analyst in self._analysts:
            if not len(waiting):
                break
            taken = waiting[self._takes_alone(analyst, cases[waiting])]
            for limit in self._limits_on(analyst):
                use = self._running_use(limit, analyst, cases[taken], groups[taken])
                before = spent[limit][groups[taken]] if limit in spent else 0.0
                uncounted = limit.counts is not None and limit.counts[cases[taken]] == 0
                taken = taken[(before + use <= _most(limit)) | uncounted]
            for limit, so_far in spent.items():
                use = self._running_use(limit, analyst, cases[taken], groups[taken])
                so_far += _largest(use, groups[taken], len(distinct))
            part_of[taken] = len(cases) + analyst * len(distinct) + groups[taken]
            waiting = waiting[part_of[waiting] < len(cases)]
        return pd.factorize(part_of)[0]

    def _takes_whole(self, analyst: int, cases: Ints, bundles: Ints) -> Bools:
        fits = np.bincount(bundles, ~self._handles(analyst, cases)) == 0
        for limit in self._limits_on(analyst):
            if limit.counts is None:
                minutes = self._minutes(analyst, cases)
                longest = _largest(minutes, bundles, len(fits))
                use = self._together(np.bincount(bundles, minutes).astype(float), longest)
            else:
                use = np.bincount(bundles, limit.counts[cases]).astype(float)
            fits &= use <= _most(limit)
        return fits[bundles]

    def _takes_alone(self, analyst: int, cases: Ints) -> Bools:
        return self._takes_whole(analyst, cases, np.arange(len(cases)))

    def _running_use(self, limit: Limit, analyst: int, cases: Ints, groups: Ints) -> Floats:
        """What each case would use as one bundle with those before it in its group."""
        if limit.counts is not None:
            return pd.Series(limit.counts[cases], dtype=float).groupby(groups).cumsum().to_numpy()
        minutes = pd.Series(self._minutes(analyst, cases)).groupby(groups)
        return self._together(minutes.cumsum().to_numpy(), minutes.cummax().to_numpy())

    def _together(self, total: Floats, longest: Floats) -> Floats:
        return longest + self.extra_share * (total - longest)

    def _handles(self, analyst: int, cases: Ints) -> Bools:
        return np.broadcast_to(self.team.handles.at(analyst, cases), cases.shape)

    def _minutes(self, analyst: int, cases: Ints) -> Floats:
        effort = np.broadcast_to(self.team.effort.at(analyst, cases), cases.shape)
        return effort / self.team.speed[analyst]

    def _limits_on(self, analyst: int) -> list[Limit]:
        """Rules first: a case that a rule keeps out must not use up a part's time."""
        return sorted([*self._shared, *self._own[analyst]], key=lambda limit: limit.kind != "rule")

    @cached_property
    def _shared(self) -> list[Limit]:
        return [limit for limit in self.limits if limit.analyst is None]

    @cached_property
    def _own(self) -> list[list[Limit]]:
        own: list[list[Limit]] = [[] for _ in range(len(self.team))]
        for limit in self.limits:
            if limit.analyst is not None:
                own[limit.analyst].append(limit)
        return own

    @cached_property
    def _analysts(self) -> list[int]:
        """Those on shift, whoever can do most first."""

        def day(analyst: int) -> tuple[float, float]:
            most = {limit.unit: limit.upper for limit in self._own[analyst]}
            work = most.get("minutes", math.inf) * self.team.speed[analyst]
            return work, most.get("cases", math.inf)

        present = [at for at, shift in enumerate(self.team.roster.shifts) if shift.present]
        return sorted(present, key=day, reverse=True)

    @cached_property
    def _distinct_analysts(self) -> list[int]:
        """One for all those of a role who have the same room."""
        shifts = self.team.roster.shifts
        kinds = {
            (shifts[analyst].role.name, *(limit.upper for limit in self._own[analyst])): analyst
            for analyst in self._analysts
        }
        return list(kinds.values())


def _most(limit: Limit) -> float:
    """Half the tolerance, so that a part still fits when its time is added up in another order."""
    return limit.upper * (1 + TOLERANCE / 2)


def _largest(values: Floats, groups: Ints, count: int) -> Floats:
    largest = np.zeros(count)
    np.maximum.at(largest, groups, values)
    return largest


def parts_that_fit(problem: "Problem") -> Ints | None:
    """A new `part_of`, or None where somebody has room for each bundle and part as it stands.

    Required cases and those worth a review go in separate parts, most valuable first. The others
    go singly, so that they take no time from cases that pay.
    """
    if not (isinstance(problem.items, Bundles) and problem.scenario.bundle):
        return None
    # A role's pooled limit is no tighter on a member's bundle than the member's own.
    own = (limit for limit in problem.limits if limit.role is None)
    capped = (limit for limit in own if limit.upper < math.inf)
    left = [limit.after(problem.done.use_of(limit)) for limit in capped]
    room = Room(problem.team, left, problem.scenario.bundle.extra_minutes)
    item_of = problem.items.item_of
    bundled = np.flatnonzero(np.bincount(item_of)[item_of] > 1)
    cases = room.for_groups(bundled, item_of[bundled]).oversize(bundled, item_of)
    if not len(cases):
        return None

    saving = problem.costs.of_review(cases, problem.team.ideal_reviewer(cases))
    gain = saving.weighted(problem.probability[cases]) - pick(problem.unreviewed_saving, cases)
    required = problem.required[cases]
    due = required * (problem.aging.days_left[cases] if problem.aging else 0)
    order = np.lexsort((-gain, due))
    other_work = problem.required.copy()
    other_work[cases] = other_work[problem.done.cases] = False

    part_of = problem.parts.copy()
    part_of[cases] = part_of.max() + 1 + np.arange(len(cases))
    for tier in (required, ~required & (gain > 0)):
        ranked = cases[order[tier[order]]]
        spare = room.beside(np.flatnonzero(other_work)).for_groups(ranked, item_of[ranked])
        parts = spare.parts(ranked, item_of[ranked])
        part_of[ranked] = part_of.max() + 1 + parts
        other_work[ranked] = True
    return part_of
