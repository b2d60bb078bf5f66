"""What `thresholds` and `feasibility` both take: a sample of scored cases, and figures about it."""

import datetime
from collections.abc import Sequence
from numbers import Real
from typing import Literal

import numpy as np

from planner.core.cases import Column, History
from planner.core.errors import InputError
from planner.core.formula import parse_number
from planner.core.scenario import Scenario
from planner.files.case_file import Loaded, load_history
from planner.files.tables import Source
from planner.studies.capacity.workload import Fit

Figure = float | str
"""A number, or text such as 0.02, 2% or 1e6."""

_LARGEST = 1e15


def load_sample(
    source: Source,
    scenario: Scenario,
    date: datetime.date | None,
    other_scores: Sequence[str] = (),
    *,
    need_labels: bool = True,
) -> Loaded[History]:
    extra = [Column(name, "number") for name in other_scores]
    loaded = load_history(source, scenario, extra=extra, need_labels=need_labels, ordered=False)
    cases = loaded.data.cases
    if not len(cases):
        raise InputError(f"{cases.source} has no cases. Give a file with at least one row.")
    if date is not None and cases.dates is not None:
        raise InputError(
            f"--date names the day of a file without dates, and {cases.source} has its own. "
            "Leave the option out."
        )
    for column in extra:
        if (blank := np.isnan(cases.columns[column])).any():
            raise InputError(
                f"{cases.locate(int(blank.argmax()))}, column {column.name!r}: a blank is no "
                "score. Fill it in, or remove the row."
            )
    return loaded


def as_number(value: Figure, option: str) -> float:
    number = parse_number(value) if isinstance(value, str) else value
    if isinstance(number, bool) or not isinstance(number, Real) or not np.isfinite(number):
        raise InputError(f"{option}: {value!r} is not a number. Write one such as 0.25 or 1e6.")
    return float(number)


def as_positive(value: Figure, option: str) -> float:
    if not 0 < (number := as_number(value, option)) <= _LARGEST:
        raise InputError(f"{option}: {value!r} is out of range. Give a number above 0, up to 1e15.")
    return number


def as_share(value: Figure | None, option: str, ends: Literal["[]", "(]", "()"]) -> float | None:
    """`ends` says, as for an interval, whether 0 and 1 are allowed."""
    if value is None:
        return None
    share = as_number(value, option)
    if not (0 < share < 1 or (share, ends[0]) == (0, "[") or (share, ends[1]) == (1, "]")):
        span = {"[]": "from 0 to 1", "(]": "above 0, up to 1", "()": "between 0 and 1"}[ends]
        raise InputError(f"{option}: {value!r} is out of range. Give a share {span}, such as 20%.")
    return share


def as_fit(value: Figure) -> Fit:
    if str(value).strip().lower() == "average":
        return "average"
    try:
        return as_share(value, "--fit", ends="(]") or 1.0
    except InputError:
        raise InputError(
            f"--fit: {value!r} is unknown. Give the share of days that must fit, such as 0.9, "
            "or `average` for the mean day."
        ) from None
