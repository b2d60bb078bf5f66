"""A case's cells, read for a rule. A blank stays a blank, since the rule has an answer for it."""

import datetime
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from planner.core.arrays import Dates
from planner.core.cases import Column
from planner.core.errors import InputError, quoted, suggest
from planner.core.scenario import Scenario
from planner.core.times import as_seconds, to_local
from planner.exported.decision import ARRIVAL
from planner.files.arrival_times import read_arrivals
from planner.files.case_file import categorical
from planner.files.formula_columns import read_times
from planner.files.parsing.cells import cell_text
from planner.files.parsing.header import name_key
from planner.files.tables import Table

_EPOCH = datetime.datetime(1970, 1, 1)
_SECOND = datetime.timedelta(seconds=1)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ISO_CLOCK = re.compile(r"\d\d:\d\d")
_NUMBERS = (float, int, np.float64, np.integer, np.bool_, Decimal)
_WHY = "the rule reads it"


def read_column(table: Table, column: Column, scenario: Scenario) -> Any:
    if column == ARRIVAL:
        return _arrivals(table, scenario)
    name = table.require(column.name, _WHY)
    if column.kind == "text":
        return categorical(table.arrow_text(name))
    if column.kind == "time":
        return read_times(table, name)
    return table.numbers(name) if column.kind == "number" else table.flags(name)


def _arrivals(table: Table, scenario: Scenario) -> Dates:
    names = scenario.columns
    given = ~np.isnat(table.dates(table.require(names.date, _WHY)))
    if names.time:
        given &= (table.text(table.require(names.time, _WHY)) != "").to_numpy()
    local = np.full(len(table), np.datetime64("NaT", "s"))
    if given.any():
        timed = table if given.all() else replace(table, cells=table.cells[given])
        instants = read_arrivals(timed, scenario, _needs_a_clock(scenario))
        local[given] = to_local(instants, scenario.timezone)
    return local


def _needs_a_clock(scenario: Scenario) -> str | None:
    by_hour = scenario.deadline or any("hour" in use.formula.names for use in scenario.formulas())
    return "the rule" if by_hour else None


class CaseReader:
    """Reads one mapping. Plain values are taken as they are, and any other as in a file."""

    def __init__(self, scenario: Scenario, headers: Mapping[str, str]) -> None:
        self.scenario = scenario
        self._zone = ZoneInfo(scenario.timezone) if scenario.timezone else None
        self._needs_a_clock = _needs_a_clock(scenario)
        names = scenario.columns.date, scenario.columns.time
        self._arrival = [headers.get(name, name) for name in names if name]

    def read(self, case: Mapping[str, Any], column: Column) -> Any:
        names = self._arrival if column == ARRIVAL else [column.name]
        cells = [case[name] if name in case else _respelt(case, name) for name in names]
        value = self._arrived(cells) if column == ARRIVAL else _plain(cells[0], column)
        if value is not None:
            return value
        frame = pd.DataFrame({name: [cell] for name, cell in zip(names, cells, strict=True)}, [1])
        values = read_column(Table("the case", frame, self.scenario.input), column, self.scenario)
        if column.kind == "time":
            return math.nan if np.isnat(values[0]) else float(as_seconds(values[0]))
        return values.tolist()[0]

    def _arrived(self, cells: Sequence[Any]) -> float | None:
        if len(cells) == 1:
            time = _as_time(cells[0], needs_a_clock=bool(self._needs_a_clock))
        else:
            time = _as_time(f"{cell_text(cells[0])} {cells[1]}", needs_a_clock=True)
        if time is not None and self._zone:
            if time.tzinfo is None and time.replace(tzinfo=self._zone).utcoffset() != (
                time.replace(tzinfo=self._zone, fold=1).utcoffset()
            ):
                return None  # The clocks are changing, and the file reader knows what that means.
            time = time.astimezone(self._zone) if time.tzinfo else time
        return _as_shown(time)


def _plain(cell: Any, column: Column) -> Any:
    """None where it takes the file reader."""
    if column.kind == "text":
        if isinstance(cell, str):
            return unicodedata.normalize("NFC", cell.strip())
        return "" if cell is None else str(cell) if type(cell) is int else None
    if cell is None:
        return math.nan
    if column.kind == "time":
        return _as_shown(_as_time(cell, needs_a_clock=False))
    if isinstance(cell, _NUMBERS):
        with suppress(OverflowError, ValueError):
            number = float(cell)
            if not math.isinf(number) if column.kind == "number" else number in (0, 1):
                return number
    return None


def _as_time(cell: Any, needs_a_clock: bool) -> datetime.datetime | None:
    if isinstance(cell, datetime.datetime):
        return None if cell is pd.NaT else cell
    if isinstance(cell, str) and _ISO_DAY.match(cell):
        with suppress(ValueError):
            if _ISO_CLOCK.match(cell, 11) or (len(cell) == 10 and not needs_a_clock):
                return datetime.datetime.fromisoformat(cell)
    return None


def _as_shown(time: datetime.datetime | None) -> float | None:
    return None if time is None else float((time.replace(tzinfo=None) - _EPOCH) // _SECOND)


def _respelt(case: Mapping[str, Any], name: str) -> Any:
    for key in case:
        if name_key(str(key)) == name_key(name):
            return case[key]
    raise InputError(
        f"The case has no {quoted(name)}, which the rule reads. Give None for a blank. "
        f"{suggest(name, map(str, case))}"
    )
