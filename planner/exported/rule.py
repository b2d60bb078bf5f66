"""The rule that production calls."""

import csv
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, cast, overload

import numpy as np
import pandas as pd

from planner.core.cases import Column
from planner.core.errors import InputError, parameter, quoted
from planner.core.formula.tape import Tape
from planner.core.sources import PathSource, TableSource
from planner.exported.cells import CaseReader, read_column
from planner.exported.decision import OUTCOMES, Action, Reason, decision_tape
from planner.exported.definition import RULE_FILE, Definition
from planner.files.parsing.contents import read_bytes
from planner.files.tables import read_table

_ROWS_AT_ONCE = 2**14
"""A tape keeps every step's result, so a long table goes through it in parts."""


@dataclass(frozen=True)
class Decision(Mapping[str, Any]):
    """A rule's answer for one case. It is also a mapping of its three fields."""

    action: Action
    """`pass`, `review` or `block`."""
    priority: float
    """Work the highest first, and among equals the oldest. It is 0 for a case that is not held."""
    reason: Reason
    """`required`, `forbidden`, `incomplete`, `worth_review` or `not_worth_review`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __len__(self) -> int:
        return len(vars(self))


class ExportedRule:
    """Decides each case by itself, with no state. `rule` makes one, and `load_rule` reads one."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._reader = CaseReader(definition.scenario, definition.columns)
        self._by_segment: dict[str, Tape] = {}

    @overload
    def decide(self, case: Mapping[str, Any]) -> Decision: ...
    @overload
    def decide(self, case: TableSource) -> pd.DataFrame: ...
    def decide(self, case: Any) -> Decision | pd.DataFrame:
        """Give a case its action, priority and reason. One that lacks a needed value is held.

        Args:
            case: A mapping from columns to values, with None for a blank. Or a path or a table,
                which gives a table with a row for each of its rows, in their order.
        """
        if not isinstance(case, Mapping | pd.Series):
            return self._decide_table(case)
        case, read = case if isinstance(case, Mapping) else case.to_dict(), self._reader.read
        tape = self._tape_for(case)
        outcome, priority = tape.on_case([read(case, column) for column in tape.columns])
        action, reason = OUTCOMES[int(outcome)]
        return Decision(action, priority, reason)

    def sql(self, table: str = "cases", dialect: str = "postgres") -> str:
        """One SELECT of each case's id, action and priority.

        Args:
            table: The table or view to read. A dot comes after a schema's name.
            dialect: `postgres`, `sqlite` or `duckdb`.
        """
        from planner.exported.query import rule_sql

        return rule_sql(self._definition, self._tape, table_parts(table), known_dialect(dialect))

    def to_dict(self) -> dict[str, Any]:
        """As in `rule.json`."""
        return self._definition.to_dict()

    def __reduce__(self) -> tuple[Any, ...]:
        """Tapes hold closures, which do not pickle."""
        return type(self), (self._definition,)

    @cached_property
    def _tape(self) -> Tape:
        return decision_tape(self._definition)

    def _tape_for(self, case: Mapping[str, Any]) -> Tape:
        """One that works out no curve but that of the case's own segment."""
        calibrator = self._definition.calibrator
        if not (calibrator and calibrator.by and calibrator.segments):
            return self._tape
        header = self._definition.columns.get(calibrator.by)
        if header is None:  # The segment is the hour or the weekday.
            return self._tape
        segment = self._reader.read(case, Column(header, "text"))
        segment = segment if segment in calibrator.segments else ""
        if segment not in self._by_segment:
            self._by_segment[segment] = decision_tape(self._definition, segment)
        return self._by_segment[segment]

    def _decide_table(self, source: TableSource) -> pd.DataFrame:
        scenario, tape = self._definition.scenario, self._tape
        table = read_table(source, scenario.input, list(self._definition.columns.values()))
        columns = [read_column(table, column, scenario) for column in tape.columns]
        outcome, priority = np.zeros(len(table), np.intp), np.zeros(len(table))
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            outcome[rows], priority[rows] = tape.on_columns([each[rows] for each in columns])
        action, reason = (
            pd.array(each, dtype="str")[outcome] for each in zip(*OUTCOMES, strict=True)
        )
        decisions = pd.DataFrame({"action": action, "priority": priority, "reason": reason})
        if name := table.find(scenario.columns.id):
            decisions.insert(0, name, table.cells[name].array, allow_duplicates=True)
        is_whole = isinstance(source, pd.DataFrame) and len(source) == len(table)
        return decisions.set_axis(cast(pd.DataFrame, source).index) if is_whole else decisions


def load_rule(path: PathSource) -> ExportedRule:
    """Read a rule that `rule` exported. The file holds only data, and no code.

    Args:
        path: `rule.json`, or the folder that holds it.
    """
    if not isinstance(path, str | PathLike):
        raise InputError(f"load_rule takes the path of a {RULE_FILE}, not {type(path).__name__}.")
    file = str(Path(path, RULE_FILE) if Path(path).expanduser().is_dir() else path)
    return ExportedRule(Definition.from_json(read_bytes(file), file))


def table_parts(table: str) -> list[str]:
    """A part in double quotes may hold dots of its own."""
    parts = next(csv.reader([table], delimiter="."), []) if str(table).isprintable() else []
    if not (0 < len(parts) <= 3 and all(parts)):
        raise InputError(
            f"{parameter('table')}: {quoted(table)} is no name of a table. Write one such as cases "
            "or risk.payments."
        )
    return parts


def known_dialect(dialect: str) -> str:
    from planner.core.formula.sql import DIALECTS

    name = str(dialect).lower().replace("postgresql", "postgres")
    if name not in DIALECTS:
        raise InputError(
            f"{parameter('dialect')}: the rule cannot be written for {quoted(dialect)}. Choose "
            f"one in which it decides exactly as the Python does: {', '.join(DIALECTS)}. "
            f"Elsewhere, use bands.csv, or load {RULE_FILE} with `planner.load_rule`."
        )
    return name
