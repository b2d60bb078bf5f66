"""What did we plan, finish and really save this week?"""

from collections.abc import Iterable

import pandas as pd

from planner.api.arguments import Overrides, listed
from planner.api.result import Result, stamped
from planner.api.run import changed_day
from planner.core.errors import InputError
from planner.files.run_folder import RunFolder, load_run
from planner.files.scenario_file import ScenarioSource
from planner.files.tables import Source
from planner.files.work_file import load_outcomes
from planner.report.pages.results import results_page
from planner.studies.ledger import Ledger
from planner.studies.results import Results


def results(
    run_dirs: RunFolder | Iterable[RunFolder],
    scenario: ScenarioSource = None,
    *,
    outcomes: Source | Iterable[Source],
    overrides: Overrides = None,
) -> Result:
    """Set saved runs against outcomes. The tables are `days`, `analysts` and `history`.

    Given a scenario or overrides, it values the same decisions at those costs.
    """
    loaded = [load_run(folder) for folder in listed(run_dirs)]
    files = [outcomes] if isinstance(outcomes, pd.DataFrame) else listed(outcomes)
    if not (loaded and files):
        raise InputError("Name at least one run folder, and one file with --outcomes.")
    runs = [run.revalued(changed_day(run.day, scenario, overrides)) for run, _ in loaded]
    latest = runs[-1].day.scenario
    reports = [load_outcomes(file, latest) for file in files]
    findings = Results(Ledger.of(runs, [report.data for report in reports])).findings()
    inputs = {f"run {number}": run.digest for number, run in enumerate(loaded, start=1)}
    inputs |= {f"outcomes {number}": each.digest for number, each in enumerate(reports, start=1)}
    return Result(stamped(findings, "results", latest, inputs), results_page)
