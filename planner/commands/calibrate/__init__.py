"""Can the scores be multiplied by money?"""

from planner.commands import options
from planner.commands.arguments import as_date, history_window, whole
from planner.commands.calibrate import study
from planner.commands.calibrate.page import calibrate_page
from planner.commands.declaration import command
from planner.commands.untyped import Result, stamped
from planner.files.case_file import load_history
from planner.files.scenario_file import load_scenario
from planner.replay.holdout import Holdout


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
) -> Result:
    """Can the scores be multiplied by money?

    The result has the tables `reliability`, `curve` and, given several days, `drift`.
    """
    window, first = (
        history_window(label_delay, history_from, base_rate, calibrator),
        as_date(start, "start"),
    )
    seed = whole(seed, "seed")
    scenario = load_scenario(scenario, overrides)
    past, digest = load_history(history, scenario)
    if len(past.cases.by_day) > 1:
        holdout = Holdout.by_date(past.cases, first, window)
    else:
        holdout = Holdout.at_random(past.cases, first, seed)
    findings = study.calibrate(past, scenario, holdout, window)
    return Result(stamped(findings, "calibrate", scenario, {"history": digest}), calibrate_page)
