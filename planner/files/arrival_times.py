"""When each case arrived, to the second, for a scenario that asks."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Bools, Dates, Floats
from planner.core.cases import Column
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import WEEKDAYS, Scenario
from planner.core.times import DAY, HOUR, MINUTE, hour_of_week, to_instants
from planner.files.formula_columns import group_number, iso_times, read_times, seconds_into_day
from planner.files.parsing.cells import to_arrow
from planner.files.tables import Table

FROM_THE_TIME = ("hour", "weekday")
"""Names that a formula may use where the file has no such column."""

_CLOCK = r"(?i)(^|\D)([01]?\d|2[0-3]):[0-5]\d(\D|$)"
_NO_CLOCK = r"[ T](2[4-9]|[3-9]\d):\d\d|:[6-9]\d"
_UNIX = r"^1\d{9}(\d{3})?([.,]\d+)?$"
_PACKED = r"^\d{14}$|\dT\d{6}Z?$|^\d{5}([.,]\d+)?$"
_FRACTION_OF_A_DAY = r"^0([.,]\d+)?$"
_ZONE = (
    r"(?i)(?::\d\d(?:[.,]\d+)?|T\d{6})\s*(?:[ap]\.?m\b\.?)?\s*(?P<name>[a-z]{1,5}\b)?\s*"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?:\s+\d{4})?$"
)
_UTC = ("z", "utc", "gmt")


def read_arrivals(table: Table, scenario: Scenario, needed_by: str | None) -> Dates:
    """Instants, as `Cases.times` holds them. `needed_by` is what needs a time of day."""
    names, zone = scenario.columns, scenario.timezone
    if names.time is not None:
        name, written = names.time, table.dates(names.date) + _time_of_day(table, names.time)
    else:
        name, written = names.date, read_times(table, names.date)
        if needed_by:
            _check_clocks(table, name)
            _check_timed(table, name, written, needed_by)
    if zone is None:
        return written
    offsets = _offsets(table, name, written)
    is_local = np.isnan(offsets)
    instants = written - np.nan_to_num(offsets).astype("timedelta64[s]")
    instants[is_local] = to_instants(written[is_local], zone)
    return instants


def no_times(source: str, needed_by: str) -> InputError:
    return InputError(
        f"{source} gives no time of day, which {needed_by} needs. Write each date like "
        "2027-01-31T17:30, or name the column of timestamps with "
        f"{parameter('overrides', {'columns.date': 'NAME'})}, or a column of times beside the "
        f"dates with {parameter('overrides', {'columns.time': 'NAME'})}."
    )


def from_the_time(column: Column, local: Dates) -> Any:
    """`hour` is 0 to 23. `weekday` is 'mon' to 'sun' beside text, and otherwise 0 to 6."""
    day, hour = np.divmod(hour_of_week(local), 24)
    if column.kind in ("text", "key"):
        texts = np.array(WEEKDAYS)[day] if column.name == "weekday" else hour.astype(str)
        return pd.Categorical(pd.array(texts, dtype="str"))
    if column.kind != "number":
        raise InputError(
            f"{quoted(column.name)} is a number. Compare it, as in {column.name} >= 5."
        )
    return (day if column.name == "weekday" else hour).astype(float)


def _check_clocks(table: Table, name: str) -> None:
    if not _is_plain(table, name):
        wrong = _matches(table.arrow_text(name), _NO_CLOCK)
        table.refuse(wrong, name, "shows no time of day that exists. Correct it.")


def _is_plain(table: Table, name: str) -> bool:
    """Whether the cells are timestamps, or ISO times with no offset. Those need no pattern."""
    if table.cells[table.find(name)].dtype.kind == "M":
        return True
    return iso_times(table.arrow_text(name), "us") is not None


def _check_timed(table: Table, name: str, written: Dates, needed_by: str) -> None:
    """A date alone must not pass for midnight."""
    days = written.astype("datetime64[D]")
    at_midnight: Bools = written == days
    if not at_midnight.any():
        return
    stored = table.cells[table.find(name)].dtype
    if stored.kind == "M":  # Such cells cannot show whether their time was given.
        bare = np.full(len(table), len(table) > 1 and at_midnight.all())
    else:
        bare = at_midnight & ~_matches(table.arrow_text(name), f"{_CLOCK}|{_UNIX}|{_PACKED}")
    if bare.all() or (at_midnight.all() and (days != days[0]).any()):
        raise no_times(table.source, needed_by)
    if not pd.api.types.is_object_dtype(stored):  # A workbook's midnight looks like a date.
        table.refuse(bare, name, f"has no time of day, which {needed_by} needs. Add it.")


def _time_of_day(table: Table, name: str) -> Any:
    texts = table.arrow_text(name)
    is_fraction = _matches(texts, _FRACTION_OF_A_DAY)
    table.refuse(
        ~(is_fraction | _matches(texts, _CLOCK)), name, "is no time of day. Write it like 17:30."
    )
    seconds = seconds_into_day(texts)
    if is_fraction.any():  # As a spreadsheet stores a time.
        fractions = pc.replace_substring(texts.filter(is_fraction), ",", ".").cast(pa.float64())
        seconds[is_fraction] = np.minimum(np.round(fractions.to_numpy() * DAY), DAY - 1)
    return seconds.astype("timedelta64[s]")


def _offsets(table: Table, name: str, written: Dates) -> Floats:
    """The seconds by which each cell is ahead of UTC. NaN where it does not say."""
    array = to_arrow(table.cells[table.find(name)])
    if pa.types.is_timestamp(array.type) and array.type.tz:
        utc = array.to_numpy(zero_copy_only=False).astype("datetime64[s]")
        return (written - utc).astype(float)
    if _is_plain(table, name):
        return np.full(len(array), np.nan)
    texts = table.arrow_text(name)
    found = pc.extract_regex(texts, _ZONE)
    letters, sign = (
        pc.utf8_lower(pc.struct_field(found, part).fill_null("")) for part in ("name", "sign")
    )
    has_offset, is_utc = _matches(sign, "."), _matches(letters, f"^({'|'.join(_UTC)})$")
    table.refuse(
        _matches(letters, ".") & ~is_utc & ~has_offset,
        name,
        "names its zone by letters, which several zones share. Give an offset, such as -05:00.",
    )
    size = HOUR * group_number(found, "hours") + MINUTE * group_number(found, "minutes")
    is_known = has_offset | is_utc | _matches(texts, _UNIX)
    return np.where(is_known, np.where(_matches(sign, "-"), -size, size), np.nan)


def _matches(texts: pa.Array, pattern: str) -> Bools:
    return pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False)
