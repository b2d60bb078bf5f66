"""Who reviews what today, and what does that save?"""

from os import PathLike
from pathlib import Path
from typing import Annotated

from planner.commands import options
from planner.commands.arguments import (
    as_date,
    as_path,
    history_window,
    solver_settings,
    watched,
)
from planner.commands.declaration import Option, command
from planner.commands.loading import load_day
from planner.commands.plan.loading import load_carry
from planner.commands.plan.page import plan_page
from planner.commands.plan.run_folder import RunFolder, load_run
from planner.commands.plan.saved_run import run_result, with_warnings
from planner.commands.plan.study import plan_day
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.core.errors import InputError, parameter
from planner.core.sources import DoneSource
from planner.files.case_file import load_cases
from planner.files.model_file import check_export_path, export_model
from planner.files.scenario_file import load_scenario


@command
def plan(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    date: options.Date = None,
    absent: options.Absent = None,
    carry: Annotated[
        RunFolder | None, Option("Bring in the open cases of an earlier day.", "RUN_DIR")
    ] = None,
    done: Annotated[
        DoneSource | None, Option("The reviews that the earlier day finished.", "FILE|all")
    ] = None,
    history: options.CalibrationHistory = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    solver: Annotated[
        str, Option("cbc and highs solve the same model by PuLP.", "auto|cbc|highs")
    ] = "auto",
    export: Annotated[
        str | PathLike[str] | None, Option("Also write the model, as .mps or .lp.", "FILE")
    ] = None,
    xlsx: options.Workbook = False,
) -> Result:
    """Who reviews what today, and what does that save?

    Plan one day. The tables are `decisions`, `queue`, `analysts`, `baselines` and `limits`.

    Rules that cannot all be met give the closest plan, with `summary["rules_met"]` false.
    `done` lists the reviews that the `carry` run finished, or is "all" for its whole queue.
    """
    settings = watched(solver_settings(gap, time_limit, solver))
    window = history_window(label_delay, history_from, base_rate, calibrator)
    if export is not None:
        check_export_path(as_path(export, "export"))
    if done is not None and carry is None:
        raise InputError(
            f"{parameter('done')} lists what an earlier run finished. Name that run with "
            f"{parameter('carry')}."
        )
    earlier = None if carry is None else load_run(as_path(carry, "carry")).data
    if earlier is not None and scenario is None:
        scenario = earlier.day.scenario
    scenario = load_scenario(scenario, overrides)
    arrivals, digest = load_cases(cases, scenario)
    if earlier is None:
        day, inputs = load_day(arrivals, scenario, date, absent, history, window)
        run = plan_day(day, settings)
        findings, handed_over = run.findings(), None
    else:
        carried, day, inputs = load_carry(
            earlier, done, arrivals, scenario, as_date(date, "date"), absent, history, window
        )
        run = plan_day(day, settings, prepare=carried.with_their_analysts)
        findings, handed_over = carried.findings(run), carried.handed_over
    if export is not None:
        export_model(run.evaluation, Path(export))
    findings = stamped(with_warnings(findings, day), "plan", scenario, {"cases": digest, **inputs})
    return run_result(run, findings, plan_page, xlsx, handed_over)
