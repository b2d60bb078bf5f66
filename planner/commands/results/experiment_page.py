"""An experiment's part of the page of results."""

from collections.abc import Iterator

from planner.commands.results.result import ResultsResult
from planner.core.errors import other_command, parameter
from planner.replay.experiment.arms import Difference
from planner.replay.experiment.effectiveness import Effectiveness
from planner.replay.experiment.findings import ExperimentFindings
from planner.report.page import Block, Note
from planner.report.words import count, money, percent, policy_name, signed, span


def experiment_blocks(result: ResultsResult) -> Iterator[Block]:
    if (found := result.experiment) is None:
        return
    if found.effectiveness:
        yield Note("Holdout: " + " ".join(_holdout(found, found.effectiveness)), brief=True)
    if result.unreported:
        yield Note("The experiment counts the unreported reviews as made.", warning=True)


def arms_answer(found: ExperimentFindings, lead: Difference, currency: str) -> Iterator[str]:
    assert found.arms is not None
    if lead.low is None:
        yield (
            "The experiment has too few days of both arms to compare them. "
            f"{other_command('experiment')} says how many it needs."
        )
        return
    (first, second), ends = map(policy_name, found.arms), span(lead.low, lead.high, signed)
    yield (
        f"On {count(lead.days, 'paired day')} of the experiment, the lead of {first} over "
        f"{second} is {money(currency, lead.estimate)} a day (95% interval {ends})."
    )
    if lead.unknown:
        yield f"That allows for {count(lead.unknown, 'unknown outcome')}."
    if found.better_arm:
        policy = parameter("policy", found.better_arm)
        yield f"The better is {policy_name(found.better_arm)}."
        ended = parameter("overrides", {"experiment": None})
        yield f"To adopt it, plan with {ended} and {policy}."
    elif found.is_over:
        yield "That may be chance."
    else:
        yield "There is no verdict before its last day, as repeated looks find a winner by chance."


def _holdout(found: ExperimentFindings, measured: Effectiveness) -> Iterator[str]:
    groups = f"{count(measured.held_out, 'held-out case')} and {measured.compared_with:,} others"
    if measured.estimate is None:
        yield f"{groups} cannot tell what a review stops, as no held-out case has a known loss."
    else:
        yield f"on {groups}, effectiveness is {_with_interval(measured)}."
        for name, own in (found.classes or {}).items():
            yield f"For {name}, it is {_with_interval(own)}."
    if found.adopt:
        when = "" if found.is_over else ", once the experiment is over"
        yield f"To adopt that, merge `{found.adopt}` into the scenario{when}."
    elif measured.estimate is not None:
        yield "That is too uncertain to adopt. More held-out cases would narrow it."
    if measured.unknown:
        yield (
            f"The loss is unknown for {count(measured.unknown, 'case')}. Give it in a column "
            f"`loss` of {parameter('labels')}, and set labels.mature_after if that lists only "
            "the cases that lost money."
        )


def _with_interval(measured: Effectiveness) -> str:
    if measured.estimate is None:
        return "not known"
    ends = span(measured.low, measured.high, percent)
    return f"{percent(measured.estimate)} (95% interval {ends})"
