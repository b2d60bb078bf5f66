"""The policy `live`: bid prices from a fluid model that is solved again at every arrival.

A case is held if it fits beside the better work that is waiting and the better work that is
expected. That is the same as its gain beating the price at which demand would just fill the room.
See Vera and Banerjee, "The Bayesian prophet" (arXiv 1901.05028).
"""

import math
import sys
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice, repeat
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools
from planner.core.times import DAY, HOUR, MINUTE
from planner.live.colleagues import Colleagues
from planner.live.demand import Demand, Unit, hours_since_monday
from planner.live.leavers import Leavers
from planner.live.policy import LivePolicy
from planner.live.queue import Place, Queue
from planner.live.rations import Ration, rations
from planner.live.stream import LEAST_MINUTES, Arrival, Stream

_LONGEST_ODDS = 100
"""Even where an expiry costs nothing, a case that has no real chance is not held."""
_SHARE_AHEAD = 0.5
"""Of the more valuable work that waits, about this much goes before a case that is delayed."""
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
        hours = case.hour + hours_since_monday(case.time, case.day, queue.timetable) % 1
        if case.room < math.inf:
            curve = self.demand.curve("minutes", case.skills)
            closes = hours + (case.closes - case.time) / HOUR
            expected = curve.expected(case.gain / minutes, hours, closes)
            work = minutes + self._work(case.skills, queue, ahead) + self.foresight * expected
            loss = case.loss + penalty + case.gain / _LONGEST_ODDS
            if work > case.room * self.load * (case.gain / loss) ** boldness:
                return False
        if not queue.timetable.has_limits:
            return True
        for budgets in rations(case, queue, self.demand.usual_minutes):
            for budget in budgets:
                if not self._affords(case, minutes, hours, budget, queue, ahead):
                    break
            else:
                return True
        return False

    def takes(self, analyst: int, queue: Queue, first: int) -> Place | None:
        """The case that it would be costliest to delay: its value a minute, times its risk.

        This is the cμ/θ rule (Atar, Giat and Shimkin, 2010), with a risk that grows as slack runs
        out. One who is more accurate than the others on duty also counts what the case would lose
        in their hands, and one who is less so leaves it to them if they have the time.
        """
        kind, now = queue.timetable.kind_of[analyst], queue.now
        penalty, _, patience = self._stance(queue)
        scale, is_calm = patience * self.usual_room, penalty <= self._calm.penalty
        if (longest := min(queue.longest_review(analyst), sys.float_info.max)) < 0:
            return None
        is_mixed, leavers = (
            len(queue.timetable.kinds) > 1,
            Leavers.before(analyst, queue, self.demand),
        )
        others = Colleagues(analyst, queue, self.demand, self.usual_gain) if is_mixed else None
        best, most, waiting, pressing = None, 0.0, 0.0, math.inf
        for place in islice(queue.waiting, first, None):
            _, order, case = place
            if -order <= most and is_calm:
                break  # No risk is above 1, and the values only fall from here.
            ahead, waiting = waiting, waiting + case.minutes
            if (case.closes >= pressing and is_calm) or case.handling[kind] > longest:
                continue  # A better case is at least as pressing, or this one is not theirs.
            minutes, loss = case.handling[kind] or LEAST_MINUTES, case.loss + penalty
            if (value := (case.gains[kind] + loss) / minutes) <= most:
                continue
            risk, edge = _risk(case, minutes, ahead, now, scale), others.edge(case) if others else 0
            cost = others.cost(case, risk, loss, edge) / minutes if others else value * risk
            # While the service level is threatened, nobody stands idle.
            if cost <= most or (others and is_calm and others.declines(case, edge, ahead, loss)):
                continue
            if leavers and is_calm and leavers.should_take(case, ahead):
                continue
            if queue.can_start(analyst, case):
                best, most, pressing = place, cost, case.closes
        return best

    def _work(self, skills: int, queue: Queue, ahead: int) -> float:
        """The minutes that are under way or ahead in line, for the analysts with these skills."""
        if (key := ("under way", skills)) not in queue.memo:
            seconds = np.maximum(queue.busy_until - queue.now, 0.0) @ self.demand.able(skills)
            queue.memo[key] = float(seconds) / MINUTE
        return queue.memo[key] + self._waiting("minutes", skills, queue, ahead)

    def _waiting(
        self, unit: Unit, skills: int | None, queue: Queue, ahead: int, rule: int | None = None
    ) -> float:
        amounts = queue.by_sort(ahead, minutes=unit == "minutes")
        if rule is not None:
            return sum(compress(amounts, (rule in rules for _, rules in queue.sorts)))
        if skills is None or len(queue.timetable.kinds) == 1:
            return sum(amounts)
        shares = self.demand.shares(skills)
        return sum([shares[its] * of for (its, _), of in zip(queue.sorts, amounts, strict=False)])

    def _affords(
        self,
        case: Arrival,
        minutes: float,
        hours: float,
        budget: Ration,
        queue: Queue,
        ahead: int,
    ) -> bool:
        unit, left, until, skills, rule = budget
        size = minutes if unit == "minutes" else 1.0
        left -= self._waiting(unit, skills, queue, ahead, rule)
        if left < size:
            return False
        curve, end = self.demand.curve(unit, skills, rule), hours + (until - case.time) / HOUR
        volume = self.pace * self.demand.busyness(queue.offered[case.day], hours)
        # The last of a limit goes to this case if it is more likely than not to go unused.
        room = left - size / 2 - curve.reserve(hours, end)
        return curve.is_worth(case.gain / size, room, hours, end, volume)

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


def _risk(case: Arrival, minutes: float, ahead: float, now: float, scale: float) -> float:
    """That a delay loses the case. It is e times less for each `scale` minutes of slack."""
    if case.room == math.inf:
        return 1.0
    left = (case.closes - now) / ((case.closes - case.opens) or 1)
    slack = case.room * left - minutes - _SHARE_AHEAD * ahead
    return math.exp(-min(slack / scale, 50)) if slack > 0 else 1.0
