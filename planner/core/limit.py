"""One named row of the formulation, and the test of whether it holds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import EVERY, Bools, Floats, Grid, Ints

TOLERANCE = 1e-12
"""Relative. It lets 0.1 and 0.2 minutes into 0.3, and keeps two of 30.0000004 out of 60."""


@dataclass(frozen=True, eq=False)
class Pool:
    """A capacity that some analysts share, and that escalations draw on too."""

    members: Bools
    """(analysts,) Whose own reviews count."""
    passed_up: Grid
    """(analysts, cases or items) What each review is expected to add by being escalated."""
    role: str | None = None
    """None: the whole team."""

    def needs(self, analysts: Ints, reviewed: Ints, amounts: NDArray[Any]) -> Floats:
        return amounts * self.members[analysts] + self.passed_up.at(analysts, reviewed)

    def for_items(self, combine: Callable[[np.ufunc, Floats], Floats]) -> Self:
        rows = combine(np.add, self.passed_up.rows)
        return replace(self, passed_up=replace(self.passed_up, rows=rows))

    def for_analysts(self, positions: Ints) -> Self:
        passed_up = replace(self.passed_up, row_of=self.passed_up.row_of[positions])
        return replace(self, members=self.members[positions], passed_up=passed_up)


@dataclass(frozen=True, eq=False)
class Limit:
    """`lower <= use <= upper`, where use adds up the minutes or the cases of some reviews.

    `upper` is never broken and never negative. `lower` is a demand that capacity may leave short.
    """

    name: str
    lower: float = 0.0
    upper: float = math.inf
    counts: NDArray[Any] | None = None
    """The whole number that reviewing each case or work item adds. None: it adds its minutes."""
    analyst: int | None = None
    """Whose reviews count. None: everyone's."""
    kind: Literal["capacity", "rule"] = "capacity"
    pool: Pool | None = None
    """Only on a cap that has no `analyst`. Its use need not be a whole number."""
    booked: float = 0.0
    """Used already by reviews that were escalated, and so are in no plan."""

    @property
    def unit(self) -> Literal["minutes", "cases"]:
        return "minutes" if self.counts is None else "cases"

    @property
    def role(self) -> str | None:
        """The senior role whose capacity it pools, if it does."""
        return None if self.pool is None else self.pool.role

    @property
    def allowed(self) -> float:
        """The largest use that keeps the limit."""
        return self.upper * (1 + TOLERANCE)

    @cached_property
    def demands_all(self) -> bool:
        """Whether the lower limit takes every case that it counts."""
        return self.lower > 0 and self.counts is not None and self.lower >= self.total

    @cached_property
    def counted(self) -> Ints:
        """The positions of the cases or work items that a limit on cases counts."""
        assert self.counts is not None
        return np.flatnonzero(self.counts)

    @cached_property
    def total(self) -> float:
        """What reviewing all of them would add."""
        assert self.counts is not None
        return float(self.counts[self.counted].sum())

    def use(self, reviewed: Ints, analysts: Ints, minutes: Floats) -> float:
        """What some reviews use, given each one's case or work item, analyst and minutes."""
        if self.pool is not None:
            return math.fsum(self.needs(analysts, reviewed, minutes).tolist())
        amounts = minutes if self.counts is None else self.counts[reviewed]
        if self.analyst is not None:
            amounts = amounts[analysts == self.analyst]
        return math.fsum(amounts.tolist()) if self.counts is None else float(amounts.sum())

    def needs(self, analysts: Ints, reviewed: Ints, minutes: Floats) -> Floats:
        """What each of some reviews would add to the use. The three broadcast together."""
        amounts = minutes if self.counts is None else self.counts[reviewed]
        if self.pool is not None:
            return self.pool.needs(analysts, reviewed, amounts)
        return amounts * self.covers(analysts)

    def covers(self, analysts: Ints) -> Bools | bool:
        """Whether the reviews that these analysts make themselves count."""
        if self.pool is not None:
            return self.pool.members[analysts]
        return self.analyst is None or analysts == self.analyst

    def after(self, use: float) -> Self:
        """The demand and the room that are left."""
        if not use:
            return self
        return replace(self, lower=self.shortfall(use), upper=max(0.0, self.upper - use))

    def shortfall(self, use: float) -> float:
        return max(0.0, self.lower - use)


def uses_of(
    limits: Sequence[Limit], reviewed: Ints, analysts: Ints, minutes: Floats
) -> list[float]:
    """What some reviews use of each limit. An analyst's limit looks only at their own reviews."""
    order = np.argsort(analysts, kind="stable")
    reviewed, analysts, minutes = reviewed[order], analysts[order], minutes[order]

    starts = analysts.searchsorted(np.arange(analysts.max(initial=0) + 2)).tolist()
    spans, times = dict(enumerate(map(slice, starts, starts[1:]))), minutes.tolist()

    def use(limit: Limit) -> float:
        if limit.pool is not None:
            return limit.use(reviewed, analysts, minutes)
        own = EVERY if limit.analyst is None else spans.get(limit.analyst, slice(0))
        if limit.counts is None:
            return math.fsum(times[own])
        return float(limit.counts[reviewed[own]].sum())

    return [use(limit) for limit in limits]
