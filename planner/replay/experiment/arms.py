"""How much more one arm of an experiment saved than the other.

Most of a day's saving is the luck of its cases, whichever arm it follows. So both arms are replayed
on every day, and their mean saving is taken off what the day really saved. A case counts there by
its label if that would have come under either arm, and otherwise by its forecast. None of this
depends on the schedule, so it cuts the variance and adds no bias, even where forecasts are wrong.
"""

import datetime
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints
from planner.core.classes import ByClass, as_one_class, netted
from planner.core.costs import Saving
from planner.core.randomisation import ScheduledDay
from planner.replay.intervals import UPPER_QUANTILE, Verdict, Z
from planner.replay.log import Action, Times
from planner.replay.scoring import Stops

FEWEST_PAIRS = 6
"""With fewer, no toss of the coins is as rare as 1 in 20."""
SKEW_ALLOWANCE = (2 * Z**2 + 1) / 6
"""The end on the side of the skew moves out by this many times the third cumulant over the second.
It is the Cornish-Fisher term of a studentised mean."""
_TOSSES = 4_000
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Difference:
    """How much more the first arm saves than the second, on a day of work."""

    estimate: float | None
    """An unknown outcome counts at its probability. None until both blocks of a pair are in."""
    low: float | None
    """Of the 95% interval, whichever way unknown outcomes turn out. None under two pairs."""
    high: float | None
    verdict: Verdict
    """`not_proven` until the last day is in, as repeated looks would find a winner by chance."""
    pairs: int
    """Of days, or of longer blocks, with one arm each."""
    days: int
    """Those that count. The others lack their partner, or begin a block."""
    unknown: int
    """Cases with no outcome that bear on it."""


@dataclass(frozen=True)
class Blocks:
    """The days that count, grouped by the blocks that were randomised."""

    dates: Times
    """In order."""
    of_date: Ints

    @classmethod
    def of(cls, slots: Mapping[datetime.date, ScheduledDay]) -> Self:
        dates = sorted(date for date, slot in slots.items() if slot.counts)
        blocks = np.array([slots[date].block for date in dates], dtype=np.intp)
        return cls(np.array(dates, "datetime64[D]"), blocks)

    @cached_property
    def days(self) -> Ints:
        """(blocks,)"""
        return np.bincount(self.of_date)

    def within(self, actions: Action) -> tuple[Action, Ints]:
        """The actions on these days, and a key for each one's case and block together."""
        dates = actions.time.astype("datetime64[D]")
        kept = np.isin(dates, self.dates)
        block = self.of_date[self.dates.searchsorted(dates[kept])]
        return actions.where(kept), actions.case[kept] * len(self.days) + block

    def daily(self, keys: Ints, values: Floats) -> Floats:
        """(blocks,) What the values come to on each block's mean day."""
        totals = np.bincount(keys % len(self.days), values, len(self.days))
        return totals / np.maximum(self.days, 1)


class Adjusted(NamedTuple):
    """What some work saved over the replays. Each array but `forecast` is (terms,)."""

    keys: Ints
    case: Ints
    probability: Floats
    saving: Saving
    forecast: Floats
    """(blocks,) The part of the replays that counts by its forecast, on a mean day."""
    by_class: ByClass

    @property
    def gambles(self) -> tuple[Floats, Floats]:
        """Each term's chance of a positive, and what that adds."""
        stake = self.saving.if_positive - self.saving.if_negative
        return as_one_class(self.probability, stake, self.by_class)

    def skew(self, weight: Floats) -> float:
        """The forecast third cumulant of the terms' weighted sum, over its variance."""
        chance, stake = self.gambles
        variance = chance * (1 - chance) * (weight * stake) ** 2
        return float(variance @ ((1 - 2 * chance) * weight * stake) / (variance.sum() or 1))


@dataclass(frozen=True)
class ArmComparison:
    blocks: Blocks
    replays: Sequence[Action]
    """What each arm would have done, had it been followed on every day."""
    label: Floats
    """(cases,) NaN where there is none."""
    arrival: Times
    """(cases,)"""
    held_out: Ints = field(default_factory=lambda: np.zeros(0, dtype=np.intp))
    classes: Ints | None = None
    """(cases,) As `History.classes`."""

    @cached_property
    def labelled_anyway(self) -> Bools:
        """(cases,) Those of the days on which labels come with no review, negatives included.

        Only the cases that neither arm acts on can show that, as they are the same under both.
        """
        untouched = np.ones(len(self.label), dtype=bool)
        for replay in self.replays:
            untouched[replay.case] = False
        day = pd.factorize(self.arrival.astype("datetime64[D]"))[0]
        lacking = np.bincount(day, untouched & np.isnan(self.label))
        negatives = np.bincount(day, untouched & (self.label == 0))
        return np.asarray((lacking == 0) & (negatives > 0))[day]

    def adjusted(self, work: Action, stops: Stops | None = None) -> Adjusted:
        """With `stops`, an action that only one arm takes counts by the money really lost."""
        made, made_keys = self.blocks.within(work)
        arms, arm_keys = zip(*map(self.blocks.within, self.replays), strict=True)
        both, keys = Action.joined(arms), np.concatenate(arm_keys)
        shared = np.intersect1d(*arm_keys)
        is_shared = np.isin(keys, shared)
        kept = ~(is_shared & np.isin(both.case, self.held_out))
        by_label = kept & (is_shared | self.labelled_anyway[both.case])
        by_label &= np.isin(keys, made_keys) | ~np.isnan(self.label[both.case])
        forecast = both.saving.weighted(both.probability) * (kept & ~by_label) / 2
        if stops is not None:
            own = np.nan_to_num(stops.surplus(made)) * ~np.isin(made_keys, shared)
            made = replace(made, if_positive=made.if_positive + own)

        terms = Action.joined([made, both.where(by_label)])
        sign = np.repeat([1.0, -0.5], [len(made), by_label.sum()])
        distinct, first, term = np.unique(
            np.append(made_keys, keys[by_label]), return_index=True, return_inverse=True
        )
        net = Saving(*(np.bincount(term, sign * of).astype(float) for of in terms.saving))
        by_class = netted(terms.by_class, term, sign)
        matters = net.matters(by_class)
        return Adjusted(
            distinct[matters],
            terms.case[first[matters]],
            terms.probability[first[matters]],
            Saving(net.if_positive[matters], net.if_negative[matters]),
            self.blocks.daily(keys, forecast),
            by_class[matters],
        )

    def difference(
        self, work: Action, slots: Sequence[ScheduledDay], stops: Stops | None, *, is_over: bool
    ) -> Difference:
        first, second = _pairs(slots)
        if not len(first):
            return Difference(None, None, None, "not_proven", 0, 0, 0)
        keys, case, probability, saving, forecast, by_class = terms = self.adjusted(work, stops)
        labelled = saving.of_class(by_class, None if self.classes is None else self.classes[case])
        label, days = self.label[case], self.blocks.days
        unknown: Bools = np.isnan(label)

        def by_block(if_unknown: Floats) -> Floats:
            values = np.where(unknown, if_unknown, labelled.weighted(np.nan_to_num(label)))
            return self.blocks.daily(keys, values) - forecast

        likely, least, most = map(
            by_block, (saving.weighted(probability), *saving.extremes(by_class))
        )
        low = high = None
        verdict: Verdict = "not_proven"
        if len(first) > 1:
            # An arm that lives on rare large catches looks the worse in most short tests.
            side = np.zeros(len(days))
            side[first], side[second] = 1 / days[first], -1 / days[second]
            reach = SKEW_ALLOWANCE * terms.skew(side[keys % len(days)] / len(first))
            low = float(paired_interval(least[first] - most[second])[0]) + min(reach, 0)
            high = float(paired_interval(most[first] - least[second])[1]) + max(reach, 0)
            slack = _ROUNDING * float(np.abs(work.if_positive).max(initial=0))
            if is_over and (low > slack or high < -slack):
                verdict = "better" if low > 0 else "worse"
        paired = np.append(first, second)
        return Difference(
            float(np.mean(likely[first] - likely[second])),
            low,
            high,
            verdict,
            pairs=len(first),
            days=int(days[paired].sum()),
            unknown=int(np.count_nonzero(unknown & np.isin(keys % len(days), paired))),
        )


def paired_interval(differences: Floats, tosses: int = _TOSSES) -> Floats:
    """The two ends for the mean of each column of (pairs, ...), where a coin set each pair's order.

    They hold every lead that a randomisation test would not reject. Hartigan (1969) showed that
    these lie between quantiles of the means of all subsets. Too few pairs get Student's interval.
    """
    pairs = len(differences)
    if pairs < FEWEST_PAIRS:
        from scipy.special import stdtrit

        error = differences.std(axis=0, ddof=1) / math.sqrt(pairs)
        margin = stdtrit(pairs - 1, UPPER_QUANTILE) * error
        return np.array([differences.mean(axis=0) - margin, differences.mean(axis=0) + margin])
    means = np.sort(_subsets(pairs, tosses) @ differences, axis=0)
    rank = int((1 - UPPER_QUANTILE) * (len(means) + 1))
    return means[[rank - 1, -rank]]


@cache
def _subsets(pairs: int, tosses: int) -> Floats:
    """(subsets, pairs) The weights that give each one's mean: all subsets, or a fixed sample."""
    if 2**pairs <= tosses:
        members = (np.arange(2**pairs)[:, None] >> np.arange(pairs)) & 1
    else:
        members = np.random.default_rng(0).integers(2, size=(tosses, pairs))
    members = members[members.any(axis=1)]
    return np.asarray(members / members.sum(axis=1, keepdims=True))


def _pairs(slots: Sequence[ScheduledDay]) -> Ints:
    """(2, pairs) The block of each arm, in the pairs that have a day that counts for both."""
    blocks = {(slot.pair, slot.arm): slot.block for slot in slots if slot.counts}
    whole = sorted(pair for pair, arm in blocks if arm == 0 and (pair, 1) in blocks)
    return np.array([[blocks[pair, arm] for pair in whole] for arm in (0, 1)], dtype=np.intp)
