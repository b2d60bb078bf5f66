"""Whether one threshold is cheapest, and fits capacity, under every scenario."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Self

import numpy as np
import pandas as pd

from planner.calibration import check_direction
from planner.capacity.reviews import Reviews
from planner.capacity.workload import Workload
from planner.commands.thresholds.scan import Scan, least
from planner.core.arrays import Floats
from planner.core.cases import Cases, History
from planner.core.costs import CostTable
from planner.core.findings import Findings
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.summary import Summary


@dataclass(frozen=True)
class _Curve:
    """One scenario's costs, over the whole file."""

    costs: Floats
    """(cut-offs,)"""
    deepest: int
    """The last cut-off that fits capacity on every day. -1 where the rules alone do not."""

    @classmethod
    def of(cls, scan: Scan, cases: Cases, scenario: Scenario, day: date | None) -> Self:
        scope, workload = Scope(cases, scenario), Workload.of(cases, scenario, undated_day=day)
        deepest = Reviews.of(workload, scan.ranking, scope).deepest()
        return cls(scan.costs(CostTable.of(scenario, scope)), deepest)

    @property
    def best(self) -> int:
        return least(self.costs)

    @property
    def best_feasible(self) -> int:
        """Only where some cut-off fits."""
        return least(self.costs[: self.deepest + 1])

    def loss(self, cutoff: int, against: int) -> float:
        return max(0.0, float(self.costs[cutoff] - self.costs[against]))


def compare_thresholds(
    scenarios: Sequence[Scenario], history: History, day: date | None
) -> Findings:
    """`day` is that of a file without dates."""
    check_direction(history, scenarios[0])
    seconds: Seconds = {}
    with timed(seconds, "scan"):
        scan = Scan.of(history)
        curves = {each.name: _Curve.of(scan, history.cases, each, day) for each in scenarios}
    rows = {name: _row(scan, curve) for name, curve in curves.items()}
    same = len({curve.best for curve in curves.values()}) == 1
    each_fits = all(curve.deepest >= 0 for curve in curves.values())
    summary = {
        "best_threshold": {name: row["threshold"] for name, row in rows.items()},
        "same_threshold": same,
        "same_threshold_is_feasible": same and all(row["feasible"] for row in rows.values()),
        "same_feasible_threshold": each_fits
        and len({curve.best_feasible for curve in curves.values()}) == 1,
        "thresholds": rows,
        "seconds": seconds,
        "threshold_loss": {
            name: {true: curve.loss(chosen.best, curve.best) for true, curve in curves.items()}
            for name, chosen in curves.items()
        },
        "safest_threshold": _safest(scan, curves) if each_fits else None,
        "labelled": int(np.count_nonzero(~np.isnan(history.labels))),
        "positives": len(scan.positives.cases),
    }
    table = pd.DataFrame([{"scenario": name} | row for name, row in rows.items()])
    return Findings(summary, {"thresholds": table})


def _row(scan: Scan, curve: _Curve) -> Summary:
    ranking, best = scan.ranking, curve.best
    row = {
        "threshold": ranking.threshold(best),
        "flagged": int(ranking.flagged[best]),
        "cost": float(curve.costs[best]),
        "feasible": best <= curve.deepest,
    }
    if curve.deepest < 0:
        return row | dict.fromkeys(("feasible_threshold", "feasible_flagged", "feasible_cost"))
    feasible = curve.best_feasible
    return row | {
        "feasible_threshold": ranking.threshold(feasible),
        "feasible_flagged": int(ranking.flagged[feasible]),
        "feasible_cost": float(curve.costs[feasible]),
    }


def _safest(scan: Scan, curves: dict[str, _Curve]) -> Summary:
    """Of the cut-offs that fit every scenario, the one that loses least at worst."""
    fitting = 1 + min(curve.deepest for curve in curves.values())
    losses = [curve.costs[:fitting] - curve.costs[curve.best_feasible] for curve in curves.values()]
    cutoff = least(np.max(losses, axis=0))
    loss = {name: curve.loss(cutoff, curve.best_feasible) for name, curve in curves.items()}
    return {
        "threshold": scan.ranking.threshold(cutoff),
        "flagged": int(scan.ranking.flagged[cutoff]),
        "loss": loss,
        "max_loss": max(loss.values()),
    }
