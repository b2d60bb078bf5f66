"""Rows and uploads to stored cases, and stored cases to the `Cases` that policies take.

Every check and message is the case file's reader's. That takes some milliseconds however few the
rows, so values that it would leave exactly as they are go round it.
"""

import datetime
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json

from planner.core.cases import Cases, Column
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.core.times import as_seconds, as_times, in_zone, to_instants, to_local
from planner.files.case_file import INCLUSION, load_cases, load_stored
from planner.files.currency_column import mixed_currency_columns
from planner.files.joining import with_columns
from planner.files.own_columns import own_columns
from planner.files.parsing.frames import frame_cells
from planner.files.parsing.header import name_key
from planner.files.tables import Table, read_table
from planner.service.records import Case, Fields

REQUEST, _STORED = "the request", "the stored history"
LONGEST_ID = 200

_PLAIN_ID = re.compile(r"(?=.*[0-9])[A-Za-z0-9][A-Za-z0-9_:-]{0,99}")
"""With a digit it is no marker of a blank or a total, and with no point it has lost no digits."""
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9]([ -~]*[!-~])?")
_PLAIN_TIME = re.compile(r"2\d\d\d-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?(Z|[+-]\d\d:[0-5]\d)?")
_EXACT_BELOW = 1e15
"""A float holds every digit of a smaller whole number."""
_WORTH_KEEPING = range(1000, 50_000)
_key = lru_cache(4096)(name_key)


class Received(NamedTuple):
    id: str
    json: str
    arrived: int


class Reader:
    """For one scenario. If that names no time zone, it is given UTC."""

    def __init__(self, scenario: Scenario, extra: Sequence[Column] = ()) -> None:
        """`extra` has the columns that a policy reads, beside the scenario's."""
        zone = scenario.timezone or "UTC"
        self.scenario, self.zone = scenario.model_copy(update={"timezone": zone}), ZoneInfo(zone)
        self._names, self._needs = (
            scenario.columns,
            list(dict.fromkeys([*scenario.needs(), *extra])),
        )
        self.extra = extra
        self._last: tuple[Sequence[object], bool, Cases] | None = None
        hidden = self._names.label, self._names.label_date, "outcome", INCLUSION
        self._hidden = frozenset(map(name_key, hidden))
        self._refused = self._hidden.union(map(name_key, scenario.assumptions))
        self._score = Column(self._names.score, "number")
        self._read = list(dict.fromkeys([self._score, *self._needs]))
        self._when = frozenset(map(name_key, filter(None, [self._names.date, self._names.time])))

    def plain(self, rows: Sequence[Fields], now: int) -> list[Received] | None:
        """Cases that need no reading, or else None."""
        names, columns = self._names, set[str]().union(*rows)
        keys = set(map(_key, columns))
        if len(keys) < len(columns) or not keys.isdisjoint(self._refused) or names.time:
            return None
        ids: list[Any] = [row.get(names.id) for row in rows]
        if not (_are_plain(Column(names.id, "key"), ids) and len(set(ids)) == len(ids)):
            return None
        times: list[int] | None = [now] * len(rows)
        if _key(names.date) in keys:
            times = self._plain_times([row.get(names.date) for row in rows], now)
        if times is None or self._plain_columns(rows) is None:
            return None
        if len(rows) > 1 and self._may_mix_currencies(rows, columns):
            return None
        return list(map(Received, ids, map(_as_json, rows), times))

    def plain_cells(self, case: Case) -> dict[Column, Any] | None:
        """As a formula reads them for one case. None if any needs reading."""
        if (columns := self._plain_columns([case.fields])) is None:
            return None
        return {
            need: float(cell) if need.kind == "number" else cell
            for need, (cell,) in columns.items()
        }

    def received(self, given: Sequence[Fields] | Table, now: int) -> tuple[list[Received], Cases]:
        """In the order given. A case with no date, or a later one than `now`, arrives now."""
        table = given if isinstance(given, Table) else self.table(given)
        _check_ids(table, self._names.id)
        by_id = load_cases(self._dated(table, now), self.scenario, extra=self.extra).data
        cases = by_id.take(np.argsort(by_id.positions))
        ids = cases.ids.tolist()
        if isinstance(given, Table):
            own = own_columns(cases, self.scenario)
            given = _rows(own[[name for name in own if name in table.cells]])
        assert cases.times is not None
        arrived = np.minimum(as_seconds(cases.times), now).astype(np.int64).tolist()
        return list(map(Received, ids, self._as_stored(given, table, cases), arrived)), by_id

    def left_out(self, rows: Sequence[Fields]) -> Iterator[tuple[int, list[str]]]:
        """Each row that says how its case turned out, with those columns. They are not stored."""
        if names := sorted(name for name in set().union(*rows) if _key(name) in self._hidden):
            for position, row in enumerate(rows):
                if given := [name for name in names if row.get(name) not in (None, "")]:
                    yield position, given

    def table(self, rows: Sequence[Fields]) -> Table:
        frame = pd.DataFrame(list(rows), pd.RangeIndex(1, len(rows) + 1), dtype=object)
        return self._as_table(frame, REQUEST)

    def cases(self, stored: Sequence[Case], *, with_cells: bool = False) -> Cases:
        """`stored` must be in order of id. Without cells, a message cannot name a row."""
        if len(stored) not in _WORTH_KEEPING:
            return self._cases(stored, with_cells)
        # One day is planned again and again.
        ids, last = [case[:3] for case in stored], self._last
        if last is None or last[0] != ids or last[1] < with_cells:
            last = self._last = ids, with_cells, self._cases(stored, with_cells)
        return last[2]

    def _cases(self, stored: Sequence[Case], with_cells: bool) -> Cases:
        rows = from_json(f"[{','.join(case.json for case in stored)}]")
        times = as_times(np.array([case.arrived for case in stored]))
        if (columns := self._plain_columns(rows)) is None:
            cases = load_stored(self._as_table(self.frame(stored), _STORED), self.scenario)
            return with_columns(cases, self.scenario, self.extra)
        return Cases(
            source=_STORED,
            id_column=self._names.id,
            ids=pd.Index([case.id for case in stored], dtype="str"),
            score=np.array(columns[self._score], dtype=float),
            dates=to_local(times, self.scenario.timezone).astype("datetime64[D]"),
            columns={need: _as_array(need, columns[need]) for need in self._needs},
            cells=self.frame(stored) if with_cells else _no_cells(len(stored)),
            positions=np.arange(len(stored)),
            lower_is_riskier=self.scenario.lower_is_riskier,
            times=times,
        )

    def frame(self, stored: Sequence[Case]) -> pd.DataFrame:
        """As a case file has them, with each one's arrival in the date column."""
        names, rows = self._names, from_json(f"[{','.join(case.json for case in stored)}]")
        spellings: dict[str, str] = {_key(names.id): names.id}
        if len(set(map(_key, found := {name for row in rows for name in row}))) < len(found):
            rows = [{spellings.setdefault(_key(k), k): v for k, v in row.items()} for row in rows]
        frame = pd.DataFrame(rows, columns=None if rows else self._usual_names)
        for name in frame.select_dtypes(float):  # Beside a blank, a long key would be rounded.
            if frame[name].abs().max() >= _EXACT_BELOW:
                frame[name] = pd.Series([row.get(name) for row in rows], dtype=object)
        own = self._when | {_key(names.id)}
        frame = frame[[name for name in frame if _key(name) not in own]]
        times = in_zone(as_times(np.array([c.arrived for c in stored])), self.scenario.timezone)
        frame.insert(0, names.date, times)
        if names.time:
            frame.insert(1, names.time, times.strftime("%H:%M:%S"))
        frame.insert(0, names.id, pd.array([case.id for case in stored], dtype="str"))
        return frame

    def time(self, seconds: int) -> datetime.datetime:
        return datetime.datetime.fromtimestamp(seconds, self.zone)

    @property
    def _usual_names(self) -> list[str]:
        return list(dict.fromkeys(need.name for need in self._read))

    def _as_table(self, frame: pd.DataFrame, source: str) -> Table:
        # The digest names a run's inputs, and would cost a pass over the cells.
        return Table(source, frame_cells(frame, source), self.scenario.input, file_digest="-")

    def _dated(self, table: Table, now: int) -> Table:
        """With the present moment in each blank of the date and time columns."""
        names, cells, moment = self._names, table.cells.copy(deep=False), self.time(now)
        stamps = {names.date: moment.isoformat()}
        if names.time:
            stamps = {names.date: f"{moment:%Y-%m-%d}", names.time: f"{moment:%H:%M:%S}"}
        for name, stamp in stamps.items():
            if not (found := table.find(name)):
                # A timestamp is quicker to read, but at midnight it looks like a date alone.
                as_text = names.time or moment.time() == datetime.time.min
                cells[name] = stamp if as_text else pd.Timestamp(moment)
            elif (blank := (table.text(name) == "").to_numpy()).any():
                cells[found] = cells[found].astype(object).mask(blank, stamp)
        return replace(table, cells=cells)

    def _as_stored(self, rows: Sequence[Fields], table: Table, cases: Cases) -> list[str]:
        """Without labels, and with numbers and dates as they were read among these rows.

        Beside other rows, 1,234 or 03/04/2027 might be read otherwise.
        """
        hidden = [name for name in table.cells if _key(name) in self._hidden]
        read = {}
        for name, cells in cases.cells.items():
            if name not in table.cells or _key(name) in self._when:
                continue
            kind, typed = cells.dtype.kind, table.cells[name]
            if kind == "M" or (kind == "f" and str in map(type, typed.tolist())):
                read[name] = _values(cells)
        if hidden or read:
            rows = [{k: v for k, v in row.items() if _key(k) not in self._hidden} for row in rows]
            for name, values in read.items():
                for row, value in zip(rows, values, strict=True):
                    row[name] = value
        return list(map(_as_json, rows))

    def _may_mix_currencies(self, rows: Sequence[Fields], columns: set[str]) -> bool:
        """Only a column whose cells differ can."""
        numbers = {need.name for need in self._read if need.kind == "number"}
        others = columns - numbers - {self._names.id, self._names.date}
        cells = ((name, [row.get(name) for row in rows]) for name in others)
        varied = {name: of for name, of in cells if of.count(of[0]) < len(of)}
        return bool(varied) and any(mixed_currency_columns(pd.DataFrame(varied, dtype=object)))

    def _plain_times(self, written: list[Any], now: int) -> list[int] | None:
        if not all(isinstance(each, str) and _PLAIN_TIME.fullmatch(each) for each in written):
            return None
        try:
            times = list(map(datetime.datetime.fromisoformat, written))
        except ValueError:
            return None
        if all(time.tzinfo for time in times):
            return [min(now, int(time.timestamp())) for time in times]
        if any(time.tzinfo for time in times):
            return None
        instants = to_instants(np.array(times, "M8[s]"), self.scenario.timezone)
        return np.minimum(as_seconds(instants), now).astype(np.int64).tolist()

    def _plain_columns(self, rows: Sequence[Fields]) -> dict[Column, list[Any]] | None:
        if self.scenario.calibration.uses:
            return None
        columns = {}
        for need in self._read:
            name = self._names.score if need.name == "score" else need.name
            columns[need] = [row.get(need.name, row.get(name)) for row in rows]
            if _key(name) in self._when or not _are_plain(need, columns[need]):
                return None
        return columns


def read_upload(name: str, contents: bytes, scenario: Scenario) -> Table:
    """Any file that the commands read. `name` serves only in messages."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(contents)
        expect = [*scenario.columns.names, *(need.name for need in scenario.needs())]
        try:
            return replace(read_table(path, scenario.input, expect), source=name)
        except InputError as error:
            raise InputError(*(each.replace(str(path), name) for each in error.problems)) from None


def _check_ids(table: Table, name: str) -> None:
    """The file reader would suggest row numbers, which cannot serve across requests."""
    ids = pd.Index(table.ids(name := table.require(name, "each case's own id")).to_pylist())
    unfit = np.array([not 0 < len(each) <= LONGEST_ID or "\0" in each for each in ids], dtype=bool)
    unfit |= [isinstance(cell, bool | list | dict) for cell in table.cells[name].tolist()]
    table.refuse(unfit, name, f"is no id. Use text of up to {LONGEST_ID} characters.")
    table.refuse(ids.duplicated(), name, "is also an earlier row's id. Give each case its own.")


def _as_json(row: Fields) -> str:
    return to_json(row, inf_nan_mode="null", fallback=str).decode()


def _are_plain(column: Column, values: list[Any]) -> bool:
    types = set(map(type, values))
    if column.kind == "number":
        return types <= {int, float} and all(abs(value) < _EXACT_BELOW for value in values)
    if column.kind == "flag":
        return types <= {bool}
    pattern = {"text": _PLAIN_TEXT, "key": _PLAIN_ID}.get(column.kind)
    if pattern is None or column.or_dates:
        return False
    return types <= {str} and all(map(pattern.fullmatch, set(values)))


def _as_array(column: Column, values: list[Any]) -> Any:
    if column.kind in ("number", "flag"):
        return np.array(values, dtype=float)
    return pd.Categorical(pd.array(values, dtype="str"))


@lru_cache(8)
def _no_cells(count: int) -> pd.DataFrame:
    return pd.DataFrame(index=pd.RangeIndex(1, count + 1))


def _values(column: pd.Series) -> list[Any]:
    """With None for a blank, and dates as ISO text."""
    values = column.astype(str) if column.dtype.kind == "M" else column
    return values.astype(object).where(column.notna(), None).tolist()


def _rows(frame: pd.DataFrame) -> list[Fields]:
    names, columns = frame.columns.tolist(), (_values(column) for _, column in frame.items())
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
