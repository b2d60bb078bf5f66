"""One day's plan, set against what is known of how the day went."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from planner.commands.plan.saved import SavedRun
from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan


@dataclass(frozen=True)
class WorkedDay:
    """Each array is (cases,), over the run's cases."""

    run: SavedRun
    reports: pd.DataFrame
    """The label, done and analyst that the outcomes give for each case, where they do."""
    handed_over: pd.Series | None
    """The analyst of each id that the next day's --done listed. None where there was no list."""

    @cached_property
    def claim(self) -> Ints:
        """How sure it is that each case ended on this day. The surest day counts it."""
        return 2 * self._finished + (
            self._plan.is_reviewed & (self.reports["done"] == 1).to_numpy()
        )

    def rows(self, ends: Bools, is_last: bool) -> pd.DataFrame:
        """`ends` marks the cases that are counted on this day, and not on another."""
        planned, problem = self.run.evaluation, self.run.evaluation.problem
        label, queued = self.reports["label"].to_numpy(), self._plan.is_reviewed
        sample, confirmed = self._plan.sample, ends & (self._said_done == 1)
        analyst_of = np.where(confirmed, self._reviewer_of, self._plan.analyst_of)
        reviewed = ends & (analyst_of != NOBODY) & (self._said_done != 0)
        blocked = ends & self._plan.blocked & ~reviewed
        actual = replace(self._plan, analyst_of=analyst_of, blocked=blocked)
        acted = reviewed | blocked
        left = ends & ~acted & ~confirmed
        # Without a backlog, only a review that was left undone can be carried into another day.
        lapses = queued if problem.aging is None else True
        waits = is_last & (queued if problem.aging is None else problem.aging.days_left > 0)
        columns = {
            "analyst": pd.array([*problem.team.roster.names, None], dtype="str")[analyst_of],
            "probability": problem.probability,
            "label": label,
            "ends": ends,
            "acted": acted,
            **Evaluation(problem, actual).payoffs._asdict(),
            "planned_saving": planned.expected_savings,
            "planned": queued,
            "done": confirmed | (reviewed & ~np.isnan(label)),
            "unfinished": queued & ~reviewed,
            "unknown": acted & np.isnan(label),
            "blocked": blocked,
            "expired": left & lapses & ~waits,
            "still_open": left & waits,
            "positives_caught": acted & (label == 1),
            "positives_missed": left & ~waits & (label == 1),
            "chance": np.where(ends & sample.drawn, sample.inclusion, 0.0) if sample else 0.0,
            "inclusion": self._inclusion(reviewed | confirmed, ends),
        }
        return pd.DataFrame(columns, index=problem.cases.ids.rename("id"))

    def _inclusion(self, reviewed: Bools, ends: Bools) -> Floats:
        """Each case's chance of a label. One that turned up by some biased route gets no weight."""
        label, sample = self.reports["label"].to_numpy(), self._plan.sample
        known, chosen = ~np.isnan(label), reviewed | self._plan.is_reviewed
        others = ends & ~chosen
        if others.any() and known[others].all():
            return np.ones(len(label))
        if sample is not None:
            return np.where(~self._plan.is_reviewed & known, reviewed, sample.inclusion)
        # Complaints and chargebacks bring only positives to light.
        return (chosen | (known & (label[others] == 0).any())).astype(float)

    @cached_property
    def _finished(self) -> Bools:
        """Known from a --done file."""
        finished = np.zeros(len(self.reports), dtype=bool)
        finished[self.run.evaluation.problem.done.cases] = True
        if self.handed_over is not None:
            finished |= self.reports.index.isin(self.handed_over.index)
        return finished

    @cached_property
    def _said_done(self) -> Floats:
        """1 or 0, and NaN where nothing says whether the review was made."""
        said = self.reports["done"].mask(self._finished, 1.0)
        return (said if self.handed_over is None else said.fillna(0.0)).to_numpy()

    @cached_property
    def _reviewer_of(self) -> Ints:
        """Whoever a --done file named, or else the outcomes, or else the plan."""
        roster, done = self.run.day.roster, self.run.evaluation.problem.done
        if len(roster.shifts) == 1:
            return np.zeros(len(self.reports), dtype=np.intp)
        names = self.reports["analyst"]
        if self.handed_over is not None:
            names = self.handed_over.reindex(names.index).fillna(names)
        said = np.flatnonzero(names.notna())
        named = np.full(len(names), NOBODY)
        named[said] = roster.positions(names.iloc[said])
        named[done.cases] = done.analysts
        return np.where(named == NOBODY, self._plan.analyst_of, named)

    @property
    def _plan(self) -> Plan:
        return self.run.evaluation.plan
