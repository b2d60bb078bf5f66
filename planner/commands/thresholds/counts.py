"""Questions that come with figures and no file, such as a vendor's confusion counts."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from planner.capacity.scan import least, shifts
from planner.commands.thresholds.figures import Columns, break_even, f_name, f_score, rates, records
from planner.commands.thresholds.question import ConfusionCounts, ScanQuestion
from planner.commands.thresholds.result import Cutoff, Estimate, Projection, ThresholdsResult
from planner.commands.thresholds.uncertainty import Side, count_interval, share_interval
from planner.core.arrays import EVERY
from planner.core.cases import Cases
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.scope import Scope

COST_KEYS = ("miss", "review", "false_alarm", "effectiveness", "false_block")
CAPACITY_KEYS = ("handling_minutes", "handles")


def stand_in() -> Cases:
    """One case with no columns, on which only a constant formula has a value."""
    cells = pd.DataFrame(index=[1])
    return Cases("figures", "case_id", pd.Index(["1"]), np.ones(1), None, {}, cells, np.arange(1))


def varying(scenario: Scenario, keys: tuple[str, ...]) -> list[str]:
    """The paths, among those that end in one of `keys`, whose formulas read the case file."""
    return [
        path
        for path, formula, role in scenario.formulas()
        if path.rpartition(".")[2] in keys and formula.columns(role, scenario.assumptions)
    ]


def require_constant(scenario: Scenario, keys: tuple[str, ...]) -> None:
    if paths := varying(scenario, keys):
        raise InputError(
            *(
                f"{scenario.locate(path)} differs from case to case, and bare figures have no "
                "cases. Give a file instead, or one value for all with "
                f"{parameter('overrides', {path: 'VALUE'})}."
                for path in paths
            )
        )


def without_a_file(scenario: Scenario, question: ScanQuestion) -> ThresholdsResult:
    table = constant_costs(scenario)
    if table is None and not question.counts:
        raise InputError(
            "There is nothing to evaluate. Give a file of labelled cases, costs such as "
            f"{parameter('overrides', {'costs.miss': 500})} "
            f"{parameter('overrides', {'costs.false_alarm': 10})}, or "
            f"{parameter('counts', 'TP,FP,FN,TN')}."
        )
    points, best, warnings = cost_counts(question, table), None, []
    if points and points[0].over_best is not None:
        best = points[least(np.array([point.over_best for point in points]))]
    elif points and table is not None:
        warnings.append(
            "The counts come from different numbers of positives or negatives, so their costs "
            f"cannot be compared. Put them on one footing with {parameter('volume')} and "
            f"{parameter('base_rate')}."
        )
    return ThresholdsResult(
        scenario=scenario,
        warnings=warnings,
        best=best,
        analytic_threshold=break_even(table) if table else None,
        constant_costs=table is not None,
        volume=question.volume,
        betas=question.betas,
        operating_points=points,
    )


def constant_costs(scenario: Scenario) -> CostTable | None:
    if scenario.classes:
        raise InputError(
            "With `classes`, a cost depends on which class each positive is of, and bare figures "
            "do not say. Give a file of labelled cases."
        )
    if scenario.costs.miss is None:
        return None
    require_constant(scenario, COST_KEYS)
    return CostTable.of(scenario, Scope(stand_in(), scenario))


def cost_counts(question: ScanQuestion, table: CostTable | None) -> list[Cutoff]:
    """Points are ranked only where they have the same numbers of positives and negatives."""
    points = [_point(counts, question, table) for counts in question.counts]
    if table is None or not points:
        return points
    tp, fp, fn, tn = np.array([(each.tp, each.fp, each.fn, each.tn) for each in points]).T
    cases, costs = tp + fp + fn + tn, np.array([point.cost for point in points])
    footing = [(tp + fn) / cases] if question.volume else [tp + fn, cases]
    if not all(np.allclose(figure, figure[0], rtol=1e-9, atol=0) for figure in footing):
        return points
    costs = costs * question.volume / cases if question.volume else costs
    over_best = (costs - costs.min()).tolist()
    return [replace(point, over_best=over) for point, over in zip(points, over_best, strict=True)]


def _point(counts: ConfusionCounts, question: ScanQuestion, table: CostTable | None) -> Cutoff:
    cases, up, down = sum(counts), 1.0, 1.0
    tp, fp, fn, tn = np.array([counts]).T
    if question.base_rate is not None:
        up, down = shifts((counts.tp + counts.fn) / cases, question.base_rate)
        tp, fn, fp, tn = up * tp, up * fn, down * fp, down * tn
    columns: Columns = {"flagged": tp + fp, **rates(tp, fp, fn, tn)}
    columns |= {f_name(beta): f_score(tp, fp, tp + fn, beta) for beta in question.betas}
    for name, rest in ("precision", Side(fp, down)), ("recall", Side(fn, up)):
        columns[f"{name}_low"], columns[f"{name}_high"] = share_interval(Side(tp, up), rest)
    if table is not None:
        gain, loss = table.of_review(EVERY)
        columns |= {"cost": table.of_counts(tp, fp, fn), "saving": gain * tp + loss * fp}
    point = Cutoff(**records(columns)[0])
    if question.volume is None:
        return point

    kinds = [count_interval(n.item(), cases, unit) for n, unit in ((tp, up), (fp, down), (fn, up))]
    cost = None
    if table is not None and point.cost is not None:
        # Each kind's own interval is skewed as its count is (Zou and Donner's MOVER method).
        seen, low, high = np.array(kinds).T * table.of_counts(*np.eye(3))
        cost = Estimate(
            point.cost, point.cost - math.dist(seen, low), point.cost + math.dist(seen, high)
        )
    totals = Projection(count_interval(point.flagged, cases), kinds[0], cost)
    return replace(point, a_day=totals.times(question.volume / cases))
