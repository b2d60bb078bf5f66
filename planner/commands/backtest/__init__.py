"""Walk forward through a history, and see what each policy would really have saved."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Option, command
from planner.core import defaults

if TYPE_CHECKING:
    from planner.commands.backtest.result import BacktestResult
    from planner.policies.policy import Policy

Policies = Annotated[
    "Mapping[str, Policy] | None", Option("Policies of your own to test too, by name.", None)
]
Refit = Annotated[int | None, Option("Learn again this often. By default, only once.", "DAYS")]
By = Annotated[str | None, Option("Give review and error rates for each group.", "COLUMN")]


@command
def backtest(
    history: options.History,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    start: options.FirstTestDay = None,
    policies: Policies = None,
    refit: Refit = None,
    by: By = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    seed: options.SplitSeed = 0,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> "BacktestResult":
    """On days it had not seen, did the plan beat the rules?

    Each test day is decided by every policy, from earlier days only. Labels are applied afterwards.
    """
    from planner.commands import arguments
    from planner.commands.backtest.study import Backtest
    from planner.core.cases import Column
    from planner.files.case_file import load_history
    from planner.files.scenario_file import load_scenario
    from planner.replay.holdout import Holdout

    settings, workers = arguments.solver_settings(gap, time_limit), arguments.workers(jobs, cluster)
    window = arguments.history_window(label_delay, history_from, base_rate)
    first, seed = arguments.as_date(start, "start"), arguments.whole(seed, "seed")
    refit = None if refit is None else arguments.whole(refit, "refit", low=1)
    own = arguments.named_policies(policies)
    scenario = load_scenario(scenario, overrides)
    groups = None if by is None else Column(str(by), "text")
    past, digest = load_history(history, scenario, extra=[groups] if groups else [])
    if past.cases.dates is None:
        holdout = Holdout.at_random(past.cases, first, seed)
    else:
        holdout = Holdout.by_date(past.cases, first, window)
    result = Backtest(past, scenario, holdout, window, settings, workers, refit, groups, own).run()
    return result.read_from({"history": digest}, past.cases, rows=holdout.rows)
