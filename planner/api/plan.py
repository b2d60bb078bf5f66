"""Who reviews what today, and what does that save?"""

import datetime
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from pathlib import Path

from planner.api.arguments import DateLike, Overrides, as_date, as_path, solver_settings
from planner.api.day import history_window, load_day, open_day
from planner.api.result import Result, stamped
from planner.api.run import run_result
from planner.core import defaults
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.case_file import load_cases
from planner.files.model_file import check_export_path, export_model
from planner.files.run_folder import RunFolder, check_new, load_run, reread, with_arrivals
from planner.files.scenario_file import ScenarioSource, load_scenario
from planner.files.tables import Source
from planner.files.work_file import load_done
from planner.report.pages.plan import plan_page
from planner.studies.carry import Carry, next_day, unseen
from planner.studies.day import choose_day
from planner.studies.plan import plan_day


def plan(
    cases: Source,
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    date: DateLike = None,
    absent: Iterable[str] | None = None,
    carry: RunFolder | None = None,
    done: Source | None = None,
    history: Source | None = None,
    label_delay: int = 0,
    history_from: DateLike = None,
    base_rate: float | None = None,
    gap: float = defaults.GAP,
    time_limit: float | None = None,
    solver: str = "auto",
    export: str | PathLike[str] | None = None,
    xlsx: bool = False,
) -> Result:
    """Plan one day. The tables are `decisions`, `queue`, `analysts`, `baselines` and `limits`.

    Rules that cannot all be met give the closest plan, with `summary["rules_met"]` false.
    """
    settings = solver_settings(gap, time_limit, solver)
    window = history_window(label_delay, history_from, base_rate)
    if export is not None:
        check_export_path(as_path(export, "--export"))
    if done is not None and carry is None:
        raise InputError("--done lists what an earlier run finished. Name that run with --carry.")
    scenario = load_scenario(scenario, overrides)
    arrivals, digest = load_cases(cases, scenario)
    if carry is None:
        day, inputs = load_day(arrivals, scenario, date, absent, history, window)
        run = plan_day(day, settings)
        findings = run.findings()
    else:
        carried, open_cases, carry_inputs = _carried(carry, done, arrivals, scenario, date)
        day, inputs = open_day(open_cases, scenario, carried.today, absent, history, window)
        inputs |= carry_inputs
        run = plan_day(day, settings, prepare=carried.with_their_analysts)
        findings = run.findings()
        findings = replace(findings, summary=findings.summary | {"carry": carried.summary(run)})
    if export is not None:
        export_model(run.evaluation, Path(export))
    findings = stamped(findings, "plan", scenario, {"cases": digest, **inputs})
    return run_result(run, findings, plan_page, xlsx)


def _carried(
    folder: RunFolder, done: Source | None, arrivals: Cases, scenario: Scenario, date: DateLike
) -> tuple[Carry, Cases, dict[str, str]]:
    """What the earlier run leaves open, all of today's open cases, and the hashes of the inputs."""
    earlier, digest = load_run(as_path(folder, "--carry"))
    inputs, finished = {"carry": digest}, None
    if done is not None:
        finished, inputs["done"] = load_done(done, scenario, earlier.day.cases, earlier.day.roster)
    today, arrivals = as_date(date, "--date"), unseen(arrivals, earlier)
    if len(arrivals):
        today, chosen = choose_day(arrivals, scenario, today)
        arrivals = arrivals.take(chosen)
    today = next_day(earlier, scenario, today)
    then = earlier.day.date or today - datetime.timedelta(days=1)
    before = reread(earlier.day.cases, scenario).dated(then, scenario.columns.date)
    arrivals = arrivals.dated(today, scenario.columns.date)
    carried = Carry(earlier, before, finished, scenario, today)
    check_new(arrivals, before)
    return carried, with_arrivals(before.take(carried.open_cases), arrivals), inputs
