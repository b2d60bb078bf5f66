"""How many cases each label stands for."""

import numpy as np

from planner.core.arrays import Floats
from planner.core.cases import History


def label_weights(history: History) -> Floats:
    """(cases,) Zero where the label is unknown."""
    return np.where(
        np.isnan(history.labels), 0.0, 1 if history.weights is None else history.weights
    )
