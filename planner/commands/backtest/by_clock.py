"""The backtest of a scenario with a deadline: every policy decides each case as it arrives."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from planner.commands.backtest import tables
from planner.commands.backtest.result import BacktestResult, LivePolicyScore
from planner.commands.backtest.study import Backtest, naming_its_score
from planner.core.arrays import Bools, Ints
from planner.core.progress import Seconds, timed
from planner.live.adapting import on_arrival
from planner.live.bound import foresight_bound
from planner.live.policy import LiveThreshold
from planner.policies.simple import thresholds_in_use
from planner.replay.clock import Worked, actual_minutes, work
from planner.replay.hours import by_hour
from planner.replay.log import Log
from planner.replay.replay import Trace
from planner.replay.walk_forward.learning import TUNED, Fit
from planner.replay.walk_forward.on_arrival import (
    LIVE,
    RULE,
    history_log,
    on_days_of_arrival,
    tuned_policies,
)


@dataclass(frozen=True)
class LiveBacktest(Backtest):
    subject = LIVE

    def run(self) -> BacktestResult:
        self._check()
        seconds: Seconds = {}
        with timed(seconds, "fit"):
            fits, policies, stream = tuned_policies(self.learner, [LIVE, RULE, TUNED])
        with timed(seconds, "solve"):
            actual = actual_minutes(stream.terms.cases, stream.scenario)
            for name, at in self._thresholds.items():
                policies[name] = LiveThreshold(stream.terms.cases.as_risk(at))
            policies |= {name: on_arrival(name, own, stream) for name, own, _ in self.own_policies}
            worked = {name: work(stream, policy, actual) for name, policy in policies.items()}
            for name, learner in self._other_learners():
                with naming_its_score(learner):
                    other = tuned_policies(learner, [LIVE])
                worked[name] = work(other.stream, other.policies[LIVE], actual)
            bound = foresight_bound(stream, actual)
        return self._found(fits, worked, bound, seconds)

    @property
    def _built_in(self) -> set[str]:
        return {LIVE, RULE, TUNED, *self._thresholds}

    @cached_property
    def _thresholds(self) -> dict[str, float]:
        return thresholds_in_use(self.learner.scenario, self.learner.history.cases.score)

    def _found(
        self, fits: list[Fit], worked: Mapping[str, Worked], bound: float, seconds: Seconds
    ) -> BacktestResult:
        cases = self.learner.history.cases
        logs = {name: history_log(name, each, self.learner) for name, each in worked.items()}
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

    def _by_day(self, log: Log, worked: Worked) -> Trace:
        holdout = self.learner.holdout
        times = holdout.times[holdout.first_test :]
        return Trace(
            on_days_of_arrival(log, self.learner.history.cases),
            times,
            left_open=np.zeros(len(times), np.intp),
            shortfall=worked.shortfall,
            gap=np.full(len(times), np.nan),
        )

    @staticmethod
    def _daily(worked: Worked, counted: Bools) -> Ints:
        day = np.unique(worked.stream.day, return_inverse=True)[1]
        return np.bincount(day, counted).astype(int)
