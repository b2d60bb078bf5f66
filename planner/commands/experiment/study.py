"""Replay the arms on a history, and work out what a live test of them would take."""

import datetime
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from planner.calibration import check_direction
from planner.commands.experiment.result import UNDONE, ArmsForecast, ExperimentResult
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.randomisation import WEEK, Rota, ScheduledDay
from planner.core.scenario import WEEKDAYS, Scenario
from planner.core.scenario.experiment import Experiment
from planner.core.scenario.sections import LONGEST_WAIT
from planner.live.adapting import on_arrival
from planner.policies.choice import OPTIMAL, Chosen
from planner.policies.simple import thresholds_in_use
from planner.replay.clock import actual_minutes, work
from planner.replay.experiment.arms import FEWEST_PAIRS, ArmComparison, Blocks
from planner.replay.experiment.power import Power
from planner.replay.log import Action
from planner.replay.scoring import Lead, Outcomes, Scorer, difference
from planner.replay.walk_forward.learning import Learner
from planner.replay.walk_forward.on_arrival import LIVE, history_log, tuned_policies

_LONGEST_PROPOSED = 52 * WEEK
_MARGIN, _ASSUMED_EFFECTIVENESS = 0.1, 0.5
"""A holdout is sized to measure such an effectiveness to within this margin, either way."""


def default_experiment(scenario: Scenario, cases: Cases) -> Experiment:
    for threshold in thresholds_in_use(scenario, cases.score):
        return Experiment(arms=(OPTIMAL, threshold))
    raise InputError(
        "There is no threshold to test the plan against. Set `thresholds`, or name two policies "
        "in experiment.arms."
    )


@dataclass(frozen=True)
class Rehearsal:
    learner: Learner
    design: Experiment
    arms: Sequence[Chosen]
    """The plan alone, where the design has only a holdout."""

    def result(self) -> ExperimentResult:
        check_direction(self.learner.history, self.learner.scenario)
        design = self.design
        needed = for_holdout = self._holdout_days() if design.holdout else None
        cost = design.holdout * float(np.mean(list(map(self._daily_forecast, self._reviews))))
        if design.arms:
            needed = self._days_needed(self._power)
            cost += abs(self._gain) / 2
        cost *= self._working_share
        start = design.start or self._dates[-1] + datetime.timedelta(days=1)
        days = design.days or min(needed or _LONGEST_PROPOSED, _LONGEST_PROPOSED)
        proposed = design.model_copy(update={"start": start, "days": days})
        settings = proposed.model_dump(mode="json", exclude_defaults=True).items()
        line = ", ".join(f"{key}: {json.dumps(of, ensure_ascii=False)}" for key, of in settings)
        return ExperimentResult(
            scenario=self.learner.scenario,
            arms=design.arms,
            holdout=design.holdout,
            days_needed=needed,
            holdout_days_needed=for_holdout,
            start=start,
            days=days,
            block_days=self._rota.block_days,
            expected_cost=cost * days,
            daily_cost=cost,
            scenario_line=f"experiment: {{{line}}}",
            forecast=self._forecast(needed, days) if design.arms else None,
            split=self.learner.holdout.split,
            schedule=_table(replace(self._rota, experiment=proposed), start, days),
        )

    def _forecast(self, needed: int | None, days: int) -> ArmsForecast:
        lead, power, comparison = self._lead, self._power, self._comparison
        plain = replace(comparison, replays=[Action(), Action()])
        unlabelled = replace(comparison, label=np.full(len(comparison.label), np.nan))
        more = math.inf if lead.more_days is None else lead.more_days / self._working_share
        length = self._rota.block_days
        pairs = days // (2 * length) if length > 1 else int(days // 2 * self._working_share)
        return ArmsForecast(
            daily_gain=self._gain,
            power=power.with_pairs(pairs),
            plain_days_needed=self._days_needed(replace(power, comparison=plain)),
            days_needed_on_outcomes=self._days_needed(replace(power, comparison=unlabelled))
            if comparison.labelled_anyway.any()
            else needed,
            days_needed_if_undone=self._days_needed(replace(power, undone=UNDONE)),
            replay=lead,
            replay_is_sooner=lead.interval.verdict != "not_proven" or more < (needed or math.inf),
        )

    @cached_property
    def _power(self) -> Power:
        comparison, holdout = self._comparison, self.design.holdout
        return Power(comparison, self._actions, self._gain, self._design_effect, holdout)

    def _days_needed(self, power: Power) -> int | None:
        length = self._rota.block_days
        if (pairs := power.pairs_needed(2 if length > 1 else FEWEST_PAIRS)) is None:
            return None
        days = 2 * length * (pairs if length > 1 else math.ceil(pairs / self._working_share))
        # In under a fortnight, some weekday would have only one arm.
        return max(days, 2 * WEEK) if days <= LONGEST_WAIT else None

    def _holdout_days(self) -> int | None:
        """From the variance of the ratio of the groups' losses, if a review stops all or none."""
        reviews, share, left = self._reviews[0], self.design.holdout, 1 - _ASSUMED_EFFECTIVENESS
        at_stake = reviews.probability * reviews.miss
        if not at_stake.any():
            return None
        spread = float(at_stake @ reviews.miss / at_stake.sum() ** 2) * len(self._dates)
        variance = left**2 * spread * (1 / share + 1 / (left * (1 - share)))
        return math.ceil(variance * (2 / _MARGIN) ** 2 / self._working_share)

    @cached_property
    def _gain(self) -> float:
        """The forecast varies far less than the labels do, so it stands while they allow it.

        Beyond that, the further off it is, the nearer the gain comes to what they show.
        """
        gain = float(self._scorer.scored(difference(*self._actions)).forecast.sum())
        lead, low, high = self._lead, self._lead.interval.low, self._lead.interval.high
        if low is not None and high is not None and not low <= gain <= high:
            seen = (lead.least_difference + lead.most_difference) / 2
            gain = seen + (min(max(gain, low), high) - seen) ** 2 / (gain - seen)
        return gain / len(self._dates)

    @cached_property
    def _design_effect(self) -> float:
        """Of the cases that the arms treat differently, less what chance alone would show."""
        lead = self._scorer.scored(difference(*self._actions))
        surprise = (lead.realised - lead.forecast) * (lead.outcomes.sample_weight == 1)
        daily = self._scorer.by_day(lead.actions.time, surprise)
        if daily is None or not surprise.any():
            return 1.0
        seen = len(daily) * float(daily.var() / (surprise @ surprise))
        return max(1.0, seen - math.sqrt(2 / len(daily)))

    def _daily_forecast(self, actions: Action) -> float:
        return max(0.0, float(self._scorer.scored(actions).forecast.sum())) / len(self._dates)

    @cached_property
    def _actions(self) -> list[Action]:
        """Each arm's, had it been followed on every test day."""
        learner, named = self.learner, {f"arm {at}": arm for at, arm in enumerate(self.arms)}
        if learner.scenario.deadline is None:
            policies = {name: arm.policy for name, arm in named.items()}
            traces = learner.test_replay().run(policies, learner.workers)
            return [trace.log.actions for trace in traces.values()]
        _, tuned, stream = tuned_policies(learner, [LIVE])
        actual, actions = actual_minutes(stream.terms.cases, stream.scenario), []
        for arm in self.arms:
            policy = tuned[LIVE] if arm.is_optimal else on_arrival(arm.name, arm.policy, stream)
            actions.append(history_log(arm.name, work(stream, policy, actual), learner).actions)
        return actions

    @property
    def _reviews(self) -> list[Action]:
        return [actions.where(actions.is_review) for actions in self._actions]

    @cached_property
    def _comparison(self) -> ArmComparison:
        """The test days, cut into blocks as the experiment's will be."""
        rota, slots = self._rota, {}
        for date in self._dates:
            block, into_block = divmod((date - self._dates[0]).days, rota.block_days)
            slots[date] = ScheduledDay(0, block, block, into_block >= rota.washout)
        if not len((blocks := Blocks.of(slots)).dates):
            raise InputError(
                f"{self.learner.history.cases.source} has too few days to test on, where work "
                f"carries over for {rota.washout} of them. Give a longer history."
            )
        outcomes, arrival = self._scorer.outcomes, self.learner.history.cases.dates
        assert arrival is not None
        return ArmComparison(
            blocks, self._actions, outcomes.label, arrival, classes=outcomes.classes
        )

    @cached_property
    def _lead(self) -> Lead:
        return self._scorer.lead(*self._actions)

    @cached_property
    def _scorer(self) -> Scorer:
        history = self.learner.history
        return Scorer(history.cases.ids, Outcomes.of(history), self.learner.holdout.by_day)

    @property
    def _rota(self) -> Rota:
        return Rota.of(self.design, self.learner.scenario)

    @cached_property
    def _dates(self) -> list[datetime.date]:
        return [day.date for day in self.learner.holdout.test_days if day.date]

    @property
    def _working_share(self) -> float:
        """Of the days of the week, those on which cases come. Under a week cannot show it."""
        dates = [day.date for day in self.learner.holdout.days if day.date]
        is_short = (dates[-1] - dates[0]).days < WEEK - 1
        return 1.0 if is_short else len({date.weekday() for date in dates}) / WEEK


def _table(rota: Rota, start: datetime.date, days: int) -> pd.DataFrame:
    rows, arms = [], rota.experiment.arms
    for date in (start + datetime.timedelta(days=offset) for offset in range(days)):
        slot = rota.slot(date)
        place = (
            (arms[slot.arm], slot.block + 1, slot.counts) if arms and slot else (None, None, True)
        )
        rows.append((date.isoformat(), WEEKDAYS[date.weekday()], *place))
    return pd.DataFrame(rows, columns=["date", "weekday", "arm", "block", "counts"])
