"""The cost table: what each action saves, over passing, if the case is positive or negative.

Passing costs `miss` if the case is positive and nothing otherwise, so an action's cost is that
less its saving. Holding savings keeps a small one exact beside a large `miss`.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import EVERY, Floats, Index, pick
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.scope import Scope

_ROUNDING = 1e-13


def net(benefit: Floats, cost: Floats) -> Floats:
    """The difference, and exactly 0 at break-even, where rounding must not decide an action."""
    difference = benefit - cost
    return np.where(np.abs(difference) <= _ROUNDING * cost, 0.0, difference)


class Saving(NamedTuple):
    if_positive: Floats
    if_negative: Floats

    def weighted(self, positive: Floats) -> Floats:
        """Probabilities give the expected saving, and labels the realised one."""
        return net(positive * self.if_positive, (positive - 1) * self.if_negative)


class Reviewer(NamedTuple):
    """The terms of a review that depend on who makes it."""

    cost: Floats
    catch_rate: Floats | float = 1.0
    false_block_rate: Floats | float = 0.0


@dataclass(frozen=True)
class CostTable:
    """Each array is (cases,), or (1,) where it is the same for every case."""

    miss: Floats
    review: Floats
    false_alarm: Floats
    effectiveness: Floats
    false_block: Floats

    @classmethod
    def of(cls, scenario: Scenario, scope: Scope) -> Self:
        costs = scenario.costs
        if costs.miss is None:
            raise InputError(
                "costs.miss is not set. Give the cost of passing a positive case in the "
                f"scenario, or with {parameter('overrides', {'costs.miss': 500})}."
            )
        return cls(
            miss=scope.number(costs.miss, "costs.miss"),
            review=scope.number(costs.review, "costs.review"),
            false_alarm=scope.number(costs.false_alarm, "costs.false_alarm"),
            effectiveness=scope.number(costs.effectiveness, "costs.effectiveness", high=1),
            false_block=np.zeros(1)
            if costs.false_block is None
            else scope.number(costs.false_block, "costs.false_block"),
        )

    def of_review(self, cases: Index, reviewer: Reviewer | None = None) -> Saving:
        """With no `reviewer`, the review is at the top-level cost and never errs."""
        cost, catch_rate, false_block_rate = reviewer or Reviewer(pick(self.review, cases))
        stoppable = pick(self.miss, cases) * pick(self.effectiveness, cases)
        harm = pick(self.false_alarm, cases) + false_block_rate * pick(self.false_block, cases)
        return Saving(if_positive=stoppable * catch_rate - cost, if_negative=-(cost + harm))

    def of_counts(self, caught: Floats, false_alarms: Floats, missed: Floats) -> Floats:
        """The cost of reviewing so many positives and negatives, and of passing so many positives.

        The counts broadcast against the table's own arrays.
        """
        saving = self.of_review(EVERY)
        reviewed = caught * (self.miss - saving.if_positive) - false_alarms * saving.if_negative
        return missed * self.miss + reviewed

    def decayed(self, share: Floats) -> Self:
        """With only this share of each review's benefit left."""
        return replace(self, effectiveness=self.effectiveness * share)

    def of_expiry(self, cases: Index, expiry: Floats) -> Saving:
        """On top of the unreviewed action: an honest customer has waited all the same."""
        return Saving(0.0 - expiry, 0.0 - expiry - pick(self.false_alarm, cases))

    def of_block(self, cases: Index) -> Saving:
        return Saving(pick(self.miss, cases), -pick(self.false_block, cases))
