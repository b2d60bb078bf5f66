"""The two decisions of a live queue: what becomes of an arrival, and what a free analyst takes.

The policy chooses, within what the rules, the audit, bundles and the limits demand. A replay and a
running service both decide through this class, and so decide alike.
"""

import math
from typing import Literal, NamedTuple

from planner.core.timetable import Timetable
from planner.live.policy import LivePolicy
from planner.live.queue import CHOSEN, REQUIRED, SAMPLED, Place, Queue, Review
from planner.live.reach import duration, minutes_after
from planner.live.stream import Arrival, counted_rules

Reason = Literal["required", "forbidden", "quota", "policy", "audit"]


class Response(NamedTuple):
    """What a case is told on arrival. It is final."""

    action: Literal["pass", "review", "block"]
    reason: Reason
    place: Place | None = None
    """Where it is held."""


_UNREVIEWED = Response("pass", "policy"), Response("block", "policy")


class Dispatcher:
    """A call that is dated before an earlier one takes effect at the time of that one."""

    def __init__(self, timetable: Timetable, policy: LivePolicy) -> None:
        self.queue, self.policy = Queue(timetable), policy
        self._floors = [rule.at_least or 0 for rule in counted_rules(timetable.scenario)]

    def arrive(self, case: Arrival) -> Response:
        queue = self.queue
        queue.advance(case.time)
        answer = self.answer(case)
        queue.offer(case)
        if answer.place is not None:
            queue.hold(answer.place)
        return answer

    def answer(self, case: Arrival) -> Response:
        """What `arrive` would say, with the queue left as it is."""
        if case.required:
            return Response("review", "required", Place(REQUIRED, case.due, case))
        if case.forbidden:
            return _UNREVIEWED[case.blocks]._replace(reason="forbidden")
        if case.rules and case.reachable and self._meets_a_floor(case):
            return Response("review", "quota", Place(REQUIRED, case.due, case))
        if self.policy.holds(case, self.queue):
            return Response("review", "policy", Place(CHOSEN, -self.policy.priority(case), case))
        if case.drawn:
            return Response("review", "audit", Place(SAMPLED, case.due, case))
        return _UNREVIEWED[case.blocks]

    def next_for(self, analyst: int, now: float) -> list[Review]:
        """Start what a free analyst takes: nothing, one case, or a bundle's cases back to back."""
        queue = self.queue
        queue.advance(now)
        if analyst not in queue.on_duty or not (place := self._choice(analyst)):
            return []
        now, minutes = queue.now, place.case.handling[queue.timetable.kind_of[analyst]]
        first = Review(
            place, analyst, now, now + duration(minutes), minutes, queue.on_duty[analyst]
        )
        queue.start(first)
        return self._with_its_bundle(first) if place.case.bundle in queue.bundles else [first]

    def escalate(self, review: Review, minutes: float) -> Place:
        """End a review after so many minutes. Its case goes first in line for the senior role."""
        return self.queue.escalate(review, minutes)

    def _meets_a_floor(self, case: Arrival) -> bool:
        """Nobody knows how many more will come, so the first cases of the day fill `at_least`."""
        return any(self.queue.promised[case.day, rule] < self._floors[rule] for rule in case.rules)

    def _choice(self, analyst: int) -> Place | None:
        queue = self.queue
        for position, place in enumerate(queue.waiting):
            if place.tier == CHOSEN:
                return self.policy.takes(analyst, queue, position)
            if queue.can_start(analyst, place.case):
                return place
        return None

    def _with_its_bundle(self, first: Review) -> list[Review]:
        queue, analyst, stretch = self.queue, first.analyst, first.stretch
        bundle = queue.timetable.scenario.bundle
        assert bundle is not None
        reviews, longest, share = [first], first.minutes, bundle.extra_minutes
        for place in sorted(queue.bundles[first.case.bundle]):
            case, start = place.case, reviews[-1].end
            own = case.handling[queue.timetable.kind_of[analyst]]
            if own == math.inf or case.forbidden or start >= stretch.closes:
                continue
            minutes = minutes_after(longest, own, share)
            end = start + duration(minutes)
            fits = queue.left(stretch.day).allows(analyst, case, minutes)
            if fits and end <= min(case.due, stretch.end):
                reviews.append(Review(place, analyst, start, end, minutes, stretch))
                queue.start(reviews[-1])
                longest = max(longest, own)
        return reviews
