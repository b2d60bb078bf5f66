"""What a calibrator reads of a case: its score, its segment and any further columns."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from planner.core.arrays import Ints
from planner.core.cases import Cases, Column
from planner.core.errors import InputError
from planner.core.scenario import InputFormat
from planner.files.tables import Table

ColumnKind = Literal["number", "text"]


def segments_of(cases: Cases, by: str | None) -> dict[str, Ints]:
    """The positions of the cases that have each value of a column. A blank is in no segment."""
    if by is None:
        return {}
    values = cases.columns.get(Column(by, "text"))
    if values is None:
        values = _table(cases, [by], InputFormat()).text(by)
    groups = pd.Series(values).groupby(np.asarray(values)).indices
    return {str(name): np.asarray(members) for name, members in groups.items() if name != ""}


def kinds_of(cases: Cases, names: Iterable[str], format: InputFormat) -> dict[str, ColumnKind]:
    """A column holds numbers if all that is written in it reads as one."""
    table = _table(cases, names, format)

    def kind(name: str) -> ColumnKind:
        try:
            table.numbers(name)
        except InputError:
            return "text"
        return "number"

    return {name: kind(name) for name in names if name != "score"}


class Inputs(NamedTuple):
    """For a user's estimator."""

    cases: Cases
    features: pd.DataFrame
    """`score`, and then the columns of `calibration.uses`."""
    segments: dict[str, Ints]

    @classmethod
    def of(
        cls, cases: Cases, uses: Mapping[str, ColumnKind], by: str | None, format: InputFormat
    ) -> Self:
        features = pd.DataFrame({"score": cases.score})
        if uses:
            table = _table(cases, uses, format)
            for name, kind in uses.items():
                features[name] = table.numbers(name) if kind == "number" else table.text(name).array
        return cls(cases, features, segments_of(cases, by))


def _table(cases: Cases, names: Iterable[str], format: InputFormat) -> Table:
    whole = Table(cases.source, cases.cells, format)
    for name in names:
        whole.require(name, "the calibrator was fitted on it")
    used = list(dict.fromkeys(filter(None, map(whole.find, names))))
    return Table(cases.source, cases.cells[used].take(cases.positions), format)
