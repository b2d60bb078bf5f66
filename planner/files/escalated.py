"""Which rows of a list of reviews, or of outcomes, say that a case was escalated."""

import numpy as np
import pandas as pd

from planner.core.arrays import Bools
from planner.core.escalation import ESCALATED
from planner.core.scenario import Scenario
from planner.files.tables import Table


def escalated_rows(table: Table, id_column: str, scenario: Scenario) -> Bools:
    """Those whose outcome says so, and a junior's where the case is listed for their senior too.

    A scenario that lists the word as a positive or negative label keeps that meaning.
    """
    escalated = np.zeros(len(table), dtype=bool)
    if not scenario.escalates:
        return escalated
    verdicts = map(str.casefold, (*scenario.labels.positive, *scenario.labels.negative))
    if table.find("outcome") and ESCALATED not in verdicts:
        escalated |= (table.text("outcome").str.casefold() == ESCALATED).to_numpy()
    if table.find("analyst"):
        escalated |= _followed_by_a_senior(table, id_column, scenario)
    return escalated


def _followed_by_a_senior(table: Table, id_column: str, scenario: Scenario) -> Bools:
    ids = pd.Series(pd.array(table.ids(id_column), dtype="str"))
    repeated = ids.duplicated(keep=False).to_numpy()
    role_of = {name.casefold(): role.name for role in scenario.analysts for name in role.names}
    above = {role.name: role.escalates.to for role in scenario.analysts if role.escalates}
    roles = table.names("analyst")[repeated].str.casefold().map(role_of).astype(object)
    listed = set(zip(ids[repeated], roles, strict=True))
    followed = np.zeros(len(table), dtype=bool)
    followed[repeated] = [
        (case, above.get(role)) in listed for case, role in zip(ids[repeated], roles, strict=True)
    ]
    return followed
