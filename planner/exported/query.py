"""A rule as one SELECT: how SQL reads a table's cells, as `cells.py` does for Python."""

from collections.abc import Sequence

import numpy as np

from planner.core.arrays import Floats
from planner.core.cases import Column
from planner.core.formula.sql import Fragment, Query
from planner.core.formula.tape import Tape
from planner.core.times import DAY, HOUR, MINUTE, as_seconds, as_times, to_local
from planner.exported.decision import ARRIVAL, OUTCOMES
from planner.exported.definition import Definition
from planner.files.parsing.cells import BLANKS

_SPACES = "' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160)"
_BLANKS = ", ".join(f"'{blank}'" for blank in sorted(BLANKS) if "\\" not in blank)
_ZONE_YEARS = "2000", "2060"
"""SQLite knows no zones, so its query lists the changes of the clocks between these."""

_AS_DOUBLE = "CAST({0} AS DOUBLE PRECISION)"
_FLAG = (
    "CASE WHEN LOWER({0}) IN ('1', '1.0', 'yes', 'y', 'true', 't') THEN 1 "
    "WHEN LOWER({0}) IN ('0', '0.0', 'no', 'n', 'false', 'f') THEN 0 END"
)
_WHOLE_FLOAT = (
    "CASE WHEN LOWER(TYPEOF({0})) IN ('real', 'float', 'double') AND {1} LIKE '%.0' "
    "THEN SUBSTR({1}, 1, LENGTH({1}) - 2) ELSE {1} END"
)
_OFFSET = (
    "REPLACE(SUBSTR({0}, 2), ':', '') || '00'",
    f"CASE WHEN UPPER({{0}}) IN ('Z', 'UTC', 'GMT') THEN 0 WHEN SUBSTR({{0}}, 1, 1) IN ('+', '-') "
    f"THEN CASE WHEN {{0}} LIKE '-%' THEN -1 ELSE 1 END * (CAST(SUBSTR({{1}}, 1, 2) AS INTEGER) "
    f"* {HOUR} + CAST(SUBSTR({{1}}, 3, 2) AS INTEGER) * {MINUTE}) END",
)


def rule_sql(definition: Definition, tape: Tape, table: Sequence[str], dialect: str) -> str:
    query = Query(dialect, tape)
    names = definition.scenario.columns
    id_column = definition.columns.get(names.id, names.id)
    case_id, cells = query.column(id_column), _Cells(query, definition)
    outcome, priority = query.results([cells.read(column) for column in tape.columns])
    arms = " ".join(f"WHEN {at} THEN '{action}'" for at, (action, _) in enumerate(OUTCOMES))
    action = query.apply(f"CASE {{0}} {arms} END", outcome)
    return query.select({id_column: case_id, "action": action, "priority": priority}, table)


class _Cells:
    """Cells are read by way of their text, so that a column may have any type."""

    def __init__(self, query: Query, definition: Definition) -> None:
        self.query, self.apply, self.dialect = query, query.apply, query.dialect
        self.definition = definition

    def read(self, column: Column) -> Fragment:
        if column == ARRIVAL:
            return self._arrival()
        if column.kind == "number":
            return self._number(column.name)
        if column.kind == "time":
            return self._time(self._filled(column.name))[0]
        if column.kind == "flag":
            flag = self.apply(_FLAG, self._text(column.name))
            return self.apply(_AS_DOUBLE, flag)
        text = self._text(column.name)
        if self.dialect in ("sqlite", "duckdb"):  # They write 742 as 742.0 in a column of floats.
            text = self.apply(_WHOLE_FLOAT, self.query.column(column.name), text)
        return self.query.composed(self.apply("COALESCE({0}, '')", text))

    def _text(self, name: str) -> Fragment:
        cell = self.query.column(name)
        return self.apply(f"TRIM(CAST({{0}} AS TEXT), {_SPACES})", cell)

    def _filled(self, name: str) -> Fragment:
        return self.apply(
            f"CASE WHEN LOWER({{0}}) NOT IN ({_BLANKS}) THEN {{0}} END", self._text(name)
        )

    def _number(self, name: str) -> Fragment:
        if self.dialect == "sqlite":
            # Its text has only 15 digits, and its CAST makes 0 of whatever is no number.
            steps = _AS_DOUBLE, "CASE WHEN CAST({0} AS REAL) = {0} THEN {1} END"
            number = self.apply(steps, self.query.column(name))
        else:
            digits = "CASE {0} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {0} END"
            number = self.apply(_AS_DOUBLE, self.apply(digits, self._filled(name)))
        return self.apply("CASE WHEN ABS({0}) < 1.79e308 THEN {0} END", number)

    def _time(self, text: Fragment) -> tuple[Fragment, Fragment]:
        """From ISO 8601: the seconds that it shows, and what follows them, such as +02:00."""
        zone = self.apply("LTRIM(SUBSTR({0}, 12), '0123456789:. ')", text)
        shown = self.apply("SUBSTR({0}, 1, LENGTH({0}) - LENGTH({1}))", text, zone)
        if self.dialect == "sqlite":
            seconds = "CAST(STRFTIME('%s', SUBSTR({0}, 1, 19)) AS DOUBLE PRECISION)"
            return self.apply(seconds, shown), zone
        return self._seconds(self.apply("CAST({0} AS TIMESTAMP)", shown)), zone

    def _seconds(self, time: Fragment) -> Fragment:
        return self.apply("CAST(FLOOR(EXTRACT(EPOCH FROM {0})) AS DOUBLE PRECISION)", time)

    def _arrival(self) -> Fragment:
        scenario, headers = self.definition.scenario, self.definition.columns
        date, time = scenario.columns.date, scenario.columns.time
        text = self._filled(headers.get(date, date))
        if time:
            clock = self._filled(headers.get(time, time))
            text = self.apply("SUBSTR({0}, 1, 10) || ' ' || {1}", text, clock)
        shown, suffix = self._time(text)
        if (zone := scenario.timezone) is None:
            return shown
        instant = self.apply("{0} - {1}", shown, self.apply(_OFFSET, suffix))
        if self.dialect == "sqlite":
            local = self.apply(_in_zone(zone), instant)
        else:
            in_zone = self.apply("TO_TIMESTAMP({0}) AT TIME ZONE :t0", instant, texts=[zone])
            local = self._seconds(in_zone)
        return self.apply("COALESCE({0}, {1})", local, shown)


def _in_zone(zone: str) -> str:
    """SQL that adds the zone's offset to an instant."""

    def offsets(instants: Floats) -> Floats:
        return as_seconds(to_local(as_times(instants), zone)) - instants

    first, last = as_seconds(np.array(_ZONE_YEARS, "datetime64[s]"))
    days = np.arange(first, last, DAY)
    arms, daily = [], offsets(days)
    for day in np.flatnonzero(np.diff(daily)):
        minutes = days[day] + np.arange(0, DAY + 1, MINUTE)
        change = minutes[np.argmax(offsets(minutes) != daily[day])]
        arms.append(f"WHEN {{0}} < {change:.0f} THEN {daily[day]:.0f}")
    return f"{{0}} + CASE {' '.join(arms)} WHEN TRUE THEN {daily[-1]:.0f} END"
