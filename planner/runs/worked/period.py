"""The runs that were worked, as one period with one list of cases."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from planner.core.accounting import RowCount
from planner.core.arrays import Ints
from planner.core.cases import Cases
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import Scenario
from planner.core.sources import Overrides, ScenarioSource
from planner.files.id_column import require_own_ids, stored_cells
from planner.files.joining import spelt_like
from planner.replay.day import Day
from planner.replay.log import Times, undated_day
from planner.runs.resumed import with_leavers
from planner.runs.saved import SavedRun, changed_day


@dataclass(frozen=True)
class Period:
    runs: Sequence[SavedRun]
    """In order of date."""

    @classmethod
    def of(cls, named: Sequence[SavedRun], scenario: ScenarioSource, overrides: Overrides) -> Self:
        """A replan stands in for the runs that it came from."""
        replaced = {digest for run in named for digest in run.lineage[:-1]}
        distinct = {run.digest: run for run in named if run.digest not in replaced}
        runs = sorted(
            _without_repeats(list(distinct.values())),
            key=lambda run: run.day.date or datetime.date.min,
        )
        days = [_at_other_costs(run.day, scenario, overrides) for run in runs]
        days = [replace(day, cases=spelt_like(days[0].cases, day.cases)) for day in days]
        runs = [run.revalued(day) for run, day in zip(runs, days, strict=True)]
        if len({run.lineage[0] for run in runs}) > 1:
            require_own_ids("A report on several days", *(day.cases for day in days))
        for first, second in combinations(runs, 2):
            _check_compatible(first, second)
        return cls(runs)

    @property
    def scenario(self) -> Scenario:
        """The latest."""
        return self.runs[-1].day.scenario

    @cached_property
    def ids(self) -> pd.Index:
        """Of every case, in order."""
        first, *later = (run.day.cases.ids for run in self.runs)
        return first.append(later).unique().sort_values() if later else first

    @cached_property
    def positions(self) -> list[Ints]:
        """For each run, where its cases stand in `ids`."""
        if len(self.runs) == 1:
            return [np.arange(len(self.ids))]
        return [self.ids.get_indexer(run.day.cases.ids) for run in self.runs]

    @cached_property
    def analysts(self) -> list[str]:
        return list(dict.fromkeys(name for run in self.runs for name in run.day.roster.names))

    @cached_property
    def dates(self) -> list[datetime.date | None]:
        """Of each run. One with no date is the day before the run that it was carried into."""

        def date_of(run: SavedRun) -> datetime.date | None:
            if run.day.date is None and (later := self.successor(run)) and later.day.date:
                return later.day.date - datetime.timedelta(days=1)
            return run.day.date

        return list(map(date_of, self.runs))

    @cached_property
    def times(self) -> Times:
        starts = (date or undated_day(position) for position, date in enumerate(self.dates))
        return np.array(list(starts), "datetime64[s]")

    @cached_property
    def cases(self) -> list[Cases]:
        """Each run's. Those with no dates take their run's."""
        return [
            run.day.cases.dated(date, run.day.scenario.columns.date) if date else run.day.cases
            for run, date in zip(self.runs, self.dates, strict=True)
        ]

    def successor(self, run: SavedRun) -> SavedRun | None:
        """The run that this one was carried into."""
        return next((later for later in self.runs if later.carried_from in run.lineage), None)

    @property
    def after_gaps(self) -> list[datetime.date]:
        """The later days that were carried from a run that is not here."""
        here = {None, *(digest for run in self.runs for digest in run.lineage)}
        dates = (run.day.date for run in self.runs if run.carried_from not in here)
        return [date for date in dates if date and date != self.runs[0].day.date]

    @property
    def wages(self) -> float | None:
        """Of everyone who was on shift or made a review. None where no `daily_cost` is stated."""
        shifts = [
            (shift.role.daily_cost, shift.present or at in run.evaluation.problem.done.analysts)
            for run in self.runs
            for at, shift in enumerate(run.day.roster.shifts)
        ]
        stated = [wage * worked for wage, worked in shifts if wage is not None]
        return float(sum(stated)) if stated else None

    @property
    def rows(self) -> RowCount:
        """A case that was carried from run to run is still one row of the user's."""
        return RowCount(len(self.ids), len(self.ids))


def _without_repeats(runs: Sequence[SavedRun]) -> list[SavedRun]:
    """Runs that differ only in who made them and when are one. Any that was carried on is kept."""
    carried, kept = {run.carried_from for run in runs}, list[SavedRun]()
    for run in sorted(runs, key=lambda run: carried.isdisjoint(run.lineage)):
        if not any(_is_repeat(run, other) for other in kept):
            kept.append(run)
    return [run for run in runs if any(run is other for other in kept)]


def _is_repeat(run: SavedRun, other: SavedRun) -> bool:
    def settings(day: Day) -> tuple[object, ...]:
        return day.scenario, day.absent, day.calibration and day.calibration.to_dict()

    one, two = run.day.cases, other.day.cases
    return (
        run.day.date == other.day.date
        and settings(run.day) == settings(other.day)
        and run.state.equals(other.state)
        and stored_cells(one).equals(stored_cells(two))
    )


def _at_other_costs(day: Day, scenario: ScenarioSource, overrides: Overrides) -> Day:
    """A replan may have put people on the roster, off duty, whom no scenario file has."""
    if scenario is None and not overrides:
        return day
    changed = changed_day(day, scenario, overrides)
    off_duty = [shift for shift in day.roster.shifts if not shift.present]
    return changed_day(changed, with_leavers(changed.scenario, day.scenario, off_duty), None)


def _check_compatible(first: SavedRun, second: SavedRun) -> None:
    both = f"{first.source} and {second.source}"
    if first.day.scenario.currency != second.day.scenario.currency:
        raise InputError(f"{both} count in different currencies. Take them one at a time.")
    if first.day.scenario.class_names != second.day.scenario.class_names:
        raise InputError(
            f"{both} have different `classes`, so one label cannot speak for both. Take them one "
            f"at a time, or value both under one {parameter('scenario')}."
        )
    one, other = first.day.cases, second.day.cases
    positions = other.ids.get_indexer(one.ids)
    if not len(shared := np.flatnonzero(positions >= 0)):
        return
    if first.day.date == second.day.date:
        raise InputError(
            f"{both} are two plans for the same day's cases. Name only the one that was worked."
        )
    if one.dates is not None and other.dates is not None:
        for case in shared[one.dates[shared] != other.dates[positions[shared]]]:
            raise InputError(
                f"{both} use the id {quoted(one.ids[case])} for cases of different dates, so an "
                "outcome could be either's. Take them one at a time."
            )
