"""Labels as cells that the scenario reads back with the same meaning."""

import numpy as np
import pandas as pd

from planner.core.arrays import Floats, Ints
from planner.core.scenario import Scenario


def label_cells(
    labels: Floats, scenario: Scenario, classes: Ints | None = None
) -> pd.api.extensions.ExtensionArray:
    """1, 0 and blank, or the scenario's own words where it gives 1 or 0 another meaning.

    With classes, a positive is written as the name of its class.
    """
    words = scenario.labels
    if scenario.classes and classes is not None:
        names = np.array(scenario.class_names)[classes]
        negative = words.negative[0] if words.negative else "false" if "0" in words.unknown else "0"
        return pd.array(np.select([labels == 1, labels == 0], [names, negative], ""), dtype="str")
    if "1" not in words.negative + words.unknown and "0" not in words.positive + words.unknown:
        return pd.array(labels, dtype="Int8")
    positive, negative = (*words.positive, "true")[0], (*words.negative, "false")[0]
    return pd.array(np.select([labels == 1, labels == 0], [positive, negative], ""), dtype="str")
