"""Under a deadline: the backtest's `Dispatcher`, kept in step with the stored cases."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter, itemgetter
from typing import cast

import numpy as np

from planner.core.errors import InputError
from planner.core.randomisation import held_out, holdout_on
from planner.core.times import MINUTE
from planner.core.timetable import Stretch, Timetable, as_date
from planner.live.adapting import on_arrival
from planner.live.dispatcher import Dispatcher
from planner.live.lone import LoneArrivals
from planner.live.policy import LiveThreshold
from planner.live.queue import CHOSEN, ESCALATED, REQUIRED, SAMPLED, Place, Queue, Review
from planner.live.reach import duration
from planner.live.stream import Arrival, Stream
from planner.service.desks.desk import Desk, Standing, Start
from planner.service.forecast import QueueForecast
from planner.service.records import Action, Case, State
from planner.service.store import WorkingDay

_FEW = 16
"""Up to this many cases are quicker one by one than as arrays."""
_TIERS = {"required": REQUIRED, "quota": REQUIRED, "audit": SAMPLED}
_REASONS = {ESCALATED: "escalated", REQUIRED: "required", SAMPLED: "audit", CHOSEN: "policy"}
_STATES: dict[str, State] = {"pass": "passed", "block": "blocked", "review": "open"}


class _QueueWithSkips(Queue):
    def __init__(self, timetable: Timetable) -> None:
        super().__init__(timetable)
        self.skipped: dict[str, list[str]] = {}
        """By case id, who has skipped it."""
        self.asking = ""

    def can_start(self, analyst: int, case: Arrival) -> bool:
        return self.asking not in self.skipped.get(case.id, ()) and super().can_start(analyst, case)


class DeadlineDesk(Desk):
    def __init__(
        self, forecast: QueueForecast, timetable: Timetable, today: WorkingDay, version: int
    ) -> None:
        super().__init__(forecast, timetable, today)
        self._version = version
        self._dispatcher = Dispatcher(timetable, forecast.live[0])
        self._queue = self._dispatcher.queue = _QueueWithSkips(timetable)
        self._lone = LoneArrivals(timetable, forecast.calibration, forecast.live[1])
        self._places: dict[str, Place] = {}
        """Of the cases that are waiting or under review."""
        self._steps: dict[str, int] = {}
        """How many of a case's escalations the queue has been told of."""
        self._has_holdout = holdout_on(as_date(today.day), timetable.scenario) > 0
        self._arm = forecast.arm(today.day)
        if self._arm:  # Until a stream gives the arm its priorities, it takes the first in line.
            self._dispatcher.policy = LiveThreshold(math.inf)

    def learn(self, forecast: QueueForecast) -> None:
        """Held cases keep their places."""
        self.forecast = forecast
        self._lone = LoneArrivals(self.timetable, forecast.calibration, forecast.live[1])
        if not self._arm:
            self._dispatcher.policy = forecast.live[0]

    def count(self, days: Iterable[tuple[int, int, int, int]]) -> None:
        """Of closed cases that are not applied: each day, with those offered, held and lost."""
        for day, offered, held, lost in days:
            self._queue.offered[day] += offered
            self._queue.held[day] += held
            self._queue.lost[day] += lost

    def answer(self, arrivals: Sequence[Case], now: int) -> list[Case]:
        prepared, answered = self._prepared(arrivals), list(arrivals)
        self._queue.advance(now)
        rate = self.forecast.live[1]
        for position, case in prepared:
            is_late = case.time < now and _is_too_late(case, now)
            if is_late and case.required:  # Or it would expire at once, and go through unseen.
                case = _due_at(case, now + case.due - case.time)
            elif is_late:
                case = case._replace(reachable=False, drawn=False)
            action, reason, place, entered = self._arrive(case, is_late)
            answered[position] = arrivals[position].answered(
                action,
                reason,
                self._dispatcher.policy.priority(case) if case.gain > -np.inf else 0.0,
                int(case.due) if place else None,
                case.probability,
                case.gain > 0,
                _STATES[action],
                None if place else self.today.day,
                rate * (reason == "audit" or (case.auditable and not (place or entered))),
                reason == "audit",
                entered,
            )
        return answered

    def apply(self, cases: Sequence[Case], now: int, new: Collection[str] = ()) -> None:
        queue, fresh = self._queue, [case for case in cases if case.id in new]
        queue.offered.update(case.day for case in fresh if case.worthwhile)
        self._hold([case for case in fresh if case.due is not None])
        for case in cases:
            if case.id in self._places:
                self._follow(case)
        self._queue.advance(now)

    def take(self, analyst: str, now: int) -> list[Start]:
        queue, position = self._queue, self.position(analyst)
        if position is None:
            return []
        queue.asking, starts = analyst, []
        for review in self._dispatcher.next_for(position, now):
            if analyst in queue.skipped.get(review.case.id, ()):  # It came with its bundle.
                queue.put_back(review, 0.0)
            else:
                start = review.case.id, int(review.start), review.minutes, review.stretch.day
                starts.append(Start(*start))
        return starts

    def hand(self, case: Case, analyst: str, now: int) -> Start | None:
        queue, position, place = self._queue, self.position(analyst), self._places.get(case.id)
        queue.asking = ""
        self._queue.advance(now)
        if position is None or not (place and queue.can_start(position, place.case)):
            return None
        minutes = place.case.handling[self.timetable.kind_of[position]]
        return Start(case.id, now, minutes, queue.on_duty[position].day)

    def standings(self, now: int) -> Mapping[str, Standing]:
        """A case is at risk once the work ahead of it exceeds the team's time before it is due."""
        self._queue.advance(now)
        standings, ahead = {}, 0.0
        for tier, _, case in self._queue.waiting:
            ahead += case.minutes
            share = min(1.0, (case.closes - now) / ((case.closes - case.opens) or 1))
            is_late = ahead > case.room * share or now + 2 * case.minutes * MINUTE > case.closes
            standings[case.id] = Standing(_REASONS[tier], None, case.minutes, is_late)
        return standings

    def blocks(self, case_id: str) -> bool:
        """Whether blocking is a held case's best unreviewed action."""
        return case_id in self._places and self._places[case_id].case.blocks

    def _arrive(self, case: Arrival, is_late: bool) -> tuple[Action, str, Place | None, bool]:
        """With whether it entered the draw of a holdout, which passes a case and never blocks."""
        if is_late and not (case.required or case.forbidden):
            self._queue.offer(case)
            return "block" if case.blocks else "pass", "too_late", None, False
        entered = False
        if self._has_holdout:
            _, reason, place = self._dispatcher.answer(case)
            entered = place is not None and reason == "policy"
            date, scenario = as_date(self.today.day), self.timetable.scenario
            if entered and held_out([case.bundle or case.id], date, scenario)[0]:
                self._queue.offer(case)
                return "pass", "held_out", None, True
        action, reason, place = self._dispatcher.arrive(case)
        if place:
            self._places[case.id] = place
        elif reason == "policy" and not case.reachable:
            return action, "unreachable" if case.skills else "no_analyst", None, entered
        return action, reason, place, entered

    def _prepared(self, stored: Sequence[Case]) -> list[tuple[int, Arrival]]:
        """In order of arrival, each with its position among these."""
        forecast = self.forecast
        if len(stored) <= _FEW and not self._arm:
            cells = map(forecast.reader.plain_cells, stored)
            lone = [
                read and self._lone.of(case.id, case.arrived, read.__getitem__)
                for case, read in zip(stored, cells, strict=True)
            ]
            if all(lone):
                return sorted(enumerate(cast(list[Arrival], lone)), key=itemgetter(1))
        cases = forecast.reader.cases(stored)
        stream = Stream.of(cases, self.timetable, forecast.probability(cases))
        if self._arm:
            self._dispatcher.policy = on_arrival(self._arm.name, self._arm.policy, stream)
        stream = replace(stream, audit_rate=forecast.live[1])
        return list(zip(stream.case.tolist(), stream.arrivals(np.arange(len(stream))), strict=True))

    def _hold(self, stored: list[Case]) -> None:
        if not stored:
            return
        stored.sort(key=attrgetter("id"))
        places = []
        for position, arrival in self._prepared(stored):
            case = stored[position]
            assert case.due is not None
            if case.due != arrival.due:  # It keeps the deadline that it was given.
                arrival = _due_at(arrival, case.due)
            tier, priority = _TIERS.get(case.reason, CHOSEN), case.priority
            other_arm = self.forecast.arms and case.day != self.today.day
            if case.version != self._version or case.probability is None or other_arm:
                tier = REQUIRED if arrival.required else tier
                priority = self._dispatcher.policy.priority(arrival) if arrival.skills else 0.0
            places.append(Place(tier, -priority if tier == CHOSEN else case.due, arrival))
        for place in sorted(places):
            self._places[place.case.id] = place
            self._queue.hold(place)

    def _follow(self, case: Case) -> None:
        """Bring the queue to where the stored case has got to."""
        queue = self._queue
        for step in case.escalations[self._steps.get(case.id, 0) :]:
            self._steps[case.id] = self._steps.get(case.id, 0) + 1
            # If the scenario has since dropped that escalation, the case waits like any other.
            if review := self._under_way(case.id, *step[:4]):
                with suppress(InputError):
                    self._places[case.id] = queue.escalate(review, review.minutes)
        review = self._under_way(case.id, case.analyst, case.started, case.minutes, case.shift)
        if review and case.state == "done":
            queue.finish(review, review.minutes)
        if case.skipped_by:
            queue.skipped[case.id] = case.skippers
        if case.closed is not None:  # The queue drops an expired case by itself.
            for each in self._places, self._steps, queue.skipped:
                each.pop(case.id, None)

    def _under_way(
        self,
        case_id: str,
        analyst: str | None,
        started: int | None,
        minutes: float | None,
        shift: int | None,
    ) -> Review | None:
        """Have the queue hold this review of the case and no other, or with no start, none."""
        queue, position = self._queue, self.position(analyst)
        review, wanted = queue.under_way.get(case_id), None
        if started is not None and position is not None:
            assert minutes is not None and shift is not None
            end = started + duration(minutes)
            stretch = Stretch(started, end, end, shift)
            wanted = Review(self._places[case_id], position, started, end, minutes, stretch)
        if review and wanted and review[1:5] == wanted[1:5]:
            return review
        if review:
            queue.put_back(review, 0.0)
        if wanted:
            queue.start(wanted)
        return wanted


def _is_too_late(case: Arrival, now: int) -> bool:
    """Whether it was received so long after its date that no review can end in time."""
    if case.reachable:
        return now + duration(case.minutes) > case.closes
    return now >= case.due


def _due_at(case: Arrival, due: float) -> Arrival:
    return case._replace(due=due, closes=due, reachable=True)
