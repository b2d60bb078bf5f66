"""The cases and their outcomes, as a table that `--history` takes as it is."""

import datetime
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from planner.commands.results.ledger import Ledger
from planner.core.arrays import Floats
from planner.core.cases import Cases, History
from planner.core.errors import InputError
from planner.core.labels import label_cells


class _Part(NamedTuple):
    cases: Cases
    labels: Floats
    inclusion: Floats


def history_table(ledger: Ledger, earlier: History | None) -> pd.DataFrame:
    """Every case once, after those of any earlier history. An unknown outcome is a blank label."""
    parts = [*([] if earlier is None else [_continued(earlier, ledger)]), *_days(ledger)]
    parts = [part for part in parts if len(part.cases)] or parts
    if len({part.cases.dates is None for part in parts}) > 1:
        undated = next(part.cases.source for part in parts if part.cases.dates is None)
        raise InputError(
            f"{undated} has no dates and other cases do, so they cannot form one history. "
            "Take them one at a time."
        )
    scenario = ledger.runs[-1].day.scenario
    frames = [
        cases.own_cells.assign(
            **{scenario.columns.label: label_cells(labels, scenario.labels)},
            inclusion_probability=inclusion,
        )
        for cases, labels, inclusion in parts
    ]
    if scenario.input.decimal == ",":
        frames = list(map(_with_decimal_commas, frames))
    return pd.concat(frames, ignore_index=True)


def _with_decimal_commas(frame: pd.DataFrame) -> pd.DataFrame:
    """The scenario will read the history as it reads any case file."""
    numbers = frame.select_dtypes("floating").astype("str")
    return frame.assign(**{name: text.str.replace(".", ",") for name, text in numbers.items()})


def _days(ledger: Ledger) -> Iterator[_Part]:
    for run, rows in zip(ledger.runs, ledger.days, strict=True):
        cases, date = run.day.cases, run.day.date
        if date is None and (later := ledger.successor(run)) and later.day.date:
            date = later.day.date - datetime.timedelta(days=1)
        if date is not None:
            cases = cases.dated(date, run.day.scenario.columns.date)
        ends = np.flatnonzero(rows["ends"])
        yield _Part(cases.take(ends), *rows[["label", "inclusion"]].to_numpy()[ends].T)


def _continued(earlier: History, ledger: Ledger) -> _Part:
    """Without the cases that these runs took up, and with outcomes that have come in late."""
    earlier = earlier.take(np.flatnonzero(~earlier.cases.ids.isin(ledger.rows.index)))
    weights = np.ones(len(earlier.labels)) if earlier.weights is None else earlier.weights
    inclusion = np.divide(1, weights, out=np.zeros(len(weights)), where=weights > 0)
    late = ledger.reports["label"].reindex(earlier.cases.ids).to_numpy()
    # A late label is no part of any random sample, so it may not take a sample's weight.
    awaited = np.isnan(earlier.labels) & (weights == 1)
    return _Part(earlier.cases, np.where(awaited, late, earlier.labels), inclusion)
