"""From what a user gives as a policy, be it a name, a formula, a function or an object, to one."""

import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from planner.core.arrays import Floats
from planner.core.cases import Column
from planner.core.errors import InputError, quoted
from planner.core.formula import Formula, parse_number
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.core.scenario import Scenario
from planner.core.scenario.draft import spelling_in
from planner.core.scenario.values import LARGEST
from planner.core.scope import Scope
from planner.files.parsing.header import name_key
from planner.policies.policy import Checked, OnArrival, Policy
from planner.policies.recommended import Optimal
from planner.policies.simple import (
    BY_WAITING_TIME,
    RANKINGS,
    Threshold,
    plan_by_priority,
    priorities_by_case,
)
from planner.solver.model import Settings

OPTIMAL, LIVE = "optimal", "live"


class Chosen(NamedTuple):
    name: str
    policy: Policy
    columns: tuple[Column, ...] = ()
    """What a formula reads. They must be loaded with the cases."""
    text: str | None = None
    """The name or formula that gives it again. None for a function or an object."""

    @property
    def is_optimal(self) -> bool:
        return self.text == OPTIMAL

    @property
    def is_live(self) -> bool:
        """Where cases are decided on arrival, the live policy also stands for the plan."""
        return isinstance(self.policy, Optimal)


def chosen_policy(
    given: object, scenario: Scenario, settings: Settings, name: str | None = None
) -> Chosen:
    """Without a `name`, it goes by its text, or by the name of its function or class."""
    if isinstance(given, str):
        text = given.strip()
        name = name or text
        if ours := _ours(text, scenario, settings):
            return Chosen(name, ours, text=text)
        formula, columns = _formula(text, name, scenario)
        return Chosen(name, ByFormula(name, formula), columns, text)
    name = name or str(getattr(given, "__name__", type(given).__name__))
    if isinstance(given, type):
        raise InputError(
            f"The policy {quoted(name)} is a class. Give an instance: {given.__name__}()."
        )
    if isinstance(given, OnArrival):
        if scenario.deadline is None:
            raise InputError(
                f"The policy {quoted(name)} decides cases as they arrive. Give the scenario a "
                "`deadline`."
            )
        return Chosen(name, cast(Policy, given))  # Under a deadline, nothing calls `decide`.
    if isinstance(given, Policy):
        return Chosen(name, Checked(name, given))
    if callable(given):
        return Chosen(name, Checked(name, ByFunction(name, given)))
    raise InputError(
        f"{reprlib.repr(given)} is no policy. Give a name such as 'top_value', a formula, a "
        "function from a table of cases to their priorities, or an object with `decide(problem)`."
    )


@dataclass(frozen=True)
class ByFormula:
    """Review the cases for which a formula is above zero, highest first."""

    name: str
    formula: Formula

    def decide(self, problem: Problem) -> Plan:
        return plan_by_priority(problem, self.priorities(problem))

    def priorities(self, problem: Problem) -> Floats:
        scope = Scope(problem.cases, problem.scenario)
        priorities = scope.number(self.formula, f"the policy {quoted(self.name)}", low=-LARGEST)
        return np.broadcast_to(priorities, len(problem))


@dataclass(frozen=True)
class ByFunction:
    """Review the cases for which a function of their table is above zero, highest first."""

    name: str
    function: Callable[[pd.DataFrame], Any]

    def decide(self, problem: Problem) -> Plan:
        return plan_by_priority(problem, self.priorities(problem))

    def priorities(self, problem: Problem) -> Floats:
        # Models seldom accept a table with no rows.
        priorities = self.function(problem.table) if len(problem) else 0
        try:
            return priorities_by_case(problem, priorities)
        except InputError as error:
            raise InputError(f"The policy {quoted(self.name)}: {error}") from None


def _ours(name: str, scenario: Scenario, settings: Settings) -> Policy | None:
    if name == OPTIMAL or (name == LIVE and scenario.deadline):
        return Optimal(settings)
    if name in BY_WAITING_TIME and scenario.backlog is None:
        raise InputError(
            f"The policy {quoted(name)} needs cases that wait. Give the scenario a backlog."
        )
    kind, _, number = name.partition("_")
    if kind == "threshold" and (threshold := parse_number(number)) is not None:
        return Threshold(threshold)
    return (RANKINGS | BY_WAITING_TIME).get(name)


def _formula(text: str, name: str, scenario: Scenario) -> tuple[Formula, tuple[Column, ...]]:
    try:
        formula = Formula.of(text)
        columns = tuple(formula.columns("number", scenario.assumptions))
    except InputError as error:
        raise InputError(
            f"The policy {quoted(name)} is no formula. {error} {our_policies(scenario)}"
        ) from None
    for table, _ in formula.lookups:
        if spelling_in(scenario.lookups, table) not in scenario.lookups:
            raise InputError(
                f"The policy {quoted(name)} looks up {quoted(table)}. Add it to `lookups`."
            )
    for column in columns:
        if name_key(column.name) == name_key(scenario.columns.label):
            raise InputError(
                f"The policy {quoted(name)} reads the label {quoted(column.name)}, which is known "
                "only after a review. Use columns that are known when a case arrives."
            )
    return formula, columns


def our_policies(scenario: Scenario) -> str:
    """A sentence for a message."""
    if scenario.deadline:
        return (
            f"Under a `deadline`, the policies that have names are {OPTIMAL}, {LIVE} and "
            "threshold_NUMBER. `backtest` also replays rule and tuned_threshold."
        )
    names = [OPTIMAL, "threshold_NUMBER", *RANKINGS, *BY_WAITING_TIME]
    return f"The policies that have names are {', '.join(names)} and, with a `deadline`, {LIVE}."
