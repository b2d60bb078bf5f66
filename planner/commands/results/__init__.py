"""What did we plan, finish and really save this week?"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import pandas as pd

from planner.commands import options
from planner.commands.arguments import Overrides, listed
from planner.commands.declaration import Option, command
from planner.commands.plan.run_folder import saved_run
from planner.commands.plan.saved import SavedRun, changed_day
from planner.commands.replan.resumed import with_leavers
from planner.commands.results.ledger import Ledger
from planner.commands.results.page import results_page
from planner.commands.results.study import Results
from planner.commands.untyped import Result, stamped
from planner.core.errors import InputError, parameter
from planner.core.sources import OutcomeSource, ScenarioSource, TableSource
from planner.files.case_file import load_history
from planner.files.id_column import require_own_ids
from planner.files.joining import spelt_like
from planner.files.reported import load_outcomes
from planner.replay.day import Day


@command
def results(
    run_dirs: Annotated[
        options.RunSource | Iterable[options.RunSource],
        Option("The days' folders.", "RUN_DIR", many=True),
    ],
    scenario: options.Scenario = None,
    *,
    outcomes: Annotated[
        OutcomeSource | Iterable[OutcomeSource],
        Option("What the cases turned out to be.", "FILE", many=True),
    ],
    overrides: options.Overrides = None,
    history: Annotated[
        TableSource | None, Option("An earlier history for history.csv to continue.", "FILE")
    ] = None,
) -> Result:
    """What did we plan, finish and really save this week?

    Set saved runs against outcomes. The tables are `days`, `analysts` and `history`.

    Given a scenario or overrides, it values the same decisions at those costs. Given an earlier
    `history`, the table of that name continues it.
    """
    files = [outcomes] if isinstance(outcomes, pd.DataFrame | pd.Series) else listed(outcomes)
    if not (files and (folders := listed(run_dirs))):
        raise InputError(
            f"Name at least one run folder, and one file with {parameter('outcomes')}."
        )
    runs = _load_runs(folders, scenario, overrides)
    if len({run.lineage[0] for run in runs}) > 1:
        require_own_ids("A report on several days", *(run.day.cases for run in runs))
    reports = [load_outcomes(file, runs[0].day.scenario) for file in files]
    inputs = {f"run {number}": run.digest for number, run in enumerate(runs, start=1)}
    inputs |= {f"outcomes {number}": each.digest for number, each in enumerate(reports, start=1)}
    ledger = Ledger.of(runs, [report.data for report in reports])
    latest, earlier = ledger.runs[-1].day, None
    if history is not None:
        earlier, inputs["history"] = load_history(history, latest.scenario)
        require_own_ids(parameter("history"), latest.cases, earlier.cases)
        earlier = replace(earlier, cases=spelt_like(latest.cases, earlier.cases))
    findings = Results(ledger, earlier).findings()
    return Result(stamped(findings, "results", latest.scenario, inputs), results_page)


def _load_runs(
    folders: list[options.RunSource], scenario: ScenarioSource, overrides: Overrides
) -> list[SavedRun]:
    runs = [saved_run(folder, "run_dirs") for folder in folders]
    days = [_at_other_costs(run.day, scenario, overrides) for run in runs]
    return [
        run.revalued(replace(day, cases=spelt_like(days[0].cases, day.cases)))
        for run, day in zip(runs, days, strict=True)
    ]


def _at_other_costs(day: Day, scenario: ScenarioSource, overrides: Overrides) -> Day:
    """A replan may have put people on the roster, off duty, whom no scenario file has."""
    changed = changed_day(day, scenario, overrides)
    off_duty = [shift for shift in day.roster.shifts if not shift.present]
    return changed_day(changed, with_leavers(changed.scenario, day.scenario, off_duty), None)
