"""What is the next analyst worth, and how many should there be?"""

from typing import TYPE_CHECKING

from planner.commands import options
from planner.commands.declaration import Job, command
from planner.core import defaults

if TYPE_CHECKING:
    from planner.commands.staffing.result import StaffingResult

JOB = Job.DECIDE


@command
def staffing(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    date: options.Date = None,
    absent: options.Absent = None,
    growth: options.Growth = None,
    history: options.CalibrationHistory = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
) -> "StaffingResult":
    """What is the next analyst worth, and how many should there be?

    It plans a day, or a history of many, for each team. `gap` and `time_limit` apply to each plan.
    """
    from planner.commands import arguments
    from planner.commands.staffing.loading import load_period
    from planner.commands.staffing.study import study_staffing
    from planner.files.scenario_file import load_scenario

    settings, more = arguments.solver_settings(gap, time_limit), arguments.as_growth(growth)
    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    scenario = load_scenario(scenario, overrides)
    whole, inputs, rows = load_period(cases, scenario, date, absent, history, window)
    return study_staffing(whole, settings, more).read_from(inputs, whole.cases, rows=rows)
