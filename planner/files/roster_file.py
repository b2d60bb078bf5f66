"""A roster: a table with a row for each analyst, read into the scenario's `analysts` list."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from planner.core.arrays import ONE_DAY
from planner.core.errors import InputError, quoted, suggest
from planner.core.scenario import WEEKDAYS, Analyst, InputFormat
from planner.core.scenario.draft import Draft
from planner.core.scenario.sections import MAX_PEOPLE, Escalation
from planner.core.scenario.values import weekday
from planner.files.parsing.header import as_typed, name_key
from planner.files.parsing.units import SHORT_DURATION, duration_minutes
from planner.files.tables import Table, read_table

_BY_WEEKDAY = ("cases", "minutes", "shift")
_KEYS = {name_key(key): key for key in Analyst.model_fields} | {"analyst": "name"}
_ESCALATION = {name_key(f"escalates_{key}"): key for key in Escalation.model_fields}
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "email")
_NUMERAL = r"[^\w`(]?\s*\d[\d.,\s]*(?:[eE][+-]?\d+)?[^\w)]?"
_DAY_SEPARATOR = r"[;|\n]|,(?!\s*\d{4}\s*(?:[;|,]|to\b|$))|(?<=\d)(?<! to)\s+(?=\d+[-/.]\d)"
_DAY_SPAN = r"\s+(?:to|-)\s+|\s*\.\.\s*"
_LONGEST_LEAVE = np.timedelta64(366, "D")


def read_roster(source: Path | pd.DataFrame, format: InputFormat) -> tuple[list[Draft], str]:
    """The analysts, still to be checked, and the table's SHA-256. A blank cell is left unset."""
    if isinstance(source, Path) and str(source) == "-":
        source = source.absolute()
    table = read_table(source, format, expect=_KEYS)
    if not 0 < len(table) <= MAX_PEOPLE:
        raise InputError(
            f"{table.source} has {len(table):,} rows. A roster has from 1 to {MAX_PEOPLE:,}."
        )
    if table.doubtful_row is not None:  # A name alone is a whole row of a roster.
        raise InputError(
            f"{table.source}, row {table.doubtful_row} could be an analyst or a remark. Fill in "
            "another of its cells, or remove it."
        )
    analysts = {row: Draft() for row in table.cells.index}
    by_weekday: dict[tuple[int, str], dict[str, Any]] = {}
    for (key, day), column in _headers(table).items():
        for row, value in _cells(table, column, key):
            if day:
                by_weekday.setdefault((row, key), {})[day] = value
            else:
                analysts[row].put(key, value, f"{table.source}, row {row}")
    for (row, key), days in by_weekday.items():
        usual = analysts[row].get(key, {})
        week = usual if isinstance(usual, dict) else dict.fromkeys(WEEKDAYS, usual)
        analysts[row].put(key, week | days, f"{table.source}, row {row}")
    return list(analysts.values()), table.digest


def _headers(table: Table) -> dict[tuple[str, str | None], str]:
    """From an analyst's key, and a weekday as in `minutes_mon`, to the column that gives it."""
    headers: dict[tuple[str, str | None], str] = {}
    problems = []
    for column in table.cells.columns:
        spelling = name_key(as_typed(column))
        meaning = _meaning(spelling)
        if meaning in headers:
            problems.append(
                f"column {quoted(column)} repeats {quoted(headers[meaning])}. Remove one."
            )
        elif meaning:
            headers[meaning] = column
        elif spelling not in _REMARKS and (table.text(column) != "").any():
            # Ignoring a misspelt limit would leave that analyst without one.
            advice = suggest(
                column, [*Analyst.model_fields, "minutes_mon", "cases_mon", "notes"], 20
            )
            problems.append(f"column {quoted(column)} is not one that a roster has. {advice}")
    if ("name", None) not in headers:
        problems.append("a roster needs a column 'name'. Add it.")
    if problems:
        raise InputError(*(f"{table.source}: {problem}" for problem in problems))
    return headers


def _meaning(spelling: str) -> tuple[str, str | None] | None:
    if spelling in _KEYS:
        return _KEYS[spelling], None
    if part := _ESCALATION.get(spelling):
        return "escalates", part
    for key in _BY_WEEKDAY:
        if key in spelling and (day := weekday(re.sub(rf"{key}|\W", "", spelling))):
            return key, day
    return None


def _cells(table: Table, column: str, key: str) -> Iterator[tuple[int, Any]]:
    """Each filled cell's row and value."""
    texts = table.text(column)
    table.refuse(
        (texts == "#N/A").to_numpy(), column, "is a lookup that failed. Fill it in, or empty it."
    )
    if key == "name":
        table.refuse((texts == "").to_numpy(), column, "is not a name. Fill it in.")
        table.refuse_total_row(column, "an analyst")
    texts = texts[texts != ""].astype(object)
    if key == "days_off":
        yield from _days_off(table, texts).items()
        return
    if key not in ("name", "handles", "shift"):
        # The table knows its own decimal mark and currency signs; a formula would not.
        numerals = texts.index[list(map(_is_number, texts))]
        texts[numerals] = replace(table, cells=table.cells.loc[numerals]).numbers(column).tolist()
    for row, value in texts.items():
        yield row, _week(value) if key in _BY_WEEKDAY and isinstance(value, str) else value


def _is_number(text: str) -> bool:
    is_duration = SHORT_DURATION.fullmatch(text) or duration_minutes(text) is not None
    return bool(is_duration or re.fullmatch(_NUMERAL, text))


def _week(text: str) -> dict[str, str] | str:
    """`mon-thu: 60, fri: 30` as a mapping. Anything else is left for the scenario's checks."""
    week: dict[str, str] = {}
    for part in re.split(r"\s*[;,]\s*(?=[A-Za-z])", text.strip("{} ")):
        match = re.fullmatch(r"([A-Za-z]+)(?:\s*-\s*([A-Za-z]+))?\s*[:= ]\s*(\S.*)", part)
        if not match:
            return text
        first, last = weekday(match[1]), weekday(match[2] or match[1])
        if first is None or last is None:
            return text
        onward = (WEEKDAYS * 2)[WEEKDAYS.index(first) :]
        week |= dict.fromkeys(onward[: onward.index(last) + 1], match[3].strip("\"'"))
    return week


def _days_off(table: Table, texts: pd.Series) -> dict[int, list[np.datetime64]]:
    """Cells such as `2027-01-11; 2027-02-01 to 2027-02-05`."""
    spans = [
        (row, re.split(_DAY_SPAN, part.strip(), maxsplit=1))
        for row, text in texts.items()
        for part in re.split(_DAY_SEPARATOR, text.strip("[]"))
        if part.strip()
    ]
    ends = [end for _, span in spans for end in (span[0], span[-1])]
    rows = [row for row, _ in spans]
    cells = pd.DataFrame({texts.name: ends}, index=np.repeat(rows, 2), dtype="str")
    days_off: dict[int, list[np.datetime64]] = {}
    dates = replace(table, cells=cells).dates(texts.name).reshape(-1, 2)
    for row, (first, last) in zip(rows, dates, strict=True):
        if np.isnat(first) and np.isnat(last):
            continue
        if not first <= last <= first + _LONGEST_LEAVE:
            raise InputError(
                f"{table.source}, row {row}, column {quoted(texts.name)}: {first} to {last} must "
                "run forward, for a year at most."
            )
        days_off.setdefault(row, []).extend(np.arange(first, last + ONE_DAY))
    return days_off
