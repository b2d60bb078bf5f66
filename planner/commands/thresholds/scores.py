"""Several scores on the same cases: each at its own best cut-off, and all at equal volume."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from planner.commands.thresholds.figures import best_f, figures, ranking_quality
from planner.commands.thresholds.question import Objective
from planner.commands.thresholds.scan import Scan, least
from planner.commands.thresholds.stakes import Stakes
from planner.core.arrays import Ints
from planner.core.costs import CostTable


def compare_scores(
    scans: Mapping[str, Scan], table: CostTable | None, objective: Objective
) -> dict[str, pd.DataFrame]:
    """Equal volume is that of the first score whose best cut-off flags anything."""
    own = {name: _best(scan, table, objective) for name, scan in scans.items()}
    volume = next((scans[name].volumes[cutoff] for name, cutoff in own.items() if cutoff), 0)
    equal = {
        name: int(np.searchsorted(scan.volumes, volume, side="right")) - 1
        for name, scan in scans.items()
    }
    choices = {"own_best": own, "equal_volume": equal}
    models = [_rows(scans, table, cutoffs, basis) for basis, cutoffs in choices.items()]
    overlaps = [
        {"basis": basis, "score": one, "other": other}
        | _overlap(*(scans[name].ranking.alerts(cutoffs[name]) for name in (one, other)))
        for basis, cutoffs in choices.items()
        for one, other in combinations(scans, 2)
    ]
    return {"models": pd.concat(models, ignore_index=True), "overlap": pd.DataFrame(overlaps)}


def _best(scan: Scan, table: CostTable | None, objective: Objective) -> int:
    if table is not None and objective == "cost":
        return least(scan.costs(table))
    return best_f(scan, 2 if objective == "f2" else 1)[0] or 0


def _rows(
    scans: Mapping[str, Scan], table: CostTable | None, cutoffs: Mapping[str, int], basis: str
) -> pd.DataFrame:
    rows = pd.concat(
        pd.DataFrame(
            {"basis": basis, "score": name}
            | figures(scan, table, np.array([cutoffs[name]]))
            | ranking_quality(scan)
        )
        for name, scan in scans.items()
    )
    if table is None:
        return rows
    alerts = [scan.ranking.alerts(cutoffs[name]) for name, scan in scans.items()]
    cheapest = least(rows["cost"].to_numpy())
    stakes = Stakes(next(iter(scans.values())), table)
    return rows.assign(
        over_best=rows["cost"] - rows["cost"].iloc[cheapest],
        plausible=[not stakes.differ(alerts[cheapest], each) for each in alerts],
    )


def _overlap(alerts: Ints, others: Ints) -> dict[str, float]:
    both = int(np.isin(alerts, others, kind="table").sum())
    either = len(alerts) + len(others) - both
    return {
        "both": both,
        "only_score": len(alerts) - both,
        "only_other": len(others) - both,
        "jaccard": both / either if either else np.nan,
    }
