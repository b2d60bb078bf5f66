"""Scored cases, and the labels that are kept apart from them."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from planner.core.arrays import ONE_DAY, Dates, Floats, Ints
from planner.core.errors import InputError, quoted
from planner.core.labelling import KnownLabels, Timing, known_labels

_Scores = TypeVar("_Scores", float, Floats)

Kind = Literal["number", "flag", "text", "key", "date", "time", "lookup"]
"""A key is text in which a marker such as NULL is blank. A date is a day, and a time is a date to
the second. A lookup is no column of the file, but a table of the scenario."""


class Column(NamedTuple):
    """A column of the case file, by the scenario's name for it, and how it is to be read."""

    name: str
    kind: Kind
    or_dates: bool = False
    """Whether it is read as times if it holds dates. In `a < b`, only the file can tell."""


def holds_dates(values: Any) -> bool:
    return bool(values.dtype.kind == "M")


def as_dates(values: Any, name: str) -> Dates:
    """A column that must match one of dates. One that is all blank was not known to hold them."""
    if holds_dates(values):
        return np.asarray(values)
    if not (values == "" if isinstance(values, pd.Categorical) else np.isnan(values)).all():
        raise InputError(
            f"{quoted(name)} is compared with dates, but holds other values. Write its dates like "
            "2027-01-31, or correct the formula."
        )
    return np.full(len(values), np.datetime64("NaT", "s"))


@dataclass(frozen=True)
class Cases:
    """Checked cases in order of id, so that no decision can depend on the order of the rows.

    They hold no labels, so no policy can see one.
    """

    source: str
    """The file, for messages."""
    id_column: str
    ids: pd.Index
    """Text, exactly as typed."""
    score: Floats
    dates: Dates | None
    """Days. None where the file has no dates."""
    columns: Mapping[Column, Floats | Dates | pd.Categorical]
    """Those that the scenario uses. Flags are 0 or 1, a blank number or flag is NaN, and text is
    categorical, with "" for a blank. A blank date or time is NaT."""
    cells: pd.DataFrame
    """The whole file but its labels, indexed by row number, for outputs and messages."""
    positions: Ints
    """Where each case stands in `cells`."""
    lower_is_riskier: bool = False
    warnings: tuple[str, ...] = ()
    """Sentences about the file, which every command shows."""
    skipped_lines: int = 0
    """Lines of the file that lie outside its table, such as a footer."""
    numbered: bool = False
    """Whether the ids are only row numbers, which mean nothing in another file."""
    times: Dates | None = None
    """Each arrival, as an instant of `core.times`. None unless the scenario needs it."""

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> Self:
        """Cases from several files that were read for one scenario. All have dates, or none."""
        unsorted = cls.end_to_end(parts)
        return unsorted.take(unsorted.ids.argsort())

    @classmethod
    def end_to_end(cls, parts: Sequence["Cases"]) -> Self:
        """Not in order of id, and so not to be decided."""
        ids = parts[0].ids.append([part.ids for part in parts[1:]])
        dates = [part.dates for part in parts if part.dates is not None]
        times = [part.times for part in parts if part.times is not None]
        return cls(
            source=" or ".join(dict.fromkeys(part.source for part in parts)),
            id_column=parts[0].id_column,
            ids=ids,
            score=np.concatenate([part.score for part in parts]),
            dates=np.concatenate(dates) if len(dates) == len(parts) else None,
            times=np.concatenate(times) if len(times) == len(parts) else None,
            columns={
                column: _joined(column, [part.columns[column] for part in parts])
                for column in parts[0].columns
            },
            cells=pd.concat([part.own_cells for part in parts]),
            positions=np.arange(len(ids)),
            lower_is_riskier=parts[0].lower_is_riskier,
            warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
            numbered=any(part.numbered for part in parts),
            # Two parts may come from one file, whose lines count once.
            skipped_lines=sum({part.source: part.skipped_lines for part in parts}.values()),
        )

    def __len__(self) -> int:
        return len(self.score)

    @cached_property
    def risk(self) -> Floats:
        """The score, turned so that higher is always riskier."""
        return self.as_risk(self.score)

    def as_risk(self, threshold: _Scores) -> _Scores:
        """From the scale of `score` to that of `risk`, or back."""
        # Unlike a minus sign, subtraction never gives -0.0, which would be printed as such.
        return 0.0 - threshold if self.lower_is_riskier else threshold

    @property
    def own_cells(self) -> pd.DataFrame:
        """These cases' rows of the file, in order of id."""
        return self.cells.take(self.positions)

    def take(self, cases: Ints) -> Self:
        """A subset. Ascending positions keep the order of ids."""
        return replace(
            self,
            ids=self.ids[cases],
            score=self.score[cases],
            dates=None if self.dates is None else self.dates[cases],
            times=None if self.times is None else self.times[cases],
            columns={column: values[cases] for column, values in self.columns.items()},
            positions=self.positions[cases],
        )

    def alone(self) -> Self:
        """Without the other rows of their file, which may have arrived later."""
        return replace(self, cells=self.own_cells, positions=np.arange(len(self)))

    def dated(self, day: datetime.date, column: str) -> Self:
        """Cases without dates, as having arrived on `day`."""
        if self.dates is not None:
            return self
        cells = self.cells.assign(**{column: np.datetime64(day, "s")})
        return replace(self, dates=np.full(len(self), np.datetime64(day)), cells=cells)

    def locate(self, case: int) -> str:
        """Where to find a case, to open an error message."""
        row = self.cells.index[self.positions[case]]
        return f"{self.source}, row {row} (case {quoted(self.ids[case])})"

    @cached_property
    def by_day(self) -> dict[np.datetime64 | None, Ints]:
        """Each day's cases, earliest day first. A file without dates is the one day None."""
        if self.dates is None:
            return {None: np.arange(len(self))}
        order = np.argsort(self.dates, kind="stable")
        days, starts = np.unique(self.dates[order], return_index=True)
        return dict(zip(days, np.split(order, starts[1:]), strict=False))


def _joined(column: Column, parts: list[Any]) -> Any:
    if any(map(holds_dates, parts)):
        return np.concatenate([as_dates(part, column.name) for part in parts])
    return union_categoricals(parts) if column.kind in ("text", "key") else np.concatenate(parts)


def _as_day(day: datetime.date | np.datetime64) -> np.datetime64:
    return np.datetime64(day).astype("datetime64[D]")


@dataclass(frozen=True)
class History:
    """Cases with their outcomes beside them, as the file has them. Compute with `known`."""

    cases: Cases
    labels: Floats
    """1 positive, 0 negative, NaN blank."""
    weights: Floats | None = None
    """One over each case's `inclusion_probability` (0 where that is 0), if the file has them."""
    timing: Timing | None = None
    """None where nothing says when labels arrive, so that each is known with its case."""
    classes: Ints | None = None
    """With `classes`, the position of the one that each label names, or else NO_CLASS."""

    @cached_property
    def known(self) -> KnownLabels:
        """What the labels may be used for. Read it on whole days, and `take` a subset of that."""
        cases = self.cases
        numbers: list[Any] = [
            values
            for values in cases.columns.values()
            if isinstance(values, np.ndarray) and values.dtype.kind == "f"
        ]
        return known_labels(
            self.labels, self.weights, self.timing, cases.dates, cases.risk, numbers
        )

    def as_of(self, day: datetime.date | np.datetime64) -> Self:
        """With the labels as they stood at the end of `day`."""
        if self.timing is None:
            return self
        return replace(self, timing=replace(self.timing, as_of=_as_day(day)))

    def on(self, day: datetime.date | np.datetime64) -> Self:
        """With the labels that had arrived by the morning of `day`."""
        return self.as_of(_as_day(day) - ONE_DAY)

    def take(self, cases: Ints) -> Self:
        weights = None if self.weights is None else self.weights[cases]
        timing = self.timing and self.timing.take(cases)
        classes = None if self.classes is None else self.classes[cases]
        return type(self)(self.cases.take(cases), self.labels[cases], weights, timing, classes)
