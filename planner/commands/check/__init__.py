"""Does this queue keep the limits, and what does it give up?"""

from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core import defaults
from planner.core.sources import TableSource

if TYPE_CHECKING:
    from planner.commands.check.result import CheckResult

JOB = Job.DAILY

Decisions = Annotated[
    TableSource,
    Option("A queue, or a decision for every case.", "DECISIONS", in_python=options.A_TABLE),
]
Cases = Annotated[TableSource, Option("The scored cases.", "FILE", in_python=options.A_TABLE)]


@command
def check(
    decisions: Decisions,
    scenario: options.Scenario = None,
    *,
    cases: Cases,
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
) -> "CheckResult":
    """Does this queue keep the limits, and what does it give up?

    Judge a queue. It may have been edited, or have come from another tool.
    """
    from planner.commands.arguments import history_window, solver_settings, watched
    from planner.commands.check.study import check_queue
    from planner.commands.loading import load_day
    from planner.files.case_file import load_cases
    from planner.files.reported import load_decisions
    from planner.files.scenario_file import load_scenario

    settings = watched(solver_settings(gap, time_limit))
    window = history_window(label_delay, history_from, base_rate, calibrator)
    scenario = load_scenario(scenario, overrides)
    loaded, digest = load_cases(cases, scenario)
    day, inputs = load_day(loaded, scenario, date, absent, history, window)
    listing, inputs["decisions"] = load_decisions(decisions, scenario, day.cases, day.roster)
    result = check_queue(day, listing, settings)
    return result.read_from({"cases": digest, **inputs}, day.cases, rows=day.rows)
