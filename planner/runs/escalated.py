"""What a list of finished and escalated reviews adds to what an earlier run knew."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, pick
from planner.core.errors import InputError, quoted
from planner.core.escalation import Escalations, share_and_minutes
from planner.core.reported import Listing
from planner.core.scenario import Analyst
from planner.core.scope import Scope
from planner.core.team import Team
from planner.replay.day import Day
from planner.runs.saved import SavedRun


def with_escalated(
    earlier: SavedRun, day: Day, finished: Listing | None
) -> tuple[Day, Listing | None]:
    """The day with each new escalation, and the list with the right reviewer for such cases.

    The list's positions are among the day's cases and roster.
    """
    if finished is None or not (day.scenario.escalates or len(day.escalations.steps)):
        return day, finished
    report = _Report(earlier, day)
    steps = day.escalations.steps
    if finished.escalated is not None:
        steps = report.steps_with(finished.escalated)
    day = replace(day, escalations=replace(day.escalations, steps=steps))
    return day, report.by_seniors(finished, steps)


@dataclass(frozen=True)
class _Report:
    earlier: SavedRun
    day: Day

    def steps_with(self, listed: Listing) -> pd.DataFrame:
        """A list may repeat earlier entries. One that names nobody is then such a repeat."""
        steps, ids = self.day.escalations.steps, self.day.cases.ids
        latest = {step["id"]: step for step in steps.to_dict("records")}
        roles = self._roles_of(steps["analyst"])
        known, new = set(zip(steps["id"], roles, strict=True)), []
        rows = zip(listed.cases.tolist(), listed.analysts.tolist(), listed.minutes, strict=True)
        for case, named, minutes in sorted(rows, key=self._turn):
            analyst, before = (
                self._queued[case] if named == NOBODY else named,
                latest.get(ids[case]),
            )
            if (before and named == NOBODY) or (ids[case], self._role_names[analyst]) in known:
                continue
            role = self._escalating_role(case, analyst)
            assert role.escalates is not None
            usual = before["needs"] if before else self._usual_minutes(case, analyst)
            latest[ids[case]] = {
                "id": ids[case],
                "analyst": self.day.roster.names[analyst],
                "minutes": usual if np.isnan(minutes) else minutes,
                "to": role.escalates.to,
                "needs": pick(share_and_minutes(role, self._scope)[1], case),
                "age": 0,
            }
            known.add((ids[case], role.name))
            new.append(latest[ids[case]])
        return Escalations.table([*steps.to_dict("records"), *new])

    def by_seniors(self, finished: Listing, steps: pd.DataFrame) -> Listing:
        """Whoever handed a case on did not finish it. Its role did, unless another is named."""
        ids, analysts = self.day.cases.ids[finished.cases], finished.analysts.copy()
        handed_on = set(zip(steps["id"], self._roles_of(steps["analyst"]), strict=True))
        awaits, shifts = dict(zip(steps["id"], steps["to"], strict=True)), self.day.roster.shifts
        for row in np.flatnonzero(ids.isin(list(awaits))).tolist():
            case, queued = ids[row], self._queued[finished.cases[row]]
            if analysts[row] == NOBODY or (case, self._role_names[analysts[row]]) in handed_on:
                members = [at for at, name in enumerate(self._role_names) if name == awaits[case]]
                ranked = sorted(members, key=lambda at: (at != queued, not shifts[at].present))
                analysts[row] = ranked[0] if ranked else NOBODY
        return replace(finished, analysts=analysts)

    def _escalating_role(self, case: int, analyst: int) -> Analyst:
        said = f"Case {quoted(self.day.cases.ids[case])} is listed as escalated"
        if self.day.cases.ids[case] in self._finished:
            raise InputError(
                f"{said}, but {self.earlier.source} has it as finished. Correct the list, or "
                "start from the run before that one."
            )
        if analyst == NOBODY:
            raise InputError(f"{said}, but was in no queue. Say by whom, in an `analyst` column.")
        shift = self.day.roster.shifts[analyst]
        if shift.role.escalates is None:
            raise InputError(
                f"{said} by {quoted(shift.name)}, who has no role to escalate to. Correct the "
                f"list, or add analysts.{shift.role.name}.escalates to the scenario."
            )
        return shift.role

    def _turn(self, row: tuple[int, int, float]) -> int:
        """Less for a role that is lower in its chain, so that the order of rows never matters."""
        case, named, _ = row
        above = {r.name: r.escalates.to for r in self.day.scenario.analysts if r.escalates}
        role, turn = self._role_names[self._queued[case] if named == NOBODY else named], 0
        while role in above:
            role, turn = above[role], turn - 1
        return turn

    def _usual_minutes(self, case: int, analyst: int) -> float:
        if analyst == self._queued[case]:
            return float(self.earlier.evaluation.minutes_by_case[self._then[case]])
        return float(self._team.effort.at(analyst, case) / self._team.speed[analyst])

    def _roles_of(self, names: pd.Series) -> list[str]:
        return [self._role_names[at] for at in self.day.roster.positions(names)]

    @cached_property
    def _role_names(self) -> list[str]:
        """By analyst, and last that of NOBODY."""
        return [*(shift.role.name for shift in self.day.roster.shifts), ""]

    @cached_property
    def _then(self) -> np.ndarray:
        """Each case's position in the earlier run, or -1."""
        return self.earlier.day.cases.ids.get_indexer(self.day.cases.ids)

    @cached_property
    def _queued(self) -> np.ndarray:
        return np.append(self.earlier.analysts_in(self.day.roster), NOBODY)[self._then]

    @cached_property
    def _finished(self) -> pd.Index:
        return self.earlier.day.cases.ids[self.earlier.evaluation.problem.done.cases]

    @cached_property
    def _scope(self) -> Scope:
        return Scope(self.day.cases, self.day.scenario)

    @cached_property
    def _team(self) -> Team:
        return Team.of(self.day.roster, self.day.scenario, self._scope)
