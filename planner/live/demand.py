"""The work that earlier days lead us to expect, by how valuable it is and when it comes."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Literal, Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.core.times import HOUR, HOURS_IN_A_WEEK, weekday_of
from planner.core.timetable import Timetable
from planner.live.stream import LEAST_MINUTES, Stream

Unit = Literal["minutes", "cases"]

RECENT_DAYS = 28
_PRIOR_CASES = 200
"""A pattern over the day needs about this many cases before it outweighs a broader one."""
_PRIOR_DAYS = 3
"""And a weekday needs this many of its own before it outweighs the other days."""
_PARTS = 6
"""Of a day. A burst is taken to lie within one."""
_MOST_UNEVEN = 4
"""Beyond this variance over the mean squared, the approximation of a gamma fails."""
_SURE = 0.01
"""A chance that is this near 0 or 1 is taken for it."""
_RESERVE_DEVIATIONS = 3
"""Standard deviations of required work for which a daily limit keeps room."""


@dataclass(frozen=True)
class DemandCurve:
    """How much work is worth more than a price."""

    prices: list[float]
    """Of each earlier case, ascending: its gain for each unit of work."""
    above: list[float]
    """The work a day from each of those on, and then 0."""
    patterns: list[list[float]]
    """The days' worth of work that has come by each hour of the week. The first is of the best
    case, and each next of twice as many, since the best cases may keep other hours."""
    lumps: list[float]
    """For each pattern, the variance of its work over its mean. Bursts make that large."""
    variance: float
    """A day's, of the work that must be done at any price."""

    @classmethod
    def of(
        cls, price: Floats, work: Floats, day: Ints, hour: Ints, days: Floats, unstaffed: Bools
    ) -> Self:
        """`days` counts the earlier days by weekday. `unstaffed` marks hours of the week."""
        order = np.argsort(price, kind="stable")
        price, work, day, hour = price[order], work[order], day[order], hour[order]
        total = max(1.0, days.sum())
        above = np.append(np.cumsum(work[::-1])[::-1], 0.0) / total
        by_weekday = np.bincount(hour // 24, work, 7) / (above[0] or 1)
        weekday = (by_weekday + _PRIOR_DAYS) / (days + _PRIOR_DAYS)
        shape, patterns = np.full(24, 1 / 24), list[list[float]]()
        bands = range(len(price).bit_length() + 1)
        lumps = [
            _lump(work[top], _by_part(work[top], day[top], hour[top], int(total)))
            for top in (slice(-(2**band), None) for band in bands)
        ]
        for band in reversed(bands):
            best = hour[-(2**band) :] % 24
            prior = _PRIOR_CASES if patterns else 1
            counts = np.bincount(best, minlength=24)
            smooth = (np.roll(counts, 1) + 6 * counts + np.roll(counts, -1)) / 8
            shape = (smooth + prior * shape) / (len(best) + prior)
            patterns.append(
                [0.0, *accumulate((np.outer(weekday, shape).ravel() * ~unstaffed).tolist())]
            )
        variance = float((work[price == math.inf] ** 2).sum() / total)
        return cls(price.tolist(), above.tolist(), patterns[::-1], lumps, variance)

    def expected(self, price: float, start: float, end: float) -> float:
        """The work worth more than this price, between two times in hours since a Monday."""
        position = bisect_right(self.prices, price)
        pattern = self.patterns[(len(self.prices) - position).bit_length()]
        return self.above[position] * (_days_by(pattern, end) - _days_by(pattern, start))

    def is_worth(self, price: float, room: float, start: float, end: float, volume: float) -> bool:
        """Whether this price beats what the last of so much room is expected to earn.

        That is the integral, over prices, of the chance that dearer work fills it (Littlewood's
        rule, with many fares). `volume` scales the work that is expected.
        """

        def fills(at: float) -> float:
            lump = self.lumps[(len(self.prices) - bisect_right(self.prices, at)).bit_length()]
            return _chance_above(room, volume * self.expected(at, start, end), lump)

        def doubt(steps: Iterable[float], certain: int) -> float:
            """The area between the chance and that certainty, from the price along these steps."""
            area, at, gap = 0.0, price, abs(here - certain)
            for step in steps:
                after = abs(fills(step) - certain)
                area, at, gap = area + abs(step - at) * (gap + after) / 2, step, after
                if gap < _SURE:
                    break
            return area

        if not _SURE < (here := fills(price)) < 1 - _SURE:
            return here < 0.5
        place = bisect_right(self._steps, price)
        return doubt(reversed(self._steps[:place]), 1) >= doubt(self._steps[place:], 0)

    @cached_property
    def _steps(self) -> list[float]:
        """Prices from 0 up, each with half as many cases above it as the last."""
        dearer = (len(self.prices) >> halved for halved in range(1, len(self.prices).bit_length()))
        return [0.0, *filter(math.isfinite, (self.prices[-count - 1] for count in dearer))]

    def reserve(self, start: float, end: float) -> float:
        """Room for more required work than is expected."""
        days = _days_by(self.patterns[-1], end) - _days_by(self.patterns[-1], start)
        return _RESERVE_DEVIATIONS * math.sqrt(self.variance * max(days, 0.0))

    def price(self, supply: float, start: float, end: float) -> float:
        """The least price at which the expected work fits the supply."""
        finite = bisect_right(self.prices, np.finfo(float).max)
        if not finite or self.expected(0.0, start, end) <= supply:
            return 0.0
        fits = lambda price: self.expected(price, start, end) <= supply  # noqa: E731
        position = bisect_right(self.prices, False, hi=finite, key=fits)
        return self.prices[min(position, finite - 1)]


def _by_part(work: Floats, day: Ints, hour: Ints, days: int) -> Floats:
    """(days, parts of a day)"""
    part = day * _PARTS + hour % 24 * _PARTS // 24
    return np.bincount(part, work, days * _PARTS).reshape(days, _PARTS).astype(float)


def _variance_within(parts: Floats) -> float:
    """Of a day's total, if its parts varied independently."""
    return float(parts.var(axis=0, ddof=1).sum()) if len(parts) > 1 else 0.0


def _lump(work: Floats, parts: Floats) -> float:
    """The variance of work over its mean. Arrivals at random give the least."""
    if not (total := work.sum()):
        return 1.0
    return float(max(_variance_within(parts) * len(parts), work @ work) / total)


def _volume_prior(parts: Floats) -> float:
    """Only what the parts of a day share can foretell the rest of it. A burst foretells nothing."""
    totals, within = parts.sum(axis=1), _variance_within(parts)
    if len(parts) < 2 or (shared := totals.var(ddof=1) - within) <= 0:
        return math.inf
    usual = parts.mean(axis=0) / totals.mean()
    apart = _variance_within(parts - np.outer(totals, usual))
    return float(totals.mean() * max(apart, totals.mean()) / shared)


def _chance_above(amount: float, mean: float, lump: float) -> float:
    """For a gamma distribution, as Wilson and Hilferty (1931) approximate it."""
    if mean <= 0 or amount <= 0:
        return float(amount < 0 or mean > 0)
    spread = min(lump / mean, _MOST_UNEVEN) / 9
    return math.erfc(((amount / mean) ** (1 / 3) - 1 + spread) / math.sqrt(2 * spread)) / 2


def _days_by(pattern: list[float], hours: float) -> float:
    weeks, hour = divmod(int(hours), HOURS_IN_A_WEEK)
    before = pattern[hour]
    return weeks * pattern[-1] + before + (hours % 1) * (pattern[hour + 1] - before)


@dataclass(frozen=True)
class Demand:
    """The recent cases that were worth a review or had to have one. Each array is (cases,)."""

    timetable: Timetable
    gain: Floats
    """Infinite where the case had to be reviewed."""
    minutes: Floats
    day: Ints
    """Its position among the days."""
    hour: Ints
    skills: list[int]
    covered: Bools
    days: Floats
    """(7,) How many of each weekday they come from."""
    unstaffed: Bools
    """(168,) The hours of the week in which cases came, and no shift could reach any."""
    volume_prior: float
    """How many arrivals it takes to believe that a day is busier or quieter than usual."""
    _curves: dict[tuple[Unit, int | None, int | None], DemandCurve] = field(default_factory=dict)
    _shares: dict[int, "_Shares"] = field(default_factory=dict)
    _able: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, earlier: Stream) -> Self:
        days = np.unique(earlier.day)[-RECENT_DAYS:]
        must = earlier.required | earlier.drawn
        wanted = (must | (earlier.gain > 0)) & ~earlier.forbidden & (earlier.minutes < math.inf)
        at = np.flatnonzero(wanted & np.isin(earlier.day, days))
        hour = earlier.hour[at]
        came, reached = (
            np.bincount(hour, of, HOURS_IN_A_WEEK) for of in (None, earlier.reachable[at])
        )
        day = days.searchsorted(earlier.day[at])
        return cls(
            earlier.timetable,
            gain=np.where(must, math.inf, earlier.gain)[at],
            minutes=earlier.minutes[at],
            day=day,
            hour=hour,
            skills=earlier.skills(at),
            covered=earlier.covered[at],
            days=np.bincount(weekday_of(days), minlength=7).astype(float),
            unstaffed=(came > 0) & (reached == 0),
            volume_prior=_volume_prior(_by_part(np.ones(len(at)), day, hour, len(days))),
        )

    def curve(self, unit: Unit, skills: int | None = None, rule: int | None = None) -> DemandCurve:
        """Of all the work, of that which falls to analysts with these skills, or of a rule's."""
        if (key := (unit, skills, rule)) not in self._curves:
            size = self.minutes if unit == "minutes" else np.ones(len(self.gain))
            share = np.ones(len(size)) if rule is None else self.covered[:, rule].astype(float)
            if skills is not None:
                share = np.array(list(map(self.shares(skills).__getitem__, self.skills)))
            own = share > 0
            price, work = (self.gain / size)[own], (size * share)[own]
            self._curves[key] = DemandCurve.of(
                price, work, self.day[own], self.hour[own], self.days, self.unstaffed
            )
        return self._curves[key]

    def shares(self, skills: int) -> dict[int, float]:
        """By a case's skills, the share of it that falls to the analysts who have these."""
        if skills not in self._shares:
            self._shares[skills] = _Shares(skills, self._weekly_minutes)
        return self._shares[skills]

    def able(self, skills: int) -> Floats:
        """(analysts,) 1 for those who have these skills."""
        if skills not in self._able:
            self._able[skills] = np.array([skills >> k & 1 for k in self.timetable.kind_of], float)
        return self._able[skills]

    def busyness(self, seen: int, hours: float) -> float:
        """Today's volume over the usual, from its arrivals so far: a gamma-Poisson estimate."""
        if self.volume_prior == math.inf:
            return 1.0
        usual = self._arrivals.expected(0.0, hours - hours % 24, hours)
        return 1 + self._telling * ((self.volume_prior + seen) / (self.volume_prior + usual) - 1)

    @cached_property
    def _telling(self) -> float:
        """How much of the daily swing in the best tenth of cases the others explain.

        Fraud may keep its own days, and then a quiet morning says nothing of it.
        """
        best, rest = np.split(self.day[np.argsort(-self.gain)], [len(self.gain) // 10])
        counts = [np.bincount(days, minlength=int(self.days.sum())) for days in (best, rest)]
        (of_best, shared), (_, of_rest) = np.cov(counts)
        return float(shared**2 / (of_best * of_rest)) if shared > 0 else 0.0

    @cached_property
    def _arrivals(self) -> DemandCurve:
        """At all hours, since a queue also counts the cases that no shift can reach."""
        ones, no_hours = np.ones(len(self.gain)), np.zeros_like(self.unstaffed)
        return DemandCurve.of(self.gain, ones, self.day, self.hour, self.days, no_hours)

    @cached_property
    def usual_minutes(self) -> float:
        return float(self.minutes.mean()) if len(self.minutes) else LEAST_MINUTES

    @cached_property
    def _weekly_minutes(self) -> list[float]:
        """By kind of analyst, in an ordinary week."""
        minutes = [0.0] * len(self.timetable.kinds)
        for day in range(7):
            for analyst, own in enumerate(self.timetable.working_minutes(day)):
                minutes[self.timetable.kind_of[analyst]] += own
        return minutes


class _Shares(dict[int, float]):
    """A case is taken to fall on those who handle it in proportion to their hours."""

    def __init__(self, skills: int, minutes: list[float]) -> None:
        self.skills, self.minutes = skills, minutes

    def __missing__(self, other: int) -> float:
        common, whole = (
            sum(minutes for kind, minutes in enumerate(self.minutes) if kinds >> kind & 1)
            for kinds in (other & self.skills, other)
        )
        self[other] = common / whole if whole else 0.0
        return self[other]


def hours_since_monday(time: float, day: int, timetable: Timetable) -> float:
    """In the local week, for a time on or soon after this day."""
    return 24 * weekday_of(day) + (time - timetable.instant(day)) / HOUR
