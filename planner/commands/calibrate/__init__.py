"""Can the scores be multiplied by money?"""

from planner.commands.arguments import DateLike, Figure, Overrides, as_date, whole
from planner.commands.calibrate import study
from planner.commands.calibrate.page import calibrate_page
from planner.commands.loading import history_window
from planner.commands.untyped import Result, stamped
from planner.files.case_file import load_history
from planner.files.scenario_file import ScenarioSource, load_scenario
from planner.files.tables import Source
from planner.replay.holdout import Holdout


def calibrate(
    history: Source,
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    start: DateLike = None,
    label_delay: int = 0,
    history_from: DateLike = None,
    base_rate: Figure | None = None,
    seed: int = 0,
) -> Result:
    """The result has the tables `reliability`, `curve` and, given several days, `drift`."""
    window, first = history_window(label_delay, history_from, base_rate), as_date(start, "start")
    seed = whole(seed, "seed")
    scenario = load_scenario(scenario, overrides)
    past, digest = load_history(history, scenario)
    if len(past.cases.by_day) > 1:
        holdout = Holdout.by_date(past.cases, first, window)
    else:
        holdout = Holdout.at_random(past.cases, first, seed)
    findings = study.calibrate(past, scenario, holdout, window)
    return Result(stamped(findings, "calibrate", scenario, {"history": digest}), calibrate_page)
