"""The record of what a policy did. It holds no labels: they are applied afterwards."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.costs import Saving
from planner.core.evaluation import Evaluation


class Acts(NamedTuple):
    """Reviews and blocks. A pass saves nothing, and is left out. Each array is (acts,)."""

    case: Ints
    """Its position in the history."""
    day: Ints
    """The position of the day on which it was acted on."""
    analyst: Ints
    """NOBODY for a block."""
    probability: Floats
    if_positive: Floats
    """What the act saves."""
    if_negative: Floats
    miss: Floats

    @classmethod
    def of(cls, evaluation: Evaluation, cases: Ints, day: int) -> "Acts":
        """`cases` has the position in the history of each case of the evaluation."""
        problem, plan = evaluation.problem, evaluation.plan
        acted = np.flatnonzero(plan.is_acted_on)
        return cls(
            case=cases[acted],
            day=np.full(len(acted), day),
            analyst=plan.analyst_of[acted],
            probability=problem.probability[acted],
            if_positive=evaluation.payoffs.if_positive[acted],
            if_negative=evaluation.payoffs.if_negative[acted],
            miss=np.broadcast_to(problem.costs.miss, len(problem))[acted],
        )

    @classmethod
    def joined(cls, parts: Iterable["Acts"]) -> "Acts":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def less(self, other: "Acts") -> "Acts":
        """The savings of these acts over the other's. What both did on a day cancels exactly."""
        both = Acts.joined([self, other])
        sign = np.repeat([1.0, -1.0], [len(self.case), len(other.case)])
        key = both.case * (both.day.max(initial=0) + 1) + both.day
        _, first, entry = np.unique(key, return_index=True, return_inverse=True)
        if_positive, if_negative = (
            np.bincount(entry, sign * each).astype(float) for each in both.saving
        )
        distinct = Acts._make(values[first] for values in both)
        return distinct._replace(if_positive=if_positive, if_negative=if_negative)

    @property
    def saving(self) -> Saving:
        return Saving(self.if_positive, self.if_negative)

    @property
    def is_review(self) -> Bools:
        return self.analyst != NOBODY


class Workday(NamedTuple):
    """One policy's day."""

    acts: Acts
    carried: Ints
    """The cases that it leaves open for the next day."""
    overflow: int
    """Alerts and required cases that close today without a review."""
    shortfall: float
    gap: float | None = None
    """Of the solve, for a policy that has one."""
