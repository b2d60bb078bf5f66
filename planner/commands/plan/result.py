"""A planned day."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import pandas as pd

from planner.calibration import Calibrator
from planner.commands.figures import DayFacts, ProvenTotals
from planner.commands.result import LazyTable, Result
from planner.core.authorship import Stamp
from planner.core.evaluation import Evaluation
from planner.core.summary import HIDDEN, IF_SET, Summary, frame, frame_by, keyed
from planner.files.folder import Content, json_bytes
from planner.policies.choice import OPTIMAL, Chosen
from planner.policies.optimal import Stop
from planner.policies.simple import best_gain
from planner.replay.day import Day
from planner.runs.decisions import BacklogTotals, Decisions
from planner.runs.loads import AnalystLoad, LimitUse
from planner.runs.saved import SavedRun, as_stored, run_files, state_of


@dataclass(frozen=True)
class Objective:
    """What the bound, the gap and the gains over the baselines measure."""

    name: Literal["expected_saving", "saving_today_and_later"]
    """With a backlog, it counts what the cases that wait are expected to save."""
    value: float
    given: Sequence[str]
    """Decisions that were fixed first. The bound is on plans that share them."""


@dataclass(frozen=True)
class Baseline:
    """A simple policy under the same capacity, rules and audit sample."""

    expected_saving: float
    reviews: int
    shortfall: int
    plan_gain: float
    """The plan's objective less its own."""
    plan_gain_share: float | None
    """As a share of its own objective. None unless that is above zero."""
    expected_later: float | None = field(default=None, metadata=IF_SET)
    """With a backlog, what the cases that it leaves open are expected to save."""
    keeps_queues: bool | None = field(default=None, metadata=IF_SET)
    """Whether it had to leave in place the same queued reviews as the plan."""
    threshold: float | None = field(default=None, metadata=IF_SET)
    """Where it is a threshold on the score."""
    alerts: int | None = field(default=None, metadata=IF_SET)
    """The cases that the threshold flags."""
    overflow: int | None = field(default=None, metadata=IF_SET)
    """The alerts for which there is no room."""


@dataclass(frozen=True)
class AuditTotals:
    """The day's random sample of the cases that would pass."""

    sampled: int
    covered: int
    """Passed cases that had a chance of being drawn."""
    not_covered: int
    """Passed cases that had none."""
    minutes: float
    cost: float
    """The saving that is given up to make room for it."""


@dataclass(frozen=True)
class HoldoutTotals:
    """The planned reviews that an experiment leaves out."""

    held_out: int
    cost: float
    """The saving that is given up. The gains over the baselines are those before it."""


@dataclass(frozen=True)
class SplitBundles:
    """The bundles that nobody can take whole."""

    bundles: int
    cases: int
    reviewed: int
    first_keys: Sequence[str]


@dataclass(frozen=True)
class CarriedIn:
    """What an earlier day left open."""

    cases: int
    unfinished: int
    """Those among them that were in a queue."""
    kept_with_analyst: int
    expired: int
    """Cases that closed between the two days, and so are not carried."""
    expired_unfinished: int


@dataclass(frozen=True)
class TimedTotals:
    """What a deadline makes of the day."""

    now: str
    """The local time before which no open review starts."""
    expired: Sequence[str]
    """The ids of required cases that are held, and that nobody reviews in time."""
    in_later_shifts: int
    """Reviews in shifts that start after the day."""


class Folder(NamedTuple):
    """What was read from a run's folder."""

    run: SavedRun
    summary: Summary


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class PlanResult(Result, DayFacts, ProvenTotals, Stamp):
    """Who reviews what on one day. It stands wherever the folder of a run does."""

    policy: str = OPTIMAL
    """What decided the day: a policy's name, a formula, or the name of a function or class."""
    policy_in_code: bool = False
    """Whether that was a function or an object, which a folder cannot hold."""
    arm: str | None = None
    """The arm of an experiment that the day followed."""
    rules_met: bool
    rules_cannot_be_met: bool | None = field(default=None, metadata=IF_SET)
    """Where a rule is missed, whether it is proven that every plan misses one."""
    cut_short_by: Stop | None = field(default=None, metadata=IF_SET)
    """None where the search ended by itself. An `interrupt` is Ctrl-C."""
    cases: int
    """Those that are open on the day."""
    minutes: float
    """Of all the reviews."""
    expected_cost: float
    cost_of_passing: float
    """The expected cost if every case were passed."""
    objective: Objective
    solver: str
    versus: Mapping[str, Baseline] = field(metadata=keyed("baselines"))
    """Each simple policy, by name."""
    best_baseline: str
    """The one that saves most, among those closest to the rules."""
    loads: Sequence[AnalystLoad] = field(metadata=keyed("analysts"))
    """Each analyst's day."""
    limit_uses: Sequence[LimitUse] = field(metadata=keyed("limits"))
    """How much of each capacity and rule is used."""
    reasons: Mapping[str, int]
    """The number of cases with each reason."""
    left_over: BacklogTotals | None = field(metadata=keyed("backlog"))
    """None without a backlog."""
    audit: AuditTotals | None
    """None without an audit."""
    holdout: HoldoutTotals | None = field(default=None, metadata=IF_SET)
    """None outside an experiment with a holdout."""
    split_bundles: SplitBundles | None = None
    """None where every bundle fits somebody."""
    carry: CarriedIn | None = field(default=None, metadata=IF_SET)
    """None unless an earlier day was carried in."""
    timing: TimedTotals | None = field(default=None, metadata=IF_SET)
    """None without a deadline."""
    evaluation: Evaluation = field(metadata=HIDDEN)
    """The day's `problem` and its `plan`, case by case."""

    # What `save` and later commands need.
    day: Day = field(metadata=HIDDEN)
    handed_over: pd.Series | None = field(default=None, metadata=HIDDEN)
    chosen: Chosen | None = field(default=None, metadata=HIDDEN)
    xlsx: bool = field(default=False, metadata=HIDDEN)
    folder: Folder | None = field(default=None, metadata=HIDDEN)

    @LazyTable
    def decisions(self) -> pd.DataFrame:
        """Every case once, in the order of the input, with its action and the reason."""
        return self._decisions.table()

    @LazyTable
    def queue(self) -> pd.DataFrame:
        """The open reviews by analyst, in working order, with each case's own columns."""
        return self._decisions.queue()

    @LazyTable
    def analysts(self) -> pd.DataFrame:
        """`loads`, as a table."""
        return frame(self.loads)

    @LazyTable
    def baselines(self) -> pd.DataFrame:
        """`versus`, as a table."""
        return frame_by("policy", self.versus)

    @LazyTable
    def limits(self) -> pd.DataFrame:
        """`limit_uses`, as a table."""
        return frame(self.limit_uses, LimitUse)

    @LazyTable
    def backlog(self) -> pd.DataFrame:
        """With a backlog, the cases that stay open or expire tonight, most urgent first."""
        if self.left_over is None:
            raise AttributeError("This plan has no table 'backlog', as its scenario has none.")
        return self._decisions.backlog()

    @property
    def calibrator(self) -> Calibrator | None:
        """`calibration`, under the name that `calibrate` gives it. Later plans can take it."""
        return self.calibration

    @cached_property
    def summary(self) -> Summary:
        """The figures as plain data, as in `summary.json`."""
        # Later runs know a saved one by the hash of its summary, so that must not change.
        return self.folder.summary if self.folder else super().summary

    def _tables_lacking(self) -> Collection[str]:
        return () if self.left_over else ("backlog",)

    @cached_property
    def _decisions(self) -> Decisions:
        gain = best_gain(self.evaluation.problem)
        return Decisions(self.evaluation, gain, by_policy=self.status == "heuristic")

    @property
    def _saved(self) -> SavedRun:
        """What opening its folder would give."""
        if self.folder:
            return self.folder.run
        return SavedRun(
            source=f"the {self.command}" + (f" of {self.date}" if self.date else " given"),
            digest=hashlib.sha256(json_bytes(self.summary)).hexdigest(),
            day=as_stored(self.day),
            state=state_of(self.evaluation),
            limits=self.limit_uses,
            replaces=self._replaces(),
            carried_from=self.inputs.get("carry"),
            policy=self.policy,
            policy_in_code=self.policy_in_code,
            chosen=self.chosen,
            handed_over=self.handed_over,
            stamp=Stamp(created_at=self.created_at, author=self.author, note=self.note),
        )

    def _replaces(self) -> Sequence[str]:
        return ()

    def _attachments(self) -> dict[str, Content]:
        files = run_files(self.day, self.evaluation, self.handed_over)
        if self.xlsx:
            from planner.files.queue_workbook import queue_workbook

            on_shift = [shift.name for shift in self.day.roster.shifts if shift.present]
            files["queue.xlsx"] = queue_workbook(self.queue, on_shift, self.scenario)
        return files

    def __getstate__(self) -> dict[str, Any]:
        """A user's function may not pickle, so a copy does without it, as a folder does."""
        return super().__getstate__() | {"chosen": None}
