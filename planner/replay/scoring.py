"""What a log's actions saved, once the labels are applied, and how two logs differ."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from planner.calibration import label_weights
from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import History
from planner.core.costs import Saving
from planner.core.summary import INLINE
from planner.replay.intervals import NOTABLE_MISS, Interval, unseen_variance
from planner.replay.log import Action, Times

_CARRYING_SHARE = 0.5
"""Two cases carry a lead when they make up more than this share of it."""

IntervalOfTotal = Callable[[Times, Ints, Floats, Floats], Interval]
"""From each value's time and case, the values, and the least variance that their total has."""


class Outcomes(NamedTuple):
    """What is known of each case. Each array is (cases,)."""

    positive: Floats
    """The label, and 0 where there is none: use it only with `weight`."""
    weight: Floats
    """How many cases the label stands for."""
    unknown: Bools
    """It has no label, and no random sample stands for it."""

    @classmethod
    def of(cls, history: History) -> Self:
        weight = label_weights(history)
        sampled = np.False_ if history.weights is None else history.weights > 1
        return cls(np.nan_to_num(history.labels), weight, (weight == 0) & ~sampled)

    def at(self, cases: Ints) -> Self:
        return type(self)(self.positive[cases], self.weight[cases], self.unknown[cases])

    def realised(self, saving: Saving) -> Floats:
        """Nothing where the label is unknown."""
        return self.weight * saving.weighted(self.positive)


@dataclass(frozen=True)
class Score:
    """What some reviews and blocks came to."""

    realised_saving: float
    """On the cases whose outcome is known."""
    least_saving: float
    """If every unknown outcome goes the worse way."""
    most_saving: float
    """If every unknown outcome goes the better way."""
    forecast_saving: float
    positives_caught: float
    money_caught: float
    reviews: int
    blocks: int
    unknown: int
    """Reviews and blocks whose outcome is unknown."""
    unknown_share: float
    """Of the reviews."""


@dataclass(frozen=True)
class Lead:
    """How much more one policy saved than a baseline."""

    difference: float
    interval: Interval = field(metadata=INLINE)
    """It holds whichever way the unknown labels turn out."""
    labelled_only: Interval
    """The interval without the cases whose label is unknown."""
    carried_by: list[str]
    """The one or two cases that make up over half of the difference, if any do."""
    without_largest_two: float


@dataclass(frozen=True)
class ForecastCheck:
    """A policy's result against its own forecast, on the cases whose outcome is known."""

    forecast: float
    realised: float
    ratio: float | None
    low: float | None
    """Of the 95% interval for the realised saving less the forecast."""
    high: float | None
    overshoots: bool
    beyond_chance: bool


@dataclass(frozen=True)
class Scored:
    """Actions beside their outcomes. Each array is (actions,)."""

    actions: Action
    outcomes: Outcomes

    @classmethod
    def of(cls, actions: Action, by_case: Outcomes) -> Self:
        return cls(actions, by_case.at(actions.case))

    @cached_property
    def realised(self) -> Floats:
        return self.outcomes.realised(self.actions.saving)

    @cached_property
    def forecast(self) -> Floats:
        return self.actions.saving.weighted(self.actions.probability)

    @property
    def stake(self) -> Floats:
        """How much more the action saves on a positive than on a negative."""
        return self.actions.if_positive - self.actions.if_negative

    def supposing(self, positive: Bools) -> Floats:
        """The realised saving, with these in place of the unknown labels."""
        supposed = np.where(positive, *self.actions.saving)
        return np.where(self.outcomes.unknown, supposed, self.realised)

    def score(self) -> Score:
        actions, (positive, weight, unknown) = self.actions, self.outcomes
        reviews = int(actions.is_review.sum())
        return Score(
            realised_saving=float(self.realised.sum()),
            least_saving=float(self.supposing(self.stake < 0).sum()),
            most_saving=float(self.supposing(self.stake > 0).sum()),
            forecast_saving=float(self.forecast.sum()),
            positives_caught=float((weight * positive).sum()),
            money_caught=float((weight * positive * actions.miss).sum()),
            reviews=reviews,
            blocks=len(actions) - reviews,
            unknown=int(unknown.sum()),
            unknown_share=int((unknown & actions.is_review).sum()) / reviews if reviews else 0.0,
        )


def difference(actions: Action, baseline: Action) -> Action:
    """What `actions` save over the baseline's. What both did at one time cancels exactly."""
    both = Action.joined([actions, baseline])
    sign = np.repeat([1.0, -1.0], [len(actions), len(baseline)])
    times, moment = np.unique(both.time, return_inverse=True)
    _, first, entry = np.unique(
        both.case * len(times) + moment, return_index=True, return_inverse=True
    )
    if_positive, if_negative = (np.bincount(entry, sign * of).astype(float) for of in both.saving)
    return replace(both.where(first), if_positive=if_positive, if_negative=if_negative)


@dataclass(frozen=True)
class Scorer:
    """Scores the actions of logs over one set of cases."""

    ids: pd.Index
    outcomes: Outcomes
    interval: IntervalOfTotal

    def scored(self, actions: Action) -> Scored:
        return Scored.of(actions, self.outcomes)

    def lead(self, actions: Action, baseline: Action) -> Lead:
        """A paired comparison: only the cases that the two treat differently count."""
        lead = self.scored(difference(actions, baseline))
        # With a backlog, the two may act on one case on different days.
        cases, first, entry = np.unique(lead.actions.case, return_index=True, return_inverse=True)
        by_case, stake = np.bincount(entry, lead.realised), np.bincount(entry, lead.stake)
        positive, weight, _ = self.outcomes.at(cases)
        unseen = unseen_variance(weight * stake, lead.actions.probability[first], positive)
        floor = np.maximum(unseen, (by_case**2).sum())
        worst = self._interval(lead, lead.supposing(stake[entry] < 0), floor)
        best = self._interval(lead, lead.supposing(stake[entry] > 0), floor)

        total = float(by_case.sum())
        largest = np.argsort(-by_case * np.sign(total), kind="stable")[:2]
        largest = largest[by_case[largest] * total > 0]
        is_carried = abs(by_case[largest].sum()) > _CARRYING_SHARE * abs(total)
        return Lead(
            difference=total,
            interval=Interval(worst.low, best.high),
            labelled_only=self._interval(lead, lead.realised, floor),
            carried_by=self.ids[cases[largest]].tolist() if is_carried else [],
            without_largest_two=total - float(by_case[largest].sum()),
        )

    def against_forecast(self, actions: Action) -> ForecastCheck:
        scored = self.scored(actions)
        positive, weight, _ = scored.outcomes
        promised = weight * scored.forecast
        forecast, realised = float(promised.sum()), float(scored.realised.sum())
        floor = unseen_variance(weight * scored.stake, actions.probability, positive)
        interval = self._interval(scored, scored.realised - promised, floor)
        beyond_chance = interval.verdict == "worse"
        return ForecastCheck(
            forecast=forecast,
            realised=realised,
            ratio=realised / forecast if forecast > 0 else None,
            low=interval.low,
            high=interval.high,
            overshoots=beyond_chance or forecast - realised > NOTABLE_MISS * abs(forecast),
            beyond_chance=beyond_chance,
        )

    def _interval(self, scored: Scored, values: Floats, least_variance: Floats) -> Interval:
        return self.interval(scored.actions.time, scored.actions.case, values, least_variance)
