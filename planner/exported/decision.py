"""A rule's whole decision, from a case's cells to its action, as one program.

The cost table, the calibration and the policy are run on `Term`s, which record them. A value that
is unknown or out of range, which would stop a replay, stays unknown here and gets its case held.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from planner.calibration import Calibrator
from planner.core.arrays import EVERY, ROUNDING
from planner.core.cases import Column
from planner.core.costs import CostTable, Reviewer
from planner.core.formula import Formula, Role
from planner.core.formula.arithmetic import entry_of, within
from planner.core.formula.dates import DAY_OF, HOUR_OF_WEEK
from planner.core.formula.tape import Tape
from planner.core.formula.term import Term, apply, joined, where
from planner.core.formula.text import name_of, spelt_as
from planner.core.roster import Allowance, Shift
from planner.core.scenario import WEEKDAYS, Analyst
from planner.core.scenario.values import LARGEST
from planner.core.scope import Scope, stated_classes
from planner.core.team import terms_of
from planner.core.timetable import Timetable
from planner.exported.definition import Definition
from planner.files.arrival_times import FROM_THE_TIME
from planner.live.price_rule import pays
from planner.live.stream import LEAST_MINUTES, Arrival, counted_rules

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
    return Tape([term.program for term in _Recorder(definition, segment).decision()])


class _Review(NamedTuple):
    """By one kind of analyst. Its gain and minutes may be unknown where they do not handle it."""

    handles: Any
    gain: Any
    minutes: Any


class _Recorder:
    """It serves as a `Scope` whose results are terms."""

    def __init__(self, definition: Definition, segment: str | None) -> None:
        self.definition, self.scenario, self.segment = definition, definition.scenario, segment
        self._terms: dict[object, Term] = {}

    def decision(self) -> tuple[Term, Term]:
        scenario, policy = self.scenario, self.definition.prices
        reviews = [self._review(role) for role in Timetable(scenario).kinds]
        gains = (where(each.handles, each.gain, -math.inf) for each in reviews)
        minutes = (where(each.handles, each.minutes, math.inf) for each in reviews)
        best = SimpleNamespace(
            gain=joined(np.maximum, gains, -math.inf),
            minutes=np.maximum(joined(np.minimum, minutes, math.inf), LEAST_MINUTES),
            loss=self._loss,
        )
        holds, blocks = self._holds(reviews), self._unreviewed > 0
        required, forbidden = self._covered("all"), self._covered("none")
        priority: Any = policy.priority(cast(Arrival, best))

        def outcome(action: Action, reason: Reason) -> int:
            return OUTCOMES.index((action, reason))

        def unreviewed(reason: Reason) -> Term:
            return where(blocks, outcome("block", reason), outcome("pass", reason))

        # Even where no shift could reach a case, its figures must be known for it to be let go.
        by_price = where(holds, outcome("review", "worth_review"), unreviewed("not_worth_review"))
        is_unknown = np.isnan(best.gain) | np.isnan(best.minutes) | np.isnan(best.loss)
        by_price = where(is_unknown, math.nan, by_price)
        found = where(forbidden, unreviewed("forbidden"), by_price)
        found = where(required, outcome("review", "required"), found)
        found = where(np.isnan(found), outcome("review", "incomplete"), found)
        priority = where(found == outcome("review", "worth_review"), priority, 0.0)
        return found, where(found == outcome("review", "required"), REQUIRED_PRIORITY, priority)

    def number(
        self,
        formula: Formula,
        path: str,
        low: float = 0.0,
        high: float = math.inf,
        where: Any = None,
    ) -> Term:
        if (key := (formula, low, high)) not in self._terms:
            check = within(max(low, -LARGEST), min(high, LARGEST), ROUNDING)
            self._terms[key] = apply(check, self._term(formula, "number"))
        return self._terms[key]

    def condition(self, formula: Formula, path: str) -> Term:
        return self._term(formula, "flag")

    def _holds(self, reviews: Sequence[_Review]) -> Term:
        policy = self.definition.prices
        fixed: Any = self._by_hour(np.repeat(policy.per_review, 24).tolist())
        for rule, surcharge in zip(counted_rules(self.scenario), policy.surcharges, strict=True):
            if surcharge:
                fixed = fixed + where(self._matches(rule.where), surcharge, 0.0)
        verdicts = []
        for (handles, gain, minutes), prices in zip(reviews, policy.per_minute, strict=True):
            is_open = self._by_hour([float(each < math.inf) for each in prices]) > 0
            price = self._by_hour([each if each < math.inf else 0.0 for each in prices])
            verdicts.append(is_open & handles & pays(gain, minutes, price, fixed))
        return joined(operator.or_, verdicts, False)

    def _review(self, role: Analyst) -> _Review:
        shift = Shift(role.name, role, Allowance())
        handles, effort, *own = map(Term, terms_of(shift, self.scenario, cast(Scope, self)))
        saving = self._costs.of_review(EVERY, Reviewer(*cast(Any, own)))
        gain = saving.weighted(self._probability) - self._unreviewed
        return _Review(handles, gain, effort / role.speed)

    @cached_property
    def _costs(self) -> CostTable:
        return CostTable.of(self.scenario, cast(Scope, self), self._class_shares())

    @cached_property
    def _probability(self) -> Any:
        if (calibrator := self.definition.calibrator) is None:
            stated = cast(Formula, self.scenario.stated_probability)
            return self.number(stated, "probability", high=1)
        return self._by_segment(lambda name: [calibrator.of_scores(self._score, name)])[0]

    def _class_shares(self) -> list[Any] | None:
        """None where they are as the scenario states them."""
        if not (mix := self.definition.calibrator and self.definition.calibrator.classes):
            return None
        stated = stated_classes(cast(Scope, self))
        return self._by_segment(lambda name: mix.shares(self._score, stated, name))

    def _by_segment(self, of: Callable[[str], list[Any]]) -> list[Any]:
        """What the calibration gives for each case's own segment."""
        calibrator = cast(Calibrator, self.definition.calibrator)
        if self.segment is not None or calibrator.by is None:
            return of(self.segment or "")
        values = of("")
        for name in calibrator.segments or ():
            is_its = apply(spelt_as(name), self._read(Column(calibrator.by, "text")))
            values = [where(is_its, *pair) for pair in zip(of(name), values, strict=True)]
        return values

    @cached_property
    def _score(self) -> Any:
        return self._read(Column(self.scenario.columns.score, "number"))

    @cached_property
    def _unreviewed(self) -> Any:
        if self.scenario.auto_block is None:
            return Term(0.0)
        blocking = np.maximum(self._costs.of_block(EVERY).weighted(self._probability), 0)
        return where(self._matches(self.scenario.auto_block), blocking, 0.0)

    @cached_property
    def _loss(self) -> Any:
        expiry: Any = self.number(self.scenario.costs.expiry or Formula(0), "costs.expiry")
        return 0.0 - self._costs.of_expiry(EVERY, expiry).weighted(self._probability)

    def _covered(self, demand: str) -> Term:
        rules = (rule for rule in self.scenario.rules if rule.review == demand)
        return joined(operator.or_, (self._matches(rule.where) for rule in rules), False)

    def _matches(self, condition: Formula | None) -> Term:
        return Term(True) if condition is None else self._term(condition, "flag")

    def _by_hour(self, numbers: Sequence[float]) -> Term:
        """A number that is the same all week needs no time of arrival."""
        return apply(entry_of(numbers), self._hour) if len(set(numbers)) > 1 else Term(numbers[0])

    @cached_property
    def _hour(self) -> Term:
        return apply(HOUR_OF_WEEK, ARRIVAL)

    def _term(self, formula: Formula, role: Role) -> Term:
        if (key := (formula, role)) not in self._terms:
            program = formula.program(role, formula.names.intersection(self.scenario.assumptions))
            holds_dates = self.definition.date_columns.__contains__
            self._terms[key] = Term.of(program, self._read, self.scenario.lookup, holds_dates)
        return self._terms[key]

    def _read(self, column: Column) -> Term:
        name, kind, or_dates = column
        columns = self.definition.columns
        if assumption := self.scenario.assumptions.get(name):
            return Term(assumption.value)
        if name not in columns and name in FROM_THE_TIME:
            if kind == "number":
                return self._by_hour([float(each) for each in _AT_HOUR[name]])
            names = [WEEKDAYS[each] if name == "weekday" else str(each) for each in _AT_HOUR[name]]
            return apply(name_of(names), self._hour)
        header = columns.get(name, name)
        if kind in ("date", "time") or (or_dates and name in self.definition.date_columns):
            is_arrival = header == columns.get(self.scenario.columns.date)
            time = ARRIVAL if is_arrival else Column(header, "time")
            return apply(DAY_OF, time) if kind == "date" else Term(time)
        return Term(Column(header, kind))
