"""What a user enters beside our policies: policies of their own, and further scores."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.core.cases import Column, History
from planner.core.errors import InputError, parameter, quoted
from planner.core.scenario import Scenario
from planner.policies.choice import chosen_policy
from planner.policies.policy import Policy
from planner.solver.model import Settings


class Contender(NamedTuple):
    name: str
    policy: Policy
    columns: tuple[Column, ...] = ()
    """What a formula reads. They must be loaded with the cases."""


def own_policies(given: object, scenario: Scenario, settings: Settings) -> list[Contender]:
    """From a mapping of names, or from texts of the form NAME=FORMULA."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        pairs = [(str(name).strip(), policy) for name, policy in given.items()]
    else:
        pairs = list(map(_name_and_formula, _listed(given)))
    _check_distinct([name for name, _ in pairs], "policies")
    return [Contender(*chosen_policy(of, scenario, settings, name)[:3]) for name, of in pairs]


def _name_and_formula(text: object) -> tuple[str, str]:
    name, equals, formula = text.partition("=") if isinstance(text, str) else ("", "", "")
    # In `amount >= 100` or `amount == 100`, the sign belongs to a formula that has no name.
    if not equals or name.endswith(("<", ">", "!")) or formula.startswith("="):
        raise InputError(
            f"{parameter('policies')}: give each policy a name, as in "
            f"{parameter('policies', {'mine': 'score * amount'})}."
        )
    return name.strip(), formula


def score_columns(given: object) -> list[Column]:
    names = [] if given is None else [str(name).strip() for name in _listed(given)]
    _check_distinct(names, "score")
    return [Column(name, "number") for name in names]


def scored_by(column: Column, history: History) -> History:
    """With this column as the score. Formulas read what they did, so costs and rules stay."""
    score = np.asarray(history.cases.columns[column])
    if len(blank := np.flatnonzero(np.isnan(score))):
        raise InputError(
            f"{history.cases.locate(int(blank[0]))}: {quoted(column.name)} is blank. Scores are "
            "compared on the same cases, so fill it in, or remove the row."
        )
    return replace(history, cases=replace(history.cases, score=score))


def _listed(given: object) -> list[object]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _check_distinct(names: list[str], option: str) -> None:
    for position, name in enumerate(names):
        if not name:
            raise InputError(f"{parameter(option)}: a name is blank. Fill it in.")
        if name in names[:position]:
            raise InputError(f"{parameter(option)}: {quoted(name)} is given twice. Give it once.")
