"""On days that it had not seen, did the plan beat the rules?"""

from planner.commands.arguments import DateLike, Figure, Overrides, as_date, solver_settings, whole
from planner.commands.backtest import study
from planner.commands.backtest.page import backtest_page
from planner.commands.loading import history_window
from planner.commands.untyped import Result, stamped
from planner.core import defaults
from planner.core.cases import Column
from planner.core.errors import InputError
from planner.core.parallel import Workers
from planner.files.case_file import load_history
from planner.files.scenario_file import ScenarioSource, load_scenario
from planner.files.tables import Source
from planner.replay.holdout import Holdout


def backtest(
    history: Source,
    scenario: ScenarioSource = None,
    *,
    overrides: Overrides = None,
    start: DateLike = None,
    refit: int | None = None,
    by: str | None = None,
    label_delay: int = 0,
    history_from: DateLike = None,
    base_rate: Figure | None = None,
    seed: int = 0,
    gap: float = defaults.GAP,
    time_limit: float | None = None,
    jobs: int = 1,
    cluster: str | None = None,
) -> Result:
    """The result has the tables `policies`, `days`, `decisions` and, with `by`, `groups`."""
    settings, workers = solver_settings(gap, time_limit), Workers(jobs, cluster)
    window, first = history_window(label_delay, history_from, base_rate), as_date(start, "--from")
    seed = whole(seed, "--seed")
    refit = None if refit is None else whole(refit, "--refit", low=1)
    scenario = load_scenario(scenario, overrides)
    if base_rate is not None and scenario.probability is not None:
        raise InputError(
            "--base-rate adjusts a calibration, and the scenario states its own `probability`. "
            "Leave the option out, or calibrate with --set probability=null."
        )
    groups = None if by is None else Column(str(by), "text")
    past, digest = load_history(history, scenario, extra=[groups] if groups else [])
    if past.cases.dates is None:
        holdout = Holdout.at_random(past.cases, first, seed)
    else:
        holdout = Holdout.by_date(past.cases, first, window)
    trial = study.Trial(holdout, window, refit, groups)
    findings = study.backtest(past, scenario, trial, settings, workers)
    return Result(stamped(findings, "backtest", scenario, {"history": digest}), backtest_page)
