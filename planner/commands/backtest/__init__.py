"""Walk forward through a history, and see what each policy would really have saved."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core import defaults

if TYPE_CHECKING:
    from planner.commands.backtest.result import BacktestResult
    from planner.live.policy import LivePolicy
    from planner.policies.policy import Policy

JOB = Job.PROVE

Policies = Annotated[
    "Mapping[str, str | Callable[..., Any] | Policy | LivePolicy] | Iterable[str] | None",
    Option(
        "Also test your own policy: it reviews the cases above zero, highest first.",
        "NAME=FORMULA",
        many=True,
        in_python="A mapping from names to formulas, functions of a table of cases, or `Policy`s. "
        "Under a deadline, a `LivePolicy` stands in for a `Policy`.",
    ),
]
Scores = Annotated[
    str | Iterable[str] | None,
    Option(
        "Calibrate this score and plan with it. The first is `optimal`, the others `optimal_NAME`.",
        "COLUMN",
        many=True,
    ),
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
    score: Scores = None,
    calibrator: options.Calibrator = None,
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
    Under a deadline, each case is decided as it arrives, and `live` takes the plan's place.
    """
    from planner.commands import arguments
    from planner.commands.backtest.by_clock import LiveBacktest
    from planner.commands.backtest.study import Backtest
    from planner.core.cases import Column
    from planner.files.case_file import load_history
    from planner.files.scenario_file import load_scenario
    from planner.replay.contenders import own_policies, score_columns, scored_by
    from planner.replay.holdout import Holdout
    from planner.replay.walk_forward.learning import Learner

    settings, workers = arguments.solver_settings(gap, time_limit), arguments.workers(jobs, cluster)
    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    first, seed = arguments.as_date(start, "start"), arguments.whole(seed, "seed")
    refit = None if refit is None else arguments.whole(refit, "refit", low=1)
    scenario, scores = load_scenario(scenario, overrides), score_columns(score)
    if scores:
        scenario = load_scenario(scenario, {"columns.score": scores[0].name, "probability": None})
    own = own_policies(policies, scenario, settings)
    groups = None if by is None else Column(str(by), "text")
    extra = [*filter(None, [groups]), *scores, *(name for each in own for name in each.columns)]
    past, digest = load_history(history, scenario, extra=[*extra, *scenario.actual_columns()])
    if past.cases.dates is None:
        holdout = Holdout.at_random(past.cases, first, seed)
    else:
        holdout = Holdout.by_date(past.cases, first, window)
    result = (Backtest if scenario.deadline is None else LiveBacktest)(
        Learner(past, scenario, holdout, window, refit, workers),
        settings,
        by=groups,
        own_policies=own,
        other_scores={column.name: scored_by(column, past) for column in scores[1:]},
    ).run()
    return result.read_from({"history": digest}, past.cases, rows=holdout.rows)
