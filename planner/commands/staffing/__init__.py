"""What is the next analyst worth, and how many should there be?"""

from collections.abc import Iterable

from planner.commands.arguments import DateLike, Figure, Overrides, solver_settings
from planner.commands.loading import history_window, load_day
from planner.commands.staffing.page import staffing_page
from planner.commands.staffing.study import study_staffing
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.files.case_file import load_cases
from planner.files.scenario_file import ScenarioSource, load_scenario
from planner.files.tables import Source


def staffing(
    cases: Source,
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    date: DateLike = None,
    absent: Iterable[str] | None = None,
    history: Source | None = None,
    label_delay: int = 0,
    history_from: DateLike = None,
    base_rate: Figure | None = None,
    gap: float = defaults.GAP,
    time_limit: float | None = None,
) -> Result:
    """Plan one day for many teams. `gap` and `time_limit` apply to each plan.

    The tables are `staffing` (saving against each role's head count), `teams` (every team that
    was tried) and `marginal` (the worth of a little more).
    """
    settings = solver_settings(gap, time_limit)
    window = history_window(label_delay, history_from, base_rate)
    scenario = load_scenario(scenario, overrides)
    loaded, digest = load_cases(cases, scenario)
    day, inputs = load_day(loaded, scenario, date, absent, history, window)
    findings = study_staffing(day, settings)
    return Result(
        stamped(findings, "staffing", scenario, {"cases": digest, **inputs}), staffing_page
    )
