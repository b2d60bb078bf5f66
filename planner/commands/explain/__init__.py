"""Why was this case reviewed or not, and what would change that?"""

from typing import TYPE_CHECKING, Annotated

from planner.commands import options
from planner.commands.declaration import Job, Option, command

if TYPE_CHECKING:
    from planner.commands.explain.result import ExplainResult

JOB = Job.DAILY


@command
def explain(
    run_dir: options.Run,
    case_id: Annotated[str | int, Option("The case.", "ID")],
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
) -> "ExplainResult":
    """Why was this case reviewed or not, and what would change that?

    Explain one decision of a run. Given a scenario or overrides, it explains what the case would
    get if the day were planned again under them.
    """
    from planner.commands.explain.study import explain_case
    from planner.commands.plan.arm import policy_of
    from planner.commands.plan.run_folder import saved_run
    from planner.commands.replan.study import Replan
    from planner.commands.replan.time_left import TimeLeft
    from planner.runs.saved import changed_day
    from planner.solver.model import Settings

    saved = saved_run(run_dir, "run_dir")
    settings = Settings(until=Settings().deadline_from_now())
    day = changed_day(saved.day, scenario, overrides)
    evaluation, prices = saved.evaluation, saved.prices
    if day is not saved.day:
        chosen = policy_of(saved, day.scenario, settings, is_news=True)
        run = Replan(saved, day, None, TimeLeft(), 0.0, chosen, is_news=True).run(settings)
        evaluation, prices = run.evaluation, run.optimum.solution.prices
    policy = None if saved.is_optimal else saved.policy
    result = explain_case(evaluation, prices, str(case_id).strip(), policy, settings.until)
    return result.read_from({"run": saved.digest}, day.cases, rows=day.rows)
