"""A planned day as a result whose folder a later command can open."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from planner.commands.arguments import Overrides
from planner.commands.plan.run_folder import run_files
from planner.commands.plan.study import Run
from planner.commands.untyped import Result
from planner.core.findings import Findings
from planner.core.sources import ScenarioSource
from planner.files.folder import Content
from planner.files.joining import reread
from planner.files.scenario_file import load_scenario
from planner.replay.day import Day
from planner.report.page import Page


def run_result(
    run: Run,
    findings: Findings,
    describe: Callable[[Findings], Page],
    xlsx: bool,
    handed_over: pd.Series | None = None,
) -> Result:
    return Result(findings, describe, partial(_attachments, run, findings, xlsx, handed_over))


def _attachments(
    run: Run, findings: Findings, xlsx: bool, handed_over: pd.Series | None
) -> dict[str, Content]:
    files = run_files(run.day, run.evaluation, handed_over)
    if xlsx:
        from planner.files.queue_workbook import queue_workbook

        on_shift = [shift.name for shift in run.day.roster.shifts if shift.present]
        files["queue.xlsx"] = queue_workbook(findings.tables["queue"], on_shift)
    return files


def with_warnings(findings: Findings, day: Day) -> Findings:
    warnings = dict.fromkeys([*day.cases.warnings, *findings.summary["warnings"]])
    return replace(findings, summary=findings.summary | {"warnings": list(warnings)})


def changed_day(day: Day, scenario: ScenarioSource, overrides: Overrides) -> Day:
    """A saved day under another scenario, or with some of its own scenario's values changed."""
    if scenario is None and not overrides:
        return day
    changed = load_scenario(day.scenario if scenario is None else scenario, overrides)
    day.check_calibration_suits(changed)
    earlier = None if day.earlier is None else reread(day.earlier, changed)
    return replace(day, scenario=changed, cases=reread(day.cases, changed), earlier=earlier)
