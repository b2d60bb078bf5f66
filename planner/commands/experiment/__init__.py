"""Size a live experiment from a history, before it starts."""

from typing import TYPE_CHECKING

from planner.commands import options
from planner.commands.declaration import Job, command
from planner.core import defaults

if TYPE_CHECKING:
    from planner.commands.experiment.result import ExperimentResult

JOB = Job.PROVE


@command
def experiment(
    history: options.History,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    start: options.FirstTestDay = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    jobs: options.Jobs = 1,
) -> "ExperimentResult":
    """How long would a live test take, and what would it cost?

    The arms are replayed on the later days of the history, as in a backtest. With no `experiment`
    in the scenario, they are the plan and the first threshold in use.
    """
    from planner.commands import arguments
    from planner.commands.experiment.study import default_experiment, sized
    from planner.core.errors import InputError, quoted
    from planner.files.case_file import load_history
    from planner.files.scenario_file import load_scenario
    from planner.policies.choice import OPTIMAL, chosen_policy
    from planner.replay.experiment.rehearsal import Rehearsal
    from planner.replay.holdout import Holdout
    from planner.replay.walk_forward.learning import Learner

    settings, workers = arguments.solver_settings(gap, time_limit), arguments.workers(jobs, None)
    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    first, scenario = arguments.as_date(start, "start"), load_scenario(scenario, overrides)
    named = scenario.experiment.arms if scenario.experiment else None
    columns = [of for arm in named or () for of in chosen_policy(arm, scenario, settings).columns]
    past, digest = load_history(history, scenario, extra=[*columns, *scenario.actual_columns()])
    if past.cases.dates is None:
        raise InputError(
            f"{past.cases.source} has no dates, and an experiment is sized in days. Add the column "
            f"{quoted(scenario.columns.date)}."
        )
    design = scenario.experiment or default_experiment(scenario, past.cases)
    arms = [chosen_policy(arm, scenario, settings) for arm in design.arms or [OPTIMAL]]
    holdout = Holdout.by_date(past.cases, first, window)
    learner = Learner(past, scenario, holdout, window, None, workers)
    result = sized(Rehearsal(learner, design, arms))
    return result.read_from({"history": digest}, past.cases, rows=holdout.rows)
