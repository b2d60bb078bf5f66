"""The day to plan: which one, its open cases, and their probabilities."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from planner.calibration import Calibrator
from planner.core.accounting import RowCount
from planner.core.arrays import Bools, Ints
from planner.core.backlog import Aging
from planner.core.cases import Cases
from planner.core.classes import Forecast
from planner.core.errors import InputError, parameter
from planner.core.escalation import Escalations
from planner.core.problem import Problem
from planner.core.roster import Roster, roster_on
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.intake.seen import Seen
from planner.intake.sorting import Intake
from planner.intake.stray_dates import latest_day
from planner.policies.backlog import with_mandates_that_fit
from planner.policies.outlook import Outlook


class Spent(NamedTuple):
    """A review that is done, as it bears on the shifts that are still to be planned."""

    analyst: str
    day: int
    """On which its shift starts, counted from 1970."""
    end: float
    minutes: float
    rules: Sequence[str]
    """Those that count it."""


@dataclass(frozen=True)
class Day:
    """All that a plan is made from. To try another scenario, replace it and build the problem."""

    cases: Cases
    """Those that are open today."""
    scenario: Scenario
    date: datetime.date | None = None
    absent: tuple[str, ...] = ()
    calibration: Calibrator | None = None
    earlier: Cases | None = None
    """Arrivals on earlier days, from which a backlog estimates those to come."""
    intake: Intake | None = None
    """Where the day was chosen from rows that were read."""
    seen: Seen = field(default_factory=Seen)
    """The earlier cases that are not open today, which a later file may repeat."""
    now: float | None = None
    """Under a deadline, no review starts before this, in seconds since 1970. None: midnight."""
    spent: Sequence[Spent] = ()
    """Under a deadline, an earlier run's reviews in shifts that reach into this day."""
    escalations: Escalations = field(default_factory=Escalations, kw_only=True)

    @property
    def rows(self) -> RowCount:
        return self.intake.rows if self.intake else RowCount(len(self.cases), len(self.cases))

    def after(self, intake: Intake) -> Self:
        return replace(self, intake=intake).warning(*intake.warnings())

    def having_finished(self, cases: Bools) -> Self:
        """A review that is done will not be escalated, and so needs no time kept for that."""
        if not self.scenario.escalates:
            return self
        return replace(self, escalations=replace(self.escalations, finished=self.cases.ids[cases]))

    def warning(self, *sentences: str) -> Self:
        """With more to say about its cases."""
        warnings = (*self.cases.warnings, *sentences)
        return replace(self, cases=replace(self.cases, warnings=warnings))

    @property
    def has_probabilities(self) -> bool:
        return self.calibration is not None or self.scenario.stated_probability is not None

    @cached_property
    def roster(self) -> Roster:
        return roster_on(self.date, self.scenario, self.absent)

    def check_calibration_suits(self, scenario: Scenario) -> None:
        """A calibration holds only for the score that it was fitted on."""
        if self.calibration is not None:
            self.calibration.check_suits(scenario)

    def probability(self, cases: Cases) -> Forecast:
        return probability_of(cases, self.scenario, self.calibration)

    def problem(self) -> Problem:
        return self.looking_ahead(self.as_given())

    def as_given(self) -> Problem:
        """With a backlog's cases aged, but no thought yet for the days to come."""
        probability = self.probability(self.cases)
        reported = replace(self.escalations, now=self.now)
        return Problem.of(self.cases, self.scenario, probability, self.date, self.absent, reported)

    def looking_ahead(self, problem: Problem, until: float = math.inf) -> Problem:
        """With a backlog, weigh each review today against one on a later day."""
        return self.with_outlook(problem, until).looking_ahead()

    def with_outlook(self, problem: Problem, until: float = math.inf) -> Problem:
        """As every policy meets it: mandatory cases that must wait are postponed."""
        if (aging := problem.aging) is None:
            return problem
        problem = with_mandates_that_fit(problem, until)
        outlook = Outlook(problem, aging, self.earlier, self.probability, until)
        return replace(problem, outlook=cache(outlook.waiting_values))


def probability_of(cases: Cases, scenario: Scenario, calibration: Calibrator | None) -> Forecast:
    """With classes, it has a column for each."""
    if calibration is not None:
        return calibration.forecast(cases, scenario)
    if (stated := Scope(cases, scenario).forecast()) is None:
        how = "a `probability` for each class" if scenario.classes else "`probability: score`"
        raise InputError(
            "This needs probabilities, and a score is never assumed to be one. If yours is "
            f"calibrated, say so with {how} in the scenario. If not, pass "
            f"labelled earlier cases with {parameter('history')}."
        )
    return stated


def choose_day(
    cases: Cases, scenario: Scenario, date: datetime.date | None
) -> tuple[datetime.date | None, Ints]:
    """The day to plan, and the cases that are open on it."""
    if not len(cases):
        return date or datetime.date.today(), np.arange(0)
    if cases.dates is None:
        return date, np.arange(len(cases))
    first, last = cases.dates.min().item(), cases.dates.max().item()
    today = date or latest_day(cases, scenario)
    if date is None and first != last and scenario.backlog is None:
        raise InputError(
            f"{cases.source} holds several days, from {first} to {last}. Choose one with "
            f"{parameter('date')}."
        )
    chosen = open_on(today, cases, scenario)
    if not len(chosen):
        raise InputError(
            f"{cases.source} has no cases for {today}. Choose a {parameter('date')} that is in "
            f"the file, from {first} to {last}."
        )
    return today, chosen


def open_on(day: datetime.date, cases: Cases, scenario: Scenario) -> Ints:
    """The day's arrivals and, with a backlog, the earlier cases that have not expired."""
    if scenario.backlog is None:
        return np.flatnonzero(cases.dates == np.datetime64(day))
    return np.flatnonzero(Aging.of(scenario.backlog, Scope(cases, scenario), day).is_open)
