"""A run as it is stored, and brought back without solving anything again."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.core.plan import Plan, Sample
from planner.core.problem import Done, Problem
from planner.core.roster import Roster
from planner.core.summary import Summary
from planner.replay.day import Day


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
        "bundle_part": problem.part_of,
        "audit": plan.sample and plan.sample.drawn,
        "inclusion_probability": plan.sample and plan.sample.inclusion,
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


@dataclass(frozen=True)
class SavedRun:
    source: str
    """The folder, for messages."""
    digest: str
    """Of its summary, which in turn holds the hash of each of its files."""
    day: Day
    summary: Summary
    state: pd.DataFrame
    handed_over: pd.Series | None = None
    """The analyst, if known, of each id that --done listed when a day was carried into this."""

    @cached_property
    def evaluation(self) -> Evaluation:
        state = {name: column.to_numpy() for name, column in self.state.items()}
        sample = None
        if "audit" in state:
            sample = Sample(state["audit"], state["inclusion_probability"])
        plan = Plan(state["analyst"].astype(np.intp), state["blocked"], sample)
        done = np.flatnonzero(~np.isnan(state["done_minutes"]))
        problem = replace(
            self._as_given,
            limits=tuple(replace(row, upper=self.in_force(row)) for row in self._as_given.limits),
            done=Done(done, plan.analyst_of[done], state["done_minutes"][done]),
            waiting_value=state.get("waiting_value"),
            part_of=state.get("bundle_part"),
        )
        if "postponed" in state:
            problem = problem.postponing(state["postponed"])
        return Evaluation(problem, plan)

    @property
    def is_queued(self) -> Bools:
        """The reviews that are planned and not yet done."""
        return self.evaluation.plan.is_reviewed & self.state["done_minutes"].isna().to_numpy()

    @property
    def lineage(self) -> tuple[str, ...]:
        """The digests of the day's first plan and of each replan since, ending with this run's."""
        return (*self.summary.get("replaces", ()), self.digest)

    @property
    def carried_from(self) -> str | None:
        """The digest of the earlier day's run."""
        return self.summary["inputs"].get("carry")

    @property
    def prices(self) -> Floats:
        """(limits,)"""
        return np.array(
            [self._stored(limit).get("price") or 0.0 for limit in self._as_given.limits]
        )

    def in_force(self, limit: Limit) -> float:
        """The upper limit as a replan left it, unless the scenario has changed it since."""
        stored = self._stored(limit).get("upper")
        unchanged = (limit.name, limit.upper) in self._capacity
        return stored if unchanged and stored is not None else limit.upper

    def analysts_in(self, roster: Roster) -> Ints:
        """Each case's analyst, as a position in another roster. NOBODY if they are not on it."""
        positions = np.append(roster.positions(self.day.roster.names), NOBODY)
        return positions[self.evaluation.plan.analyst_of]

    def revalued(self, day: Day) -> Self:
        """The same decisions at other costs."""
        if day.roster.names != self.day.roster.names:
            raise InputError(
                f"{self.source} was planned with other analysts. "
                "Only its costs and assumptions can be changed after the day."
            )
        return replace(self, day=day)

    @cached_property
    def _as_given(self) -> Problem:
        return self.day.as_given()

    @cached_property
    def _capacity(self) -> set[tuple[str, float]]:
        return {(row.name, row.upper) for row in self._as_given.limits if row.kind == "capacity"}

    @cached_property
    def _stored_limits(self) -> dict[tuple[str, str], Summary]:
        return {(row["kind"], row["name"]): row for row in self.summary["limits"]}

    def _stored(self, limit: Limit) -> Summary:
        return self._stored_limits.get((limit.kind, limit.name), {})
