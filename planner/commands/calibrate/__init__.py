"""Check a score against its labels, and fit the calibration that a plan would use."""

from typing import TYPE_CHECKING

from planner.commands import options
from planner.commands.declaration import Job, command

if TYPE_CHECKING:
    from planner.commands.calibrate.result import CalibrateResult

JOB = Job.START


@command
def calibrate(
    history: options.History,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    start: options.FirstTestDay = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    seed: options.SplitSeed = 0,
) -> "CalibrateResult":
    """Can the scores be multiplied by money?

    A calibration is fitted on earlier days and checked on later ones, beside the score as it is.
    """
    from planner.commands import arguments
    from planner.commands.calibrate.study import check_and_fit
    from planner.files.case_file import load_history
    from planner.files.scenario_file import load_scenario
    from planner.replay.holdout import Holdout

    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    first, seed = arguments.as_date(start, "start"), arguments.whole(seed, "seed")
    scenario = load_scenario(scenario, overrides)
    past, digest = load_history(history, scenario)
    if len(past.cases.by_day) > 1:
        holdout = Holdout.by_date(past.cases, first, window)
    else:
        holdout = Holdout.at_random(past.cases, first, seed)
    result = check_and_fit(past, scenario, holdout, window)
    return result.read_from({"history": digest}, past.cases, rows=holdout.rows)
