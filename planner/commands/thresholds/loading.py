"""Load the sample of scored cases that `thresholds` and `feasibility` judge a threshold on."""

import datetime
from collections.abc import Sequence

import numpy as np

from planner.capacity.workload import days_of
from planner.commands.arguments import Volume, is_percent
from planner.core.cases import Cases, Column, History
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.sources import NumberLike, TableSource
from planner.files.case_file import Loaded, load_history


def load_sample(
    source: TableSource,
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
            f"{parameter('date')} names the day of a file without dates, and {cases.source} has "
            "its own. Leave the option out."
        )
    for column in extra:
        if (blank := np.isnan(cases.columns[column])).any():
            raise InputError(
                f"{cases.locate(int(blank.argmax()))}, column {column.name!r}: a blank is no "
                "score. Fill it in, or remove the row."
            )
    return loaded


def cases_a_day(volume: Volume | None, cases: Cases | None) -> float | None:
    if volume is None or not volume.is_relative:
        return volume and volume.amount
    if cases is None:
        raise InputError(
            f"{parameter('volume')}: {100 * volume.amount:g}% is a share of a file's own volume, "
            "and there is no file. Give the number of cases a day, such as "
            f"{parameter('volume', 50000)}."
        )
    days, _ = days_of(cases)
    return volume.amount * len(cases) / len(days)


def check_percent_thresholds(given: Sequence[NumberLike | None], option: str, cases: Cases) -> None:
    """On a scale of 0 to 100, 90% would be read as 0.9 and flag nearly everything."""
    percent = next(filter(is_percent, given), None)
    if percent is not None and np.abs(cases.score).max() > 1:
        raise InputError(
            f"{option}: {percent!r} is a share, and the scores in {cases.source} run from "
            f"{cases.score.min():g} to {cases.score.max():g}. Give a score, with no % sign."
        )
