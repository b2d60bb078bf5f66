"""Several scores on the same cases: each at its own best cut-off, and all at equal volume."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations

import numpy as np

from planner.capacity.scan import Scan, least
from planner.commands.thresholds.cheapest import CostUncertainty
from planner.commands.thresholds.figures import best_f, figures, ranking_quality, records
from planner.commands.thresholds.question import Objective
from planner.commands.thresholds.result import ModelCutoff, Overlap
from planner.core.arrays import Ints
from planner.core.costs import CostTable


def compare_scores(
    scans: Mapping[str, Scan], table: CostTable | None, objective: Objective
) -> tuple[list[ModelCutoff], list[Overlap]]:
    """Equal volume is that of the first score whose best cut-off flags anything."""
    own = {name: _best(scan, table, objective) for name, scan in scans.items()}
    volume = next((scans[name].volumes[cutoff] for name, cutoff in own.items() if cutoff), 0)
    equal = {
        name: int(np.searchsorted(scan.volumes, volume, side="right")) - 1
        for name, scan in scans.items()
    }
    choices = {"own_best": own, "equal_volume": equal}
    models = [row for basis, each in choices.items() for row in _rows(scans, table, each, basis)]
    overlaps = [
        _overlap(basis, {name: scans[name].ranking.alerts(cutoffs[name]) for name in pair})
        for basis, cutoffs in choices.items()
        for pair in combinations(scans, 2)
    ]
    return models, overlaps


def _best(scan: Scan, table: CostTable | None, objective: Objective) -> int:
    if table is not None and objective == "cost":
        return least(scan.costs(table))
    return best_f(scan, 2 if objective == "f2" else 1)[0] or 0


def _rows(
    scans: Mapping[str, Scan], table: CostTable | None, cutoffs: Mapping[str, int], basis: str
) -> list[ModelCutoff]:
    rows = []
    for name, scan in scans.items():
        [row] = records(figures(scan, table, np.array([cutoffs[name]])))
        row["roc_auc"], row["average_precision"] = ranking_quality(scan)
        rows.append(ModelCutoff(basis=basis, score=name, **row))
    if table is None:
        return rows
    alerts = [scan.ranking.alerts(cutoffs[name]) for name, scan in scans.items()]
    costs = np.array([row.cost for row in rows])
    best, chance = least(costs), CostUncertainty(next(iter(scans.values())), table)
    return [
        replace(row, over_best=over, plausible=not chance.differ(alerts[best], own))
        for row, over, own in zip(rows, (costs - costs[best]).tolist(), alerts, strict=True)
    ]


def _overlap(basis: str, pair: Mapping[str, Ints]) -> Overlap:
    (score, alerts), (other, others) = pair.items()
    both = int(np.isin(alerts, others, kind="table").sum())
    either = len(alerts) + len(others) - both
    jaccard = both / either if either else None
    return Overlap(basis, score, other, both, len(alerts) - both, len(others) - both, jaccard)
