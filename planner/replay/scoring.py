"""What a log's actions saved, once the labels are applied, and how two logs differ."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints, net_total, net_totals
from planner.core.cases import History
from planner.core.classes import ByClass, netted, of_labelled
from planner.core.costs import Saving
from planner.core.summary import INLINE
from planner.replay.intervals import NOTABLE_MISS, UPPER_QUANTILE, Interval, Unseen
from planner.replay.log import Action, Times

_CARRYING_SHARE = 0.5
"""Two cases carry a lead when they make up more than this share of it."""

ByDay = Callable[[Times, Floats], Floats | None]
"""Adds values up by the day of their times. None where there are no days."""


class Outcomes(NamedTuple):
    """What is known of each case, as `KnownLabels` has it. Each array is (cases,)."""

    label: Floats
    """NaN where there is none."""
    weight: Floats
    """How many cases the label stands for in a total."""
    unknown: Floats
    """The share of the case that no label stands for: 0 or 1, but for a half-finished audit."""
    sample_weight: Floats
    """How many cases the label stands for in the fair sample. 0 where it is no part of that."""
    weight_if_drawn: Floats
    """1, but for a case that an audit could have drawn."""
    classes: Ints | None = None
    """As `History.classes`."""

    @classmethod
    def of(cls, history: History, cases: Ints | None = None) -> Self:
        """Of some of its `cases`, or of them all."""
        known = history.known if cases is None else history.known.take(cases)
        if_drawn = np.maximum(known.if_drawn, 1)
        classes = history.classes
        classes = classes if classes is None or cases is None else classes[cases]
        return cls(known.labels, known.counts, known.unknown, known.weights, if_drawn, classes)

    def at(self, cases: Ints | Bools) -> Self:
        classes = None if self.classes is None else self.classes[cases]
        label, weight, unknown, sample, if_drawn = (column[cases] for column in self[:-1])
        return type(self)(label, weight, unknown, sample, if_drawn, classes)

    @property
    def positive(self) -> Floats:
        """The label, and 0 where there is none: use it only with a weight."""
        return np.nan_to_num(self.label)

    @property
    def undrawn(self) -> Bools:
        """An audit's labels stand for it, but it was not drawn."""
        return (self.sample_weight == 0) & (self.weight_if_drawn > 1)

    def fair_sample(self) -> Self:
        """Without the labels that came to light because they were positive."""
        aside = (self.sample_weight == 0) * self.weight
        return self._replace(weight=self.sample_weight, unknown=self.unknown + aside)

    def case_by_case(self) -> Self:
        """With each label standing for its own case alone."""
        labelled = 1.0 * ~np.isnan(self.label)
        ones = np.ones(len(labelled))
        return type(self)(self.label, labelled, 1 - labelled, labelled, ones, self.classes)

    def realised(self, saving: Saving, by_class: ByClass) -> Floats:
        """Nothing where the label is unknown."""
        return self.weight * saving.of_class(by_class, self.classes).weighted(self.positive)

    def lost(self, miss: Floats, by_class: ByClass) -> Floats:
        """What each case would have lost if passed: the `miss` of its class, if it is positive."""
        return self.positive * (miss + of_labelled(by_class, "miss", self.classes))

    def left_open(self, actions: Action) -> tuple[float, float]:
        """The least and the most that the unknown labels could add."""
        least, most = actions.saving.extremes(actions.by_class)
        return float(self.unknown @ least), float(self.unknown @ most)

    def unseen(self, saving: Saving, probability: Floats) -> Unseen:
        """Among the cases that some label stands for."""
        kept = self.unknown < 1
        label = np.where(self.weight > 0, self.label, np.nan)[kept]
        values = Saving(saving.if_positive[kept], saving.if_negative[kept])
        return Unseen.of(values, probability[kept], label, self.weight_if_drawn[kept])


class Stops(NamedTuple):
    """What reviews were assumed to stop, beside the money really lost. Each array is (cases,)."""

    reach: Floats
    """The share of its loss that a review stops at an effectiveness of 1. 0 with no review."""
    assumed_loss: Floats
    """What the costs assume a positive to lose in spite of its review. NaN with no review."""
    loss: Floats
    """NaN where it is not known."""

    def surplus(self, actions: Action) -> Floats:
        """(actions,) What each stopped of a positive beyond the assumed. NaN with no known loss.

        A block is assumed to stop everything.
        """
        assumed = np.where(actions.is_review, self.assumed_loss[actions.case], 0.0)
        return np.where(actions.is_expiry, np.nan, assumed - self.loss[actions.case])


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
    """On the cases whose outcome is known."""
    least_difference: float
    """If every unknown outcome goes against the policy."""
    most_difference: float
    """If every unknown outcome goes its way."""
    interval: Interval = field(metadata=INLINE)
    """For the lead to be expected on these cases, whichever way the unknown labels turn out."""
    more_days: int | None
    """About how many more such days would give a verdict. None where there is one already, or
    where more days would not: the two are level, or unknown labels leave the sign open."""
    labelled_only: Interval
    """For the lead on the cases that a fair sample of labels stands for, and on no others."""
    carried_by: list[str]
    """The one or two cases that make up over half of the difference, if any do."""
    without_largest_two: float

    def against_ceiling(self) -> Self:
        """Where the baseline saw the labels, and so is never behind however they fall.

        By Markov's inequality, a shortfall is over 40 times its mean at most 2.5% of the time.
        """
        low, high = self.interval.low, self.interval.high
        if high is None or self.difference > 0:
            return self
        interval = Interval(low, min(high, (1 - UPPER_QUANTILE) * self.difference))
        return replace(self, interval=interval, labelled_only=interval, more_days=None)


@dataclass(frozen=True)
class ForecastCheck:
    """A policy's result against its own forecast, on the fair sample of the labels."""

    forecast: float
    realised: float
    ratio: float | None
    low: float | None
    """Of the 95% interval for the saving to be expected on those cases, less the forecast."""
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
        return self.outcomes.realised(self.actions.saving, self.actions.by_class)

    @cached_property
    def forecast(self) -> Floats:
        return self.actions.saving.weighted(self.actions.probability)

    def score(self) -> Score:
        actions, outcomes = self.actions, self.outcomes
        reviews, realised = int(actions.is_review.sum()), net_total(self.realised)
        least, most = outcomes.left_open(actions)
        acted = ~actions.is_expiry
        caught = outcomes.weight * outcomes.positive * acted
        return Score(
            realised_saving=realised,
            least_saving=realised + least,
            most_saving=realised + most,
            forecast_saving=float(self.forecast.sum()),
            positives_caught=float(caught.sum()),
            money_caught=float(
                (outcomes.weight * acted) @ outcomes.lost(actions.miss, actions.by_class)
            ),
            reviews=reviews,
            blocks=int(acted.sum()) - reviews,
            unknown=round(float(outcomes.unknown @ acted)),
            unknown_share=float(outcomes.unknown @ actions.is_review) / max(reviews, 1),
        )


def difference(actions: Action, baseline: Action) -> Action:
    """What `actions` save over the baseline's, for each case that the two treat differently."""
    both = Action.joined([actions, baseline])
    sign = np.repeat([1.0, -1.0], [len(actions), len(baseline)])
    _, first, case = np.unique(both.case, return_index=True, return_inverse=True)
    if_positive, if_negative = (net_totals(case, sign * of) for of in both.saving)
    net = replace(both.where(first), if_positive=if_positive, if_negative=if_negative)
    net = replace(net, by_class=netted(both.by_class, case, sign))
    return net.where(net.saving.matters(net.by_class))


@dataclass(frozen=True)
class Scorer:
    """Scores the actions of logs over one set of cases."""

    ids: pd.Index
    outcomes: Outcomes
    by_day: ByDay

    def scored(self, actions: Action) -> Scored:
        return Scored.of(actions, self.outcomes)

    def interval(self, scored: Scored) -> Interval:
        """For what the actions can be expected to save, whichever way unknown labels turn out."""
        actions, outcomes = scored.actions, scored.outcomes
        interval = self._of_known(actions, outcomes).shifted(*outcomes.left_open(actions))
        if not outcomes.undrawn.any():
            return interval
        # A thin audit allows for more than the undrawn cases could hold.
        one_by_one = self.interval(Scored(actions, outcomes.case_by_case()))
        score = scored.score()
        return interval.within(one_by_one, keeping=(score.least_saving, score.most_saving))

    def lead(self, actions: Action, baseline: Action) -> Lead:
        """A paired comparison: only the cases that the two treat differently count."""
        lead = self.scored(difference(actions, baseline))
        by_case, score, interval = lead.realised, lead.score(), self.interval(lead)
        total, fair = score.realised_saving, lead.outcomes.fair_sample()
        largest = np.argsort(-by_case * np.sign(total), kind="stable")[:2]
        largest = largest[by_case[largest] * total > 0]
        is_carried = abs(by_case[largest].sum()) > _CARRYING_SHARE * abs(total)
        return Lead(
            difference=total,
            least_difference=score.least_saving,
            most_difference=score.most_saving,
            interval=interval,
            more_days=self._more_days(lead) if interval.verdict == "not_proven" else None,
            labelled_only=self._of_known(lead.actions, fair) if fair.unknown.any() else interval,
            carried_by=self.ids[lead.actions.case[largest]].tolist() if is_carried else [],
            without_largest_two=total - float(by_case[largest].sum()),
        )

    def against_forecast(self, actions: Action) -> ForecastCheck:
        outcomes = self.outcomes.at(actions.case).fair_sample()
        scored = Scored(actions, outcomes)
        forecast, realised = float(outcomes.weight @ scored.forecast), float(scored.realised.sum())
        interval = Interval()
        if outcomes.weight.any():
            surplus = replace(
                actions,
                if_positive=actions.if_positive - scored.forecast,
                if_negative=actions.if_negative - scored.forecast,
            )
            interval = self._of_known(surplus, outcomes)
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

    def _of_known(self, actions: Action, outcomes: Outcomes) -> Interval:
        """For the cases that some label stands for."""
        values = outcomes.realised(actions.saving, actions.by_class)
        unseen = outcomes.unseen(actions.saving, actions.probability)
        return Interval.of_total(values, unseen, self.by_day(actions.time, values))

    def _more_days(self, lead: Scored) -> int | None:
        """If the lead keeps its pace, the margin's share of it falls as the root of the days."""
        daily = self.by_day(lead.actions.time, lead.realised)
        known, score = self._of_known(lead.actions, lead.outcomes), lead.score()
        if daily is None or known.low is None or known.high is None:
            return None
        if score.least_saving > 0:
            margin = (score.realised_saving - known.low) / score.least_saving
        elif score.most_saving < 0:
            margin = (score.realised_saving - known.high) / score.most_saving
        else:
            return None
        return max(1, math.ceil(len(daily) * (margin**2 - 1)))
