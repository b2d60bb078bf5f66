"""Under a deadline: the live policies, each tuned on earlier days for the days after."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools
from planner.core.cases import Cases
from planner.core.times import day_number
from planner.core.timetable import Timetable
from planner.live.policy import LivePolicy, LiveThreshold
from planner.live.queue import Place, Queue
from planner.live.stream import Arrival, Stream
from planner.policies.choice import LIVE as LIVE
from planner.replay.clock import Worked
from planner.replay.log import Held, Log
from planner.replay.tuning import Tuner, audit_rate
from planner.replay.walk_forward.learning import TUNED, Fit, Learner

RULE = "rule"


@dataclass(frozen=True)
class _Refitted(LivePolicy):
    """Each fit's policy in turn, over one queue."""

    first_days: Sequence[int]
    policies: Sequence[LivePolicy]

    def holds(self, case: Arrival, queue: Queue) -> bool:
        return self.policies[bisect_right(self.first_days, case.day) - 1].holds(case, queue)

    def priority(self, case: Arrival) -> float:
        return self.policies[bisect_right(self.first_days, case.day) - 1].priority(case)

    def takes(self, analyst: int, queue: Queue, first: int) -> Place | None:
        fit = bisect_right(self.first_days, queue.now, key=queue.timetable.instant) - 1
        return self.policies[fit].takes(analyst, queue, first)

    def may_hold(self, stream: Stream) -> Bools:
        return np.logical_or.reduce([policy.may_hold(stream) for policy in self.policies])


class TunedPolicies(NamedTuple):
    fits: list[Fit]
    policies: dict[str, LivePolicy]
    stream: Stream
    """Of the test days, each with the probabilities of the fit that was then in use."""


def tuned_policies(learner: Learner, names: Sequence[str]) -> TunedPolicies:
    """`names` is `LIVE` alone, or with `RULE` and `TUNED`."""
    cases, holdout = learner.history.cases, learner.holdout
    timetable = Timetable(learner.scenario)
    fits, made = [], dict[str, list[LivePolicy]]((name, []) for name in names)
    classes = len(learner.scenario.class_names)
    probability, rate = np.zeros((len(cases), classes) if classes else len(cases)), None
    for lesson in learner.lessons():
        earlier = cases.take(lesson.cases)
        stream = Stream.of(earlier, timetable, learner.probability(lesson, earlier))
        rate = audit_rate(stream) if rate is None else rate
        tuner, threshold = Tuner(replace(stream, audit_rate=rate)), None
        made[LIVE].append(tuner.live())
        if TUNED in names:
            threshold = tuner.threshold()
            made[RULE].append(tuner.rule())
            made[TUNED].append(threshold)
        fits.append(_fit(lesson.fit, threshold, cases))
        probability[lesson.decides] = learner.probability(lesson, cases.take(lesson.decides))
    tested = holdout.test_cases
    stream = Stream.of(cases.take(tested), timetable, probability[tested])
    first_days = [day_number(fit.date) for fit in fits if fit.date]
    policies = {
        name: each[0] if len(each) == 1 else _Refitted(first_days, each)
        for name, each in made.items()
    }
    return TunedPolicies(fits, policies, replace(stream, audit_rate=rate or 0.0))


def history_log(name: str, worked: Worked, learner: Learner) -> Log:
    """With each test case at its position in the history."""
    log, tested = worked.log(name), learner.holdout.test_cases
    batches = tuple(replace(batch, case=tested[batch.case]) for batch in log.batches)
    return replace(log, ids=learner.history.cases.ids, batches=batches)


def on_days_of_arrival(log: Log, cases: Cases) -> Log:
    """For scoring by day. A log's own times are in UTC, and a review may end days later."""
    assert cases.dates is not None
    day = cases.dates.astype("datetime64[s]")
    batches = [replace(batch, time=day[batch.case]) for batch in log.batches]
    batches = [replace(of, due=of.time) if isinstance(of, Held) else of for of in batches]
    return replace(log, batches=tuple(batches))


def _fit(fit: Fit, threshold: LiveThreshold | None, cases: Cases) -> Fit:
    if threshold is None or threshold.risk == math.inf:
        return fit
    return replace(fit, tuned_threshold=cases.as_risk(threshold.risk), tuned_order=threshold.order)
