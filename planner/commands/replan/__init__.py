"""It is noon and things changed: what now?"""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command
from planner.commands.plan import Now
from planner.core import defaults
from planner.core.sources import DoneSource, NumberLike, TableSource

if TYPE_CHECKING:
    from planner.calibration import Calibrator
    from planner.commands.replan.result import ReplanResult

JOB = Job.DAILY

_Left = NumberLike | Mapping[str, float]

Done = Annotated[
    DoneSource | None, Option("The reviews that are finished.", "FILE|all", in_python=options.IDS)
]
Arrivals = Annotated[TableSource | None, Option("New arrivals.", "FILE", in_python=options.A_TABLE)]
Left = Annotated[
    _Left | Iterable[_Left] | None,
    Option(
        "How much of the day remains.",
        "SHARE|NAME=MINUTES",
        many=True,
        in_python='A share such as 0.5, or minutes by analyst, as in `{"ana": 90}`.',
    ),
]
Stability = Annotated[NumberLike, Option("The loss allowed to keep reviews in place.", "SHARE")]
Policy = Annotated[
    options.PolicySource | None,
    Option("Follow this policy, and not the run's.", "NAME|FORMULA", in_python=options.A_POLICY),
]


@command
def replan(
    run_dir: options.Run,
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
    done: Done = None,
    cases: Arrivals = None,
    absent: options.Absent = None,
    left: Left = None,
    now: Now = None,
    stability: Stability = defaults.STABILITY,
    policy: Policy = None,
    calibrator: Annotated[
        "Calibrator | None", Option("A fitted calibrator, in place of the run's own.", None)
    ] = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    xlsx: options.Workbook = False,
    note: options.Note = None,
    author: options.Author = None,
) -> "ReplanResult":
    """It is noon and things changed: what now?

    Plan what a run leaves open, and keep its reviews in place where that costs little.
    """
    from dataclasses import replace

    from planner.commands import arguments
    from planner.commands.loading import load_cases_for
    from planner.commands.plan.arm import days_arm, policy_of
    from planner.commands.plan.run_folder import saved_run
    from planner.commands.plan.timed import from_now, refuse_under_deadline
    from planner.commands.replan.loading import (
        origins,
        with_calibrator,
        with_new_cases,
        with_todays_team,
    )
    from planner.commands.replan.study import Replan
    from planner.commands.replan.time_left import as_time_left
    from planner.core.authorship import Stamp
    from planner.files.reported import load_done
    from planner.policies.choice import chosen_policy
    from planner.runs.escalated import with_escalated
    from planner.runs.saved import changed_day

    settings = arguments.watched(arguments.solver_settings(gap, time_limit))
    time_left, allowed_loss = as_time_left(left), arguments.in_range(stability, "stability", high=1)
    earlier = saved_run(run_dir, "run_dir")
    inputs, finished = origins(earlier), None
    day = changed_day(earlier.day, scenario, overrides)
    is_news = day is not earlier.day or any(new is not None for new in (cases, policy, calibrator))
    arm = days_arm(day, earlier, policy, settings)
    if day.scenario.deadline:
        refuse_under_deadline(left=left is not None)
    if arm:
        chosen = arm
    elif policy is None:
        chosen = policy_of(earlier, day.scenario, settings, is_news)
    else:
        chosen = chosen_policy(policy, day.scenario, settings)
    day = with_calibrator(day, calibrator)
    day = with_todays_team(earlier, day, absent, reports_work=done is not None)
    if cases is not None:
        arrivals, inputs["cases"] = load_cases_for(chosen, cases, day.scenario)
        day = with_new_cases(earlier, day, arrivals)
    if done is not None:
        finished, inputs["done"] = load_done(
            done, day.scenario, earlier.queue, day.cases, day.roster
        )
    day, finished = with_escalated(earlier, from_now(day, now), finished)
    study = Replan(
        earlier, day, finished, time_left, allowed_loss, chosen, is_news, now is not None
    )
    result = replace(study.result(settings), xlsx=xlsx, **vars(Stamp.now(author, note)))
    return result.read_from(inputs, day.cases, rows=day.rows)
