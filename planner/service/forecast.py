"""What the service has learned before today: probabilities, arrivals and the tuned policy."""

import datetime
import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import Self

import numpy as np

from planner.calibration import Calibrator, HistoryWindow
from planner.calibration.window import calibrate_before
from planner.core.arrays import Floats
from planner.core.cases import Cases
from planner.core.errors import InputError, quoted
from planner.core.handover import due_times
from planner.core.problem import Problem
from planner.core.randomisation import arm_on
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.timetable import Timetable, as_date
from planner.files.case_file import load_history
from planner.live.bid_price import Live
from planner.live.demand import RECENT_DAYS
from planner.live.stream import Stream
from planner.policies.choice import ByFormula, Chosen, chosen_policy
from planner.policies.outlook import recent_arrivals
from planner.policies.simple import Threshold
from planner.replay.day import probability_of
from planner.replay.tuning import Tuner, audit_rate
from planner.service.reading import Reader, read_upload
from planner.service.records import Case
from planner.service.store import Tables
from planner.solver.model import Settings

_logger = logging.getLogger(__name__)

_MOST_PAST_CASES = 100_000
"""Of the stored ones. Only whole days are taken, and at least one."""


@dataclass(frozen=True, eq=False)
class QueueForecast:
    saved: Scenario
    reader: Reader
    arms: Mapping[str, Chosen]
    """Of an experiment, by their text."""
    calibration: Calibrator | None
    given: Cases | None
    """The cases of the history file."""
    past: Cases | None = None
    """The latest stored days."""

    @classmethod
    def of(cls, scenario: Scenario, history: tuple[str, bytes] | None) -> Self:
        """As in a backtest, a probability that the scenario states is not calibrated again."""
        arms = _arms(scenario)
        reader = Reader(scenario, [column for arm in arms.values() for column in arm.columns])
        saved, scenario = scenario, reader.scenario
        if history is None:
            return cls(saved, reader, arms, None, None)
        calibrates = scenario.stated_probability is None
        known = load_history(read_upload(*history, scenario), scenario, need_labels=calibrates).data
        fitted = calibrate_before(None, known, HistoryWindow(), scenario) if calibrates else None
        return cls(saved, reader, arms, fitted, known.cases)

    @property
    def scenario(self) -> Scenario:
        """As it was saved, but in UTC if it names no time zone."""
        return self.reader.scenario

    def with_past(self, tables: Tables, today: int) -> Self:
        """Stored cases that the scenario cannot cost are no reason to stop, and are left out."""
        if not (self.scenario.deadline or self.scenario.backlog):
            return self
        recent, first, total = "(closed IS NULL OR closed >= ?) AND day >= ? AND day < ?", today, 0
        counts = f"SELECT day, count(*) FROM cases WHERE {recent} GROUP BY day ORDER BY day DESC"
        start = today - RECENT_DAYS
        for day, count in tables.run(counts, start, start, today).fetchall():
            if total and total + count > _MOST_PAST_CASES:
                break
            first, total = day, total + count
        stored = sorted(tables.cases(recent, first, first, today), key=attrgetter("id"))
        try:
            learned = replace(self, past=self.reader.cases(stored) if stored else None)
            learned.prepare()
        except Exception as error:
            _logger.warning("The stored cases are not used to forecast arrivals. %s", error)
            return replace(self, past=None)
        return learned

    def prepare(self) -> None:
        """Tune now, so that no request waits for it. Raise unless earlier days can be costed."""
        if self.scenario.deadline:
            self.live  # noqa: B018
        elif self.scenario.backlog and self.recent is not None:
            self.check(self.recent)

    def arm(self, day: int) -> Chosen | None:
        """The policy that an experiment sets for this day, unless that is the usual one."""
        text = arm_on(as_date(day), self.scenario) or self.after_the_arms(day)
        return None if text is None or self.arms[text].is_live else self.arms[text]

    def after_the_arms(self, day: int) -> str | None:
        """Once an experiment is over: the usual policy if that was tested, or else its first."""
        experiment = self.scenario.experiment
        if not (experiment and experiment.arms_ended_before(as_date(day))):
            return None
        return max(self.arms, key=lambda text: self.arms[text].is_live)

    def probability(self, cases: Cases) -> Floats:
        return probability_of(cases, self.scenario, self.calibration)

    def check(self, cases: Cases) -> None:
        """Raise unless every formula has a value for each of these cases."""
        probability, timetable = self.probability(cases), Timetable(self.scenario)
        if self.scenario.deadline:
            Stream.of(cases, timetable, probability)
        else:
            Problem.of(cases, self.scenario, probability, datetime.date.today())

    def unplanned(self, stored: list[Case], now: int) -> list[Case]:
        """New cases for which no policy could answer. They are checked all the same, and held."""
        cases = self.reader.cases(stored)
        try:
            self.check(cases)
        except InputError:
            raise
        except Exception:
            _logger.exception("New cases could not be checked against the formulas.")
        if self.scenario.deadline is None:
            return stored
        dues = due_times(Scope(cases, self.scenario)).astype(np.int64).tolist()
        # One that is overdue gets its time from now, or it would go through unseen at once.
        return [
            case._replace(due=due if due > now else now + due - case.arrived)
            for case, due in zip(stored, dues, strict=True)
        ]

    @cached_property
    def earlier(self) -> Cases | None:
        """Arrivals on earlier days."""
        given, past = self.given, self.past
        if given is None or given.dates is None or past is None:
            return past if given is None or given.dates is None else given
        past = replace(past, columns={column: past.columns[column] for column in given.columns})
        return Cases.joined([given.take(np.flatnonzero(~given.ids.isin(past.ids))), past])

    @cached_property
    def recent(self) -> Cases | None:
        return None if self.earlier is None else recent_arrivals(self.earlier)

    @cached_property
    def live(self) -> tuple[Live, float]:
        """The policy under a deadline, and the audit's rate."""
        earlier = self.reader.cases([]) if self.earlier is None else self.earlier
        stream = Stream.of(earlier, Timetable(self.scenario), self.probability(earlier))
        rate = audit_rate(stream)
        policy = Tuner(replace(stream, audit_rate=rate)).live()
        # With nothing to say how long cases usually have, the most valuable goes first.
        return policy if policy.usual_gain else replace(policy, usual_room=math.inf), rate


def _arms(scenario: Scenario) -> dict[str, Chosen]:
    arm_on(datetime.date.today(), scenario)  # It refuses arms that have no start.
    texts = scenario.experiment.arms or () if scenario.experiment else ()
    arms = {text: chosen_policy(text, scenario, Settings()) for text in texts}
    for text, arm in arms.items():
        if scenario.deadline and not (arm.is_live or isinstance(arm.policy, Threshold | ByFormula)):
            raise InputError(
                f"experiment.arms: {quoted(text)} plans a whole day, which under a `deadline` "
                "nobody knows in advance. Name `live`, a threshold or a formula."
            )
    return arms
