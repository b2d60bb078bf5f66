"""The cases and their labels, as a table that reads back as the same evidence."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from planner.core.arrays import Dates, Floats, Ints
from planner.core.cases import Cases, History
from planner.core.classes import NO_CLASS
from planner.core.errors import InputError
from planner.core.labels import label_cells
from planner.files.own_columns import own_columns
from planner.intake.seen import among
from planner.runs.worked.events import Record
from planner.runs.worked.reports import NO_DATE, Reports, Subjects


class _Part(NamedTuple):
    cases: Cases
    labels: Floats
    label_dates: Dates
    inclusion: Floats
    classes: Ints


def history_table(record: Record, earlier: History | None) -> pd.DataFrame:
    """Every case once, after those of any earlier history. An unknown outcome is a blank label."""
    parts = [*([] if earlier is None else [_continued(earlier, record.reports)]), *_days(record)]
    parts = [part for part in parts if len(part.cases)] or parts
    if len({part.cases.dates is None for part in parts}) > 1:
        undated = next(part.cases.source for part in parts if part.cases.dates is None)
        raise InputError(
            f"{undated} has no dates and other cases do, so they cannot form one history. "
            "Take them one at a time."
        )
    scenario = record.period.scenario
    columns, has_dates = scenario.columns, _has_label_dates(record, earlier)

    def table(part: _Part) -> pd.DataFrame:
        added = {columns.label: label_cells(part.labels, scenario, part.classes)}
        dates = {columns.label_date: part.label_dates.astype("datetime64[s]")} if has_dates else {}
        own = own_columns(part.cases, scenario)
        return own.assign(**added, **dates, inclusion_probability=part.inclusion)

    return pd.concat(map(table, parts), ignore_index=True)


def _has_label_dates(record: Record, earlier: History | None) -> bool:
    scenario = record.period.scenario
    return bool(
        scenario.labels.mature_after is not None
        or "label_date" in scenario.columns.model_fields_set
        or (earlier and earlier.timing and earlier.timing.label_dates is not None)
        or not np.isnat(record.reading.labels.date).all()
    )


def _days(record: Record) -> Iterator[_Part]:
    labels, period = record.reading.labels, record.period
    inclusion = record.chances.for_a_file()
    # A verdict comes on the day of its review.
    is_verdict = np.zeros(len(period.ids), dtype=bool)
    is_verdict[record.log.actions.case] = True
    is_verdict &= (labels.label == labels.verdict) & np.isnat(labels.date) & labels.fair
    dates = np.where(is_verdict, np.array(period.dates, "M8[D]")[record.ends_on], labels.date)
    dates = np.where(np.isnan(labels.label), NO_DATE, dates)
    for position, (cases, at) in enumerate(zip(period.cases, period.positions, strict=True)):
        ends = np.flatnonzero(record.ends_on[at] == position)
        at = at[ends]
        yield _Part(
            cases.take(ends), labels.label[at], dates[at], inclusion[at], record.reading.classes[at]
        )


def _continued(earlier: History, reports: Reports) -> _Part:
    """Without the cases that these runs took up, and with the labels that have come since."""
    earlier = earlier.take(np.flatnonzero(~among(earlier.cases.ids, reports.period.ids)))
    cases, had, timing = earlier.cases, earlier.labels, earlier.timing
    weights = np.ones(len(had)) if earlier.weights is None else earlier.weights
    chance = np.divide(1, weights, out=np.zeros(len(had)), where=weights > 0)
    reading = reports.read(Subjects(cases.ids, cases.dates, cases.risk, weights == 1))
    late, was_blank = reading.labels, np.isnan(had)
    classes = NO_CLASS if earlier.classes is None else earlier.classes
    differs = (late.label != had) | (reading.classes != classes)
    is_new = (was_blank & ~np.isnan(late.label)) | (late.proved & differs)
    dates = NO_DATE if timing is None or timing.label_dates is None else timing.label_dates
    # A label that fills a blank is no part of a random sample, and may not take its weight.
    chance[is_new & was_blank & ~(late.fair & (weights == 1))] = 0
    chance[reading.mature] = 1
    return _Part(
        cases,
        np.where(is_new, late.label, had),
        np.where(is_new, late.date, dates),
        chance,
        np.where(is_new, reading.classes, classes),
    )
