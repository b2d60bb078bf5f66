"""What an experiment's days show: the arms' difference, and what a review stops."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.commands.results.baseline import followed_throughout
from planner.commands.results.events import Record, WorkedDay
from planner.core.arrays import Bools, Floats, pick
from planner.core.errors import InputError, quoted
from planner.core.randomisation import Rota, check_unchanged
from planner.core.scenario import Scenario
from planner.core.scenario.experiment import Experiment
from planner.policies.choice import chosen_policy
from planner.policies.withholding import draw_keys
from planner.replay.experiment.arms import ArmComparison, Blocks, Difference
from planner.replay.experiment.effectiveness import Effectiveness, HoldoutTrial
from planner.replay.log import Action, Assessed, Unreported
from planner.solver.model import Settings


@dataclass(frozen=True)
class ExperimentFindings:
    """Reviews that nobody reported on count as made here."""

    arms: Sequence[str] | None
    days: int
    """The runs that fall within the experiment."""
    is_over: bool
    """Whether its last day has come. One with no `days` is over whenever it is reported on."""
    difference: Difference | None
    """None without arms."""
    effectiveness: Effectiveness | None
    """None without a holdout."""
    adopt: str | None
    """The scenario line that takes up the measured effectiveness. None with `classes`."""
    better_arm: str | None
    """The policy to go on with, where the difference has a verdict."""

    @classmethod
    def of(
        cls,
        design: Experiment,
        scenario: Scenario,
        days: int,
        difference: Difference | None,
        effectiveness: Effectiveness | None,
        *,
        is_over: bool,
    ) -> Self:
        """With what to adopt. Under `classes`, the effectiveness is that of no one class."""
        adopt = better = None
        if effectiveness and effectiveness.estimate is not None and scenario.classes is None:
            adopt = f"costs: {{effectiveness: {effectiveness.estimate:.2f}}}"
        if design.arms and difference and difference.verdict != "not_proven":
            better = design.arms[difference.verdict == "worse"]
        return cls(design.arms, days, is_over, difference, effectiveness, adopt, better)


class _Reviews(NamedTuple):
    """Each array is (cases,)."""

    reach: Floats
    """As in `HoldoutTrial`."""
    assumed_loss: Floats
    """What the costs assume a positive to lose in spite of its review. NaN with no review."""


class _Draw(NamedTuple):
    """The holdout's draw, over the whole period. Each array is (cases,)."""

    entered: Bools
    held_out: Bools
    keys: NDArray[np.object_]
    """Cases with the same key were drawn together."""


@dataclass(frozen=True)
class Analysis:
    record: Record
    design: Experiment
    days: Sequence[WorkedDay]
    """Those within the experiment."""

    @classmethod
    def of(cls, record: Record) -> Self | None:
        """None where no run was part of an experiment."""
        runs = [day.run for day in record.days]
        if not (first := next((run for run in runs if run.experiment), None)):
            return None
        design = first.experiment
        assert design is not None
        days = [
            day
            for day in record.days
            if day.run.experiment or (design.start and design.covers(day.run.day.date))
        ]
        for run in (day.run for day in days):
            check_unchanged(first.as_planned, run.as_planned, f"{first.source} and {run.source}")
        return cls(record, design, days)

    def findings(self) -> ExperimentFindings:
        design = self.design
        difference = self._difference(design.arms) if design.arms else None
        effectiveness = self._trial().effectiveness() if design.holdout else None
        scenario, days = self.record.period.scenario, len(self.days)
        return ExperimentFindings.of(
            design, scenario, days, difference, effectiveness, is_over=self._is_over
        )

    @property
    def _is_over(self) -> bool:
        """Days that are off at its end need no run."""
        design, last = self.design, self.days[-1].run.day
        if design.days is None or last.date is None or design.start is None:
            return True
        dates = [day.run.day.date for day in self.days]
        worked = {date.weekday() for date in dates if date}
        left = range(1, design.days - (last.date - design.start).days)
        to_come = [last.date + datetime.timedelta(days=ahead) for ahead in left]
        as_of = self.record.reports.as_of
        return not any(date.weekday() in worked and np.datetime64(date) > as_of for date in to_come)

    def _difference(self, arms: Sequence[str]) -> Difference:
        record, scenario = self.record, self.days[0].run.as_planned
        schedule, slots = Rota.of(self.design, scenario), {}
        for run in (day.run for day in self.days):
            slot = schedule.slot(run.day.date)
            assert slot is not None and run.day.date is not None
            if run.policy != arms[slot.arm]:
                raise InputError(
                    f"{run.source} followed {quoted(run.policy)}, and its day's arm is "
                    f"{quoted(arms[slot.arm])}. Leave that run out."
                )
            slots[run.day.date] = slot
        chosen = (chosen_policy(arm, scenario, Settings()) for arm in arms)
        replays = [followed_throughout(arm, record) for arm in chosen]
        held_out = np.flatnonzero(self._drawn.held_out)
        comparison = ArmComparison(
            Blocks.of(slots), replays, record.reading.labels.label, held_out, record.reading.classes
        )
        return comparison.difference(
            self._work, list(slots.values()), self._surplus, is_over=self._is_over
        )

    def _trial(self) -> HoldoutTrial:
        entered, held_out, keys = self._drawn
        assessed, terms = self.record.log.events(Assessed), np.zeros((2, len(entered)))
        dearest = assessed.miss + assessed.by_class["miss"].max(axis=1, initial=0)
        terms[:, assessed.case] = assessed.probability, dearest
        units = pd.factorize(keys[entered])[0]
        columns = self.record.reading.losses, *terms, self._reviews.reach
        loss, probability, miss, reach = (column[entered] for column in columns)
        return HoldoutTrial(held_out[entered], units, loss, probability, miss, reach)

    @property
    def _surplus(self) -> Floats:
        """What each review stopped beyond what the costs assume, where its loss is known."""
        return np.nan_to_num(self._reviews.assumed_loss - self.record.reading.losses)

    @cached_property
    def _reviews(self) -> _Reviews:
        size = len(self.record.period.ids)
        reviews = _Reviews(np.zeros(size), np.full(size, np.nan))
        for day in self.record.days:
            made = self._work.where(self._work.is_review & (self._work.time == day.time))
            problem, cases = day.problem, day.cases.searchsorted(made.case)
            analysts = day.run.day.roster.positions(self.record.period.analysts)[made.analyst]
            caught = problem.team.reviewer(analysts, cases).catch_rate
            left = 1.0 if problem.aging is None else problem.aging.share_left()[cases]
            reviews.reach[made.case] = caught * left
            costs = problem.costs.knowing(self.record.reading.classes[day.cases])
            stopped = caught * pick(costs.effectiveness, cases)
            reviews.assumed_loss[made.case] = pick(costs.miss, cases) * (1 - stopped)
        return reviews

    @cached_property
    def _work(self) -> Action:
        return Action.joined([self.record.log.actions, self.record.log.events(Unreported)])

    @cached_property
    def _drawn(self) -> _Draw:
        size = len(self.record.period.ids)
        (entered, held_out), keys = np.zeros((2, size), dtype=bool), np.empty(size, dtype=object)
        for day in self.days:
            if (draw := day.plan.withheld) is not None:
                entered[day.cases] |= draw.entered
                held_out[day.cases] |= draw.held_out
                keys[day.cases[draw.entered]] = draw_keys(day.problem, draw.entered)
        return _Draw(entered, held_out, keys)
