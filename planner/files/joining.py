"""Put cases from different files together."""

from dataclasses import replace

import numpy as np
import pandas as pd

from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.case_file import load_cases
from planner.files.parsing.header import name_key


def in_file_order(cases: Cases) -> pd.DataFrame:
    return cases.cells.take(np.sort(cases.positions))


def reread(cases: Cases, scenario: Scenario) -> Cases:
    """For another scenario, which may use other columns."""
    try:
        return replace(load_cases(in_file_order(cases), scenario).data, source=cases.source)
    except InputError as error:
        raise InputError(
            f"The cases of {cases.source} do not suit the scenario.", *error.problems
        ) from None


def spelt_like(model: Cases, cases: Cases) -> Cases:
    """Two files may write one header differently, as `Case ID` and `case_id`."""
    spelling = {name_key(name): name for name in model.cells.columns}

    def respelt(name: str) -> str:
        usual = spelling.get(name_key(name), name)
        return name if usual in cases.cells.columns else usual

    cells = cases.cells.rename(columns=respelt)
    return replace(cases, cells=cells, id_column=respelt(cases.id_column))


def with_arrivals(earlier: Cases, arrivals: Cases) -> Cases:
    return Cases.joined([earlier, spelt_like(earlier, arrivals)])
