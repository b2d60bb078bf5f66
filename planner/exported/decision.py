"""A rule's whole decision, from a case's cells to its action, as one program.

A value that is unknown or out of range, which would stop a replay, gets its case held.
"""

import math
import operator
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, cast

import numpy as np

from planner.core.arrays import EVERY
from planner.core.cases import Column
from planner.core.formula.arithmetic import entry_of
from planner.core.formula.dates import DAY_OF, HOUR_OF_WEEK
from planner.core.formula.tape import Tape
from planner.core.formula.term import Term, apply, joined, where
from planner.core.formula.text import name_of
from planner.core.scenario import WEEKDAYS
from planner.core.timetable import Timetable
from planner.exported.definition import Definition
from planner.files.arrival_times import FROM_THE_TIME
from planner.live.price_rule import pays
from planner.live.recorder import Recorder
from planner.live.stream import Arrival, counted_rules, forbidding_rules, requiring_rules

Action = Literal["pass", "review", "block"]
Reason = Literal["required", "forbidden", "incomplete", "worth_review", "not_worth_review"]

OUTCOMES: tuple[tuple[Action, Reason], ...] = (
    ("review", "required"),
    ("review", "incomplete"),
    ("review", "worth_review"),
    ("pass", "forbidden"),
    ("block", "forbidden"),
    ("pass", "not_worth_review"),
    ("block", "not_worth_review"),
)
REQUIRED_PRIORITY = 1e18
"""Above any saving a minute, and still a number that JSON and SQL can hold."""
ARRIVAL = Column("", "time")
"""When the case arrived, on the clocks of the scenario's zone."""

_AT_HOUR = {"hour": list(range(24)) * 7, "weekday": [day for day in range(7) for _ in range(24)]}


def decision_tape(definition: Definition, segment: str | None = None) -> Tape:
    """It gives a position in `OUTCOMES`, and a priority. A `segment` leaves out the others."""
    return Tape([term.program for term in _RuleRecorder(definition, segment).decision()])


class _RuleRecorder(Recorder):
    """It reads a case by the history's own headers, and the hour from its time of arrival."""

    def __init__(self, definition: Definition, segment: str | None) -> None:
        timetable = Timetable(definition.scenario)
        super().__init__(timetable, definition.calibrator, segment, definition.date_columns)
        self.definition = definition

    def decision(self) -> tuple[Term, Term]:
        best, holds = self.worth, self._holds()
        required = self.covered(requiring_rules(self.scenario))
        forbidden = self.covered(forbidding_rules(self.scenario))
        priority: Any = self.definition.prices.priority(cast(Arrival, best))

        def outcome(action: Action, reason: Reason) -> int:
            return OUTCOMES.index((action, reason))

        def unreviewed(reason: Reason) -> Term:
            return where(best.blocks, outcome("block", reason), outcome("pass", reason))

        # Even where no shift could reach a case, its figures must be known for it to be let go.
        by_price = where(holds, outcome("review", "worth_review"), unreviewed("not_worth_review"))
        is_unknown = np.isnan(best.gain) | np.isnan(best.minutes) | np.isnan(best.loss)
        by_price = where(is_unknown, math.nan, by_price)
        found = where(forbidden, unreviewed("forbidden"), by_price)
        found = where(required, outcome("review", "required"), found)
        found = where(np.isnan(found), outcome("review", "incomplete"), found)
        priority = where(found == outcome("review", "worth_review"), priority, 0.0)
        return found, where(found == outcome("review", "required"), REQUIRED_PRIORITY, priority)

    def _holds(self) -> Term:
        policy = self.definition.prices
        fixed: Any = self._by_hour(np.repeat(policy.per_review, 24).tolist())
        for rule, surcharge in zip(counted_rules(self.scenario), policy.surcharges, strict=True):
            if surcharge:
                fixed = fixed + where(self.covered([rule]), surcharge, 0.0)
        verdicts, worth = [], self.worth
        for kind, prices in enumerate(policy.per_minute):
            handles, gain = self.terms.team.handles.at(kind, EVERY), worth.gains[kind]
            is_open = self._by_hour([float(each < math.inf) for each in prices]) > 0
            price = self._by_hour([each if each < math.inf else 0.0 for each in prices])
            verdicts.append(is_open & handles & pays(gain, worth.handling[kind], price, fixed))
        return joined(operator.or_, verdicts, False)

    def _by_hour(self, numbers: Sequence[float]) -> Term:
        """A number that is the same all week needs no time of arrival."""
        return apply(entry_of(numbers), self._hour) if len(set(numbers)) > 1 else Term(numbers[0])

    @cached_property
    def _hour(self) -> Term:
        return apply(HOUR_OF_WEEK, ARRIVAL)

    def column(self, column: Column) -> Term:
        name, kind, or_dates = column
        columns = self.definition.columns
        if name not in columns and name in FROM_THE_TIME:
            if kind == "number":
                return self._by_hour([float(each) for each in _AT_HOUR[name]])
            names = [WEEKDAYS[each] if name == "weekday" else str(each) for each in _AT_HOUR[name]]
            return apply(name_of(names), self._hour)
        header = columns.get(name, name)
        if kind in ("date", "time") or (or_dates and name in self.date_columns):
            is_arrival = header == columns.get(self.scenario.columns.date)
            time = ARRIVAL if is_arrival else Column(header, "time")
            return apply(DAY_OF, time) if kind == "date" else Term(time)
        return Term(Column(header, kind))
