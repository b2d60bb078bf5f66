"""A scenario's arithmetic as programs, which can run on one case or be written as SQL.

The calibration, the cost table and `Terms` are run on `Term`s, which record them. A value that is
unknown or out of range, which would stop a replay, stays unknown here.
"""

import math
import operator
from collections.abc import Callable, Collection, Iterable
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from planner.calibration import Calibrator
from planner.core.arrays import ROUNDING
from planner.core.cases import Column
from planner.core.costs import CostTable
from planner.core.formula import Formula, Role
from planner.core.formula.arithmetic import within
from planner.core.formula.term import Term, apply, joined
from planner.core.formula.text import spelt_as
from planner.core.rules import matching
from planner.core.scenario import Rule
from planner.core.scenario.values import LARGEST
from planner.core.scope import Scope, stated_classes
from planner.core.team import Team, terms_of
from planner.core.timetable import Timetable
from planner.live.stream import LEAST_MINUTES
from planner.live.terms import Terms, one_of_each_kind

_THE_CASE = np.zeros(1, np.intp)


class Worth(NamedTuple):
    """As the fields of `Arrival`."""

    gain: Any
    minutes: Any
    loss: Any
    blocks: Any
    gains: list[Any]
    handling: list[Any]
    escalations: list[tuple[Any, ...]]


class _AnyCase:
    """In place of `Cases`."""

    ids = pd.Index([""])

    def __len__(self) -> int:
        return 1


class _ByKind(list[Term]):
    """In place of a `Grid`."""

    def at(self, kind: int, _: object) -> Term:
        return self[kind]


class Recorder:
    """It serves as a `Scope` whose results are terms. A `segment` leaves out the others' curves."""

    cases = _AnyCase()

    def __init__(
        self,
        timetable: Timetable,
        calibrator: Calibrator | None,
        segment: str | None = None,
        date_columns: Collection[str] = (),
    ) -> None:
        self.timetable, self.scenario, self.scope = timetable, timetable.scenario, cast(Scope, self)
        self.calibrator, self.segment, self.date_columns = calibrator, segment, date_columns
        self.needed: list[Any] = []
        """A replay would refuse a case for which any of these is unknown."""
        self._recorded: dict[object, Term] = {}

    def number(
        self,
        formula: Formula,
        path: str,
        low: float = 0.0,
        high: float = math.inf,
        where: Any = None,
    ) -> Term:
        if (key := (formula, low, high)) not in self._recorded:
            check = within(max(low, -LARGEST), min(high, LARGEST), ROUNDING)
            self._recorded[key] = apply(check, self._term(formula, "number"))
        value: Any = self._recorded[key]
        self.needed.append(value if where is None else np.where(where, value, 0.0))
        return self._recorded[key]

    def condition(self, formula: Formula, path: str) -> Term:
        self.needed.append(truth := self._term(formula, "flag"))
        return truth

    def column(self, column: Column) -> Term:
        """How a cell of the case is had."""
        return Term(column)

    def covered(self, rules: Iterable[Rule]) -> Any:
        """Whether any of them covers the case."""
        return joined(operator.or_, (Term(matching(rule, self.scope)) for rule in rules), False)

    @cached_property
    def worth(self) -> Worth:
        terms, kinds = self.terms, range(len(self.timetable.kinds))
        gains = [Term(terms.gain(kind, _THE_CASE)) for kind in kinds]
        handling = [Term(terms.minutes(kind, _THE_CASE)) for kind in kinds]
        return Worth(
            gain=joined(np.maximum, gains, -math.inf),
            minutes=np.maximum(joined(np.minimum, handling, math.inf), LEAST_MINUTES),
            loss=Term(terms.loss(_THE_CASE)),
            blocks=Term(terms.unreviewed > 0),
            gains=gains,
            handling=handling,
            escalations=[terms.escalation(kind, _THE_CASE) for kind in terms.routes],
        )

    @cached_property
    def terms(self) -> Terms:
        scope, roster = self.scope, one_of_each_kind(self.timetable)
        rows = (map(Term, terms_of(shift, self.scenario, scope)) for shift in roster.shifts)
        speed = np.array([shift.role.speed for shift in roster.shifts])
        team = Team(roster, speed, *cast(Any, map(_ByKind, zip(*rows, strict=True))))
        costs = CostTable.of(self.scenario, scope, self._class_shares())
        return Terms.given(scope, self.timetable, costs, team, self._probability())

    @cached_property
    def score(self) -> Any:
        return self._read(Column(self.scenario.columns.score, "number"))

    def _probability(self) -> Any:
        if (calibrator := self.calibrator) is None:
            stated = cast(Formula, self.scenario.stated_probability)
            return self.number(stated, "probability", high=1)
        by_class = stated_classes(self.scope) if self.scenario.classes else []
        return self._by_segment(lambda name: [calibrator.chance(self.score, by_class, name)])[0]

    def _class_shares(self) -> list[Any] | None:
        """None where they are as the scenario states them."""
        if not (mix := self.calibrator and self.calibrator.classes):
            return None
        stated = stated_classes(self.scope)
        return self._by_segment(lambda name: mix.shares(self.score, stated, name))

    def _by_segment(self, of: Callable[[str], list[Any]]) -> list[Any]:
        """What the calibration gives for each case's own segment."""
        calibrator = cast(Calibrator, self.calibrator)
        if self.segment is not None or calibrator.by is None:
            return of(self.segment or "")
        values = of("")
        for name in calibrator.segments or ():
            is_its: Any = apply(spelt_as(name), self._read(Column(calibrator.by, "text")))
            values = [np.where(is_its, *pair) for pair in zip(of(name), values, strict=True)]
        return values

    def _term(self, formula: Formula, role: Role) -> Term:
        if (key := (formula, role)) not in self._recorded:
            program = formula.program(role, formula.names.intersection(self.scenario.assumptions))
            holds_dates = self.date_columns.__contains__
            self._recorded[key] = Term.of(program, self._read, self.scenario.lookup, holds_dates)
        return self._recorded[key]

    def _read(self, column: Column) -> Term:
        assumption = self.scenario.assumptions.get(column.name)
        return Term(assumption.value) if assumption else self.column(column)
