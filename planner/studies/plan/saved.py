"""A run as it is stored, and brought back without solving anything again."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.findings import Summary
from planner.core.plan import Plan, Sample
from planner.core.problem import Done, Problem
from planner.core.roster import Roster
from planner.studies.day import Day


def state_of(evaluation: Evaluation) -> pd.DataFrame:
    """One row a case, in order of id: all that the cases and the scenario do not settle."""
    problem, plan = evaluation.problem, evaluation.plan
    done_minutes = np.full(len(problem), np.nan)
    done_minutes[problem.done.cases] = problem.done.minutes
    columns = {
        "analyst": plan.analyst_of,
        "blocked": plan.blocked,
        "done_minutes": done_minutes,
        "postponed": problem.postponed,
        "waiting_value": problem.waiting_value,
        "audit": plan.sample and plan.sample.drawn,
        "inclusion_probability": plan.sample and plan.sample.inclusion,
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


@dataclass(frozen=True)
class SavedRun:
    source: str
    """The folder, for messages."""
    day: Day
    summary: Summary
    state: pd.DataFrame

    @cached_property
    def evaluation(self) -> Evaluation:
        state = {name: column.to_numpy() for name, column in self.state.items()}
        sample = None
        if "audit" in state:
            sample = Sample(state["audit"], state["inclusion_probability"])
        plan = Plan(state["analyst"].astype(np.intp), state["blocked"], sample)
        done = np.flatnonzero(~np.isnan(state["done_minutes"]))
        problem = replace(
            self._within_saved_limits(self._as_given),
            done=Done(done, plan.analyst_of[done], state["done_minutes"][done]),
            waiting_value=state.get("waiting_value"),
        )
        if "postponed" in state:
            problem = problem.postponing(state["postponed"])
        return Evaluation(problem, plan)

    def check(self) -> None:
        """The stored decisions must give the stated saving again."""
        stated = self.summary["expected_saving"]
        if not math.isclose(self.evaluation.expected_saving, stated, abs_tol=1e-9 * abs(stated)):
            raise ValueError("the decisions do not give the saving that it states")

    def revalued(self, day: Day) -> Self:
        """The same decisions at other costs."""
        if day is self.day:
            return self
        rows = [limit.name for limit in day.as_given().limits]
        if (day.roster.names, rows) != (
            self.day.roster.names,
            [x.name for x in self._as_given.limits],
        ):
            raise InputError(
                f"{self.source} was planned with other analysts, limits or rules. "
                "Only its costs and assumptions can be changed after the day."
            )
        return replace(self, day=day)

    @property
    def revision(self) -> int:
        """How many times the day has been replanned."""
        return self.summary.get("revision", 0)

    @property
    def prices(self) -> Floats:
        return np.array([limit["price"] or 0.0 for limit in self.summary["limits"]])

    @property
    def first_run(self) -> str:
        """The same for a plan and for all of its replans."""
        return self.summary.get("first_run") or self.summary["files"]["cases.parquet"]

    @property
    def shortened_limits(self) -> dict[tuple[str, float], float]:
        """What is in force, by the name and the scenario's value of each limit."""
        pairs = zip(self._as_given.limits, self.evaluation.problem.limits, strict=True)
        return {(whole.name, whole.upper): cut.upper for whole, cut in pairs}

    def analysts_in(self, roster: Roster) -> Ints:
        """Each case's analyst, as a position in another roster. NOBODY if they are not on it."""
        positions = np.append(roster.positions(self.day.roster.names), NOBODY)
        return positions[self.evaluation.plan.analyst_of]

    @cached_property
    def _as_given(self) -> Problem:
        return self.day.as_given()

    def _within_saved_limits(self, problem: Problem) -> Problem:
        """A replan may have shortened the day."""
        limits = (
            limit if saved["upper"] is None else replace(limit, upper=saved["upper"])
            for limit, saved in zip(problem.limits, self.summary["limits"], strict=True)
        )
        return replace(problem, limits=tuple(limits))
