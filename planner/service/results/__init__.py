"""The statement that `results` makes of run folders, made of the stored cases."""

from collections.abc import Sequence

import numpy as np

from planner.commands.results.result import ResultsResult
from planner.core.errors import InputError
from planner.core.timetable import as_date
from planner.replay.reporting import Reporter
from planner.service.forecast import QueueForecast
from planner.service.records import Case, Version
from planner.service.results.experiment import findings
from planner.service.results.ledger import Ledger, midnights
from planner.service.results.replays import thresholds_replayed


def results(
    stored: Sequence[Case], versions: Sequence[Version], forecast: QueueForecast, today: int
) -> ResultsResult:
    if all(case.closed is None for case in stored):
        raise InputError("No case has been closed yet, so there is nothing to report.")
    ledger = Ledger(stored, versions, forecast, today)
    baselines, experiment, warnings = {}, None, []
    try:
        baselines = thresholds_replayed(ledger)
        experiment = findings(ledger)
    except InputError as error:  # A day's last scenario may need a column that its cases lack.
        warnings.append(f"The days could not be replayed under another policy. {error}")
    reporter = Reporter(ledger.log, midnights(np.array(ledger.days)), stops=ledger.stops)
    return ResultsResult(
        **vars(reporter.statement(baselines)),
        scenario=forecast.saved,
        warnings=warnings,
        day_count=len(reporter.days),
        as_of=as_date(today),
        wages=None,
        overturned=int((1 - ledger.verdicts == ledger.proved).sum()),
        reports_favour_positives=False,
        unmatched_outcomes=0,
        unmatched_examples=[],
        run_missing_before=[],
        experiment=experiment,
        log=ledger.log,
        baselines=baselines,
        history=ledger.table(),
    )
