"""What is left of a daily limit lapses with its shift, so those who leave first spend first."""

from dataclasses import dataclass
from typing import Self

from planner.core.times import MINUTE
from planner.live.demand import Demand, hours_since_monday
from planner.live.queue import Queue
from planner.live.rations import minutes_to_come
from planner.live.stream import Arrival

_KEPT = 6
"""Times the better work that is expected. Keeping too much costs little, as a leaver has time."""


@dataclass(frozen=True)
class Leavers:
    """Those on duty whose shifts end before a free analyst's. It holds for one moment."""

    queue: Queue
    demand: Demand
    minutes: dict[int, float]
    """What each one's limits leave."""
    staying: float
    """The same in all, for the free analyst and the others who stay as long."""
    alone: tuple[float, float]
    """The hours of the week from when the last leaver goes, to the end of the shift."""

    @classmethod
    def before(cls, analyst: int, queue: Queue, demand: Demand) -> Self | None:
        """None where there are none, or where the analyst's limits will surely last."""
        timetable, now = queue.timetable, queue.now
        if not timetable.has_limits or len(timetable.crews) == 1:
            return None
        shifts = {who: timetable.on(of.day)[who] for who, of in queue.on_duty.items()}
        closes = shifts[analyst][-1].closes
        if not (leaving := {who for who, shift in shifts.items() if shift[-1].closes < closes}):
            return None

        def minutes(who: int) -> float:
            left = queue.left(queue.on_duty[who].day)
            limit = min(left.minutes[who], left.cases[who] * demand.usual_minutes)
            return min(limit, minutes_to_come(shifts[who], now))

        if minutes(analyst) >= minutes_to_come(shifts[analyst], now):
            return None
        gone, day = max(shifts[who][-1].closes for who in leaving), queue.on_duty[analyst].day
        start, end = (hours_since_monday(time, day, timetable) for time in (gone, closes))
        staying = sum(map(minutes, shifts.keys() - leaving))
        return cls(queue, demand, {who: minutes(who) for who in leaving}, staying, (start, end))

    def should_take(self, case: Arrival, ahead: float) -> bool:
        """Whether they have time for it, and better cases may need what the others have left.

        `ahead` is the minutes of better work that wait.
        """
        better = self.demand.curve("minutes").expected(case.gain / case.minutes, *self.alone)
        if _KEPT * better <= self.staying:
            return False
        queue, room = self.queue, 0.0
        for who, left in self.minutes.items():
            stretch, needs = queue.on_duty[who], case.handling[queue.timetable.kind_of[who]]
            seconds = min(case.due, stretch.end) - max(queue.now, queue.busy_until[who])
            own = min(left, seconds / MINUTE)
            if own >= needs and queue.left(stretch.day).allows(who, case, needs):
                room += own
        return room >= ahead + case.minutes
