"""Under a deadline: the backtest's `Dispatcher`, kept in step with the stored cases."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

import numpy as np

from planner.core.times import MINUTE
from planner.core.timetable import Stretch, Timetable
from planner.live.dispatcher import Dispatcher
from planner.live.queue import CHOSEN, REQUIRED, SAMPLED, Place, Queue, Review
from planner.live.reach import duration
from planner.live.stream import Arrival, Stream
from planner.service.desk import Desk, Slot, Start
from planner.service.forecast import Forecast
from planner.service.records import Case, State
from planner.service.store import WorkingDay

_TIERS = {"required": REQUIRED, "quota": REQUIRED, "audit": SAMPLED}
_STATES: dict[str, State] = {"pass": "passed", "block": "blocked", "review": "open"}


class _QueueWithSkips(Queue):
    def __init__(self, timetable: Timetable) -> None:
        super().__init__(timetable)
        self.skipped: dict[str, list[str]] = {}
        """By case id, who has skipped it."""
        self.asking = ""

    def can_start(self, analyst: int, case: Arrival) -> bool:
        return self.asking not in self.skipped.get(case.id, ()) and super().can_start(analyst, case)


class ByClock(Desk):
    def __init__(
        self, forecast: Forecast, timetable: Timetable, today: WorkingDay, version: int
    ) -> None:
        super().__init__(forecast, timetable, today)
        self._version = version
        self._dispatcher = Dispatcher(timetable, forecast.live[0])
        self._queue = self._dispatcher.queue = _QueueWithSkips(timetable)
        self._places: dict[str, Place] = {}
        """Of the cases that are waiting or under review."""

    def learn(self, forecast: Forecast) -> None:
        """Held cases keep their places."""
        self.forecast, self._dispatcher.policy = forecast, forecast.live[0]

    def count(self, days: Iterable[tuple[int, int, int, int]]) -> None:
        """Of closed cases that are not applied: each day, with those offered, held and lost."""
        for day, offered, held, lost in days:
            self._queue.offered[day] += offered
            self._queue.held[day] += held
            self._queue.lost[day] += lost

    def answer(self, arrivals: Sequence[Case], now: int) -> list[Case]:
        stream, answered = self._stream(arrivals), list(arrivals)
        chances = (stream.auditable * stream.audit_rate).tolist()
        self._advance(now)
        for position, case, chance in zip(
            stream.case.tolist(), stream.arrivals(np.arange(len(stream))), chances, strict=True
        ):
            if case.time < now and now + duration(min(case.minutes, 1e9)) > case.closes:
                case, chance = case._replace(reachable=False, drawn=False), 0.0  # It came too late.
            action, reason, place = self._dispatcher.arrive(case)
            if place:
                self._places[case.id] = place
            answered[position] = Case(
                *arrivals[position][:5],
                action,
                reason,
                self._dispatcher.policy.priority(case) if case.gain > -np.inf else 0.0,
                int(case.due) if place else None,
                case.probability,
                case.gain > 0,
                _STATES[action],
                None if place else self.today.day,
                chance if reason == "audit" or not place else 0.0,
                reason == "audit",
            )
        return answered

    def apply(self, cases: Sequence[Case], now: int, new: Collection[str] = ()) -> None:
        queue, fresh = self._queue, [case for case in cases if case.id in new]
        queue.offered.update(case.day for case in fresh if case.worthwhile)
        self._hold([case for case in fresh if case.due is not None])
        for case in cases:
            if place := self._places.get(case.id):
                self._follow(case, place)
        self._advance(now)

    def take(self, analyst: str, now: int) -> list[Start]:
        queue, position = self._queue, self.position(analyst)
        if position is None:
            return []
        queue.asking, starts = analyst, []
        for review in self._dispatcher.next_for(position, max(now, queue.now)):
            if analyst in queue.skipped.get(review.case.id, ()):  # It came with its bundle.
                queue.put_back(review, 0.0)
            else:
                start = review.case.id, int(review.start), review.minutes, review.stretch.day
                starts.append(Start(*start))
        return starts

    def hand(self, case: Case, analyst: str, now: int) -> Start | None:
        queue, position, place = self._queue, self.position(analyst), self._places.get(case.id)
        queue.asking = ""
        self._advance(now)
        if position is None or not (place and queue.can_start(position, place.case)):
            return None
        minutes = place.case.handling[self.timetable.kind_of[position]]
        return Start(case.id, now, minutes, queue.on_duty[position].day)

    def slots(self, now: int) -> Mapping[str, Slot]:
        """A case is at risk once the work ahead of it exceeds the team's time before it is due."""
        self._advance(now)
        slots, ahead = {}, 0.0
        for tier, _, case in self._queue.waiting:
            ahead += case.minutes
            share = min(1.0, (case.closes - now) / ((case.closes - case.opens) or 1))
            is_late = ahead > case.room * share or now + 2 * case.minutes * MINUTE > case.closes
            reason = "audit" if tier == SAMPLED else "policy" if tier == CHOSEN else "required"
            slots[case.id] = Slot(reason, None, case.minutes, is_late)
        return slots

    def blocks(self, case_id: str) -> bool:
        """Whether blocking is a held case's best unreviewed action."""
        return case_id in self._places and self._places[case_id].case.blocks

    def _advance(self, now: int) -> None:
        """Another server's clock may be a little ahead of ours, and the queue's never goes back."""
        self._queue.advance(max(now, self._queue.now))

    def _stream(self, stored: Sequence[Case]) -> Stream:
        cases = self.forecast.reader.cases(stored)
        stream = Stream.of(cases, self.timetable, self.forecast.probability(cases))
        return replace(stream, audit_rate=rate) if (rate := self.forecast.live[1]) else stream

    def _hold(self, stored: list[Case]) -> None:
        if not stored:
            return
        stored.sort(key=attrgetter("id"))
        stream, places = self._stream(stored), []
        arrivals = stream.arrivals(np.arange(len(stream)))
        for position, arrival in zip(stream.case.tolist(), arrivals, strict=True):
            case = stored[position]
            assert case.due is not None
            if case.due != arrival.due:  # It keeps the deadline that it was given.
                arrival = arrival._replace(due=case.due, closes=case.due, reachable=True)
            tier, priority = _TIERS.get(case.reason, CHOSEN), case.priority
            if case.version != self._version or case.probability is None:
                tier = REQUIRED if arrival.required else tier
                priority = self._dispatcher.policy.priority(arrival) if arrival.skills else 0.0
            places.append(Place(tier, -priority if tier == CHOSEN else case.due, arrival))
        for place in sorted(places):
            self._places[place.case.id] = place
            self._queue.hold(place)

    def _follow(self, case: Case, place: Place) -> None:
        queue, position = self._queue, self.position(case.analyst)
        review, wanted = queue.under_way.get(case.id), None
        if case.started is not None and position is not None:
            assert case.minutes is not None and case.shift is not None
            end = case.started + duration(case.minutes)
            stretch = Stretch(case.started, end, end, case.shift)
            wanted = Review(place, position, case.started, end, case.minutes, stretch)
        if review and not (wanted and review[1:5] == wanted[1:5]):
            queue.put_back(review, 0.0)
            review = None
        if wanted and not review:
            queue.start(review := wanted)
        if review and case.state == "done":
            queue.finish(review, review.minutes)
        if case.skipped_by:
            queue.skipped[case.id] = case.skippers
        if case.closed is not None:  # The queue drops an expired case by itself.
            del self._places[case.id]
            queue.skipped.pop(case.id, None)
