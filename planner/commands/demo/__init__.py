"""The main job, on the bundled example."""

from typing import TYPE_CHECKING

from planner import examples
from planner.commands import options
from planner.commands.declaration import Job, command
from planner.commands.plan import plan

if TYPE_CHECKING:
    from planner.commands.plan.result import PlanResult

JOB = Job.START


@command
def demo(
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
) -> "PlanResult":
    """Plan a day of the bundled card-fraud example.

    Plan a day of synthetic card payments, under the bundled scenario unless one is given.
    """
    chosen = examples.CARD_SCENARIO if scenario is None else scenario
    return plan(examples.CARD_CASES, chosen, overrides=overrides)
