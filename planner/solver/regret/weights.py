"""The master problem of Kelley's cutting planes: the weights that suit no plan found so far."""

import numpy as np

from planner.core.arrays import Floats

_LEAST_WEIGHT = 1e-12


def hardest_weights(regrets: Floats) -> tuple[Floats, float]:
    """From (plans, models) regrets: the weights, and the least weighted regret of any plan."""
    import highspy

    unit = float(np.abs(regrets).max()) or 1.0
    highs = highspy.Highs()
    highs.silent()
    weights = highs.addVariables(regrets.shape[1])
    least = highs.addVariable(lb=-highspy.kHighsInf)
    highs.addConstr(highs.qsum(weights) == 1)
    # HiGHS refuses coefficients below 1e-9, so they are moved into 1..3.
    for row in regrets / unit + 2:
        highs.addConstr(highs.qsum(weights * row) >= least)
    highs.maximize(least)
    found = np.maximum(highs.vals(weights), _LEAST_WEIGHT)
    found /= found.sum()
    return found, float((regrets @ found).min())
