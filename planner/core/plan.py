"""A decision for every case."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.problem import Problem

ACTIONS = ("pass", "review", "block")


@dataclass(frozen=True)
class Sample:
    """The audit's random reviews. Each array is (cases,)."""

    drawn: Bools
    inclusion: Floats
    """Each case's chance of a review: 1 if planned, and 0 if the audit could not have drawn it."""
    rest: Problem | None = None
    """The day less the reserve, for which the other reviews were chosen. It is not saved."""


@dataclass(frozen=True)
class Plan:
    analyst_of: Ints
    """(cases,) NOBODY where the case is not reviewed."""
    blocked: Bools
    sample: Sample | None = None
    alerts: Bools | None = None
    """The cases that the policy flagged, whether or not there was room for them."""
    gap: float | None = None
    """How far below a proven bound it is, where the policy has one."""

    @classmethod
    def reviewing(cls, problem: Problem, analyst_of_item: Ints) -> Self:
        """These reviews and the done ones, with every other case at its best unreviewed action."""
        analyst_of = problem.items.spread(analyst_of_item).copy()
        analyst_of[problem.done.cases] = problem.done.analysts
        return cls(analyst_of, blocked=(analyst_of == NOBODY) & (problem.unreviewed_saving > 0))

    @property
    def is_reviewed(self) -> Bools:
        return self.analyst_of != NOBODY

    @property
    def is_acted_on(self) -> Bools:
        """Reviewed or blocked."""
        return self.is_reviewed | self.blocked

    @property
    def actions(self) -> Ints:
        """Each case's position in ACTIONS."""
        return self.is_reviewed + 2 * self.blocked.astype(np.intp)
