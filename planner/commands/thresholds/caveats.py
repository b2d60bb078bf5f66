"""What the figures leave out, and what could not be computed and why."""

from collections.abc import Iterator

from planner.capacity.reviews import Reviews
from planner.capacity.scan import FairLabels, Scan
from planner.core.scenario import Scenario
from planner.replay.intervals import FEW_POSITIVES


def left_out(scenario: Scenario, *, has_cases: bool = True) -> Iterator[str]:
    varied = any(
        role.catch_rate.constant != 1 or role.false_block_rate.constant != 0 or role.review_cost
        for role in scenario.analysts
    )
    parts = {
        "auto_block": scenario.auto_block,
        "the rules": scenario.rules,
        "bundles": scenario.bundle,
        "the audit sample": scenario.audit,
        "escalations": scenario.escalates,
        "the backlog's decay": scenario.backlog and scenario.backlog.decay.constant != 0,
        "expiries": scenario.deadline,
        "how analysts differ in accuracy or cost": varied,
    }
    counted: dict[str, object] = {
        "the rules": has_cases and scenario.rules,
        "the audit sample": scenario.audit,
    }
    counted["escalations"] = has_cases and scenario.escalates
    if ignored := [name for name, present in parts.items() if present]:
        yield (
            "A flagged case is costed as one review, and the rest as passed. "
            f"The costs ignore {_in_words(ignored)}."
        )
    if allowed_for := [name for name, present in counted.items() if present]:
        yield f"The check of capacity allows for {_in_words(allowed_for)}."


def about_rules(reviews: Reviews, *, any_fits: bool) -> Iterator[str]:
    if not any_fits and reviews.workload.scenario.deadline:
        yield (
            "Too many of the reviews that the rules require miss their deadline, so no threshold "
            "fits. Look at the hours in which nobody is in, as well as at the head count."
        )
    elif not any_fits:
        audit = ", beside the audit sample," if reviews.workload.scenario.audit else ""
        yield f"The reviews that the rules require{audit} overload the team, so no threshold fits."
    if reviews.barred:
        yield (
            f"The rules contradict each other: {reviews.barred:,.6g} of the reviews that they "
            "require are not allowed. Those take no capacity here, and a plan would fall short."
        )


def _in_words(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def about_labels(labels: FairLabels) -> Iterator[str]:
    if labels.unknown is not None:
        yield f"Figures that turn on unknown outcomes are given only as ranges. {labels.account}"
    elif labels.account:
        yield labels.account


def about_missing_figures(scan: Scan) -> Iterator[str]:
    positives, negatives = len(scan.positives.cases), int(scan.negatives.flagged[-1])
    if len(scan.ranking) == 2:
        yield "All scores are equal, so a threshold can only flag everything or nothing."
    if scan.labels.unknown is not None:
        return
    if not positives + negatives:
        yield "Every label is blank, so only volumes can be computed. Fill in the known outcomes."
    elif not positives:
        yield (
            "No label is positive, so recall, the best F-scores, ROC AUC and average precision "
            "cannot be computed, and no review appears to pay."
        )
    elif not negatives:
        yield "No label is negative, so the false positive rate and ROC AUC cannot be computed."
    elif positives < FEW_POSITIVES:
        yield f"With {positives} positive{'s' * (positives > 1)}, every figure here is rough."
