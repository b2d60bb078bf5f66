"""From runs and files to a log, and from the log to the result."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from planner.commands.arguments import listed
from planner.commands.results.result import ResultsResult
from planner.core.cases import Cases, History
from planner.core.errors import InputError, parameter
from planner.core.reported import Listing
from planner.core.sources import DoneSource, TableSource
from planner.files.case_file import Loaded, load_history
from planner.files.id_column import require_own_ids
from planner.files.joining import spelt_like
from planner.files.parsing.frames import in_memory
from planner.files.reported import load_done, load_outcomes
from planner.replay.log import Finished
from planner.replay.reporting import Reporter
from planner.runs.worked.baseline import thresholds_replayed
from planner.runs.worked.events import Record
from planner.runs.worked.experiment import Analysis
from planner.runs.worked.history import history_table
from planner.runs.worked.period import Period
from planner.runs.worked.reports import Reports


def load_files(
    given: object, period: Period, *, proved: bool = False
) -> list[Loaded[pd.DataFrame]]:
    """One table or several."""
    given = in_memory(given)
    sources = [given] if isinstance(given, pd.DataFrame | pd.Series) else listed(given)
    files = (load_outcomes(in_memory(of), period.scenario, proved=proved) for of in sources)
    return [Loaded(file.data.rows, file.digest) for file in files]


def load_finished(source: DoneSource, period: Period) -> Loaded[pd.DataFrame]:
    """A list of finished reviews, as rows of outcomes that hold no verdict."""
    last = period.runs[-1]
    every = Cases.joined([replace(cases, columns={}) for cases in period.cases])
    every = every.take(np.flatnonzero(~every.ids.duplicated()))
    done, digest = load_done(source, period.scenario, last.queue, every, last.day.roster)

    def rows(listing: Listing) -> pd.DataFrame:
        columns = {
            "id": every.ids[listing.cases],
            "label": np.nan,
            "analyst": np.array([*last.day.roster.names, ""])[listing.analysts],
            "done": 1.0,
            "minutes": listing.minutes,
            "escalated": listing is not done,
        }
        return pd.DataFrame(columns)

    parts = [rows(each) for each in (done, done.escalated) if each is not None]
    return Loaded(pd.concat(parts, ignore_index=True), digest)


def load_earlier(source: TableSource, period: Period) -> Loaded[History]:
    latest = period.runs[-1].day.cases
    earlier, digest = load_history(source, period.scenario)
    require_own_ids(parameter("history"), latest, earlier.cases)
    return Loaded(replace(earlier, cases=spelt_like(latest, earlier.cases)), digest)


def report(reports: Reports, earlier: History | None) -> ResultsResult:
    period = reports.period
    earlier_ids = period.ids[:0] if earlier is None else earlier.cases.ids
    _check_dates(reports)
    reports.check(earlier_ids)
    record = Record(period, reports)
    history, log = history_table(record, earlier), record.log
    stops = None if np.isnan(record.reading.losses).all() else record.stops
    reporter = Reporter(log, np.unique(period.times), record.reports_favour_positives, stops)
    baselines = thresholds_replayed(record, reporter.compared)
    labels, made = record.reading.labels, log.events(Finished).case
    analysis = Analysis.of(record)
    unmatched = reports.unmatched(earlier_ids)
    return ResultsResult(
        **vars(reporter.statement(baselines)),
        scenario=period.scenario,
        warnings=(*_warnings(record), *(analysis.warnings() if analysis else ())),
        day_count=len(reporter.days),
        as_of=cast(datetime.date | None, reports.as_of.item()),
        wages=period.wages,
        overturned=int((labels.label == 1 - labels.verdict)[made].sum()),
        reports_favour_positives=reporter.reports_favour_positives,
        unmatched_outcomes=len(unmatched),
        unmatched_examples=unmatched[:3].tolist(),
        run_missing_before=period.after_gaps,
        experiment=analysis.findings() if analysis else None,
        log=log,
        baselines=baselines,
        history=history,
    )


def numbered(role: str, digests: Iterable[str]) -> dict[str, str]:
    return {f"{role} {number}": digest for number, digest in enumerate(digests, start=1)}


def _check_dates(reports: Reports) -> None:
    period = reports.period
    for run, date in zip(period.runs, period.dates, strict=True):
        if date is None and period.scenario.labels.mature_after is not None:
            raise InputError(
                f"{run.source} has no date, and labels.mature_after needs the day of each case. "
                f"Give {parameter('overrides', {'labels.mature_after': None})}."
            )
        if date is not None and reports.as_of < np.datetime64(date):
            raise InputError(
                f"{parameter('as_of')}: {reports.as_of} is before {date}, the day of {run.source}. "
                "Give a later day, or leave that run out."
            )


def _warnings(record: Record) -> Iterator[str]:
    if not record.reports.all_done:
        yield from _doubts_about_outcomes(record)
    if record.reading.lacks_labels:
        yield (
            f"Some cases are mature, but without {parameter('labels')} nothing shows which of them "
            "proved positive, so none is final."
        )


def _doubts_about_outcomes(record: Record) -> Iterator[str]:
    reading, reports = record.reading, record.reports
    advice = f"Give labels with {parameter('labels')}"
    if reports.done is None:
        advice += f", and add {parameter('done', 'all')} if the queues were worked"
    if reading.has_label_files:
        yield (
            "The outcomes cover most of the cases that nobody queued, so they look like labels "
            f"and do not show that a review was made. {advice}."
        )
    elif reading.strays or (reports.only_list_positives and reading.mature.any()):
        why = "cover cases that nobody queued" if reading.strays else "list only positives"
        yield (
            f"The outcomes {why}, so some may be labels and not analysts' reports. Each queued "
            f"case that they give an outcome counts as reviewed. {advice}."
        )
