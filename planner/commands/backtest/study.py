"""The backtest from end to end: learn, decide, and only then look at the labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.calibration import HistoryWindow, check_direction
from planner.commands.backtest import tables
from planner.commands.backtest.hindsight import hindsight
from planner.commands.backtest.learning import Learner, TunedThreshold
from planner.commands.backtest.result import HINDSIGHT, OPTIMAL, TUNED, BacktestResult, PolicyScore
from planner.core.cases import Column, History
from planner.core.errors import InputError, parameter
from planner.core.parallel import Workers
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scenario.causal import causal_assumptions
from planner.policies.policy import Policy
from planner.policies.recommended import Optimal
from planner.policies.simple import baselines, thresholds_in_use
from planner.replay.holdout import Holdout
from planner.replay.log import Expired
from planner.replay.replay import Replay, Trace
from planner.replay.scoring import Outcomes, Scorer
from planner.solver.model import Settings


@dataclass(frozen=True)
class Backtest:
    history: History
    scenario: Scenario
    holdout: Holdout
    window: HistoryWindow
    settings: Settings
    workers: Workers
    refit: int | None
    """Learn again every so many days."""
    by: Column | None
    own_policies: Mapping[str, Policy]

    def run(self) -> BacktestResult:
        self._check()
        history, holdout, scorer = self.history, self.holdout, self._scorer
        seconds: Seconds = {}
        with timed(seconds, "fit"):
            learner = Learner(
                history, self._settled, holdout, self.window, self.refit, self.workers
            )
            fits = learner.fits()
        with timed(seconds, "solve"):
            replay = learner.replay(range(holdout.first_test, len(holdout.days)))
            traces = self._traces(replay, TunedThreshold(fits))

        actions = {name: trace.log.actions for name, trace in traces.items()}
        plan = actions[OPTIMAL]
        return BacktestResult(
            scenario=self.scenario,
            seconds=seconds,
            split=holdout.split,
            scores=self._scores(traces),
            versus={name: scorer.lead(plan, of) for name, of in actions.items() if name != OPTIMAL},
            forecast=scorer.against_forecast(plan),
            test_positives=int(np.count_nonzero(self._tested.weight * self._tested.positive)),
            unknown_labels=round(float(self._tested.unknown.sum())),
            weighted=history.known.is_weighted,
            labels=self._labels,
            probabilities="calibration" if self.scenario.probability is None else "scenario",
            label_delay=self.window.label_delay,
            refit=self.refit,
            fits=fits,
            causal_assumptions=causal_assumptions(self.scenario),
            by=self.by and self.by.name,
            logs={name: trace.log for name, trace in traces.items()},
            days=tables.days(scorer, traces),
            decisions=tables.decisions(history.cases.id_column, traces),
            groups=self.by
            and tables.groups(history.cases, holdout, scorer.outcomes, self.by, actions),
        )

    def _check(self) -> None:
        if self.window.base_rate is not None and self.scenario.probability is not None:
            raise InputError(
                f"{parameter('base_rate')} adjusts a calibration, and the scenario states its own "
                "`probability`. Leave the option out, or calibrate with "
                f"{parameter('overrides', {'probability': None})}."
            )
        if not self._tested.weight.any():
            raise InputError(
                f"{self.history.cases.source} has no labels among the cases to test on. Fill in "
                f"the column {self.scenario.columns.label!r}, or choose an earlier "
                f"{parameter('start')}."
            )
        check_direction(self.history)
        ours = {OPTIMAL, TUNED, HINDSIGHT, *baselines(self._settled, self.history.cases.score)}
        for name in ours.intersection(self.own_policies):
            raise InputError(f"{parameter('policies')}: {name!r} is built in. Rename yours.")

    def _traces(self, replay: Replay, tuned: Policy) -> dict[str, Trace]:
        others = {TUNED: tuned, **baselines(self._settled, replay.cases.score), **self.own_policies}
        traces = replay.run({OPTIMAL: Optimal(self.settings), **others}, self.workers)
        if not self.history.known.is_weighted:
            traces[HINDSIGHT] = hindsight(
                replay, self._scorer.outcomes, traces, self.settings, self.workers
            )
        return traces

    def _scores(self, traces: Mapping[str, Trace]) -> dict[str, PolicyScore]:
        scores = {name: self._scorer.scored(of.log.actions).score() for name, of in traces.items()}
        positives = float((self._tested.weight * self._tested.positive).sum())
        start = scores[TUNED].realised_saving
        room = scores[HINDSIGHT].realised_saving - start if HINDSIGHT in scores else 0.0
        return {
            name: PolicyScore(
                **vars(score),
                positives_missed=max(0.0, positives - score.positives_caught),
                overflow=int(trace.log.events(Expired).wanted.sum()),
                shortfall=int(trace.shortfall.sum()),
                left_open=int(trace.left_open[-1]),
                largest_gap=None if np.isnan(trace.gap).all() else float(np.nanmax(trace.gap)),
                share_of_hindsight=(score.realised_saving - start) / room if room > 0 else None,
            )
            for (name, score), trace in zip(scores.items(), traces.values(), strict=True)
        }

    @property
    def _labels(self) -> str:
        known = self.history.known
        return f"{known.account} {known.remedy}".strip()

    @cached_property
    def _settled(self) -> Scenario:
        """With its thresholds fixed, or the default would come and go with each day's scores."""
        thresholds = thresholds_in_use(self.scenario, self.history.cases.score).values()
        return self.scenario.model_copy(update={"thresholds": tuple(thresholds)})

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.history.cases.ids, Outcomes.of(self.history), self.holdout.by_day)

    @cached_property
    def _tested(self) -> Outcomes:
        return self._scorer.outcomes.at(self.holdout.test_cases)
