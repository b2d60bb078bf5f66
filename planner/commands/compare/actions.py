"""The table of what each scenario would do with each case."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from planner.core.arrays import Ints
from planner.core.cases import Cases
from planner.core.plan import ACTIONS


def actions_table(cases: Cases, own: Mapping[str, Ints], robust: Ints | None) -> pd.DataFrame:
    """The cases that any of them reviews or blocks, in the order of the file."""
    each = np.array(list(own.values()))
    actions = {f"action_under_{name}": of for name, of in own.items()}
    if robust is not None:
        actions["robust_action"] = robust
    shown = np.flatnonzero(np.any(list(actions.values()), axis=0))
    shown = shown[np.argsort(cases.positions[shown])]
    columns = {
        cases.id_column: cases.ids[shown],
        "scenarios_reviewing": (each[:, shown] == ACTIONS.index("review")).sum(axis=0),
        "depends_on_scenario": np.ptp(each[:, shown], axis=0) > 0,
    }
    return pd.DataFrame(
        columns | {name: np.take(ACTIONS, of[shown]) for name, of in actions.items()}
    )
