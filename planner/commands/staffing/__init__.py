"""What is the next analyst worth, and how many should there be?"""

from planner.commands import options
from planner.commands.arguments import history_window, solver_settings
from planner.commands.declaration import command
from planner.commands.loading import load_day
from planner.commands.staffing.page import staffing_page
from planner.commands.staffing.study import study_staffing
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.files.case_file import load_cases
from planner.files.scenario_file import load_scenario


@command
def staffing(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    date: options.Date = None,
    absent: options.Absent = None,
    history: options.CalibrationHistory = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
) -> Result:
    """What is the next analyst worth, and how many should there be?

    Plan one day for many teams. `gap` and `time_limit` apply to each plan.

    The tables are `staffing` (saving against each role's head count), `teams` (every team that
    was tried) and `marginal` (the worth of a little more).
    """
    settings = solver_settings(gap, time_limit)
    window = history_window(label_delay, history_from, base_rate, calibrator)
    scenario = load_scenario(scenario, overrides)
    loaded, digest = load_cases(cases, scenario)
    day, inputs = load_day(loaded, scenario, date, absent, history, window)
    findings = study_staffing(day, settings)
    return Result(
        stamped(findings, "staffing", scenario, {"cases": digest, **inputs}), staffing_page
    )
