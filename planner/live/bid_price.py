"""The policy `live`: bid prices from a fluid model that is solved again at every arrival.

A case is held if it fits beside the better work that is waiting and the better work that is
expected. That is the same as its gain beating the price at which demand would just fill the room.
See Vera and Banerjee, "The Bayesian prophet" (arXiv 1901.05028).
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools
from planner.core.times import DAY, HOUR, MINUTE
from planner.core.timetable import Stretch
from planner.live.demand import Demand, Unit, hours_since_monday
from planner.live.policy import LivePolicy
from planner.live.queue import Place, Queue
from planner.live.stream import LEAST_MINUTES, Arrival, Stream

_LONGEST_ODDS = 100
"""Even where an expiry costs nothing, a case that has no real chance is not held."""
_SHARE_AHEAD = 0.5
"""Of the more valuable work that waits, about this much goes before a case that is delayed."""
_MOST_DAYS_AHEAD = 3
_LEAST_SHARE = 0.01
"""A case that another would do better keeps this much of its urgency, so that nobody sits idle."""
_KEPT = 2
"""A senior keeps this many times the better work that is expected, for bursts and escalations."""
_SERVICE_DAYS = 14
"""The service level is kept over this many days."""
_SPARE = 1.5
"""Standard deviations of the expiries that it allows, which are kept back for a burst."""


class _Stance(NamedTuple):
    """The settings as caution has changed them."""

    penalty: float
    """Added to the cost of each expiry."""
    boldness: float
    patience: float


class _Ration(NamedTuple):
    """A daily limit, as one case sees it."""

    unit: Unit
    left: float
    until: float
    """When it runs out unused."""
    skills: int | None = None
    rule: int | None = None


@dataclass(frozen=True)
class Live(LivePolicy):
    demand: Demand
    usual_room: float
    """The minutes of the team's time that a case usually has before it is due."""
    usual_gain: float
    """Of a case that is only just worth its minutes."""
    load: float = 0.9
    """How full the time to its deadline may be, for a case whose gain equals its loss."""
    boldness: float = 0.2
    """That grows by this power of the odds: its gain over its loss."""
    foresight: float = 0.7
    """The weight of expected work, beside that of waiting work."""
    patience: float = 0.6
    """The slack, as a share of `usual_room`, at which a delay is e times less of a risk."""
    pace: float = 1.0
    """The weight of expected work against a daily limit."""
    caution: float = 0.0
    """For a service level. More takes fewer chances, and puts what is due before what is best."""

    def may_hold(self, stream: Stream) -> Bools:
        return stream.gain > 0

    def priority(self, case: Arrival) -> float:
        """What a review saves over an expiry, for each minute."""
        return (case.gain + case.loss + self._calm.penalty) / case.minutes

    def holds(self, case: Arrival, queue: Queue) -> bool:
        if case.gain <= 0 or not case.reachable:
            return False
        minutes, (penalty, boldness, _) = case.minutes, self._stance(queue)
        if case.bundle in queue.bundles and (bundle := queue.timetable.scenario.bundle):
            minutes = max(minutes * bundle.extra_minutes, LEAST_MINUTES)
        ahead = queue.ahead_of((case.gain + self._calm.penalty - penalty) / minutes)
        hours = hours_since_monday(case, queue.timetable)
        if case.room < math.inf:
            curve = self.demand.curve("minutes", case.skills)
            closes = hours + (case.closes - case.time) / HOUR
            expected = curve.expected(case.gain / minutes, hours, closes)
            work = minutes + self._work(case.skills, queue, ahead) + self.foresight * expected
            loss = case.loss + penalty + case.gain / _LONGEST_ODDS
            if work > case.room * self.load * (case.gain / loss) ** boldness:
                return False
        return not queue.timetable.has_limits or any(
            all(self._affords(case, minutes, hours, budget, queue, ahead) for budget in budgets)
            for budgets in _budgets(case, queue)
        )

    def takes(self, analyst: int, queue: Queue, first: int) -> Place | None:
        """The case that it would be costliest to delay: its value a minute, times its risk.

        This is the cμ/θ rule (Atar, Giat and Shimkin, 2010), with a risk that grows as slack runs
        out. An analyst who is slower or less accurate than the best values the case less. One who
        is more accurate than those on duty also counts what the case would lose in their hands.
        """
        kind, now = queue.timetable.kind_of[analyst], queue.now
        penalty, _, patience = self._stance(queue)
        scale, is_sorted = patience * self.usual_room, penalty <= self._calm.penalty
        best, most, better = None, 0.0, 0.0
        kind_of, is_mixed = queue.timetable.kind_of, len(queue.timetable.kinds) > 1
        on_duty = Counter(map(kind_of.__getitem__, queue.on_duty)) if is_mixed else None
        # While the service level is threatened, nobody stands idle.
        keeps_time = self._time_keeper(analyst, queue) if is_mixed and is_sorted else None
        for place in islice(queue.waiting, first, None):
            if -place.order <= most and is_sorted:
                break  # No risk is above 1, and the values only fall from here.
            case = place.case
            minutes = case.handling[kind] or LEAST_MINUTES
            cost = (case.gains[kind] + case.loss + penalty) / minutes
            is_candidate = cost > most and (not on_duty or queue.can_start(analyst, case))
            edge = _edge(case, kind, on_duty) if is_candidate and on_duty else 0.0
            if is_candidate and case.room < math.inf:
                left = (case.closes - now) / ((case.closes - case.opens) or 1)
                if (slack := case.room * left - minutes - better) > 0:
                    risk = math.exp(-min(slack / scale, 50))
                    cost *= risk
                    cost = max(cost + (1 - risk) * edge / minutes, cost * _LEAST_SHARE)
            is_kept = edge > 0 and cost > most and keeps_time and keeps_time(case)
            if cost > most and not is_kept and queue.can_start(analyst, case):
                best, most = place, cost
            better += _SHARE_AHEAD * case.minutes
        return best

    def _time_keeper(self, analyst: int, queue: Queue) -> Callable[[Arrival], bool] | None:
        """Whether better cases than one are expected to fill this kind of analyst's minutes.

        None where the shift will end before the minutes do.
        """
        timetable, now, day = queue.timetable, queue.now, queue.on_duty[analyst].day
        kind, shift, left = timetable.kind_of[analyst], timetable.on(day)[analyst], queue.left(day)
        if left.minutes[analyst] >= _minutes_left([math.inf], shift, now):
            return None
        room = sum(left.minutes[at] for at in queue.on_duty if timetable.kind_of[at] == kind)
        curve, shares = self.demand.curve("minutes", 1 << kind), self.demand.shares(1 << kind)
        hours = (day + 3) % 7 * 24 + (now - timetable.instant(day)) / HOUR  # Day 0 was a Thursday.
        end = hours + (shift[-1].closes - now) / HOUR

        def keeps_time(case: Arrival) -> bool:
            expected = curve.expected(case.gain / case.minutes, hours, end)
            return _KEPT * expected > room * shares[case.skills]

        return keeps_time

    def _work(self, skills: int, queue: Queue, ahead: int) -> float:
        """The minutes that are under way or ahead in line, for the analysts with these skills."""
        seconds = float(np.maximum(queue.busy_until - queue.now, 0.0) @ self.demand.able(skills))
        return seconds / MINUTE + self._waiting("minutes", skills, queue, ahead)

    def _waiting(self, unit: Unit, skills: int | None, queue: Queue, ahead: int) -> float:
        if skills is None or len(queue.timetable.kinds) == 1:
            return sum(queue.work(ahead)) if unit == "minutes" else ahead
        shares, cases = self.demand.shares(skills), (each.case for each in queue.waiting[:ahead])
        return sum(
            shares[case.skills] * (case.minutes if unit == "minutes" else 1) for case in cases
        )

    def _affords(
        self,
        case: Arrival,
        minutes: float,
        hours: float,
        budget: _Ration,
        queue: Queue,
        ahead: int,
    ) -> bool:
        unit, left, until, skills, rule = budget
        size = minutes if unit == "minutes" else 1.0
        if rule is None:
            left -= self._waiting(unit, skills, queue, ahead)
        else:
            left -= sum(rule in place.case.rules for place in queue.waiting[:ahead])
        curve, end = self.demand.curve(unit, skills, rule), hours + (until - case.time) / HOUR
        volume = self.pace * self.demand.busyness(queue.offered[case.day], hours)
        expected = volume * curve.expected(case.gain / size, hours, end) + curve.reserve(hours, end)
        # The last of a limit goes to this case if it is more likely than not to go unused.
        return left >= size and expected + size / 2 <= left

    def _stance(self, queue: Queue) -> _Stance:
        """Caution grows with each expiry that threatens the service level, and fades again.

        Those expiries are the virtual queue of Neely's drift-plus-penalty method.
        """
        if (level := queue.timetable.scenario.service_level) is None:
            return self._calm
        today = int(queue.now // DAY)
        days = range(today - _SERVICE_DAYS, today + 2)
        lost, held = (sum(map(of.get, days, repeat(0))) for of in (queue.lost, queue.held))
        allowed = (1 - level) * held
        threat = lost + min(allowed / 2, _SPARE * math.sqrt(allowed)) - allowed
        return self._at(math.sqrt(self.caution**2 + threat)) if threat > 0 else self._calm

    @cached_property
    def _calm(self) -> _Stance:
        return self._at(self.caution)

    def _at(self, caution: float) -> _Stance:
        return _Stance(
            penalty=self.usual_gain * caution**2,
            boldness=self.boldness * 0.3**caution,
            patience=self.patience * 0.5 ** min(caution, 2),
        )


def _edge(case: Arrival, kind: int, on_duty: Counter[int]) -> float:
    """What a review by this kind gains over one by anybody on duty who handles the case."""
    own, able = case.gains[kind], [of for of in on_duty.items() if case.skills >> of[0] & 1]
    leads = sum(people * (own - case.gains[other]) for other, people in able)
    return leads / sum(people for _, people in able)


def _budgets(case: Arrival, queue: Queue) -> Iterator[list[_Ration]]:
    """The limits of the first day whose shifts can reach the case, then of the first two, ..."""
    timetable, now = queue.timetable, queue.now
    totals: dict[tuple[Unit, int | None, int | None], float] = {}
    days_left = _MOST_DAYS_AHEAD
    for day in range(case.day - 1, case.day + int(case.closes - case.time) // DAY + 2):
        shifts, left = timetable.on(day), queue.left(day)
        able = [
            slice(crew[0], crew[-1] + 1)  # Whoever of them is absent has nothing left.
            for crew in timetable.crews
            if case.skills >> timetable.kind_of[crew[0]] & 1
            and any(each.closes > now and each.start < case.closes for each in shifts[crew[0]])
        ]
        if not able:
            continue
        own_minutes = math.inf
        if any(left.minutes[crew.start] < math.inf for crew in able):
            own_minutes = sum(_minutes_left(left.minutes[c], shifts[c.start], now) for c in able)
        amounts: dict[tuple[Unit, int | None, int | None], float] = {
            ("minutes", case.skills, None): own_minutes,
            ("cases", case.skills, None): sum(sum(left.cases[crew]) for crew in able),
            ("minutes", None, None): left.team_minutes,
            ("cases", None, None): left.team_cases,
            **{("cases", None, rule): left.rules[rule] for rule in case.rules},
        }
        totals = {key: totals.get(key, 0.0) + amount for key, amount in amounts.items()}
        theirs = max(shifts[crew.start][-1].closes for crew in able)
        anyones = max(shift[-1].closes for crew in timetable.crews if (shift := shifts[crew[0]]))
        yield [
            _Ration(unit, amount, anyones if skills is None else theirs, skills, rule)
            for (unit, skills, rule), amount in totals.items()
            if amount < math.inf
        ]
        if not (days_left := days_left - 1):
            return


def _minutes_left(allowed: list[float], shift: list[Stretch], now: float) -> float:
    """Of a crew that shares this shift."""
    to_come = sum(max(0.0, each.closes - max(each.start, now)) for each in shift) / MINUTE
    return max(0.0, min(sum(allowed), len(allowed) * to_come))
