"""Whether one threshold is cheapest, and fits capacity, under every scenario."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Self

import numpy as np

from planner.calibration import check_direction
from planner.capacity.reviews import Reviews
from planner.capacity.verdict import Feasibility
from planner.capacity.workload import Workload
from planner.commands.compare.result import (
    CompareResult,
    SafestThreshold,
    ScenarioThreshold,
    ThresholdComparison,
)
from planner.commands.thresholds.scan import Scan, least
from planner.core.arrays import Floats
from planner.core.cases import Cases, History
from planner.core.costs import CostTable
from planner.core.progress import timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.summary import frame_by


@dataclass(frozen=True)
class _CostCurve:
    """One scenario's costs, over the whole file."""

    costs: Floats
    """(cut-offs,)"""
    deepest: int
    """The last cut-off that fits capacity on every day. -1 where the rules alone do not."""

    @classmethod
    def of(cls, scan: Scan, cases: Cases, scenario: Scenario, day: date | None) -> Self:
        scope, workload = Scope(cases, scenario), Workload.of(cases, scenario, undated_day=day)
        reviews = Reviews.of(workload, scan.ranking, scope)
        deepest = Feasibility(reviews, scan.ranking, scope).deepest()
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


def with_thresholds(result: CompareResult, history: History, day: date | None) -> CompareResult:
    """`day` is that of a file without dates."""
    check_direction(history, result.scenario)
    scenarios, seconds = result.scenarios.values(), dict(result.seconds)
    with timed(seconds, "scan"):
        scan = Scan.of(history)
        curves = {each.name: _CostCurve.of(scan, history.cases, each, day) for each in scenarios}
    rows = {name: _row(scan, curve) for name, curve in curves.items()}
    same = len({curve.best for curve in curves.values()}) == 1
    each_fits = all(curve.deepest >= 0 for curve in curves.values())
    scanned = ThresholdComparison(
        thresholds=rows,
        best_threshold={name: row.threshold for name, row in rows.items()},
        same_threshold=same,
        same_threshold_is_feasible=same and all(row.feasible for row in rows.values()),
        same_feasible_threshold=each_fits
        and len({curve.best_feasible for curve in curves.values()}) == 1,
        threshold_loss={
            name: {true: curve.loss(chosen.best, curve.best) for true, curve in curves.items()}
            for name, chosen in curves.items()
        },
        safest_threshold=_safest(scan, curves) if each_fits else None,
        labelled=len(scan.positives.cases) + len(scan.negatives.cases),
        positives=len(scan.positives.cases),
    )
    return replace(result, scanned=scanned, thresholds=frame_by("scenario", rows), seconds=seconds)


def _row(scan: Scan, curve: _CostCurve) -> ScenarioThreshold:
    def at(cutoff: int) -> tuple[float | None, int, float]:
        ranking = scan.ranking
        return ranking.threshold(cutoff), int(ranking.flagged[cutoff]), float(curve.costs[cutoff])

    feasible = at(curve.best_feasible) if curve.deepest >= 0 else (None, None, None)
    return ScenarioThreshold(*at(curve.best), curve.best <= curve.deepest, *feasible)


def _safest(scan: Scan, curves: dict[str, _CostCurve]) -> SafestThreshold:
    fitting = 1 + min(curve.deepest for curve in curves.values())
    losses = [curve.costs[:fitting] - curve.costs[curve.best_feasible] for curve in curves.values()]
    cutoff = least(np.max(losses, axis=0))
    loss = {name: curve.loss(cutoff, curve.best_feasible) for name, curve in curves.items()}
    threshold, flagged = scan.ranking.threshold(cutoff), int(scan.ranking.flagged[cutoff])
    return SafestThreshold(threshold, flagged, loss, max(loss.values()))
