"""The cheapest threshold at many points, from one sort of the labelled cases."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from planner.calibration import check_direction
from planner.capacity.scan import Scan, least, least_of_each
from planner.commands.sensitivity.design import Points, assumption_at, one_by_one
from planner.core.arrays import Floats, Ints
from planner.core.cases import Column, History
from planner.core.costs import CostTable
from planner.core.progress import counted
from planner.core.scenario import Scenario
from planner.core.scope import Scope

_SCANNED = ("miss", "review", "false_alarm", "effectiveness")
"""The costs that a threshold's total depends on."""


class CheapestCutoffs(NamedTuple):
    """Each array is (points,)."""

    cutoff: Ints
    cost: Floats
    cost_if_kept: Floats
    """At the cut-off that is cheapest under the scenario as written."""
    cost_of_passing: Floats


@dataclass(frozen=True)
class ThresholdSweep:
    scan: Scan
    history: History
    scenario: Scenario

    @classmethod
    def of(cls, history: History, scenario: Scenario) -> Self:
        check_direction(history, scenario)
        return cls(Scan.of(history), history, scenario)

    @cached_property
    def as_written(self) -> tuple[int, float, float]:
        """The cheapest cut-off, its cost, and the cost of flagging nothing."""
        costs = self._costs(self.scenario)
        best = least(costs)
        return best, float(costs[best]), float(costs[0])

    def columns(self, points: Points) -> list[list[Any]]:
        """A list for each field of `ThresholdAtPoint`."""
        found, ranking = self.cheapest(points), self.scan.ranking
        cutoffs, place = np.unique(found.cutoff, return_inverse=True)
        thresholds = np.full(len(cutoffs), None)
        thresholds[cutoffs > 0] = ranking.thresholds(cutoffs[cutoffs > 0])
        columns = (
            thresholds[place],
            ranking.flagged[found.cutoff],
            found.cost,
            found.cost_of_passing - found.cost,
            np.maximum(found.cost_if_kept - found.cost, 0.0),
        )
        return [column.tolist() for column in columns]

    def cheapest(self, points: Points) -> CheapestCutoffs:
        table = self._one_table(points)
        return self._case_by_case(points) if table is None else self._all_at_once(table)

    def depends_on(self, path: str) -> bool:
        return any(
            path == own
            or assumption_at(path) in formula.names
            or (path.startswith("lookups.") and bool(formula.lookups))
            for own, formula, _ in self.scenario.formulas()
            if own.startswith(("costs.", "classes.")) and own.rpartition(".")[2] in _SCANNED
        )

    def _costs(self, scenario: Scenario) -> Floats:
        scope = Scope(self.history.cases, scenario)
        return self.scan.costs(CostTable.of_history(scenario, scope, self.history))

    def _case_by_case(self, points: Points) -> CheapestCutoffs:
        """Right for any costs. Points that differ only in what no cost reads share one scan."""
        known: dict[tuple[float, ...], tuple[int, float, float, float]] = {}
        paths = list(filter(self.depends_on, points))
        rows, steps = [], list(one_by_one(points))
        for point in counted(steps, len(steps), "Threshold") if len(steps) > 1 else steps:
            if (key := tuple(point[path] for path in paths)) not in known:
                costs = self._costs(self.scenario.override(point))
                best = least(costs)
                known[key] = best, costs[best], costs[self.as_written[0]], costs[0]
            rows.append(known[key])
        return CheapestCutoffs(*map(np.array, zip(*rows, strict=True)))

    def _one_table(self, points: Points) -> CostTable | None:
        """Costs by point, not by case. None where they differ by case, or any is invalid."""
        assumptions, size = self.scenario.assumptions, len(next(iter(points.values())))
        varied = {assumption_at(path): values for path, values in points.items()}

        def read(column: Column) -> Floats:
            return varied.get(column.name, np.array([assumptions[column.name].value]))

        costs = {}
        for name in _SCANNED:
            if (values := points.get(f"costs.{name}")) is None:
                formula = getattr(self.scenario.costs, name)
                if formula is None or formula.lookups or not formula.names.issubset(assumptions):
                    return None
                values = formula.evaluate("number", read, assumptions)
            most = 1.0 if name == "effectiveness" else np.finfo(float).max
            if not 0 <= values.min() <= values.max() <= most:
                return None
            costs[name] = values + np.zeros(size)
        return CostTable(**costs, false_block=np.zeros(1), classes=())

    def _all_at_once(self, table: CostTable) -> CheapestCutoffs:
        cutoffs = np.append(self._corners, self.as_written[0])
        caught, alarms = self.scan.positives.count, self.scan.negatives.count
        tp, fp = caught[cutoffs, None], alarms[cutoffs, None]
        costs = table.of_counts(tp, fp, missed=caught[-1] - tp)
        best = least_of_each(costs[:-1])
        return CheapestCutoffs(
            cutoffs[best], costs[best, np.arange(len(best))], costs[-1], costs[0]
        )

    @cached_property
    def _corners(self) -> Ints:
        """Constant costs are least at a corner of the ROC curve's convex hull, which has few."""
        caught, alarms = self.scan.positives.count, self.scan.negatives.count
        cutoffs = self.scan.catching
        while True:
            up, across = np.diff(caught[cutoffs]), np.diff(alarms[cutoffs])
            dents = np.flatnonzero(up[:-1] * across[1:] <= up[1:] * across[:-1]) + 1
            if not len(dents):
                return cutoffs
            cutoffs = np.delete(cutoffs, dents)
