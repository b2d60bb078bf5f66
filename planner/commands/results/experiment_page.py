"""An experiment's part of the page of results."""

from collections.abc import Iterator

from planner.commands.results.experiment import ExperimentFindings
from planner.commands.results.result import ResultsResult
from planner.core.errors import parameter
from planner.replay.experiment.arms import Difference
from planner.replay.experiment.effectiveness import Effectiveness
from planner.report.page import Block, Note
from planner.report.words import count, money, percent, policy_name, signed, span

_POOLED = "That is for all the classes together, weighted by their losses."


def experiment_blocks(result: ResultsResult) -> Iterator[Block]:
    if (found := result.experiment) is None:
        return
    if found.difference:
        yield Note(
            "Experiment: " + " ".join(_arms(found, found.difference, result.currency)), brief=True
        )
    if found.effectiveness:
        yield Note("Holdout: " + " ".join(_holdout(found.effectiveness, found.adopt)), brief=True)
    if result.unreported:
        yield Note("The experiment counts the unreported reviews as made.", warning=True)


def _arms(found: ExperimentFindings, lead: Difference, currency: str) -> Iterator[str]:
    assert found.arms is not None
    if lead.low is None:
        yield "too few days of both arms are in to compare them."
        return
    (first, second), ends = map(policy_name, found.arms), span(lead.low, lead.high, signed)
    yield (
        f"over {count(lead.days, 'day')} that count, {first} leads {second} by "
        f"{money(currency, lead.estimate)} a day (95% interval {ends})."
    )
    if lead.unknown:
        yield f"That allows for {count(lead.unknown, 'unknown outcome')}."
    if found.better_arm:
        policy = parameter("policy", found.better_arm)
        yield f"The better is {policy_name(found.better_arm)}."
        yield f"To adopt it, remove the arms and plan with {policy}."
    elif found.is_over:
        yield "That may be chance."
    else:
        yield "There is no verdict before its last day, as repeated looks find a winner by chance."


def _holdout(measured: Effectiveness, adopt: str | None) -> Iterator[str]:
    groups = f"{count(measured.held_out, 'held-out case')} and {measured.compared_with:,} others"
    if measured.estimate is None:
        yield f"{groups} cannot tell what a review stops, as no held-out case has a known loss."
    else:
        advice = f"To adopt it, put `{adopt}` in the scenario." if adopt else _POOLED
        yield (
            f"on {groups}, effectiveness is {percent(measured.estimate)} (95% interval "
            f"{span(measured.low, measured.high, percent)}). {advice}"
        )
    if measured.unknown:
        yield (
            f"The loss is unknown for {count(measured.unknown, 'case')}. Give it in a column "
            f"`loss` of {parameter('labels')}, and set labels.mature_after if that lists only "
            "the cases that lost money."
        )
