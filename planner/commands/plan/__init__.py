"""Who reviews what today, and what does that save?"""

import datetime
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.core import defaults
from planner.core.sources import DoneSource, PathSource

if TYPE_CHECKING:
    from planner.commands.plan.result import PlanResult

JOB = Job.DAILY

Carry = Annotated[
    options.RunSource | None,
    Option("Bring in the open cases of an earlier day.", "RUN_DIR", in_python=options.A_RESULT),
]
Done = Annotated[
    DoneSource | None,
    Option("The reviews that the earlier day finished.", "FILE|all", in_python=options.IDS),
]
Policy = Annotated[
    options.PolicySource | None,
    Option(
        "Issue this policy's queue. By default the day's arm of an experiment, or the carried "
        "run's policy, or `optimal`.",
        "NAME|FORMULA",
        in_python=options.A_POLICY,
    ),
]
Now = Annotated[
    datetime.datetime | datetime.time | str | None,
    Option("Under a deadline, start no review before this.", "TIME"),
]
Solver = Annotated[str, Option("cbc and highs solve the same model by PuLP.", "auto|cbc|highs")]
Export = Annotated[PathSource | None, Option("Also write the model, as .mps or .lp.", "FILE")]


@command
def plan(
    cases: options.Cases,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    date: options.Date = None,
    absent: options.Absent = None,
    now: Now = None,
    carry: Carry = None,
    done: Done = None,
    policy: Policy = None,
    history: options.CalibrationHistory = None,
    calibrator: options.Calibrator = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    solver: Solver = "auto",
    export: Export = None,
    xlsx: options.Workbook = False,
    note: options.Note = None,
    author: options.Author = None,
) -> "PlanResult":
    """Who reviews what today, and what does that save?

    Plan one day. Rules that cannot all be met give the closest plan, with `rules_met` false.
    Under a `deadline`, each review has a `start` and an `end`.
    """
    from dataclasses import replace
    from functools import partial

    from planner.commands import arguments, loading
    from planner.commands.plan.arm import after_its_end, days_arm, named_or_carried
    from planner.commands.plan.loading import load_carry
    from planner.commands.plan.run_folder import saved_run
    from planner.commands.plan.study import Run, plan_day
    from planner.commands.plan.timed import from_now, plan_timed, refuse_under_deadline
    from planner.core.authorship import Stamp
    from planner.core.errors import InputError, parameter
    from planner.files.model_file import check_export_path, export_model
    from planner.files.scenario_file import load_scenario
    from planner.policies.issued import issued
    from planner.policies.overload import comparable_plans

    settings = arguments.watched(arguments.solver_settings(gap, time_limit, solver))
    window = arguments.history_window(label_delay, history_from, base_rate, calibrator)
    today = arguments.as_date(date, "date")
    if export is not None:
        check_export_path(arguments.as_path(export, "export"))
    if done is not None and carry is None:
        raise InputError(
            f"{parameter('done')} lists what an earlier run finished. Name that run with "
            f"{parameter('carry')}."
        )
    earlier = None if carry is None else saved_run(carry, "carry")
    if earlier is not None and scenario is None:
        scenario = earlier.day.scenario
    scenario = load_scenario(scenario, overrides)
    if scenario.deadline:
        refuse_under_deadline(
            solver=settings.solver != "auto",
            export=export is not None,
        )
    chosen = named_or_carried(policy, earlier, scenario, settings)
    arrivals, digest = loading.load_cases_for(chosen, cases, scenario)
    carried = None
    if earlier is None:
        day, inputs = loading.load_day(arrivals, scenario, today, absent, history, window)
    else:
        carried, day, inputs = load_carry(
            earlier, done, arrivals, scenario, today, absent, history, window
        )
    chosen = days_arm(day, earlier, policy, settings) or chosen
    day = day if policy is not None else after_its_end(day, earlier)
    day = from_now(loading.with_policy_columns(day, chosen), now)
    prepare = carried.with_their_analysts if carried else None
    if scenario.deadline:
        run: Run = plan_timed(day, settings, prepare, arm=chosen)
    elif chosen.is_optimal:
        run = plan_day(day, settings, prepare)
    else:
        run = plan_day(day, settings, prepare, partial(issued, chosen.policy))
    result = run.with_holdout().result(None if chosen.is_optimal else chosen)
    if carried:
        result = carried.added_to(result)
    if export is not None:
        evaluation = result.evaluation
        export_model(
            evaluation.problem, *comparable_plans(evaluation), arguments.as_path(export, "export")
        )
    result = replace(result, xlsx=xlsx, **vars(Stamp.now(author, note)))
    return result.read_from({"cases": digest, **inputs}, day.cases, rows=day.rows)
