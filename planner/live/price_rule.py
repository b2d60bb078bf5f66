"""The policy `rule`: a price for each hour of the week. It has no state, so it can be exported."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.core.times import FIRST_MONDAY, HOUR, HOURS_IN_A_WEEK, MINUTE
from planner.core.timetable import Timetable
from planner.live.demand import Demand, Unit
from planner.live.policy import LivePolicy
from planner.live.queue import Queue
from planner.live.reach import Reach
from planner.live.stream import Arrival, Stream, counted_rules

_PROBES_AN_HOUR = 12


def pays(gain: Any, minutes: Any, price: Any, fixed: Any) -> Any:
    """Whether a review is worth its price. The exported rule traces this, so it cannot branch."""
    return gain > price * minutes + fixed


@dataclass(frozen=True)
class PriceRule(LivePolicy):
    """Holds a case if, for some kind of analyst who handles it,

        gain > per_minute[kind][hour] * minutes + per_review[weekday] + its rules' surcharges,

    where the gain and the minutes are that kind's, and `hour` is of the local week.
    """

    per_minute: Sequence[Sequence[float]]
    """(kinds of analyst, 168) Infinite where they cannot reach a case that arrives then."""
    per_review: Sequence[float] = (0.0,) * 7
    surcharges: Sequence[float] = ()
    """For each of `counted_rules`, or for none."""
    penalty: float = 0.0
    """Added to the cost of each expiry, to keep a service level."""

    def holds(self, case: Arrival, queue: Queue) -> bool:
        fixed = self.per_review[case.hour // 24]
        for rule in case.rules if self.surcharges else ():
            fixed += self.surcharges[rule]
        for prices, gain, minutes in zip(self.per_minute, case.gains, case.handling, strict=True):
            if (price := prices[case.hour]) < math.inf and pays(gain, minutes, price, fixed):
                return True
        return False

    def priority(self, case: Arrival) -> float:
        """What the best review saves over an expiry, for each minute of the quickest."""
        return (case.gain + case.loss + self.penalty) / case.minutes

    def may_hold(self, stream: Stream) -> Bools:
        cheapest = np.min(self.per_minute, axis=0)[stream.hour]
        lowest = np.where(cheapest < math.inf, cheapest, 0) * (1 - 1e-9)
        timed = np.where(stream.minutes < math.inf, stream.minutes - 1 / MINUTE, 0)
        return (cheapest < math.inf) & (stream.gain > lowest * timed)


class _Week(NamedTuple):
    """What a usual case would meet, by the hour in which it arrives."""

    reached: Floats
    """(kinds of analyst, 168) The share of the hour from which they could review it in time."""
    room: Floats
    span: Floats
    """Hours until the last moment at which it could be reviewed."""


@dataclass(frozen=True)
class Tariff:
    """Makes a rule's prices: those at which the expected work just fits the shifts and limits."""

    demand: Demand
    wait: float
    """Seconds until a usual case is due."""
    minutes: float
    loss: float

    @classmethod
    def of(cls, earlier: Stream, demand: Demand) -> Self:
        wanted = earlier.gain > 0
        if not wanted.any():
            return cls(demand, HOUR, 0.0, 0.0)
        of_each = earlier.due - earlier.time, earlier.minutes, earlier.loss
        return cls(demand, *(float(np.median(values[wanted])) for values in of_each))

    def rule(self, floor: float, foresight: float, pace: float, penalty: float) -> PriceRule:
        """Expected work counts `foresight` times against the clock, and `pace` against limits."""
        week, curve = self._week, self.demand.curve("minutes")
        middles = np.arange(HOURS_IN_A_WEEK) + 0.5
        by_clock = [
            curve.price(room / foresight, hour, hour + span) if foresight else 0.0
            for hour, room, span in zip(middles, week.room, week.span, strict=True)
        ]
        per_minute, per_review = (self._by_limit(unit, pace) for unit in ("minutes", "cases"))
        price = np.maximum(np.maximum(by_clock, np.repeat(per_minute, 24)), floor)
        # Where only part of an hour can be reached, its reviews must pay for the rest's expiries.
        wasted = (1 - week.reached) * (self.loss + penalty) / (self.minutes or 1)
        prices = np.full(week.reached.shape, math.inf)
        np.divide(price + wasted, week.reached, out=prices, where=week.reached > 0)
        caps = enumerate(rule.at_most for rule in counted_rules(self.demand.timetable.scenario))
        surcharges = [
            0.0
            if cap is None
            else self.demand.curve("cases", rule=at).price(cap * 7 / pace, 0, 168)
            for at, cap in caps
        ]
        return PriceRule(prices.tolist(), per_review, surcharges, penalty)

    def _by_limit(self, unit: Unit, pace: float) -> list[float]:
        """By weekday."""
        rosters = (self.demand.timetable.roster(FIRST_MONDAY + day) for day in range(7))
        supplies = (getattr(roster.total, unit) / pace for roster in rosters)
        price = self.demand.curve(unit).price
        return [
            price(supply, 24 * day, 24 * day + 24) if supply else 0.0
            for day, supply in enumerate(supplies)
        ]

    @cached_property
    def _week(self) -> _Week:
        timetable = Timetable(self.demand.timetable.scenario)
        probes = (np.arange(HOURS_IN_A_WEEK * _PROBES_AN_HOUR) + 0.5) * HOUR / _PROBES_AN_HOUR
        time, kinds = timetable.instant(FIRST_MONDAY) + probes, range(len(timetable.kinds))

        def reach(*among: int) -> Reach:
            def minutes(kind: int) -> Floats:
                return np.full(len(time), self.minutes if kind in among else math.inf)

            return Reach.of(timetable, time, time + self.wait, minutes)

        def hourly(values: Floats | Bools) -> Floats:
            return values.reshape(HOURS_IN_A_WEEK, -1).mean(axis=1)

        anyone = reach(*kinds)
        reached = np.array([hourly(reach(kind).reachable) for kind in kinds])
        return _Week(reached, hourly(anyone.room), hourly(anyone.closes - time) / HOUR)
