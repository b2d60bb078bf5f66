"""The main job, on the bundled example."""

from planner import examples
from planner.commands import options
from planner.commands.declaration import command
from planner.commands.plan import plan
from planner.commands.untyped import Result


@command
def demo(
    scenario: options.Scenario = None,
    *,
    overrides: options.Overrides = None,
) -> Result:
    """Plan a day of the bundled card-fraud example.

    Plan a day of synthetic card payments, under the bundled scenario unless one is given.
    """
    chosen = examples.CARD_SCENARIO if scenario is None else scenario
    return plan(examples.CARD_CASES, chosen, overrides=overrides)
