"""Whether one threshold is cheapest, and fits capacity, under every scenario."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import Self

import numpy as np

from planner.calibration import check_direction
from planner.capacity.by_clock import feasibility_of
from planner.capacity.reviews import Reviews
from planner.capacity.scan import Scan, least
from planner.capacity.verdict import FeasibleCutoffs
from planner.capacity.workload import Workload
from planner.commands.compare.result import (
    CompareResult,
    SafestThreshold,
    ScenarioThreshold,
    ThresholdComparison,
)
from planner.core.arrays import Bools, Floats
from planner.core.cases import History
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
    fitting: FeasibleCutoffs

    @classmethod
    def of(cls, scan: Scan, history: History, scenario: Scenario, day: date | None) -> Self:
        cases = history.cases
        scope, workload = Scope(cases, scenario), Workload.of(cases, scenario, undated_day=day)
        reviews = Reviews.of(workload, scan.ranking, scope)
        fitting = feasibility_of(reviews, scan.ranking, scope).feasible_cutoffs()
        return cls(scan.costs(CostTable.of_history(scenario, scope, history)), fitting)

    @property
    def best(self) -> int:
        return least(self.costs)

    @cached_property
    def best_feasible(self) -> int | None:
        """None where no cut-off fits."""
        self.fitting.at(self.best)
        return self.fitting.best(partial(_least_among, self.costs))

    def loss(self, cutoff: int, against: int) -> float:
        return max(0.0, float(self.costs[cutoff] - self.costs[against]))


def with_thresholds(result: CompareResult, history: History, day: date | None) -> CompareResult:
    """`day` is that of a file without dates."""
    check_direction(history, result.scenario)
    scenarios, seconds = result.scenarios.values(), dict(result.seconds)
    with timed(seconds, "scan"):
        scan = Scan.of(history)
        curves = {each.name: _CostCurve.of(scan, history, each, day) for each in scenarios}
    rows = {name: _row(scan, curve) for name, curve in curves.items()}
    same = len({curve.best for curve in curves.values()}) == 1
    each_fits = all(curve.best_feasible is not None for curve in curves.values())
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
        safest_threshold=_safest(scan, curves),
        labelled=len(scan.positives.cases) + len(scan.negatives.cases),
        positives=len(scan.positives.cases),
    )
    return replace(result, scanned=scanned, thresholds=frame_by("scenario", rows), seconds=seconds)


def _row(scan: Scan, curve: _CostCurve) -> ScenarioThreshold:
    def at(cutoff: int) -> tuple[float | None, int, float]:
        ranking = scan.ranking
        return ranking.threshold(cutoff), int(ranking.flagged[cutoff]), float(curve.costs[cutoff])

    feasible = (None, None, None) if curve.best_feasible is None else at(curve.best_feasible)
    return ScenarioThreshold(*at(curve.best), curve.fitting.at(curve.best), *feasible)


def _least_among(costs: Floats, among: Bools) -> int:
    cutoffs = np.flatnonzero(among)
    return int(cutoffs[least(costs[cutoffs])])


def _safest(scan: Scan, curves: dict[str, _CostCurve]) -> SafestThreshold | None:
    """None where no cut-off fits under every scenario."""
    best = {name: curve.best_feasible or 0 for name, curve in curves.items()}
    losses = [curve.costs - curve.costs[best[name]] for name, curve in curves.items()]
    everywhere = FeasibleCutoffs(
        np.logical_and.reduce([curve.fitting.feasible for curve in curves.values()]),
        lambda cutoff: all(curve.fitting.at(cutoff) for curve in curves.values()),
    )
    if (cutoff := everywhere.best(partial(_least_among, np.max(losses, axis=0)))) is None:
        return None
    loss = {name: curve.loss(cutoff, best[name]) for name, curve in curves.items()}
    threshold, flagged = scan.ranking.threshold(cutoff), int(scan.ranking.flagged[cutoff])
    return SafestThreshold(threshold, flagged, loss, max(loss.values()))
