"""Who reviews what today, and what does that save?"""

from collections.abc import Iterable
from os import PathLike

from planner.api.arguments import DateLike, Overrides, solver_settings
from planner.api.day import history_window, load_day
from planner.api.result import Result, stamped
from planner.core import defaults
from planner.files.case_file import load_cases
from planner.files.scenario_file import ScenarioSource, load_scenario
from planner.files.tables import Source
from planner.report.pages.plan import plan_page
from planner.studies.plan import plan_day


def plan(
    cases: Source,
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    date: DateLike = None,
    absent: Iterable[str] | None = None,
    carry: str | PathLike[str] | None = None,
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
    settings = solver_settings(gap, time_limit, solver)
    window = history_window(label_delay, history_from, base_rate)
    scenario = load_scenario(scenario, overrides)
    loaded, digest = load_cases(cases, scenario)
    day, inputs = load_day(loaded, scenario, date, absent, history, window)
    run = plan_day(day, settings)
    return Result(stamped(run.findings(), "plan", scenario, {"cases": digest, **inputs}), plan_page)
