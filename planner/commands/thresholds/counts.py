"""Operating points that are known only as confusion counts, such as a vendor's."""

import numpy as np
import pandas as pd

from planner.commands.thresholds.figures import Columns, break_even, f_name, f_score, rates, records
from planner.commands.thresholds.question import Question
from planner.commands.thresholds.scan import least, shifts
from planner.commands.thresholds.stand_in import COST_KEYS, require_constant, stand_in
from planner.commands.thresholds.uncertainty import (
    Side,
    count_interval,
    per_day,
    rate_intervals,
    total_interval,
)
from planner.core.arrays import EVERY
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter
from planner.core.findings import Findings
from planner.core.scenario import Scenario
from planner.core.scope import Scope


def without_a_file(scenario: Scenario, question: Question) -> Findings:
    table = constant_costs(scenario)
    if table is None and not question.counts:
        raise InputError(
            "There is nothing to evaluate. Give a file of labelled cases, costs such as "
            f"{parameter('overrides', {'costs.miss': 500})} "
            f"{parameter('overrides', {'costs.false_alarm': 10})}, or "
            f"{parameter('counts', 'TP,FP,FN,TN')}."
        )
    summary = {
        "cases": None,
        **dict.fromkeys(("best", "best_feasible", "f1", "f2")),
        "at": [],
        "analytic_threshold": table and break_even(table),
        "constant_costs": table is not None,
        "volume": question.volume,
        "betas": list(question.betas),
        "counts": [],
        "notes": [],
        "warnings": [],
    }
    if not question.counts:
        return Findings(summary)
    points = cost_counts(question, table)
    summary["counts"] = records(points)
    if "over_best" in points:
        summary["best"] = records(points)[least(points["over_best"].to_numpy())]
    elif table is not None:
        summary["warnings"] = [
            "The counts come from different numbers of positives or negatives, so their costs "
            f"cannot be compared. Put them on one footing with {parameter('volume')} and "
            f"{parameter('base_rate')}."
        ]
    return Findings(summary, {"counts": points})


def constant_costs(scenario: Scenario) -> CostTable | None:
    if scenario.costs.miss is None:
        return None
    require_constant(scenario, COST_KEYS)
    return CostTable.of(scenario, Scope(stand_in(), scenario))


def cost_counts(question: Question, table: CostTable | None) -> pd.DataFrame:
    """A row for each of `question.counts`."""
    tp, fp, fn, tn = np.array(question.counts).T
    cases = tp + fp + fn + tn
    up = down = np.ones(len(cases))
    if (rate := question.base_rate) is not None:
        up, down = np.transpose([shifts(seen, rate) for seen in (tp + fn) / cases])
        tp, fn, fp, tn = up * tp, up * fn, down * fp, down * tn
    columns: Columns = {"flagged": tp + fp, **rates(tp, fp, fn, tn)}
    columns |= {f_name(beta): f_score(tp, fp, tp + fn, beta) for beta in question.betas}
    columns |= rate_intervals(Side(tp, up), Side(fp, down), Side(fn, up))
    if question.volume is not None:
        scale = question.volume / cases
        columns |= per_day("alerts", tp + fp, count_interval(tp + fp, cases, 1.0), scale)
        columns |= per_day("caught", tp, count_interval(tp, cases, up), scale)
    if table is None:
        return pd.DataFrame(columns)

    gain, loss = table.of_review(EVERY)
    columns["cost"] = cost = table.of_counts(tp, fp, fn)
    columns["saving"] = gain * tp + loss * fp
    if question.volume is not None:
        each = table.of_counts(*np.eye(3))[:, None]  # Of one case of each kind.
        squares = (each**2 * [up * tp, down * fp, up * fn]).sum(axis=0)
        low, high = total_interval(cost, squares, cases)
        columns |= per_day("cost", cost, (np.maximum(low, 0), high), question.volume / cases)
    footing = [(tp + fn) / cases] if question.volume else [tp + fn, cases]
    if all(np.allclose(figure, figure[0], rtol=1e-9, atol=0) for figure in footing):
        compared = columns.get("cost_per_day", cost)
        columns["over_best"] = compared - compared.min()
    return pd.DataFrame(columns)
