"""Find the column of arrival dates by its values, whatever it is called."""

import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np

from planner.core.arrays import Dates
from planner.core.errors import InputError, parameter, quoted
from planner.files.parsing.cells import BadCellError, cell_text, to_arrow
from planner.files.parsing.dates import read_dates
from planner.files.tables import Table

NOT_ARRIVALS = (
    "birth dob due deadline expiry expires closed resolved reviewed updated modified policy "
    "account signup since last"
)
"""Words in the name of a date that is not the day on which a case arrived."""

_ARRIVALS = (
    "date day time datetime timestamp ts dt utc at on of created creation received arrived arrival "
    "flagged raised scored submitted alert case event transaction trans txn tx "
    "dia día data fecha datum tag jour giorno дата 日期 日付"
)
"""A name made of these words alone is that of an arrival. `customer_created_at` is not."""
_ROWS_SAMPLED = 50
_LONGEST_SPAN = np.timedelta64(10 * 365, "D")
"""Dates that lie further apart are those of births or contracts."""
_SHAPE = re.compile(r"\w+[-/. ]+\w+[-/., ]+\d\d|\d+ de |\d{4}[年년]|20\d{6}$")
"""A bare number might be anything, unless it is written like 20270131."""


def name_words(name: str) -> set[str]:
    """The words of `created_at` or `createdAt`."""
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def sampled_days(table: Table, name: str) -> Dates:
    """The distinct days in rows from all over a column. Empty unless they could be arrivals."""
    column = table.cells[name]
    sample = column.take(
        np.linspace(0, len(column) - 1, min(len(column), _ROWS_SAMPLED), dtype=int)
    )
    texts = filter(None, (cell_text(cell).strip() for cell in sample.tolist()))
    if name_words(name).isdisjoint(NOT_ARRIVALS.split()) and _SHAPE.match(next(texts, "")):
        # Which of the two comes first need not be settled to know that these are dates.
        for order in (table.format.date_order, "day_first", "month_first"):
            with suppress(BadCellError):
                days = read_dates(to_arrow(sample), order)
                days = np.unique(days[~np.isnat(days)])
                if len(days) and days[-1] - days[0] <= _LONGEST_SPAN:
                    return days
    return np.array([], "datetime64[D]")


def check_one_day(table: Table, used: Collection[str | None]) -> tuple[str, ...]:
    """For a file without a date column, where an unused column shows several days.

    Raise if its name says that those are arrivals, and otherwise warn.
    """
    unused = (name for name in table.cells.columns.tolist() if name not in used)
    several = [name for name in unused if len(sampled_days(table, name)) > 1]
    for name in filter(_names_an_arrival, several):
        raise InputError(
            f"{table.source}: the column {quoted(name)} holds several days, and no column is named "
            "as the date. If those are when the cases arrived, give "
            f"{parameter('overrides', {'columns.date': name})}. If the file is one day's cases, "
            f"give {parameter('overrides', {'input.one_day': True})}."
        )
    return tuple(
        f"{table.source} is taken as one day's cases, though its column {quoted(name)} holds "
        "several dates. If those are when the cases arrived, name it in columns.date."
        for name in several[:1]
    )


def _names_an_arrival(name: str) -> bool:
    words = name_words(name)
    return bool(words) and words.issubset(_ARRIVALS.split())
