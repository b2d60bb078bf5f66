"""Choose each live policy's few settings by replaying earlier days.

The method is compass search (Kolda, Lewis and Torczon, 2003): change one setting at a time, keep
what helps, and then take smaller steps. Its budget is in cases replayed, never in seconds, so the
same history always gives the same policy.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from planner.core.times import MINUTE
from planner.live.bid_price import Live
from planner.live.demand import RECENT_DAYS, Demand
from planner.live.policy import LivePolicy, LiveThreshold
from planner.live.price_rule import PriceRule, Tariff
from planner.live.stream import Stream
from planner.replay.clock import Worked, work

Tuned = TypeVar("Tuned", bound=LivePolicy)

_CASES_TO_TUNE_ON = 3000
"""Of those worth a review, from the latest days."""
_CASES_REPLAYED = 36_000
_TRIALS = (12, 40)
_NOISE = 0.002
"""A change to `live` must add this share of the saving. Less is more often luck than not."""


class _Merit(NamedTuple):
    """More is better, and each figure only breaks ties in those before it."""

    service: float
    """Minus the expiries beyond what the service level allows."""
    saving: float
    restraint: int
    """Minus the cases held."""


class _Axis(NamedTuple):
    values: Sequence[float]
    start: int
    step: int = 1


@dataclass(frozen=True)
class Tuner:
    """It goes by expected savings: they need no labels, and one lucky case cannot sway them."""

    earlier: Stream

    def live(self) -> Live:
        sample, level = self._sample, self.earlier.scenario.service_level
        usual = self.earlier.take((self.earlier.gain > 0) & self.earlier.reachable)
        if not len(usual):
            return Live(self._demand, usual_room=1.0, usual_gain=0.0)
        room = max(float(np.median(usual.room)), 1.0)
        start = Live(self._demand, room, float(usual.gain.mean()))
        # Chance matters less, as one over the square root, the more reviews fit before a deadline.
        noise = math.sqrt(min(1.0, float(usual.minutes.mean()) / room))
        axes = {}
        if level is not None:
            axes["penalty"] = _Axis([0.0, *_around(start.usual_gain, 2, 4).values], 5)
        if self.earlier.timetable.has_limits:
            axes["pace"] = _around(1.0, 1.2, 4)
        if room < math.inf:
            axes["load"] = _around(1.3 - noise, 1.2, 8)
            axes["patience"] = _around(1.7 * noise, 2, 4)
            axes["boldness"] = _around(0.75 * noise, 1.6, 3)
            axes["foresight"] = _around(0.8, 1.6, 4)
        return _search(lambda **settings: replace(start, **settings), axes, sample, _NOISE)[0]

    def rule(self) -> PriceRule:
        axes = {
            "floor": self._floors,
            "foresight": _Axis([0, 0.5, 0.65, 0.8, 1, 1.25, 1.6, 2.5], 3),
        }
        return self._rule(axes | {"pace": self._pace, "penalty": self._penalties})

    def fixed_price(self) -> PriceRule:
        """One price for every hour that a shift can reach: what `live` and `rule` must beat."""
        axes = {"floor": self._floors, "foresight": _Axis([0.0], 0)}
        return self._rule(axes | {"pace": self._pace, "penalty": self._penalties})

    def threshold(self) -> LiveThreshold:
        """An infinite cut-off holds nothing."""
        sample = self._sample
        ranked = np.flatnonzero(sample.reachable & ~sample.forbidden)
        ranked = ranked[np.argsort(-sample.risk[ranked], kind="stable")]
        if not len(ranked):
            return LiveThreshold(math.inf, only_reachable=True)
        counts = np.unique(np.geomspace(1, len(ranked), 14 * len(ranked).bit_length()).astype(int))
        fitting = np.cumsum(sample.minutes[ranked]).searchsorted(_supply(sample)[0] * 0.7)
        likely = [fitting, _supply(sample)[1], np.cumsum(sample.gain[ranked]).argmax() + 1]
        cuts = [math.inf, *sample.risk[ranked[counts - 1]].tolist()]
        axes = {
            "risk": _Axis(
                cuts, int(counts.searchsorted(np.array(likely).min(), side="right")), step=8
            )
        }
        found = [
            _search(lambda risk, by=order: LiveThreshold(risk, by, True), axes, sample, 0)
            for order in ("oldest", "score")
        ]
        nothing = LiveThreshold(math.inf, only_reachable=True)
        found.append((nothing, _merit(work(sample, nothing))))
        return max(found, key=lambda each: each[1])[0]

    def _rule(self, axes: dict[str, _Axis]) -> PriceRule:
        make = Tariff.of(self.earlier, self._demand).rule
        return _search(make, axes, self._sample, 0)[0]

    @cached_property
    def _demand(self) -> Demand:
        return Demand.of(self.earlier)

    @property
    def _floors(self) -> _Axis:
        """Prices that let in ever fewer cases, starting near the one that fills the team's time."""
        sample = self._sample
        sample = sample.take((sample.gain > 0) & sample.reachable)
        order = np.argsort(-sample.gain / sample.minutes, kind="stable")
        prices = np.append((sample.gain / sample.minutes)[order], 0.0)
        counts = np.unique(np.geomspace(1, len(prices), 4 * len(prices).bit_length()).astype(int))
        fitting = np.cumsum(sample.minutes[order]).searchsorted(_supply(sample)[0] * 1.2)
        start = min(int(counts.searchsorted(fitting + 1)), len(counts) - 1)
        # Twice the best price ever seen holds nothing like the earlier cases.
        return _Axis([2 * prices[0], *prices[counts - 1].tolist()], start + 1, step=4)

    @property
    def _pace(self) -> _Axis:
        return _around(1.0, 1.1, 8 if self.earlier.timetable.has_limits else 0)

    @property
    def _penalties(self) -> _Axis:
        gains = self.earlier.gain[self.earlier.gain > 0]
        if self.earlier.scenario.service_level is None or not len(gains):
            return _Axis([0.0], 0)
        return _Axis([0.0, *_around(float(gains.mean()), 4, 3).values], 4)

    @cached_property
    def _sample(self) -> Stream:
        """The latest whole days, as many as hold enough cases worth a review."""
        earlier = self.earlier
        days, day = np.unique(earlier.day, return_inverse=True)
        counts = np.bincount(day, (earlier.gain > 0) & earlier.reachable)[::-1]
        enough = min(int(np.cumsum(counts).searchsorted(_CASES_TO_TUNE_ON)) + 1, RECENT_DAYS)
        return earlier.take(day >= len(days) - enough)


def audit_rate(earlier: Stream) -> float:
    """The chance of a draw that would have spent the audit's share of capacity on earlier days."""
    audit, covered = earlier.scenario.audit, earlier.auditable & (earlier.gain > -math.inf)
    if audit is None or not covered.any():
        return 0.0
    minutes, reviews = _supply(earlier)
    capacity = min(minutes / earlier.minutes[covered].mean(), reviews)
    wanted = int((covered & (earlier.gain > 0)).sum())
    if earlier.scenario.capacity is None and capacity > len(earlier):
        capacity = wanted  # With time for every case, the share is of those worth a review.
    passing = max(1.0, covered.sum() - min(wanted, capacity * (1 - audit.share)))
    return float(min(1.0, audit.share * capacity / passing))


def _supply(stream: Stream) -> tuple[float, float]:
    """The minutes and the reviews that the team has on the stream's days."""
    timetable, minutes, reviews = stream.timetable, 0.0, 0.0
    for day in np.unique(stream.day).tolist():
        roster = timetable.roster(day)
        present = (
            min(sum(each.closes - each.start for each in shift) / MINUTE, own.allowance.minutes)
            for shift, own in zip(timetable.on(day), roster.shifts, strict=True)
        )
        minutes += (
            roster.total.minutes if timetable.is_pool else min(sum(present), roster.total.minutes)
        )
        reviews += roster.total.cases
    return minutes, reviews


def _around(middle: float, ratio: float, steps: int) -> _Axis:
    return _Axis([middle * ratio**step for step in range(-steps, steps + 1)], steps)


def _search(
    make: Callable[..., Tuned], axes: dict[str, _Axis], sample: Stream, noise: float
) -> tuple[Tuned, _Merit]:
    tried: dict[tuple[int, ...], tuple[Tuned, _Merit]] = {}
    trials = np.clip(_CASES_REPLAYED // max(1, int((sample.gain > 0).sum())), *_TRIALS)

    def merit(point: tuple[int, ...]) -> _Merit:
        if point not in tried:
            policy = make(
                **{name: axes[name].values[at] for name, at in zip(axes, point, strict=True)}
            )
            tried[point] = policy, _merit(work(sample, policy))
        return tried[point][1]

    def walk(point: tuple[int, ...], axis: int, step: int, end: int) -> tuple[int, ...]:
        """As far as each step helps. The budget never stops it short of the service level."""
        while len(tried) < trials or merit(point).service < 0:
            moved = (*point[:axis], min(max(point[axis] + step, 0), end), *point[axis + 1 :])
            here = merit(point)
            if moved == point or merit(moved) <= here._replace(
                saving=here.saving + noise * abs(here.saving)
            ):
                break
            point = moved
        return point

    best, steps = tuple(axis.start for axis in axes.values()), [a.step for a in axes.values()]
    merit(best)
    while True:
        before = best
        for axis, (values, _, _) in enumerate(axes.values()):
            down = walk(best, axis, -steps[axis], len(values) - 1)
            best = down if down != best else walk(best, axis, steps[axis], len(values) - 1)
        if best == before and max(steps, default=1) == 1:
            return tried[best]
        steps = [max(1, step // 2) for step in steps]


def _merit(worked: Worked) -> _Merit:
    stream, held = worked.stream, int(worked.held.sum())
    saving = worked.expected_saving
    level = stream.scenario.service_level
    if level is None or not held:
        return _Merit(0.0, saving, -held)
    # Expiries come in bursts, so the level must hold with a standard error, by day, to spare.
    excess = np.bincount(stream.day - stream.day.min(), worked.expired - (1 - level) * worked.held)
    error = float(np.sqrt(((excess - excess.mean()) ** 2).sum())) if level < 1 else 0.0
    return _Merit(min(0.0, -round(float(excess.sum()) + error, 9)), saving, -held)
