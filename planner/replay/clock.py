"""Work arrivals by the clock: a discrete-event simulation that drives a `Dispatcher`.

At any one second, reviews end first, then cases arrive in order of id, and then free analysts
choose. Whoever has been free longest chooses first, unless another would do the case better.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import heappop, heappush
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints, pick
from planner.core.cases import Cases
from planner.core.classes import ByClass
from planner.core.costs import CostTable, Saving
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.times import MINUTE, as_times
from planner.live.dispatcher import Dispatcher
from planner.live.policy import LivePolicy, LiveThreshold
from planner.live.queue import ESCALATED, SAMPLED, Left, Place, Review
from planner.live.reach import duration
from planner.live.stream import Arrival, Stream, counted_rules
from planner.replay.in_order import served_in_order
from planner.replay.log import (
    Arrived,
    Decided,
    Escalated,
    Expired,
    Finished,
    Held,
    Log,
    Passed,
    Started,
)


class Attempts(NamedTuple):
    """The reviews that were started. Each array is (attempts,)."""

    arrival: Ints
    """Its position in the stream."""
    analyst: Ints
    start: Floats
    end: Floats
    minutes: Floats
    finished: Bools
    """False where it overran, and was broken off at its deadline or the end of a stretch."""

    @classmethod
    def of(cls, rows: Sequence[tuple[float, ...]]) -> Self:
        arrival, analyst, *times, finished = np.array(rows, dtype=float).reshape(-1, 6).T
        start, end, minutes = times
        return cls(
            arrival.astype(np.intp), analyst.astype(np.intp), start, end, minutes, finished > 0
        )

    def where(self, chosen: Bools | Ints) -> Self:
        return type(self)(*(column[chosen] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Worked:
    """What became of a stream under one policy. Each array is (arrivals,)."""

    stream: Stream
    held: Bools
    sampled: Bools
    """Held by the audit alone."""
    attempts: Attempts
    escalated: Sequence[int] = ()
    """The positions of the attempts that ended in an escalation, and so did not finish."""

    @cached_property
    def escalations(self) -> Attempts:
        return self.attempts.where(np.array(self.escalated, dtype=np.intp))

    @cached_property
    def reviews(self) -> Attempts:
        return self.attempts.where(self.attempts.finished)

    @cached_property
    def expired(self) -> Bools:
        expired = self.held.copy()
        expired[self.reviews.arrival] = False
        return expired

    @property
    def blocked(self) -> Bools:
        """On arrival."""
        return self.stream.blocks & ~self.held

    @property
    def in_time(self) -> float | None:
        """The share of held cases that were reviewed."""
        return len(self.reviews.arrival) / held if (held := int(self.held.sum())) else None

    @cached_property
    def payoffs(self) -> Saving:
        """What became of each case saves this, whichever way it turns out."""
        stream, done = self.stream, self.reviews.arrival
        terms = stream.terms
        blocking, expiring = terms.costs.of_block(stream.case), terms.expiring(stream.case)
        payoffs = Saving(
            *(
                stream.blocks * block + self.expired * lost
                for block, lost in zip(blocking, expiring, strict=True)
            )
        )
        kinds = np.array(stream.timetable.kind_of)[self.reviews.analyst]
        payoffs.if_positive[done], payoffs.if_negative[done] = terms.review(
            kinds, stream.case[done]
        )
        return self._less_junior_costs(payoffs)

    @cached_property
    def by_class(self) -> ByClass:
        """How the payoff of each case depends on its class."""
        stream = self.stream

        def if_positive(costs: CostTable) -> Floats:
            under = replace(stream, terms=replace(stream.terms, costs=costs))
            return replace(self, stream=under).payoffs.if_positive

        return stream.terms.costs.by_class(stream.case, if_positive)

    def _less_junior_costs(self, payoffs: Saving) -> Saving:
        """An escalated case also bears the cost of each review that handed it on."""
        stream, (arrival, analyst, *_) = self.stream, self.escalations
        kinds = np.array(stream.timetable.kind_of)[analyst]
        for each in payoffs:
            np.subtract.at(
                each, arrival, stream.terms.team.review_cost.at(kinds, stream.case[arrival])
            )
        return payoffs

    @property
    def expected_savings(self) -> Floats:
        return self.payoffs.weighted(self.stream.terms.probability[self.stream.case])

    @property
    def expected_saving(self) -> float:
        return float(self.expected_savings.sum())

    @property
    def shortfall(self) -> Floats:
        """The reviews that rules demanded and did not get, for each day on which cases arrived."""
        stream, reviewed = self.stream, self.held & ~self.expired
        day = np.unique(stream.day, return_inverse=True)[1]
        short = np.bincount(day, stream.required & ~reviewed).astype(float)
        for rule, covered in zip(counted_rules(stream.scenario), stream.covered.T, strict=True):
            demand = np.minimum(np.bincount(day, covered), rule.at_least or 0)
            short += np.maximum(demand - np.bincount(day, covered & reviewed), 0)
        return short

    def _if_lost(self) -> Saving:
        """What each held case saves if it expires."""
        expiring = self.stream.terms.expiring(self.stream.case)
        lost = self._less_junior_costs(
            Saving(*(np.zeros(len(self.held)) + each for each in expiring))
        )
        return Saving(*(each[self.held] for each in lost))

    def log(self, policy: str) -> Log:
        stream, attempts, reviews = self.stream, self.attempts, self.reviews
        terms, case, held = stream.terms, stream.case, self.held
        time, due = as_times(stream.time), as_times(stream.due)
        probability = terms.probability[case]
        miss = np.broadcast_to(pick(terms.costs.miss, case), len(case))
        chance = np.where(self.sampled, stream.audit_rate, 1.0)
        blocked, done = np.flatnonzero(stream.blocks & (~held | self.expired)), reviews.arrival
        passed, handed_on = ~held & ~stream.blocks, self.escalations
        events = (
            Arrived(case, time),
            Passed(case[passed], time[passed]),
            Held(
                case[held],
                time[held],
                due[held],
                chance[held],
                probability[held],
                *self._if_lost(),
            ),
            Decided(
                case[blocked],
                np.where(held, due, time)[blocked],
                np.full(len(blocked), NOBODY),
                np.zeros(len(blocked)),
                *(of[blocked] for of in (chance, probability, miss)),
                *(np.broadcast_to(of, len(blocked)) for of in terms.costs.of_block(case[blocked])),
                by_class=self.by_class[blocked],
            ),
            Started(case[attempts.arrival], as_times(attempts.start), attempts.analyst),
            Escalated(
                case[handed_on.arrival],
                as_times(handed_on.end),
                handed_on.analyst,
                handed_on.minutes,
            ),
            Finished(
                case[done],
                as_times(reviews.end),
                reviews.analyst,
                reviews.minutes,
                *(of[done] for of in (chance, probability, miss, *self.payoffs)),
                by_class=self.by_class[done],
            ),
            Expired(case[self.expired], due[self.expired], np.ones(self.expired.sum(), dtype=bool)),
        )
        return Log(
            policy, terms.cases.ids, stream.timetable.names, events, stream.scenario.timezone
        )


def actual_minutes(cases: Cases, scenario: Scenario) -> Floats | None:
    """(cases,) At speed 1, and NaN where nobody recorded it. They need `actual_columns`."""
    if (formula := scenario.actual_minutes) is None:
        return None
    scope = Scope(cases, scenario)
    known = np.broadcast_to(scope.has_value(formula), len(cases))
    return np.where(known, scope.number(formula, "actual_minutes", where=known), np.nan)


def work(
    stream: Stream,
    policy: LivePolicy,
    actual: Floats | None = None,
    left: dict[int, Left] | None = None,
) -> Worked:
    """Replay a stream, from an empty queue until every case is settled.

    `left` has the limits of any days on which work was done before, and is used up.
    """
    wanted = policy.may_hold(stream)
    is_plain = actual is None and not stream.terms.routes
    if is_plain and type(policy) is LiveThreshold and policy.order != "score":
        held = wanted & ~stream.forbidden
        if (served := served_in_order(stream, held, by_deadline=policy.order == "due")) is not None:
            attempts = Attempts(*served, np.ones(len(served[0]), dtype=bool))
            return Worked(stream, held, np.zeros(len(stream), dtype=bool), attempts)
    clock = Clock(stream, Dispatcher(stream.timetable, policy), actual)
    clock.queue.left_by_day |= left or {}
    clock.run(stream.arrivals(np.flatnonzero(wanted | stream.obligatory)))
    return clock.worked()


class _Ending(NamedTuple):
    time: float
    sequence: int
    review: Review
    minutes: float
    finished: bool
    frees: bool
    """Whether its analyst is then free, and not still at work on its bundle."""


class Clock:
    """The world around a dispatcher: time passes, cases come, and reviews take what they take."""

    def __init__(
        self, stream: Stream, dispatcher: Dispatcher, actual: Floats | None = None
    ) -> None:
        self.stream, self.dispatcher, self.queue = stream, dispatcher, dispatcher.queue
        self.timetable, self._routes = stream.timetable, stream.terms.routes
        self._actual = None if actual is None else actual[stream.case].tolist()
        self._held: list[int] = []
        self._sampled: list[int] = []
        self._attempts: list[tuple[float, ...]] = []
        self._escalated: list[int] = []
        self._endings: list[_Ending] = []
        self._free = dict.fromkeys(range(len(self.timetable.names)), -math.inf)
        """Since when each free analyst has been so."""
        self._last_held: Arrival | None = None
        self._shifts_seen: object = None

    def run(self, arrivals: Sequence[Arrival]) -> None:
        queue, arrive, endings = self.queue, self.dispatcher.arrive, self._endings
        upcoming, timetable = iter(arrivals), self.timetable
        is_mixed = len(timetable.crews if timetable.has_limits else timetable.kinds) > 1
        case = next(upcoming, None)
        while case or endings or queue.waiting:
            now = case.time if case else math.inf
            if endings and endings[0].time < now:
                now = endings[0].time
            if queue.waiting and queue.next_change < now:
                now = queue.next_change
            # An analyst who declined may accept after a change of shift, with time given back, or
            # once the colleague to whom they left a case has other work.
            ask_all, freed, fresh = now >= queue.next_change, [], []
            while endings and endings[0].time == now:
                is_back_in_line = self._end(ending := heappop(endings))
                freed.append(ending.review.analyst)
                ask_all |= is_mixed or is_back_in_line or ending.minutes < ending.review.minutes
            while case and case.time == now:
                if place := arrive(case).place:
                    self._held.append(case.position)
                    if place.tier == SAMPLED:
                        self._sampled.append(case.position)
                    self._last_held = case
                    fresh.append(place)
                case = next(upcoming, None)
            if queue.waiting and (ask_all or freed or fresh):
                self._offer(now, self._free if ask_all else freed, fresh)

    def worked(self) -> Worked:
        held, sampled = np.zeros((2, len(self.stream)), dtype=bool)
        held[self._held], sampled[self._sampled] = True, True
        return Worked(self.stream, held, sampled, Attempts.of(self._attempts), self._escalated)

    def _offer(self, now: float, unasked: Collection[int], fresh: list[Place]) -> None:
        """The other free analysts have turned down all but the `fresh` cases already."""
        queue, is_pool = self.queue, self.timetable.is_pool
        queue.advance(now)
        for analyst in self._in_turn(self._free if fresh else set(unasked)):
            if analyst not in unasked and not any(queue.can_start(analyst, p.case) for p in fresh):
                continue
            while queue.waiting and (reviews := self.dispatcher.next_for(analyst, now)):
                self._begin(reviews)
                if not is_pool:
                    del self._free[analyst]
                    break
            if not (queue.waiting and (unasked or any(map(queue.is_waiting, fresh)))):
                return

    def _in_turn(self, analysts: Iterable[int]) -> list[int]:
        """Those who are free and on duty. The sorts use no Python call, as a team can be large."""
        free, on_duty, timetable = self._free, self.queue.on_duty, self.timetable
        ready = sorted(filter(on_duty.__contains__, filter(free.__contains__, analysts)))
        if len(ready) < 2:
            return ready
        if on_duty is not self._shifts_seen:
            self._shifts_seen = on_duty
            for analyst in on_duty.keys() & free.keys():
                if timetable.roles[analyst].shift is not None:
                    free[analyst] = max(free[analyst], on_duty[analyst].start)
        ready.sort(key=free.__getitem__)
        if len(timetable.kinds) > 1 and self._last_held:
            gains = list(map(self._last_held.gains.__getitem__, timetable.kind_of))
            ready.sort(key=gains.__getitem__, reverse=True)
        return ready

    def _begin(self, reviews: list[Review]) -> None:
        end = reviews[0].start
        for review in reviews:
            case, start, minutes = review.place.case, end, review.minutes
            end, finished = review.end, True
            if self._actual is not None and review.place.tier != ESCALATED:
                minutes = self._minutes_taken(review, self._actual[case.position])
                end, latest = start + duration(minutes), min(case.due, review.stretch.end)
                if not (finished := end <= latest):
                    end = max(start, latest)
                    minutes = (end - start) / MINUTE
            self._attempts.append((case.position, review.analyst, start, end, minutes, finished))
            frees = review is reviews[-1]
            heappush(
                self._endings, _Ending(end, len(self._attempts), review, minutes, finished, frees)
            )

    def _minutes_taken(self, review: Review, actual: float) -> float:
        """Speed and a bundle shorten the real time as they do the planned one."""
        if math.isnan(actual):
            return review.minutes
        alone = review.case.handling[self.timetable.kind_of[review.analyst]]
        minutes = actual / self.timetable.roles[review.analyst].speed
        return minutes if review.minutes == alone else minutes * review.minutes / alone

    def _escalates(self, review: Review, now: float) -> bool:
        """The junior decides alone unless a senior on duty could still do it, if free."""
        kind, queue, case = self.timetable.kind_of[review.analyst], self.queue, review.case
        route = self._routes.get(kind)
        if route is None or not route.drawn[self.stream.case[case.position]]:
            return False
        queue.advance(now)
        return bool(queue.seniors_for(case, kind, now))

    def _end(self, ending: _Ending) -> bool:
        """Whether its case waits again."""
        time, sequence, review, minutes, finished, frees = ending
        if escalates := finished and bool(self._routes) and self._escalates(review, time):
            self.dispatcher.escalate(review, minutes)
            self._attempts[sequence - 1] = (*self._attempts[sequence - 1][:-1], False)
            self._escalated.append(sequence - 1)
        elif finished:
            self.queue.finish(review, minutes)
        else:
            self.queue.put_back(review, minutes)
        if frees:
            self._free[review.analyst] = time
        return escalates or not finished
