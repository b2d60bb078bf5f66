"""Formulas worked out for one set of cases, with errors that point at the case and the formula."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import ROUNDING, Bools, Floats
from planner.core.cases import Cases, Column
from planner.core.classes import Forecast
from planner.core.errors import InputError, quoted
from planner.core.formula import Formula, Role, lookup_key
from planner.core.scenario import Scenario
from planner.core.scenario.values import LARGEST


class Scope:
    """The names that formulas may use: the scenario's assumptions and lookups, then columns.

    Results are read-only, of shape (1,) when constant and otherwise (cases,). The same formula
    gives the same array object, so that analysts who share a formula share its memory.
    """

    def __init__(self, cases: Cases, scenario: Scenario) -> None:
        self.cases = cases
        self.scenario = scenario
        self._numbers: dict[Formula, tuple[Floats, float, float]] = {}
        self._patched: dict[tuple[Formula, float, float], tuple[Floats, Bools]] = {}
        self._conditions: dict[Formula, Bools] = {}

    def number(
        self,
        formula: Formula,
        path: str,
        low: float = 0.0,
        high: float = math.inf,
        where: Bools | None = None,
    ) -> Floats:
        """Finite values in `low..high`. Only cases in `where` need to have one of their own.

        A value that rounding has carried just past a bound is put back on it.
        """
        if formula not in self._numbers:
            values = self._evaluate(formula, "number")
            extremes = values.min(initial=math.inf), values.max(initial=-math.inf)
            self._numbers[formula] = _read_only(values), *extremes
        values, smallest, largest = self._numbers[formula]
        floor, ceiling = max(low, -LARGEST), min(high, LARGEST)
        if floor <= smallest and largest <= ceiling:
            return values

        if (formula, low, high) not in self._patched:
            valid = (values >= floor - ROUNDING) & (values <= ceiling + ROUNDING)
            stand_in = min(max(0.0, low), high)
            self._patched[formula, low, high] = (
                _read_only(np.where(valid, values.clip(floor, ceiling), stand_in)),
                ~valid,
            )
        patched, invalid = self._patched[formula, low, high]
        if (invalid if where is None else invalid & where).any():
            is_open = high == math.inf and not LARGEST < largest < math.inf
            span = f"{low:g} or more" if is_open else f"from {low:g} to {ceiling:g}"
            faulty = invalid if where is None or len(values) == 1 else invalid & where
            raise self._error(formula, "number", path, values, faulty, f"a number, {span}")
        return patched

    def probability(self) -> Floats | None:
        """(cases,) As the scenario states it, if it does."""
        if (stated := self.scenario.stated_probability) is None:
            return None
        path = "the sum of the classes' probabilities" if stated_classes(self) else "probability"
        return np.broadcast_to(self.number(stated, path, high=1), len(self.cases))

    def forecast(self) -> Forecast | None:
        """As `probability`, but by class where there are classes."""
        if (total := self.probability()) is None or not (classes := stated_classes(self)):
            return total
        return np.column_stack([np.broadcast_to(each, len(total)) for each in classes])

    def condition(self, formula: Formula, path: str) -> Bools:
        if formula not in self._conditions:
            truth = self._evaluate(formula, "flag")
            if truth.dtype != bool and (unknown := np.isnan(truth)).any():
                raise self._error(formula, "flag", path, truth, unknown, "true or false")
            self._conditions[formula] = _read_only(truth.astype(bool, copy=False))
        return self._conditions[formula]

    def has_value(self, formula: Formula) -> Bools:
        """False where a blank leaves a number unknown."""
        return ~np.isnan(self._evaluate(formula, "number"))

    def may_hold(self, formula: Formula) -> Bools:
        """Where a condition is true or has no value. For rows left out, which are never refused."""
        return np.not_equal(self._evaluate(formula, "flag"), 0)

    def _evaluate(self, formula: Formula, role: Role) -> NDArray[Any]:
        return formula.evaluate(role, self._read, self.scenario.assumptions)

    def _read(self, column: Column) -> Any:
        if column.kind == "lookup":
            return self.scenario.lookup(column.name)
        if assumption := self.scenario.assumptions.get(column.name):
            return np.array([assumption.value])
        return self.cases.columns[column]

    def _error(
        self,
        formula: Formula,
        role: Role,
        path: str,
        values: NDArray[Any],
        faulty: Bools,
        expected: str,
    ) -> InputError:
        columns = formula.columns(role, self.scenario.assumptions)
        case = 0
        if columns:
            candidates = np.flatnonzero(faulty)
            case = int(candidates[self.cases.positions[candidates].argmin()])  # First in the file.
        inputs = {column.name: self.cases.columns[column][case] for column in columns}
        for name in sorted(formula.names.intersection(self.scenario.assumptions)):
            inputs[name] = self.scenario.assumptions[name].value
        facts = ", ".join(f"{quoted(name)} is {_shown(value)}" for name, value in inputs.items())
        result = "has no value" if np.isnan(values[case]) else f"is {values[case]:.15g}"
        problem = f"{self.scenario.locate(path)} = {quoted(formula.text)} {result}"
        problem += f"{f' where {facts}' if facts else ''}, but must be {expected}."
        if not columns:
            return InputError(f"{problem} Correct the scenario.")
        others = int(faulty.sum()) - 1
        more = f" The same goes for {others:,} more row{'s' * (others > 1)}." if others else ""
        remedy = self._missing_key(formula, case) or _remedy(inputs, role)
        return InputError(f"{self.cases.locate(case)}: {problem}{more} {remedy}")

    def _missing_key(self, formula: Formula, case: int) -> str | None:
        for table, column in formula.lookups:
            if isinstance(column, Column) and (key := str(self.cases.columns[column][case])):
                keys = self.scenario.lookup(table)
                if lookup_key(key) not in map(lookup_key, keys):
                    return f"lookups.{table} has no key {quoted(key)}. Add it, or correct the cell."
        return None


def stated_classes(scope: Scope) -> list[Floats]:
    """Each class's probability. Empty unless the scenario states them."""
    return [
        scope.number(each.probability, f"classes.{name}.probability", high=1)
        for name, each in (scope.scenario.classes or {}).items()
        if each.probability is not None
    ]


def _remedy(inputs: dict[str, Any], role: Role) -> str:
    if any(_shown(value) == "blank" for value in inputs.values()):
        guard = "(0 if blank(x) else x)" if role == "number" else "not blank(x) and x > 0"
        return f"Fill in the cell, or say in the formula what a blank means, as in {guard}."
    return "Correct the cell, or bound the formula with min, max or clip."


def _shown(value: str | float | np.datetime64) -> str:
    if isinstance(value, np.datetime64):
        return "blank" if np.isnat(value) else str(value)
    if isinstance(value, str):
        return quoted(value) if value else "blank"
    return "blank" if math.isnan(value) else f"{value:.15g}"


def _read_only(values: NDArray[Any]) -> NDArray[Any]:
    """A view, because a formula that only names a column gives that column's own array."""
    view = values.view()
    view.flags.writeable = False
    return view
