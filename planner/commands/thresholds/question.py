"""What a user may ask of the thresholds, and the sample of cases that it is asked of."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np

from planner.capacity.workload import Fit, days_of
from planner.commands.arguments import Volume, as_number, is_percent, listed, plain
from planner.core.cases import Cases, Column, History
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import Scenario
from planner.core.sources import NumberLike, TableSource
from planner.files.case_file import Loaded, load_history
from planner.files.tables import Table

_MOST_THRESHOLDS = 1000

Objective = Literal["cost", "f1", "f2"]


class ConfusionCounts(NamedTuple):
    tp: float
    fp: float
    fn: float
    tn: float


@dataclass(frozen=True)
class ScanQuestion:
    at: tuple[float, ...] = ()
    min_recall: float | None = None
    min_precision: float | None = None
    betas: tuple[float, ...] = ()
    volume: float | None = None
    base_rate: float | None = None
    fit: Fit = 1.0
    date: datetime.date | None = None
    """Whose roster applies to a file without dates."""
    scores: tuple[str, ...] = ()
    objective: Objective | None = None
    counts: tuple[ConfusionCounts, ...] = ()

    def refuse_without_scores(self) -> None:
        options = {
            parameter("at"): self.at,
            parameter("score"): self.scores,
            parameter("min_recall"): self.min_recall is not None,
            parameter("min_precision"): self.min_precision is not None,
        }
        if given := [option for option, value in options.items() if value]:
            raise InputError(f"{given[0]} needs scores. Give a file of labelled cases.")


def as_thresholds(given: list[NumberLike]) -> tuple[float, ...]:
    values: list[float] = []
    for each in given:
        is_range = isinstance(each, str) and ":" in each
        values += _range(str(each)) if is_range else [as_number(each, "at")]
        if len(values) > _MOST_THRESHOLDS:
            raise InputError(
                f"{parameter('at')} takes at most {_MOST_THRESHOLDS:,} thresholds. The table "
                "`scan` has every cut-off."
            )
    return tuple(values)


def _range(text: str) -> list[float]:
    low, high, *points = (as_number(part, "at") for part in text.split(":"))
    if len(points) != 1 or points[0] not in range(2, _MOST_THRESHOLDS + 1):
        raise InputError(
            f"{parameter('at')}: {quoted(text)} is not a range. Write low:high:points, such as "
            f"0.1:0.9:9, with from 2 to {_MOST_THRESHOLDS:,} points."
        )
    # In floats, the third of 0.1:0.9:9 would be just over 0.3, and miss a score of 0.3.
    start, step = Decimal(repr(low)), (Decimal(repr(high)) - Decimal(repr(low)))
    return [float(start + step * point / int(points[0] - 1)) for point in range(int(points[0]))]


def as_counts(given: str | Sequence[float]) -> ConfusionCounts:
    parts = given.split(",") if isinstance(given, str) else listed(given)
    numbers = [as_number(plain(part, "counts"), parameter("counts")) for part in parts]
    if len(numbers) != 4 or not any(numbers) or not all(_is_count(each) for each in numbers):
        raise InputError(
            f"{parameter('counts')}: {quoted(given)} is not a confusion matrix. Give four whole "
            "numbers as TP,FP,FN,TN, such as 42,24,7,100, with no thousands separators."
        )
    return ConfusionCounts(*map(int, numbers))


def _is_count(number: float) -> bool:
    return 0 <= number <= 1e15 and number.is_integer()


def load_sample(
    source: TableSource | Table,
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
                f"{cases.locate(int(blank.argmax()))}, column {quoted(column.name)}: a blank is no "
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
            f"{option}: {quoted(percent)} is a share, and the scores in {cases.source} run from "
            f"{cases.score.min():g} to {cases.score.max():g}. Give a score, with no % sign."
        )
