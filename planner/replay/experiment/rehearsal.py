"""Replay the arms on a history, and work out what a live test of them would take."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planner.core.errors import InputError
from planner.core.randomisation import WEEK, Rota, ScheduledDay
from planner.core.scenario.experiment import Experiment
from planner.core.scenario.sections import LONGEST_WAIT
from planner.live.adapting import on_arrival
from planner.policies.choice import Chosen
from planner.replay.clock import actual_minutes, work
from planner.replay.experiment.arms import FEWEST_PAIRS, ArmComparison, Blocks
from planner.replay.experiment.power import Power
from planner.replay.log import Action
from planner.replay.scoring import Lead, difference
from planner.replay.walk_forward.learning import Learner
from planner.replay.walk_forward.on_arrival import (
    LIVE,
    history_log,
    on_days_of_arrival,
    tuned_policies,
)

_MARGIN, _ASSUMED_EFFECTIVENESS = 0.1, 0.5
"""A holdout is sized to measure such an effectiveness to within this margin, either way."""


@dataclass(frozen=True)
class Rehearsal:
    learner: Learner
    design: Experiment
    arms: Sequence[Chosen]
    """The plan alone, where the design has only a holdout."""

    @cached_property
    def power(self) -> Power:
        comparison, holdout = self.comparison, self.design.holdout
        return Power(comparison, self._actions, self.gain, self._design_effect, holdout)

    def days_needed(self, power: Power) -> int | None:
        length = self.rota.block_days
        if (pairs := power.pairs_needed(2 if length > 1 else FEWEST_PAIRS)) is None:
            return None
        days = 2 * length * (pairs if length > 1 else math.ceil(pairs / self.working_share))
        # In under a fortnight, some weekday would have only one arm.
        return max(days, 2 * WEEK) if days <= LONGEST_WAIT else None

    def chance_in(self, days: int) -> float:
        """That so many calendar days give the better arm a verdict."""
        length = self.rota.block_days
        pairs = days // (2 * length) if length > 1 else int(days // 2 * self.working_share)
        return self.power.with_pairs(pairs)

    @property
    def daily_cost(self) -> float:
        """The saving given up on a calendar day, on the worse arm and on held-out reviews."""
        held_out = self.design.holdout * np.mean(list(map(self._daily_forecast, self._reviews)))
        on_the_worse_arm = abs(self.gain) / 2 if self.design.arms else 0.0
        return float(held_out + on_the_worse_arm) * self.working_share

    def holdout_days(self) -> int | None:
        """From the variance of the ratio of the groups' losses, if a review stops all or none."""
        reviews, share, left = self._reviews[0], self.design.holdout, 1 - _ASSUMED_EFFECTIVENESS
        at_stake = reviews.probability * reviews.miss
        if not at_stake.any():
            return None
        spread = float(at_stake @ reviews.miss / at_stake.sum() ** 2) * len(self.dates)
        variance = left**2 * spread * (1 / share + 1 / (left * (1 - share)))
        return math.ceil(variance * (2 / _MARGIN) ** 2 / self.working_share)

    @cached_property
    def gain(self) -> float:
        """The forecast varies far less than the labels do, so it stands while they allow it.

        Beyond that, the further off it is, the nearer the gain comes to what they show.
        """
        gain = float(self.learner.scorer.scored(difference(*self._actions)).forecast.sum())
        lead, low, high = self.lead, self.lead.interval.low, self.lead.interval.high
        if low is not None and high is not None and not low <= gain <= high:
            seen = (lead.least_difference + lead.most_difference) / 2
            gain = seen + (min(max(gain, low), high) - seen) ** 2 / (gain - seen)
        return gain / len(self.dates)

    @cached_property
    def _design_effect(self) -> float:
        """Of the cases that the arms treat differently, less what chance alone would show."""
        lead = self.learner.scorer.scored(difference(*self._actions))
        surprise = (lead.realised - lead.forecast) * (lead.outcomes.sample_weight == 1)
        daily = self.learner.scorer.by_day(lead.actions.time, surprise)
        if daily is None or not surprise.any():
            return 1.0
        seen = len(daily) * float(daily.var() / (surprise @ surprise))
        return max(1.0, seen - math.sqrt(2 / len(daily)))

    def _daily_forecast(self, actions: Action) -> float:
        return max(0.0, float(self.learner.scorer.scored(actions).forecast.sum())) / len(self.dates)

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
            policy = tuned[LIVE] if arm.is_live else on_arrival(arm.name, arm.policy, stream)
            log = history_log(arm.name, work(stream, policy, actual), learner)
            actions.append(on_days_of_arrival(log, learner.history.cases).actions)
        return actions

    @property
    def _reviews(self) -> list[Action]:
        return [actions.where(actions.is_review) for actions in self._actions]

    @cached_property
    def comparison(self) -> ArmComparison:
        """The test days, cut into blocks as the experiment's will be."""
        rota, slots = self.rota, {}
        for date in self.dates:
            block, into_block = divmod((date - self.dates[0]).days, rota.block_days)
            slots[date] = ScheduledDay(0, block, block, into_block >= rota.washout)
        if not len((blocks := Blocks.of(slots)).dates):
            raise InputError(
                f"{self.learner.history.cases.source} has too few days to test on, where work "
                f"carries over for {rota.washout} of them. Give a longer history."
            )
        outcomes, arrival = self.learner.scorer.outcomes, self.learner.history.cases.dates
        assert arrival is not None
        return ArmComparison(
            blocks, self._actions, outcomes.label, arrival, classes=outcomes.classes
        )

    @cached_property
    def lead(self) -> Lead:
        return self.learner.scorer.lead(*self._actions)

    @property
    def rota(self) -> Rota:
        return Rota.of(self.design, self.learner.scenario)

    @cached_property
    def dates(self) -> list[datetime.date]:
        return [day.date for day in self.learner.holdout.test_days if day.date]

    @property
    def working_share(self) -> float:
        """Of the days of the week, those on which cases come. Under a week cannot show it."""
        dates = [day.date for day in self.learner.holdout.days if day.date]
        is_short = (dates[-1] - dates[0]).days < WEEK - 1
        return 1.0 if is_short else len({date.weekday() for date in dates}) / WEEK
