"""The main job, on the bundled example."""

from planner import examples
from planner.commands.arguments import Overrides
from planner.commands.plan import plan
from planner.commands.untyped import Result
from planner.files.scenario_file import ScenarioSource


def demo(scenario: ScenarioSource = None, *, overrides: Overrides = None) -> Result:
    """Plan a day of synthetic card payments, under the bundled scenario unless one is given."""
    chosen = examples.CARD_SCENARIO if scenario is None else scenario
    return plan(examples.CARD_CASES, chosen, overrides=overrides)
