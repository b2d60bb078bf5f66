"""What an experiment's days show: the arms' difference, and what a review stops."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from planner.commands.results.baseline import followed_throughout
from planner.commands.results.events import Record, WorkedDay
from planner.core.arrays import Floats, pick
from planner.core.errors import InputError, quoted
from planner.core.randomisation import Rota, ScheduledDay, check_unchanged
from planner.core.scenario.experiment import Experiment
from planner.policies.choice import chosen_policy
from planner.policies.withholding import draw_keys
from planner.replay.experiment.findings import ExperimentFindings, Observed, worked
from planner.replay.log import Action
from planner.solver.model import Settings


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
        scenario = self.days[0].run.as_planned

        def replay(arm: str) -> Action:
            return followed_throughout(chosen_policy(arm, scenario, Settings()), self.record)

        return ExperimentFindings.of(
            self.design,
            self._observed(),
            self._slots(Rota.of(self.design, scenario)),
            replay,
            days=len(self.days),
            is_over=self._is_over,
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

    def _slots(self, rota: Rota) -> dict[datetime.date, ScheduledDay]:
        arms, slots = self.design.arms, {}
        for run in (day.run for day in self.days):
            if arms and run.day.date and (slot := rota.slot(run.day.date)):
                if run.policy != arms[slot.arm]:
                    raise InputError(
                        f"{run.source} followed {quoted(run.policy)}, and its day's arm is "
                        f"{quoted(arms[slot.arm])}. Leave that run out."
                    )
                slots[run.day.date] = slot
        return slots

    def _observed(self) -> Observed:
        reading, size = self.record.reading, len(self.record.period.ids)
        (entered, held_out), keys = np.zeros((2, size), dtype=bool), np.empty(size, dtype=object)
        for day in self.days:
            if (draw := day.plan.withheld) is not None:
                entered[day.cases] |= draw.entered
                held_out[day.cases] |= draw.held_out
                keys[day.cases[draw.entered]] = draw_keys(day.problem, draw.entered)
        return Observed(
            self.record.log,
            reading.labels.label,
            reading.classes,
            reading.losses,
            *self._reviews(),
            held_out,
            entered,
            pd.Index(keys[entered]),
        )

    def _reviews(self) -> tuple[Floats, Floats]:
        """Each one's reach, and the loss that the costs assume it to leave."""
        record, work = self.record, worked(self.record.log)
        size = len(record.period.ids)
        reach, assumed_loss = np.zeros(size), np.full(size, np.nan)
        for day in record.days:
            made = work.where(work.is_review & (work.time == day.time))
            problem, cases = day.problem, day.cases.searchsorted(made.case)
            analysts = day.run.day.roster.positions(record.period.analysts)[made.analyst]
            caught = problem.team.reviewer(analysts, cases).catch_rate
            left = 1.0 if problem.aging is None else problem.aging.share_left()[cases]
            reach[made.case] = caught * left
            costs = problem.costs.knowing(record.reading.classes[day.cases])
            stopped = caught * pick(costs.effectiveness, cases)
            assumed_loss[made.case] = pick(costs.miss, cases) * (1 - stopped)
        return reach, assumed_loss
