"""The cost table: what each action saves, over passing, if the case is positive or negative.

Passing costs `miss` if the case is positive and nothing otherwise, so an action's cost is that
less its saving. Holding savings keeps a small one exact beside a large `miss`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import EVERY, Bools, Floats, Index, Ints, pick
from planner.core.cases import History
from planner.core.classes import (
    NO_CLASS,
    ByClass,
    ClassCosts,
    Forecast,
    alike,
    mixture,
    of_labelled,
    shares_of,
)
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.scope import Scope, stated_classes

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

    def of_class(self, by_class: ByClass, classes: Ints | None) -> "Saving":
        """With each positive of the class that its label names."""
        return self._replace(
            if_positive=self.if_positive + of_labelled(by_class, "saving", classes)
        )

    def extremes(self, by_class: ByClass) -> tuple[Floats, Floats]:
        """The least and the most, whichever way each case turns out."""
        least = most = self.if_positive
        if by_class.size:
            least, most = least + by_class["saving"].min(1), most + by_class["saving"].max(1)
        return np.minimum(least, self.if_negative), np.maximum(most, self.if_negative)

    def matters(self, by_class: ByClass) -> Bools:
        """Whether it is other than 0 for any outcome."""
        least, most = self.extremes(by_class)
        return (least != 0) | (most != 0)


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
    classes: tuple[ClassCosts, ...] = ()
    """Where there are any, `miss` and `effectiveness` are those of their mixture."""

    @classmethod
    def of(cls, scenario: Scenario, scope: Scope, chances: Sequence[Floats] | None = None) -> Self:
        """`chances` has each class's probability. By default they are the stated ones."""
        costs, classes = scenario.costs, _classes(scenario, scope, chances)
        if classes:
            miss, effectiveness = mixture(classes)
        elif costs.miss is None:
            raise InputError(
                "costs.miss is not set. Give the cost of passing a positive case in the "
                f"scenario, or with {parameter('overrides', {'costs.miss': 500})}."
            )
        else:
            miss = scope.number(costs.miss, "costs.miss")
            effectiveness = scope.number(costs.effectiveness, "costs.effectiveness", high=1)
        return cls(
            miss=miss,
            review=scope.number(costs.review, "costs.review"),
            false_alarm=scope.number(costs.false_alarm, "costs.false_alarm"),
            effectiveness=effectiveness,
            false_block=np.zeros(1)
            if costs.false_block is None
            else scope.number(costs.false_block, "costs.false_block"),
            classes=classes,
        )

    @classmethod
    def of_history(cls, scenario: Scenario, scope: Scope, history: History) -> Self:
        """A positive has the costs of its own class, and any other case the history's mixture."""
        if scenario.classes is None or history.classes is None:
            return cls.of(scenario, scope)
        known, positions = history.known, range(len(scenario.classes))
        mix = [np.array([known.counts @ (history.classes == each)]) for each in positions]
        return cls.of(scenario, scope, stated_classes(scope) or mix).knowing(history.classes)

    def knowing(self, classes: Ints | None) -> Self:
        """With each case certain to be of this class if it is positive, unless that is NO_CLASS."""
        if classes is None or not self.classes:
            return self
        known = tuple(
            each._replace(share=np.where(classes == NO_CLASS, each.share, classes == position))
            for position, each in enumerate(self.classes)
        )
        miss, effectiveness = mixture(known)
        return replace(self, miss=miss, effectiveness=effectiveness, classes=known)

    def each_class(self) -> list[Self]:
        """The table as it would be if every positive were of one class. Without classes, itself."""
        tables = [
            replace(self, miss=each.miss, effectiveness=each.effectiveness, classes=())
            for each in self.classes
        ]
        return tables or [self]

    def by_class(self, cases: Ints, if_positive: Callable[[Self], Floats] | None = None) -> ByClass:
        """`if_positive` gives what some actions on these cases save, under any table."""
        by_class = alike(len(cases), len(self.classes))
        mixed = if_positive(self) if if_positive and self.classes else 0.0
        for column, each, table in zip(by_class.T, self.classes, self.each_class(), strict=False):
            column["share"] = pick(each.share, cases)
            column["miss"] = pick(each.miss, cases) - pick(self.miss, cases)
            column["saving"] = if_positive(table) - mixed if if_positive else 0.0
        return by_class

    def forecast(self, probability: Floats) -> Forecast:
        """The chance of a positive, split among the classes if there are any."""
        if not self.classes:
            return probability
        return np.column_stack([probability * each.share for each in self.classes])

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
        classes = (each._replace(effectiveness=each.effectiveness * share) for each in self.classes)
        return replace(self, effectiveness=self.effectiveness * share, classes=tuple(classes))

    def of_expiry(self, cases: Index, expiry: Floats) -> Saving:
        """On top of the unreviewed action: an honest customer has waited all the same."""
        return Saving(0.0 - expiry, 0.0 - expiry - pick(self.false_alarm, cases))

    def of_block(self, cases: Index) -> Saving:
        return Saving(pick(self.miss, cases), -pick(self.false_block, cases))

    def unreviewed(self, probability: Floats, may_block: Bools) -> Floats:
        """The expected saving of the better of passing and blocking."""
        return np.where(may_block, np.maximum(self.of_block(EVERY).weighted(probability), 0), 0.0)


def _classes(
    scenario: Scenario, scope: Scope, chances: Sequence[Floats] | None
) -> tuple[ClassCosts, ...]:
    if scenario.classes is None:
        return ()
    if not (chances := chances or stated_classes(scope)):
        raise InputError(
            "This needs each class's probability. State them under `classes`, or pass labelled "
            f"earlier cases with {parameter('history')}."
        )
    return tuple(
        ClassCosts(
            share,
            scope.number(each.miss, f"classes.{name}.miss"),
            scope.number(each.effectiveness, f"classes.{name}.effectiveness", high=1),
        )
        for share, (name, each) in zip(shares_of(chances), scenario.classes.items(), strict=True)
    )
