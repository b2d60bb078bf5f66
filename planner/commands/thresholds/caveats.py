"""What the figures leave out, and what could not be computed and why."""

from collections.abc import Iterator

import numpy as np

from planner.capacity.reviews import Reviews
from planner.core.cases import History
from planner.core.errors import parameter
from planner.core.scenario import Scenario
from planner.core.summary import Summary
from planner.replay.intervals import FEW_POSITIVES


def of_scan(history: History, scenario: Scenario, summary: Summary) -> Summary:
    warnings = [*_missing_figures(scenario, summary), *about_labels(history)]
    notes = list(left_out(scenario))
    if scenario.costs.miss is None:
        notes.append("There are no costs, so no cut-off is the cheapest. Set costs.miss for that.")
    return {"warnings": warnings, "notes": notes}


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
        "the backlog's decay": scenario.backlog and scenario.backlog.decay.constant != 0,
        "how analysts differ in accuracy or cost": varied,
    }
    counted = {"the rules": has_cases and scenario.rules, "the audit sample": scenario.audit}
    if ignored := [name for name, present in parts.items() if present]:
        yield (
            "A flagged case is costed as one review at the top-level costs, and the rest as "
            f"passed. The costs ignore {_in_words(ignored)}."
        )
    if allowed_for := [name for name, present in counted.items() if present]:
        yield f"The check of capacity allows for {_in_words(allowed_for)}."


def about_rules(reviews: Reviews, deepest: int | None) -> Iterator[str]:
    if deepest is not None and deepest < 0:
        audit = ", beside the audit sample," if reviews.workload.scenario.audit else ""
        yield f"The reviews that the rules require{audit} overload the team, so no threshold fits."
    if reviews.barred:
        yield (
            f"The rules contradict each other: {reviews.barred:,.6g} of the reviews that they "
            "require are not allowed. Those take no capacity here, and a plan would fall short."
        )


def _in_words(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def about_labels(history: History) -> Iterator[str]:
    blank = np.isnan(history.labels)
    if history.weights is not None:
        yield "Outcomes and costs are estimates, weighted by each label's inclusion_probability."
        if uncovered := np.count_nonzero(history.weights == 0):
            yield f"{uncovered:,} cases had no chance of review, and the estimates leave them out."
    elif blank.any() and not blank.all():
        yield (
            f"{blank.sum():,} of {len(blank):,} labels are blank. Those cases count in volumes, "
            "but outcomes and costs cover only the rest, which may not be typical."
        )


def _missing_figures(scenario: Scenario, summary: Summary) -> Iterator[str]:
    positives, negatives = summary["positives"], summary["negatives"]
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
    if summary["distinct_scores"] == 1:
        yield "All scores are equal, so a threshold can only flag everything or nothing."
    if summary["best"] and not summary["flag_nothing"]["cost"] + summary["flag_everything"]["cost"]:
        yield "Every cost is zero, so all cut-offs tie."
    if summary["capacity"] is None and (scenario.capacity or scenario.analysts):
        yield (
            "Capacity depends on the day and the cases have no dates, so no cut-off was checked "
            f"against it. Name a day with {parameter('date')}."
        )
