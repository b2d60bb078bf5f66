"""In a team of several kinds, what the others on duty mean for one free analyst's choice."""

import math
from functools import cached_property
from itertools import takewhile
from operator import mul
from typing import NamedTuple

from planner.core.times import HOUR, MINUTE
from planner.live.demand import Demand, hours_since_monday
from planner.live.queue import ESCALATED, Queue
from planner.live.rations import minutes_to_come
from planner.live.stream import Arrival

_KEPT = 2
"""A senior keeps this many times the better work that is expected, for bursts and escalations."""
_LEAST_SHARE = 0.01
"""A case that others would do better keeps this much of its urgency, in case they have no time."""
_TRUST = 1.6
"""A colleague's time counts for this, times the root of the share of a case that they would add."""
_CONGESTION = 3
"""An escalation is charged this many times the usual worth of the minutes that it would wait."""


class _Busy(NamedTuple):
    """A colleague who is in the middle of a review."""

    kind: int
    free: float
    until: float
    """When their stretch ends or, working from `free` on, their minutes do."""


class Colleagues:
    """It holds for one moment of the queue."""

    def __init__(self, analyst: int, queue: Queue, demand: Demand, usual_gain: float) -> None:
        self.analyst, self.queue, self.demand = analyst, queue, demand
        self._usual_price = usual_gain / demand.usual_minutes
        self.kind, self.stretch = queue.timetable.kind_of[analyst], queue.on_duty[analyst]
        self._kept_from: dict[int, float] = {}
        """By skills, the highest price at which this analyst was found to keep their time."""

    def cost(self, case: Arrival, risk: float, loss: float, edge: float) -> float:
        """Of passing over a case, which then either expires or goes to anybody on duty."""
        gain = self._gain(case, loss) if self.kind in case.escalations else case.gains[self.kind]
        lost = risk * (gain + loss)
        return max(lost + (1 - risk) * edge, lost * _LEAST_SHARE)

    def _gain(self, case: Arrival, loss: float) -> float:
        """Of a junior's review if it starts now, as the seniors' work then stands.

        Escalations crowd out the seniors' own reviews, so juniors hold back while those pile up.
        """
        queue, kind = self.queue, self.kind
        share, needs, alone = case.escalations[kind]
        if not (seniors := queue.seniors_for(case, kind, queue.now + case.handling[kind] * MINUTE)):
            return alone
        busy = sum(max(queue.busy_until[senior] - queue.now, 0.0) for senior in seniors)
        wait = (self._escalated_minutes + busy / MINUTE) / len(seniors)
        is_too_late = queue.now + (wait + needs) * MINUTE > case.due
        gain = alone - share * (alone + loss) if is_too_late else case.gains[kind]
        return gain - share * _CONGESTION * wait * self._usual_price

    @cached_property
    def _escalated_minutes(self) -> float:
        """Those that wait, and those that the reviews under way are expected to add."""
        queue, kind_of = self.queue, self.queue.timetable.kind_of
        waiting = takewhile(lambda place: place.tier == ESCALATED, queue.waiting)
        coming = (of.case.escalations.get(kind_of[of.analyst]) for of in queue.under_way.values())
        expected = sum(each.share * each.minutes for each in coming if each)
        return expected + sum(place.case.minutes for place in waiting)

    def edge(self, case: Arrival) -> float:
        """What this analyst's review gains over one by anybody on duty who handles the case."""
        (kinds, shares), gains = self.queue.duty.able(case.skills), case.gains
        return gains[self.kind] - sum(map(mul, map(gains.__getitem__, kinds), shares))

    def declines(self, case: Arrival, edge: float, ahead: float, loss: float) -> bool:
        """Whether it is better to stay free. `ahead` is the minutes of better work that wait."""
        return self._keeps_time(case) if edge > 0 else edge < 0 and self._leaves(case, ahead, loss)

    def _leaves(self, case: Arrival, ahead: float, loss: float) -> bool:
        """Whether better colleagues have time for it.

        One of them must come free while this analyst could still do it, and so think again.
        """
        gains, due, needed = case.gains, case.due, (ahead + case.minutes) * MINUTE / _TRUST
        last_start = min(due, self.stretch.end) - case.handling[self.kind] * MINUTE
        own, room = gains[self.kind], 0.0
        for kind, free, until in self._busy:
            if (lead := gains[kind] - own) > 0:
                if not room and free >= last_start:
                    return False
                if (seconds := min(due, until) - free) >= case.handling[kind] * MINUTE:
                    room += seconds * math.sqrt(lead / max(gains[kind] + loss, lead))
                    if room >= needed:
                        return True
        return False

    @cached_property
    def _busy(self) -> list[_Busy]:
        """Those who could do another review, the first to come free first."""
        queue, kind_of, busy = self.queue, self.queue.timetable.kind_of, []
        until = queue.busy_until.tolist()
        for analyst in sorted(queue.on_duty, key=until.__getitem__):
            if (free := until[analyst]) > queue.now:
                stretch = queue.on_duty[analyst]
                if (left := queue.left(stretch.day)).cases[analyst] >= 1:
                    end = min(stretch.end, free + left.minutes[analyst] * MINUTE)
                    busy.append(_Busy(kind_of[analyst], free, end))
        return busy

    def _keeps_time(self, case: Arrival) -> bool:
        """Whether better cases are expected to fill this kind of analyst's daily minutes."""
        price = case.gain / case.minutes
        if price <= self._kept_from.get(case.skills, -math.inf):
            return True
        if self._daily_minutes is None:
            return False
        (room, start, end), own = self._daily_minutes, 1 << self.kind
        expected = self.demand.curve("minutes", own).expected(price, start, end)
        if keeps := _KEPT * expected > room * self.demand.shares(own)[case.skills]:
            self._kept_from[case.skills] = price
        return keeps

    @cached_property
    def _daily_minutes(self) -> tuple[float, float, float] | None:
        """Those left, and the hours of the week that they must last. None if they surely will."""
        queue, now, day = self.queue, self.queue.now, self.stretch.day
        shift, left = queue.timetable.on(day)[self.analyst], queue.left(day)
        if left.minutes[self.analyst] >= minutes_to_come(shift, now):
            return None
        room = sum(left.minutes[analyst] for analyst in queue.duty.members[self.kind])
        hours = hours_since_monday(now, day, queue.timetable)
        return room, hours, hours + (shift[-1].closes - now) / HOUR
