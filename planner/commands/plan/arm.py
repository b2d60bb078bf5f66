"""Which policy a day follows: its experiment's arm, or that of an earlier run."""

from planner.commands.options import PolicySource
from planner.core.errors import InputError, parameter, quoted
from planner.core.randomisation import arm_on, check_unchanged
from planner.core.scenario import Scenario
from planner.policies.choice import OPTIMAL, Chosen, chosen_policy
from planner.policies.issued import EarlierChoice
from planner.replay.day import Day
from planner.runs.saved import SavedRun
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


def policy_of(earlier: SavedRun, scenario: Scenario, settings: Settings, is_news: bool) -> Chosen:
    """The policy that a run followed. `is_news` says that it would have to judge cases anew."""
    if not earlier.policy_in_code:
        return chosen_policy(earlier.policy, scenario, settings)
    if earlier.chosen is not None:
        return earlier.chosen
    if is_news:
        raise InputError(
            f"{earlier.source} followed the policy {quoted(earlier.policy)}, which is code that a "
            "saved run does not hold. Other cases or settings need a policy: pass it, or another, "
            f"as {parameter('policy')} to `plan` or `replan`."
        )
    return Chosen(earlier.policy, EarlierChoice(earlier.evaluation.plan))


def named_or_carried(
    asked: PolicySource | None, earlier: SavedRun | None, scenario: Scenario, settings: Settings
) -> Chosen:
    """An experiment's arm is not carried, since it was for that day alone."""
    if asked is not None or earlier is None or earlier.arms:
        return chosen_policy(OPTIMAL if asked is None else asked, scenario, settings)
    return policy_of(earlier, scenario, settings, is_news=True)


def after_its_end(day: Day, earlier: SavedRun | None) -> Day:
    """Where no policy is named. The plan may follow an experiment only if that tested it."""
    experiment = day.scenario.experiment
    if not (experiment and day.date and experiment.arms_ended_before(day.date)):
        return day
    if earlier is not None and not (earlier.arms or earlier.is_optimal):
        return day
    ended = f"The experiment's {experiment.days} days are over"
    remedy = (
        f"`results` gives its verdict. Then choose with {parameter('policy')}, and remove "
        "`experiment` from the scenario."
    )
    if OPTIMAL not in (experiment.arms or ()):
        raise InputError(f"{ended}, and nothing says which policy {day.date} follows. {remedy}")
    return day.warning(f"{ended}, and this day follows `{OPTIMAL}`. {remedy}")
