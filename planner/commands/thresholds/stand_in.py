"""Stand-in cases, for the questions that are asked with figures and no file."""

import numpy as np
import pandas as pd

from planner.core.cases import Cases
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario

COST_KEYS = ("miss", "review", "false_alarm", "effectiveness", "false_block")
CAPACITY_KEYS = ("handling_minutes", "handles")


def stand_in() -> Cases:
    """One case with no columns, on which only a constant formula has a value."""
    cells = pd.DataFrame(index=[1])
    return Cases("figures", "case_id", pd.Index(["1"]), np.ones(1), None, {}, cells, np.arange(1))


def varying(scenario: Scenario, keys: tuple[str, ...]) -> list[str]:
    """The paths, among those that end in one of `keys`, whose formulas read the case file."""
    return [
        path
        for path, formula, role in scenario.formulas()
        if path.rpartition(".")[2] in keys and formula.columns(role, scenario.assumptions)
    ]


def require_constant(scenario: Scenario, keys: tuple[str, ...]) -> None:
    if paths := varying(scenario, keys):
        raise InputError(
            *(
                f"{scenario.locate(path)} differs from case to case, and bare figures have no "
                "cases. Give a file instead, or one value for all with "
                f"{parameter('overrides', {path: 'VALUE'})}."
                for path in paths
            )
        )
