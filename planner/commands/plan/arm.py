"""Keep a day to its experiment."""

from planner.commands.plan.saved import SavedRun
from planner.core.errors import InputError, parameter, quoted
from planner.core.randomisation import arm_on, check_unchanged
from planner.policies.choice import Chosen, chosen_policy
from planner.replay.day import Day
from planner.solver.model import Settings


def days_arm(
    day: Day, earlier: SavedRun | None, asked: object, settings: Settings
) -> Chosen | None:
    """None where no experiment chooses the policy. `asked` is one that the user named.

    `earlier` is the run that is carried in or replanned. A later day may end its experiment, or
    begin another.
    """
    if earlier is not None and (running := earlier.experiment) and running.covers(day.date):
        now = day.scenario.experiment
        goes_on = now is not None and now.start == running.start
        if goes_on or earlier.day.date == day.date:
            check_unchanged(earlier.day.scenario, day.scenario, f"{earlier.source} and this run")
    if (arm := arm_on(day.date, day.scenario)) is None:
        return None
    for name in (day.scenario.experiment and day.scenario.experiment.arms) or ():
        chosen_policy(name, day.scenario, settings)  # A faulty arm should fail on the first day.
    if asked is not None and asked != arm:
        raise InputError(
            f"{parameter('policy')}: the experiment gives {day.date} to {quoted(arm)}. Leave the "
            "option out, or end the experiment with "
            f"{parameter('overrides', {'experiment': None})}."
        )
    return chosen_policy(arm, day.scenario, settings)
