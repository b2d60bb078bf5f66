"""The backtest of a scenario with a deadline: every policy decides each case as it arrives."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from planner.commands.backtest import tables
from planner.commands.backtest.contenders import on_arrival
from planner.commands.backtest.learning import Learner
from planner.commands.backtest.result import (
    LIVE,
    RULE,
    TUNED,
    BacktestResult,
    Fit,
    LivePolicyScore,
)
from planner.commands.backtest.study import Backtest, naming_its_score
from planner.core.arrays import Bools, Ints
from planner.core.cases import Cases
from planner.core.progress import Seconds, timed
from planner.core.times import EPOCH
from planner.core.timetable import Timetable
from planner.live.bound import foresight_bound
from planner.live.policy import LivePolicy, LiveThreshold
from planner.live.queue import Place, Queue
from planner.live.stream import Arrival, Stream
from planner.policies.simple import thresholds_in_use
from planner.replay.clock import Worked, actual_minutes, work
from planner.replay.hours import by_hour
from planner.replay.log import Held, Log
from planner.replay.replay import Trace
from planner.replay.tuning import Tuner, audit_rate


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


class _TunedPolicies(NamedTuple):
    fits: list[Fit]
    policies: dict[str, LivePolicy]
    stream: Stream
    """Of the test days, each with the probabilities of the fit that was then in use."""


@dataclass(frozen=True)
class LiveBacktest(Backtest):
    subject = LIVE

    def run(self) -> BacktestResult:
        self._check()
        seconds: Seconds = {}
        with timed(seconds, "fit"):
            fits, policies, stream = self._fitted(self.learner, [LIVE, RULE, TUNED])
        with timed(seconds, "solve"):
            actual = actual_minutes(stream.terms.cases, stream.scenario)
            for name, at in self._thresholds.items():
                policies[name] = LiveThreshold(stream.terms.cases.as_risk(at))
            policies |= {each.name: on_arrival(each, stream) for each in self.own_policies}
            worked = {name: work(stream, policy, actual) for name, policy in policies.items()}
            for name, learner in self._other_learners():
                with naming_its_score(learner):
                    other = self._fitted(learner, [LIVE])
                worked[name] = work(other.stream, other.policies[LIVE], actual)
            bound = foresight_bound(stream, actual)
        return self._found(fits, worked, bound, seconds)

    @property
    def _built_in(self) -> set[str]:
        return {LIVE, RULE, TUNED, *self._thresholds}

    @cached_property
    def _thresholds(self) -> dict[str, float]:
        return thresholds_in_use(self.learner.scenario, self.learner.history.cases.score)

    def _fitted(self, learner: Learner, names: Sequence[str]) -> _TunedPolicies:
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
        first_days = [(fit.date - EPOCH).days for fit in fits if fit.date]
        policies = {
            name: each[0] if len(each) == 1 else _Refitted(first_days, each)
            for name, each in made.items()
        }
        return _TunedPolicies(fits, policies, replace(stream, audit_rate=rate or 0.0))

    def _found(
        self, fits: list[Fit], worked: Mapping[str, Worked], bound: float, seconds: Seconds
    ) -> BacktestResult:
        cases = self.learner.history.cases
        logs = {name: self._among_all(each.log(name)) for name, each in worked.items()}
        traces = {name: self._by_day(logs[name], each) for name, each in worked.items()}
        result = self._result(
            fits, traces, seconds, tables.timed_decisions(cases.id_column, worked)
        )
        scores = {
            name: LivePolicyScore(
                **vars(result.scores[name]),
                held=int(each.held.sum()),
                expired=int(each.expired.sum()),
                in_time=each.in_time,
                unreachable=int((each.held & ~each.stream.reachable).sum()),
                share_of_bound=result.scores[name].forecast_saving / bound if bound > 0 else None,
            )
            for name, each in worked.items()
        }
        held, expired = (
            np.concatenate([self._daily(each, getattr(each, name)) for each in worked.values()])
            for name in ("held", "expired")
        )
        hours = pd.concat({name: by_hour(each) for name, each in worked.items()}, names=["policy"])
        return replace(
            result,
            scores=scores,
            logs=logs,
            foresight_bound=bound,
            days=result.days.assign(held=held, expired=expired),
            hours=hours.reset_index(level=0).reset_index(drop=True),
        )

    def _among_all(self, log: Log) -> Log:
        """With each test case at its position in the history."""
        tested = self.learner.holdout.test_cases
        batches = tuple(replace(batch, case=tested[batch.case]) for batch in log.batches)
        return replace(log, ids=self.learner.history.cases.ids, batches=batches)

    def _by_day(self, log: Log, worked: Worked) -> Trace:
        """For scoring, all that happens to a case counts on the day of its arrival."""
        holdout, dates = self.learner.holdout, self.learner.history.cases.dates
        assert dates is not None
        day = dates.astype("datetime64[s]")
        batches = [replace(batch, time=day[batch.case]) for batch in log.batches]
        batches = [replace(of, due=of.time) if isinstance(of, Held) else of for of in batches]
        times = holdout.times[holdout.first_test :]
        return Trace(
            replace(log, batches=tuple(batches)),
            times,
            left_open=np.zeros(len(times), np.intp),
            shortfall=worked.shortfall,
            gap=np.full(len(times), np.nan),
        )

    @staticmethod
    def _daily(worked: Worked, counted: Bools) -> Ints:
        day = np.unique(worked.stream.day, return_inverse=True)[1]
        return np.bincount(day, counted).astype(int)


def _fit(fit: Fit, threshold: LiveThreshold | None, cases: Cases) -> Fit:
    if threshold is None or threshold.risk == math.inf:
        return fit
    return replace(fit, tuned_threshold=cases.as_risk(threshold.risk), tuned_order=threshold.order)
