"""Why was this case reviewed or not, and what would change that?"""

from typing import Annotated

from planner.commands import options
from planner.commands.arguments import as_path
from planner.commands.declaration import Option, command
from planner.commands.explain.page import explain_page
from planner.commands.explain.study import explain_case
from planner.commands.plan.run_folder import load_run
from planner.commands.plan.saved_run import changed_day
from planner.commands.replan.study import Replan
from planner.commands.replan.time_left import TimeLeft
from planner.commands.untyped import Result, stamped
from planner.solver.model import Settings


@command
def explain(
    run_dir: options.Run,
    case_id: Annotated[str | int, Option("The case.", "ID")],
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
) -> Result:
    """Why was this case reviewed or not, and what would change that?

    Explain one decision of a saved run. The table `options` has the case's arithmetic.

    Given a scenario or overrides, it explains what the case would get if replanned under them.
    """
    saved, digest = load_run(as_path(run_dir, "run_dir"))
    day = changed_day(saved.day, scenario, overrides)
    evaluation, prices = saved.evaluation, saved.prices
    if day is not saved.day:
        run = Replan(saved, day, None, TimeLeft(None, {}), stability=0.0).run(Settings())
        evaluation, prices = run.evaluation, run.optimum.solution.prices
    findings = explain_case(evaluation, prices, str(case_id).strip())
    findings = stamped(findings, "explain", day.scenario, {"run": digest})
    return Result(findings, explain_page)
