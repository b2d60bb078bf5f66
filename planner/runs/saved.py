"""A run as it is stored, and brought back without solving anything again."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.authorship import Stamp
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.core.plan import Plan, Sample, Schedule, Withheld
from planner.core.problem import Done, Problem
from planner.core.roster import Roster
from planner.core.scenario import Scenario
from planner.core.scenario.experiment import Experiment
from planner.core.sources import Overrides, ScenarioSource
from planner.files.case_file import load_stored
from planner.files.folder import Content
from planner.files.id_column import stored_cells
from planner.files.joining import reread
from planner.files.reported import IssuedQueue
from planner.files.scenario_file import load_scenario
from planner.policies.choice import OPTIMAL, Chosen
from planner.policies.outlook import recent_arrivals
from planner.replay.day import Day
from planner.runs.loads import LimitUse

CASES, STATE = "cases.parquet", "state.parquet"
ARRIVALS, HANDED_OVER = "arrivals.parquet", "handed_over.parquet"
ANSWERS = "probabilities.parquet"
CLOCK, ESCALATIONS = "clock.json", "escalations.parquet"
SEEN, SEEN_SINCE = "seen.parquet", "seen.json"


def run_files(
    day: Day, evaluation: Evaluation, handed_over: pd.Series | None = None
) -> dict[str, Content]:
    files: dict[str, Content] = {CASES: stored_cells(day.cases), STATE: state_of(evaluation)}
    files[SEEN] = day.seen.table.reset_index()
    if day.seen.since is not None:
        files[SEEN_SINCE] = {"since": day.seen.since.isoformat()}
    if day.scenario.deadline:
        files[CLOCK] = {"now": day.now, "spent": [each._asdict() for each in day.spent]}
    if len(day.escalations.steps):
        files[ESCALATIONS] = day.escalations.steps.reset_index(drop=True)
    earlier = _arrivals(day)
    if day.calibration is not None:
        files["calibration.json"] = day.calibration.to_dict()
        asked = [day.cases] if earlier is None else [day.cases, earlier]
        if (answers := day.calibration.answers(*asked)) is not None:
            files[ANSWERS] = answers
    if earlier is not None:
        files[ARRIVALS] = stored_cells(earlier)
    if handed_over is not None:
        files[HANDED_OVER] = pd.DataFrame({"id": handed_over.index, "analyst": handed_over.array})
    return files


def as_stored(day: Day) -> Day:
    """The day as its folder would give it back, so that a result and its folder act alike."""

    def stored(cases: Cases) -> Cases:
        return replace(load_stored(stored_cells(cases), day.scenario), source=cases.source)

    earlier = _arrivals(day)
    return replace(
        day,
        cases=stored(day.cases),
        earlier=None if earlier is None else stored(earlier),
        intake=None,
    )


def _arrivals(day: Day) -> Cases | None:
    """The earlier ones that a backlog forecasts from, or `live` learns from."""
    is_needed = day.scenario.backlog or day.scenario.deadline
    return recent_arrivals(day.earlier) if is_needed and day.earlier is not None else None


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
        "priority": plan.priority,
        "audit": plan.sample and plan.sample.drawn,
        "inclusion_probability": plan.sample and plan.sample.inclusion,
    }
    if (floor := evaluation.work_floor) is not None:
        columns |= {"required_work": floor.counts, "work_floor": np.full(len(problem), floor.lower)}
    if plan.withheld is not None:
        columns |= {"in_draw": plan.withheld.entered, "held_out": plan.withheld.held_out}
    if plan.schedule is not None:
        columns |= {f"schedule_{name}": of for name, of in plan.schedule._asdict().items()}
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


@dataclass(frozen=True)
class SavedRun:
    """All that later commands know of a run, be it from a folder or from a result."""

    source: str
    """What to call it in messages."""
    digest: str
    """The SHA-256 of its `summary.json`, whether or not that has been written."""
    day: Day
    state: pd.DataFrame
    limits: Sequence[LimitUse]
    replaces: Sequence[str] = ()
    """The digests of the day's earlier runs, oldest first."""
    carried_from: str | None = None
    """The digest of the earlier day's run."""
    policy: str = OPTIMAL
    policy_in_code: bool = False
    """Whether `policy` only names a function or an object, which no folder can hold."""
    chosen: Chosen | None = None
    """The policy itself, where the run is a result that still has it."""
    handed_over: pd.Series | None = None
    """The analyst, if known, of each id that `done` listed when a day was carried into this."""
    stamp: Stamp = field(default_factory=Stamp)
    own_scenario: Scenario | None = None
    """The one that it was planned under, where it has since been revalued."""

    @cached_property
    def evaluation(self) -> Evaluation:
        state = {name: column.to_numpy() for name, column in self.state.items()}
        sample = schedule = None
        if "schedule_start" in state:
            schedule = Schedule._make(state[f"schedule_{name}"] for name in Schedule._fields)
        if "audit" in state:
            sample = Sample(state["audit"], state["inclusion_probability"])
        plan = Plan(
            state["analyst"].astype(np.intp),
            state["blocked"],
            sample,
            priority=state.get("priority"),
            schedule=schedule,
            withheld=Withheld(state["in_draw"], state["held_out"]) if "in_draw" in state else None,
        )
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
        floor = None
        if "work_floor" in state:
            lower, work = float(state["work_floor"][0]), state["required_work"]
            floor = Limit("required work", lower, counts=work, kind="rule")
        return Evaluation(problem, plan, floor)

    @property
    def is_queued(self) -> Bools:
        """The reviews that are planned and not yet done."""
        return self.evaluation.plan.is_reviewed & self.state["done_minutes"].isna().to_numpy()

    @property
    def lineage(self) -> tuple[str, ...]:
        """The digests of the day's first plan and of each replan since, ending with this run's."""
        return (*self.replaces, self.digest)

    @property
    def is_optimal(self) -> bool:
        return self.policy == OPTIMAL and not self.policy_in_code

    @property
    def as_planned(self) -> Scenario:
        return self.own_scenario or self.day.scenario

    @property
    def experiment(self) -> Experiment | None:
        """The one that its day was part of."""
        experiment = self.as_planned.experiment
        return experiment if experiment and experiment.covers(self.day.date) else None

    @property
    def arms(self) -> Sequence[str]:
        """Those of the experiment that chose its policy, if one did."""
        return (self.experiment and self.experiment.arms) or ()

    @property
    def queue(self) -> IssuedQueue:
        analyst_of = self.evaluation.plan.analyst_of
        return IssuedQueue(self.day.cases.ids, analyst_of, self.is_queued, bool(self.replaces))

    @property
    def prices(self) -> Floats:
        """(limits,)"""
        rows = map(self._stored, self._as_given.limits)
        return np.array([(row.price if row else None) or 0.0 for row in rows])

    def in_force(self, limit: Limit) -> float:
        """The upper limit as a replan left it, unless the scenario has changed it since."""
        stored = row.upper if (row := self._stored(limit)) else None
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
        return replace(self, day=day, own_scenario=self.as_planned)

    @cached_property
    def _as_given(self) -> Problem:
        return self.day.having_finished(self.state["done_minutes"].notna().to_numpy()).as_given()

    @cached_property
    def _capacity(self) -> set[tuple[str, float]]:
        return {(row.name, row.upper) for row in self._as_given.limits if row.kind == "capacity"}

    @cached_property
    def _stored_limits(self) -> dict[tuple[str, str], LimitUse]:
        return {(row.kind, row.name): row for row in self.limits}

    def _stored(self, limit: Limit) -> LimitUse | None:
        return self._stored_limits.get((limit.kind, limit.name))


def changed_day(day: Day, scenario: ScenarioSource, overrides: Overrides) -> Day:
    """A saved day under another scenario, or with some of its own scenario's values changed."""
    if scenario is None and not overrides:
        return day
    changed = load_scenario(day.scenario if scenario is None else scenario, overrides)
    day.check_calibration_suits(changed)
    earlier = None if day.earlier is None else reread(day.earlier, changed)
    return replace(day, scenario=changed, cases=reread(day.cases, changed), earlier=earlier)
