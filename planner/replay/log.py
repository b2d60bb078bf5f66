"""What happened to each case: typed events, which are only ever appended.

Each kind of event is a table with one array for each column, so a year of events costs little more
than the cases do. `case` is a position in the log's ids, and `analyst` one in its analysts. A case
is open from its arrival until it is blocked, passed, finished or expired.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.core.classes import NO_CLASS, ByClass, alike, saving_columns, stacked
from planner.core.costs import Saving
from planner.core.evaluation import Evaluation
from planner.core.times import in_zone

Times = NDArray[np.datetime64]
"""To the second."""

EXPIRY = NOBODY - 1

_FIRST_UNDATED_DAY = np.datetime64("0001-01-01", "s")
_FIRST_DATED_DAY = np.datetime64("1000-01-01", "s")


def undated_day(position: int) -> np.datetime64:
    """A time for a day that has no date. Such days keep their order, and come before any other."""
    return _FIRST_UNDATED_DAY + np.timedelta64(position, "D")


def shown(times: Times) -> Times:
    """Blank where the day has no date."""
    return np.where(times < _FIRST_DATED_DAY, np.datetime64("NaT", "s"), times)


def _no(dtype: Any) -> Callable[[], NDArray[Any]]:
    return partial(np.zeros, 0, dtype)


_NO_POSITIONS, _NO_NUMBERS, _NO_FLAGS, _NO_TIMES = map(_no, (np.intp, float, bool, "M8[s]"))


@dataclass(frozen=True)
class Events:
    """Events of one kind. Each array is (events,)."""

    case: Ints = field(default_factory=_NO_POSITIONS)
    time: Times = field(default_factory=_NO_TIMES)

    @classmethod
    def at(cls, time: np.datetime64, case: Ints, **columns: NDArray[Any]) -> Self:
        """Events that all happen at one time."""
        return cls(case, np.full(len(case), time, "datetime64[s]"), **columns)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        def column(name: str, empty: NDArray[Any]) -> NDArray[Any]:
            every = [empty, *(getattr(part, name) for part in parts)]
            return np.concatenate(every) if empty.ndim == 1 else stacked(every)

        return cls(**{name: column(name, empty) for name, empty in vars(cls()).items()})

    def __len__(self) -> int:
        return len(self.case)

    def where(self, chosen: Bools | Ints) -> Self:
        return type(self)(**{name: column[chosen] for name, column in vars(self).items()})


@dataclass(frozen=True)
class Valued(Events):
    """Its figures are for a positive of unknown class."""

    by_class: ByClass = field(default_factory=alike, kw_only=True)
    """How they differ for each class. By default, they do not."""

    def __post_init__(self) -> None:
        if not self.by_class.shape[1]:
            object.__setattr__(self, "by_class", alike(len(self)))


class Arrived(Events):
    """A case became known."""


@dataclass(frozen=True)
class Action(Valued):
    """A review or a block, with what it saves whichever way the case turns out."""

    analyst: Ints = field(default_factory=_NO_POSITIONS)
    """NOBODY for a block, and EXPIRY for what it costs that a held case expired."""
    minutes: Floats = field(default_factory=_NO_NUMBERS)
    chance: Floats = field(default_factory=_NO_NUMBERS)
    """That the policy would choose the case: 1, but for a random sample."""
    probability: Floats = field(default_factory=_NO_NUMBERS)
    """That the case is positive, as it was forecast."""
    miss: Floats = field(default_factory=_NO_NUMBERS)
    if_positive: Floats = field(default_factory=_NO_NUMBERS)
    if_negative: Floats = field(default_factory=_NO_NUMBERS)

    @classmethod
    def of(cls, made: Evaluation, chosen: Bools, positions: Ints, time: np.datetime64) -> Self:
        """For the `chosen` cases of a plan. `positions` has each of its cases' in the log."""
        problem, plan, cases = made.problem, made.plan, np.flatnonzero(chosen)
        chance = np.ones(len(cases))
        if plan.sample is not None:
            chance = np.where(plan.sample.drawn[cases], plan.sample.inclusion[cases], 1.0)
        return cls.at(
            time,
            positions[cases],
            analyst=plan.analyst_of[cases],
            minutes=made.minutes_by_case[cases],
            chance=chance,
            probability=problem.probability[cases],
            miss=np.broadcast_to(problem.costs.miss, len(problem))[cases],
            if_positive=made.payoffs.if_positive[cases],
            if_negative=made.payoffs.if_negative[cases],
            by_class=made.by_class(cases),
        )

    @property
    def saving(self) -> Saving:
        return Saving(self.if_positive, self.if_negative)

    @property
    def is_review(self) -> Bools:
        return self.analyst > NOBODY

    @property
    def is_expiry(self) -> Bools:
        return self.analyst == EXPIRY


class Decided(Action):
    """A policy queued a case for an analyst, or blocked it. A case can be queued many times."""


class Finished(Action):
    """A review was made. Its analyst and its time need not be those that were planned."""


class Unreported(Action):
    """A review stayed in a queue, and nobody said whether it was made."""


@dataclass(frozen=True)
class Held(Events):
    """Under a deadline, a case was kept back on arrival for whoever is free to review it."""

    due: Times = field(default_factory=_NO_TIMES)
    chance: Floats = field(default_factory=_NO_NUMBERS)
    """That the policy would hold the case: 1, but for a random sample."""
    probability: Floats = field(default_factory=_NO_NUMBERS)
    if_positive: Floats = field(default_factory=_NO_NUMBERS)
    """What it saves if it expires, which is nothing or less."""
    if_negative: Floats = field(default_factory=_NO_NUMBERS)


@dataclass(frozen=True)
class Started(Events):
    """An analyst took a held case. One whose review is broken off may be started again."""

    analyst: Ints = field(default_factory=_NO_POSITIONS)


@dataclass(frozen=True)
class Escalated(Events):
    """An analyst ended their review by handing the case on to a senior role. It stays open."""

    analyst: Ints = field(default_factory=_NO_POSITIONS)
    minutes: Floats = field(default_factory=_NO_NUMBERS)


@dataclass(frozen=True)
class Timed(Events):
    """The time that a review really took was reported."""

    analyst: Ints = field(default_factory=_NO_POSITIONS)
    minutes: Floats = field(default_factory=_NO_NUMBERS)
    planned_minutes: Floats = field(default_factory=_NO_NUMBERS)
    speed: Floats = field(default_factory=_NO_NUMBERS)
    """The analyst's, as the plan assumed it."""


@dataclass(frozen=True)
class Assessed(Valued):
    """What a case put at stake, on the one day that it counts on. Passed cases have one too."""

    probability: Floats = field(default_factory=_NO_NUMBERS)
    miss: Floats = field(default_factory=_NO_NUMBERS)
    audit_chance: Floats = field(default_factory=_NO_NUMBERS)
    """That the audit would draw it. 0 where the audit does not cover it."""
    drawn: Bools = field(default_factory=_NO_FLAGS)


class Passed(Events):
    """A case that nobody wanted reviewed, and that cannot wait, was let through."""


@dataclass(frozen=True)
class Expired(Events):
    """A case's time ran out with no review."""

    wanted: Bools = field(default_factory=_NO_FLAGS)
    """Whether it was an alert, a required case or a queued review."""


@dataclass(frozen=True)
class Labelled(Events):
    """A case's outcome became known. A later label replaces an earlier one."""

    label: Floats = field(default_factory=_NO_NUMBERS)
    """1 positive, 0 negative."""
    chance: Floats = field(default_factory=_NO_NUMBERS)
    """That the case would get a label whatever its outcome. 0 if it came by being positive."""
    final: Bools = field(default_factory=_NO_FLAGS)
    """False while a later label may still replace it."""
    label_class: Ints = field(default_factory=_NO_POSITIONS)
    """The position of the class that it names, or NO_CLASS."""

    def __post_init__(self) -> None:
        if not len(self.label_class):
            object.__setattr__(self, "label_class", np.full(len(self), NO_CLASS))


Kind = TypeVar("Kind", bound=Events)
KINDS: tuple[type[Events], ...] = (
    *(Arrived, Assessed, Decided, Held, Started, Escalated, Finished, Unreported, Timed),
    *(Passed, Expired, Labelled),
)


@dataclass(frozen=True, eq=False)
class Log:
    """The events of one policy, in the order in which they were appended."""

    policy: str
    ids: pd.Index
    analysts: Sequence[str]
    batches: tuple[Events, ...] = ()
    zone: str | None = None
    """Where there is one, times are in UTC and are shown in this zone."""
    classes: Sequence[str] = ()
    """Their names, for the table."""

    def appended(self, *batches: Events) -> Self:
        return replace(self, batches=(*self.batches, *batches))

    def extended(self, other: "Log") -> Self:
        """With another log's events, whose cases and analysts are among this one's."""
        cases = self.ids.get_indexer(other.ids)
        analysts = np.array([*map(self.analysts.index, other.analysts), NOBODY])

        def renumbered(batch: Events) -> Events:
            if isinstance(batch, Action | Started | Escalated | Timed):
                return replace(batch, case=cases[batch.case], analyst=analysts[batch.analyst])
            return replace(batch, case=cases[batch.case])

        return self.appended(*map(renumbered, other.batches))

    def events(self, kind: type[Kind]) -> Kind:
        return kind.joined([batch for batch in self.batches if isinstance(batch, kind)])

    @cached_property
    def actions(self) -> Action:
        """All that saved or cost anything, by time and case: blocks, reviews made, and expiries."""
        decided = self.events(Decided)
        blocks = decided.where(~decided.is_review)
        done = Action.joined([blocks, self.events(Finished), self._expiries])
        return done.where(np.lexsort((done.case, done.time)))

    @property
    def _expiries(self) -> Action:
        """What the held cases that expired cost, beside any block that they then got."""
        held, expired = self.events(Held), self.events(Expired)
        lost = held.where(np.isin(held.case, expired.case))
        nothing, nobody = np.zeros(len(lost)), np.full(len(lost), EXPIRY)
        costs = lost.if_positive, lost.if_negative
        terms = nobody, nothing, lost.chance, lost.probability, nothing, *costs
        return Action(lost.case, lost.due, *terms)

    @cached_property
    def whole_queues(self) -> Action:
        """The actions, had every unreported review been made."""
        return Action.joined([self.actions, self.events(Unreported)])

    @property
    def is_open(self) -> Bools:
        """(cases,) After the last event."""
        is_open = np.zeros(len(self.ids), dtype=bool)
        is_open[self.events(Arrived).case] = True
        for closed in self.actions, self.events(Passed), self.events(Expired):
            is_open[closed.case] = False
        return is_open

    def table(self) -> pd.DataFrame:
        """One row for each event, in order of time. A column is blank where it does not apply."""
        table = pd.concat(self._frames(), ignore_index=True).sort_values("time", kind="stable")
        times = {
            name: in_zone(shown(table[name].to_numpy()), self.zone) for name in ("time", "due")
        }
        return table.assign(**times).reset_index(drop=True)

    def _frames(self) -> Iterator[pd.DataFrame]:
        analysts = pd.array([*self.analysts, None], dtype="str")
        for kind in KINDS:
            events = self.events(kind)
            columns: dict[str, Any] = {
                "case_id": self.ids[events.case],
                "time": events.time,
                "event": kind.__name__.lower(),
                "policy": self.policy,
                **{each.name: getattr(events, each.name) for each in fields(kind)[2:]},
            }
            if isinstance(events, Action | Started | Escalated | Timed):
                columns["analyst"] = analysts[events.analyst]
            columns.pop("by_class", None)
            if (named := columns.pop("label_class", None)) is not None and self.classes:
                columns["class"] = pd.array([*self.classes, None], dtype="str")[named]
            if isinstance(events, Action):
                columns["action"] = np.where(events.is_review, "review", "block")
                columns |= saving_columns(self.classes, events.if_positive, events.by_class)
            yield pd.DataFrame(columns)
