"""Forecasts beside outcomes: totals and rates, with their 95% intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints
from planner.core.classes import ByClass, of_labelled
from planner.core.costs import Saving
from planner.replay.intervals import NOTABLE_MISS, Interval, weighted_share
from planner.replay.reliability.checks import ForecastTotal, MeanLoss, PartCheck, TopOfQueue, Total
from planner.replay.scoring import Outcomes

FEWEST_TO_JUDGE = 30
_QUEUE_SHARE = 0.05
_NEVER_CERTAIN = 1e-15


@dataclass(frozen=True)
class Evidence:
    """Cases with the fair sample of their labels, and two forecasts. Each array is (cases,)."""

    day: Ints
    """A position among the history's days."""
    days: range | None
    """Those that the cases come from. None in a random split."""
    score: Floats
    outcomes: Outcomes
    miss: Floats | None
    forecasts: Mapping[str, Floats]
    """`after` calibration, and `before` it where the score can be read as a probability."""
    by_class: ByClass
    """With classes, `miss` is that of their mixture after calibration."""
    stated_miss: Floats | None = None
    """That of the mixture that the scenario states, if it does."""

    @property
    def labelled(self) -> int:
        return int(np.count_nonzero(self.outcomes.weight))

    def where(self, kept: Bools) -> Self:
        if kept.all():
            return self
        cases = np.flatnonzero(kept)
        return replace(
            self,
            day=self.day[cases],
            score=self.score[cases],
            outcomes=self.outcomes.at(cases),
            miss=None if self.miss is None else self.miss[cases],
            stated_miss=None if self.stated_miss is None else self.stated_miss[cases],
            by_class=self.by_class[cases],
            forecasts={name: forecast[cases] for name, forecast in self.forecasts.items()},
        )

    def since(self, day: int) -> Self:
        return replace(self.where(self.day >= day), days=self.days and range(day, self.days.stop))

    def highest(self, values: Floats, share: float) -> Self:
        """The cases in the top `share` of these values, or enough of them to judge by."""
        share = min(0.5, max(share, FEWEST_TO_JUDGE / len(values)))
        size = self.outcomes.weight + self.outcomes.unknown
        # An audit's few labels would place the cut at random, where all its cases are at hand.
        even = self.outcomes.undrawn.any() or not np.ptp(size)
        cut = np.quantile(values, 1 - share, weights=None if even else size, method="inverted_cdf")
        return self.where(values >= cut)

    def check(self) -> PartCheck:
        money = None if self.miss is None else self._total(self.miss, self._lost)
        if money and self.stated_miss is not None:
            money = replace(money, before=self._total(self.stated_miss, self._lost).before)
        ones = np.ones(len(self.day))
        return PartCheck(self.labelled, self._total(ones, ones), money)

    def of_class(self, position: int, stated: Floats | None) -> Total:
        """The cases of one class, beside its `stated` probability and its calibrated one."""
        outcomes, ones = self.outcomes, np.ones(len(self.day))
        label = outcomes.label * (outcomes.classes == position)
        forecasts = {"after": self.forecasts["after"] * self.by_class["share"][:, position]}
        forecasts |= {} if stated is None else {"before": stated}
        alone = replace(self, outcomes=outcomes._replace(label=label), forecasts=forecasts)
        return alone._total(ones, ones)

    def top_of_queue(self) -> TopOfQueue | None:
        if "before" not in self.forecasts:
            return None
        # A day whose labels are all still to come leaves no gap in the other days' queues.
        past = self.where(np.bincount(self.day, self.outcomes.weight)[self.day] > 0)
        top = past.highest(past._stake * past.forecasts["before"], _QUEUE_SHARE)
        expected = top._stake * top.forecasts["before"]
        unknown = float(top.outcomes.unknown @ expected / (expected.sum() or 1))
        total = top._forecast_total(top._stake, top._lost, top.forecasts["before"])
        return TopOfQueue(top.labelled, top._sum(top._lost), total, max(0.0, 1 - unknown))

    def brier(self) -> MeanLoss:
        positive = self.outcomes.positive
        means = {name: self._mean((p - positive) ** 2) for name, p in self.forecasts.items()}
        return MeanLoss(means.get("before"), means["after"])

    def log_loss(self) -> MeanLoss:
        losses = {}
        for name, forecast in self.forecasts.items():
            clipped = np.clip(forecast, _NEVER_CERTAIN, 1 - _NEVER_CERTAIN)
            losses[name] = np.array([-np.log(clipped), -np.log1p(-clipped)])
        positive = self.outcomes.positive == 1
        means = {name: self._mean(np.where(positive, *loss)) for name, loss in losses.items()}
        gain = Interval()
        if "before" in losses:
            lowered = (losses["before"] - losses["after"]) / self.outcomes.weight.sum()
            gain = self._interval(Saving(*lowered), self.forecasts["after"])
        return MeanLoss(means.get("before"), means["after"], gain)

    def rates(self, group: Ints, design_effect: Floats | float) -> pd.DataFrame:
        """For labelled cases, in groups that are numbered from 0 with no gaps."""
        positive, weight = self.outcomes.positive, self.outcomes.weight
        observed, low, high = weighted_share(group, positive, weight, design_effect)
        forecasts = {
            name: weighted_share(group, forecast, weight)[0]
            for name, forecast in self.forecasts.items()
        }
        counts = {"cases": np.bincount(group), "positives": np.bincount(group, positive)}
        shares = {"observed": observed, "low": low, "high": high}
        return pd.DataFrame(counts | shares | forecasts).astype({"positives": int})

    @property
    def _stake(self) -> Floats:
        """As it is forecast before calibration."""
        miss = self.miss if self.stated_miss is None else self.stated_miss
        return np.ones(len(self.day)) if miss is None else miss

    @property
    def _lost(self) -> Floats:
        """The stake of the class that each label names."""
        stake = self._stake if self.miss is None else self.miss
        return stake + of_labelled(self.by_class, "miss", self.outcomes.classes)

    def _sum(self, stake: Floats) -> float:
        """Over the positives."""
        return float((self.outcomes.weight * self.outcomes.positive) @ stake)

    def _mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.outcomes.weight))

    def _total(self, stake: Floats, lost: Floats) -> Total:
        totals = {name: self._forecast_total(stake, lost, p) for name, p in self.forecasts.items()}
        return Total(self._sum(lost), totals.get("before"), totals["after"])

    def _forecast_total(self, stake: Floats, lost: Floats, forecast: Floats) -> ForecastTotal:
        expected = stake * forecast
        surplus = self._interval(Saving(lost - expected, -expected), forecast)
        total = float(self.outcomes.weight @ expected)
        if surplus.verdict == "not_proven" or abs(total - self._sum(lost)) <= NOTABLE_MISS * total:
            return ForecastTotal(total, surplus.low, surplus.high, "no_fault_found")
        is_low = surplus.verdict == "better"
        return ForecastTotal(total, surplus.low, surplus.high, "too_low" if is_low else "too_high")

    def _interval(self, adds: Saving, probability: Floats) -> Interval:
        """For the total of what each case adds if positive and if negative."""
        if not self.labelled:
            return Interval()
        values, daily = self.outcomes.weight * np.where(self.outcomes.label == 1, *adds), None
        if self.days:
            daily = np.bincount(self.day - self.days.start, values, len(self.days)).astype(float)
        return Interval.of_total(values, self.outcomes.unseen(adds, probability), daily)
