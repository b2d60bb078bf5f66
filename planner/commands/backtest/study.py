"""The backtest from end to end: learn, decide, and only then look at the labels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from planner.calibration import check_direction
from planner.commands.backtest import tables
from planner.commands.backtest.result import BacktestResult, PolicyScore
from planner.core.cases import Column, History
from planner.core.errors import InputError, parameter, quoted
from planner.core.progress import Seconds, timed
from planner.core.scenario.causal import causal_assumptions
from planner.policies.choice import OPTIMAL
from planner.policies.policy import Policy
from planner.policies.recommended import Optimal
from planner.policies.simple import baselines, thresholds_in_use
from planner.replay.contenders import Contender
from planner.replay.log import Expired
from planner.replay.replay import Trace
from planner.replay.scoring import Outcomes
from planner.replay.walk_forward.hindsight import HINDSIGHT, hindsight
from planner.replay.walk_forward.learning import TUNED, Fit, Learner, TunedThreshold
from planner.solver.model import Settings


@dataclass(frozen=True)
class Backtest:
    learner: Learner
    settings: Settings
    by: Column | None
    own_policies: Sequence[Contender]
    other_scores: Mapping[str, History]
    """The history as each further score has it, by that score's column."""

    subject: ClassVar[str] = OPTIMAL

    def run(self) -> BacktestResult:
        self._check()
        seconds: Seconds = {}
        with timed(seconds, "fit"):
            fits = self._settled.fits()
        with timed(seconds, "solve"):
            traces = self._traces(TunedThreshold(fits))
        decisions = tables.decisions(
            self.learner.history.cases.id_column, traces, self.learner.scenario.class_names
        )
        return self._result(fits, traces, seconds, decisions)

    def _result(
        self,
        fits: list[Fit],
        traces: Mapping[str, Trace],
        seconds: Seconds,
        decisions: pd.DataFrame,
    ) -> BacktestResult:
        learner, scorer = self.learner, self.learner.scorer
        history, holdout, scenario = learner.history, learner.holdout, learner.scenario
        actions = {name: trace.log.actions for name, trace in traces.items()}
        plan = actions[self.subject]
        versus = {
            name: scorer.lead(plan, of) for name, of in actions.items() if name != self.subject
        }
        if HINDSIGHT in versus and not self._tested.unknown.any():
            versus[HINDSIGHT] = versus[HINDSIGHT].against_ceiling()
        return BacktestResult(
            scenario=scenario,
            seconds=seconds,
            split=holdout.split,
            scores=self._scores(traces),
            versus=versus,
            forecast=scorer.against_forecast(plan),
            test_positives=int(np.count_nonzero(self._tested.weight * self._tested.positive)),
            audit_positives=int(self._tested.positive[self._tested.weight > 1].sum()),
            unknown_labels=round(float(self._tested.unknown.sum())),
            weighted=history.known.is_weighted,
            labels=f"{history.known.account} {history.known.remedy}".strip(),
            probabilities="calibration" if fits[0].calibration else "scenario",
            label_delay=learner.window.label_delay,
            refit=learner.refit,
            fits=fits,
            causal_assumptions=causal_assumptions(scenario),
            by=self.by and self.by.name,
            logs={name: trace.log for name, trace in traces.items()},
            days=tables.days(scorer, traces),
            decisions=decisions,
            groups=self.by
            and tables.groups(history.cases, holdout, scorer.outcomes, self.by, actions),
        )

    def _check(self) -> None:
        history, scenario, window = self.learner.history, self.learner.scenario, self.learner.window
        if window.base_rate is not None and not window.calibrates(scenario):
            raise InputError(
                f"{parameter('base_rate')} adjusts a calibration, and the scenario states its own "
                "`probability`. Leave the option out, or calibrate with "
                f"{parameter('overrides', {'probability': None})}."
            )
        if not self._tested.weight.any():
            raise InputError(
                f"{history.cases.source} has no labels among the cases to test on. Fill in the "
                f"column {quoted(scenario.columns.label)}, or choose an earlier "
                f"{parameter('start')}."
            )
        check_direction(history, scenario)
        ours = self._built_in.union(name for name, _ in self._other_learners())
        for name in ours.intersection(each.name for each in self.own_policies):
            raise InputError(f"{parameter('policies')}: {quoted(name)} is built in. Rename yours.")

    @property
    def _built_in(self) -> set[str]:
        return {OPTIMAL, TUNED, HINDSIGHT, *self._baselines}

    def _other_learners(self) -> Iterator[tuple[str, Learner]]:
        """For each further score, by the name of the policy that decides with it."""
        learner = self._settled
        for column, history in self.other_scores.items():
            columns = learner.scenario.columns.model_copy(update={"score": column})
            scenario = learner.scenario.model_copy(update={"columns": columns})
            yield f"{self.subject}_{column}", replace(learner, history=history, scenario=scenario)

    def _traces(self, tuned: Policy) -> dict[str, Trace]:
        learner, workers = self._settled, self.learner.workers
        replay = learner.test_replay()
        plan = Optimal.over(len(replay.epochs), self.settings)
        policies = {OPTIMAL: plan, TUNED: tuned, **self._baselines}
        policies |= {each.name: each.policy for each in self.own_policies}
        traces = replay.run(policies, workers)
        for name, other in self._other_learners():
            with naming_its_score(other):
                theirs = other.test_replay()
            traces |= theirs.run({name: plan}, workers)
        if not learner.history.known.is_weighted:
            outcomes = self.learner.scorer.outcomes
            traces[HINDSIGHT] = hindsight(replay, outcomes, traces, plan.settings, workers)
        return traces

    def _scores(self, traces: Mapping[str, Trace]) -> dict[str, PolicyScore]:
        scores = {
            name: self.learner.scorer.scored(of.log.actions).score() for name, of in traces.items()
        }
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

    @cached_property
    def _settled(self) -> Learner:
        """With the thresholds fixed, or the default would come and go with each day's scores."""
        scenario = self.learner.scenario
        thresholds = tuple(thresholds_in_use(scenario, self.learner.history.cases.score).values())
        return replace(
            self.learner, scenario=scenario.model_copy(update={"thresholds": thresholds})
        )

    @cached_property
    def _baselines(self) -> Mapping[str, Policy]:
        return baselines(self._settled.scenario, self.learner.history.cases.score)

    @cached_property
    def _tested(self) -> Outcomes:
        return self.learner.scorer.outcomes.at(self.learner.holdout.test_cases)


@contextmanager
def naming_its_score(learner: Learner) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{parameter('score', learner.scenario.columns.score)}: {error}") from None
