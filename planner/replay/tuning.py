"""Choose each live policy's few settings by replaying earlier days.

The method is compass search (Kolda, Lewis and Torczon, 2003): change one setting at a time, keep
what helps, and then take smaller steps. Its budget is in cases replayed, never in seconds, so the
same history always gives the same policy.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple, Self, TypeVar

import numpy as np

from planner.core.arrays import Floats
from planner.core.times import HOUR
from planner.live.bid_price import Live
from planner.live.demand import RECENT_DAYS, Demand
from planner.live.policy import LivePolicy, LiveThreshold
from planner.live.price_rule import PriceRule, Tariff
from planner.live.stream import Stream
from planner.replay.clock import Worked, work

Tuned = TypeVar("Tuned", bound=LivePolicy)

_CASES_TO_TUNE_ON = 3000
"""Of those worth a review, from the latest days."""
_CASES_REPLAYED = 42_000
"""The budget of one search, over all its trials."""
_MOST_TO_SEARCH = 40_000
"""Cases times kinds of analyst. Beyond it a search for `live` takes seconds, and seldom moves."""
_FEWEST_TRIALS, _MOST_TRIALS = 5, 40
_CAUTIONS = (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 4)
_STANDARD_ERRORS = 2.0
"""`live` starts from good settings, and leaves them only for a gain of so many standard errors."""


class _Merit(NamedTuple):
    service: float
    """Minus the expiries beyond what the service level allows."""
    savings: Floats
    """By day."""
    held: int

    @classmethod
    def of(cls, worked: Worked) -> Self:
        stream, service = worked.stream, 0.0
        day = np.unique(stream.day, return_inverse=True)[1]
        if (level := stream.scenario.service_level) is not None:
            # Expiries come in bursts, so the level must hold with a standard error to spare.
            excess = np.bincount(day, worked.expired - (1 - level) * worked.held).astype(float)
            service = min(0.0, -round(float(excess.sum()) + standard_error(excess), 9))
        savings = np.bincount(day, worked.expected_savings).astype(float)
        return cls(service, savings, int(worked.held.sum()))

    def beats(self, other: Self, errors: float = 0.0) -> bool:
        """The service level comes first, then the saving, and then holding fewer."""
        lead = self.savings - other.savings
        gain = float(lead.sum()) - errors * standard_error(lead)
        return (self.service, gain, -self.held) > (other.service, 0.0, -other.held)


class _Supply(NamedTuple):
    minutes: float
    reviews: float


class _Axis(NamedTuple):
    """The values that one setting may take. `start` and `step` count positions among them."""

    values: Sequence[float]
    start: int
    step: int = 1


@dataclass(frozen=True)
class Tuner:
    """It goes by expected savings: they need no labels, and one lucky case cannot sway them."""

    earlier: Stream

    def untuned_live(self) -> Live:
        """Where the search for `live` starts. It is nearly as good, for a replay or so."""
        return self._cautious_enough(self._usual_live())

    def live(self) -> Live:
        start, axes = self.untuned_live(), {}
        if len(self.earlier.timetable.kinds) * (self._sample.gain > 0).sum() > _MOST_TO_SEARCH:
            return start
        if start.usual_room < math.inf:
            loads = _around(start.load, 1.15, 12)
            is_free = self.earlier.scenario.service_level is None
            axes["load"] = loads if is_free else _Axis(loads.values[: loads.start + 1], loads.start)
            axes["patience"] = _around(start.patience, 2, 2)
            axes["boldness"] = _around(start.boldness, 1.6, 2)
            axes["foresight"] = _around(start.foresight, 1.6, 2)
        if self.earlier.timetable.has_limits:
            # A few days may lack the bursts that make it dear to spend a limit early.
            axes = {"pace": _Axis([1.2**step for step in range(-1, 5)], 1), **axes}
        return _search(partial(replace, start), axes, self._sample, _STANDARD_ERRORS)[0]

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
        # The search starts where time, the limit on reviews or the gain first runs out.
        fitting = np.cumsum(sample.minutes[ranked]).searchsorted(_supply(sample).minutes * 0.7)
        likely = [fitting, _supply(sample).reviews, np.cumsum(sample.gain[ranked]).argmax() + 1]
        cuts = [math.inf, *sample.risk[ranked[counts - 1]].tolist()]
        start = int(counts.searchsorted(np.array(likely).min(), side="right"))
        axes = {"risk": _Axis(cuts, start, step=8)}
        found = [
            _search(lambda risk, by=order: LiveThreshold(risk, by, True), axes, sample)
            for order in ("oldest", "score")
        ]
        nothing = LiveThreshold(math.inf, only_reachable=True)
        found.append((nothing, _Merit.of(work(sample, nothing))))
        return reduce(lambda best, other: other if other[1].beats(best[1]) else best, found)[0]

    def _usual_live(self) -> Live:
        """Settings that did well over many rosters.

        Uneven work makes any wait more of a gamble, and dear expiries call for fewer gambles.
        """
        usual = self.earlier.take((self.earlier.gain > 0) & self.earlier.reachable)
        if not len(usual):
            # With nothing to say how long cases usually have, the most valuable goes first.
            return Live(self._demand, usual_room=math.inf, usual_gain=0.0)
        room, wait = max(float(np.median(usual.room)), 1.0), np.median(usual.due - usual.time)
        uneven = _unevenness(usual, room)
        gain, longer = float(usual.gain.mean()), float(np.clip(wait / (2 * HOUR), 1, 6))
        dearness = min(2.0, math.sqrt(max(0.0, usual.loss.mean() / gain - 0.25)))
        return Live(
            self._demand,
            usual_room=room,
            usual_gain=gain,
            load=1.1 - 0.5 * uneven,
            boldness=0.75 * uneven * min(1.0, uneven / 0.4) * 0.3**dearness,
            patience=2.7 * uneven**1.5 * longer**0.5 * 0.5**dearness,
        )

    def _cautious_enough(self, live: Live) -> Live:
        """The boldest that keeps the service level."""
        if (level := self.earlier.scenario.service_level) is None:
            return live
        # Later days may be far heavier, and a high level leaves little room to recover.
        least = round(1 - (1 - level) / 0.2, 9)
        for caution in (each for each in _CAUTIONS if each >= least):
            cautious = replace(live, caution=caution)
            if keeps_service_level(work(self._sample, cautious)):
                break
        return cautious

    def _rule(self, axes: dict[str, _Axis]) -> PriceRule:
        make = Tariff.of(self.earlier, self._demand).rule
        return _search(make, axes, self._sample)[0]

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
        fitting = np.cumsum(sample.minutes[order]).searchsorted(_supply(sample).minutes * 1.2)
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


def keeps_service_level(worked: Worked) -> bool:
    """With a standard error to spare."""
    return _Merit.of(worked).service == 0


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


def _unevenness(usual: Stream, room: float) -> float:
    """How far the best work that comes within one deadline varies, as a share of the room for it.

    With Poisson arrivals it is one over the root of the reviews that fit. Bursts make it more.
    """
    order = np.argsort(-usual.gain / usual.minutes, kind="stable")
    best = order[: np.cumsum(usual.minutes[order]).searchsorted(_supply(usual).minutes / 2) + 1]
    hours = int(np.clip(np.median(usual.due - usual.time) / HOUR, 1, 24))
    days, day = np.unique(usual.day, return_inverse=True)
    coming = np.zeros((len(days), 24))
    np.add.at(coming, (day[best], usual.hour[best] % 24), usual.minutes[best])
    variance = np.add.reduceat(coming, np.arange(0, 24, hours), axis=1).var(axis=0)
    spread = math.sqrt(variance[variance > 0].mean()) if variance.any() else 0.0
    return min(0.6, max(spread / room, math.sqrt(usual.minutes.mean() / room)))


def _supply(stream: Stream) -> _Supply:
    """What the team can work on the stream's days."""
    timetable, minutes, reviews = stream.timetable, 0.0, 0.0
    for day in np.unique(stream.day).tolist():
        total = timetable.roster(day).total
        present = math.inf if timetable.is_pool else sum(timetable.working_minutes(day))
        minutes += min(present, total.minutes)
        reviews += total.cases
    return _Supply(minutes, reviews)


def _around(middle: float, ratio: float, steps: int) -> _Axis:
    return _Axis([middle * ratio**step for step in range(-steps, steps + 1)], steps)


def _search(
    make: Callable[..., Tuned], axes: dict[str, _Axis], sample: Stream, errors: float = 0.0
) -> tuple[Tuned, _Merit]:
    """A step is kept only if it saves more by so many standard errors."""
    tried: dict[tuple[int, ...], tuple[Tuned, _Merit]] = {}
    affordable = _CASES_REPLAYED // max(1, int((sample.gain > 0).sum()))
    trials = np.clip(affordable, _FEWEST_TRIALS, _MOST_TRIALS)

    def merit(point: tuple[int, ...]) -> _Merit:
        if point not in tried:
            settings = {name: axes[name].values[at] for name, at in zip(axes, point, strict=True)}
            policy = make(**settings)
            tried[point] = policy, _Merit.of(work(sample, policy))
        return tried[point][1]

    def walk(point: tuple[int, ...], axis: int, step: int, end: int) -> tuple[int, ...]:
        """As far as each step helps. The budget never stops it short of the service level."""
        while len(tried) < trials or merit(point).service < 0:
            moved = (*point[:axis], min(max(point[axis] + step, 0), end), *point[axis + 1 :])
            if not merit(moved).beats(merit(point), errors):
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


def standard_error(parts: Floats) -> float:
    """Of their total."""
    return float(parts.std(ddof=1) * math.sqrt(len(parts))) if len(parts) > 1 else 0.0
