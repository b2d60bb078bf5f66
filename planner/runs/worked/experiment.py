"""What an experiment's days show: the arms' difference, and what a review stops."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from planner.core.errors import InputError, parameter, quoted
from planner.core.randomisation import Rota, ScheduledDay, check_unchanged
from planner.core.scenario.differences import differences
from planner.core.scenario.experiment import Experiment
from planner.policies.choice import chosen_policy
from planner.policies.withholding import draw_keys
from planner.replay.experiment.findings import ExperimentFindings, Observed
from planner.replay.log import Action
from planner.runs.worked.baseline import followed_throughout
from planner.runs.worked.events import Record, WorkedDay
from planner.solver.model import Settings

_MOST_LISTED = 3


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

    def warnings(self) -> Iterator[str]:
        runs = [day.run for day in self.days]
        for earlier, run in pairwise(runs):
            if changed := differences([earlier.as_planned, run.as_planned]):
                yield (
                    f"During the experiment, {_listed(list(changed))} changed on {run.day.date}. "
                    "Its figures are a mean over the days before and after. To value them all at "
                    f"the same costs, give {parameter('scenario')}."
                )
                break
        missing = [str(date) for date in self._without_a_run if not self._is_to_come(date)]
        if missing and self.design.arms:
            yield (
                f"The experiment has no run for {_listed(missing)}. If any such day was worked, "
                "add its run: leaving days out by choice can make either arm win."
            )
        if runs[-1].day.scenario.experiment not in (None, self.design):
            yield "The experiment is reported on as it was planned, whatever is set for it here."

    @property
    def _is_over(self) -> bool:
        return not any(map(self._is_to_come, self._without_a_run))

    def _is_to_come(self, date: datetime.date) -> bool:
        return bool(np.datetime64(date) > self.record.reports.as_of)

    @cached_property
    def _without_a_run(self) -> list[datetime.date]:
        """The experiment's days, but for weekdays that were never worked."""
        start, dates = self.design.start, {d.run.day.date for d in self.days if d.run.day.date}
        if start is None or not dates:
            return []
        weekdays = {date.weekday() for date in dates}
        days = range(self.design.days or (max(dates) - start).days)
        every = (start + datetime.timedelta(days=day) for day in days)
        return [date for date in every if date.weekday() in weekdays and date not in dates]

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
                own = draw_keys(day.problem.cases, day.problem.scenario, draw.entered)
                keys[day.cases[draw.entered]] = own
        return Observed(
            self.record.log,
            reading.labels.label,
            reading.classes,
            self.record.stops,
            held_out,
            entered,
            pd.Index(keys[entered]),
        )


def _listed(names: Sequence[str]) -> str:
    others = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {others:,} more" * (others > 0)
