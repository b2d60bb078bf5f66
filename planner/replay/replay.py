"""Work arrivals under any policy, as each decision would have been made at the time.

Only this module knows which cases are open, carried over or expired. Time is a sequence of decision
epochs, each with the cases that have arrived since the one before. It holds no labels.
"""

import datetime
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, takewhile
from typing import NamedTuple, Self

import numpy as np

from planner.calibration import Calibrator
from planner.core.arrays import Bools, Floats, Ints
from planner.core.backlog import days_allowed, working_days_after
from planner.core.cases import Cases
from planner.core.evaluation import Evaluation
from planner.core.parallel import Workers
from planner.core.problem import Problem
from planner.core.roster import roster_on
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.policies.audit import under_audit
from planner.policies.outlook import RECENT_DAYS
from planner.policies.policy import Policy
from planner.replay.day import Day, open_on
from planner.replay.log import (
    Arrived,
    Decided,
    Events,
    Expired,
    Finished,
    Log,
    Passed,
    Times,
    shown,
)

DAYS_IN_A_CHUNK = 5
_MOST_QUIET_DAYS = 366
NO_CASES = np.zeros(0, dtype=np.intp)


@dataclass(frozen=True)
class Epoch:
    """A moment at which a policy decides, with all that was known and true then."""

    time: np.datetime64
    arrivals: Ints
    """Positions in the replay's cases, ascending."""
    scenario: Scenario
    calibration: Calibrator | None = None
    absent: tuple[str, ...] = ()
    adjust: Callable[[Problem], Problem] | None = None
    """Changes the problem before a policy meets it, as to the hours that were really worked."""
    queue: Callable[[Problem], Bools] | None = None
    """The reviews that were meant to be made. With no backlog, those left undone stay open."""

    @property
    def date(self) -> datetime.date | None:
        return shown(np.array(self.time)).astype("datetime64[D]").item()


class ReplayStep(NamedTuple):
    """One policy's decision at one epoch."""

    time: np.datetime64
    cases: Ints
    """The position in the replay's cases of each case of the evaluation."""
    evaluation: Evaluation
    arrivals: Ints
    waits: Bools
    """Which of `cases` are still open at the next epoch."""

    @property
    def carried(self) -> Ints:
        return self.cases[self.waits]

    def events(self) -> tuple[Events, ...]:
        """Every review that is decided is also made, on the same day."""
        time, cases, made = self.time, self.cases, self.evaluation
        closes = ~made.plan.is_acted_on & ~self.waits
        expires = closes & made.wanted if made.problem.aging is None else closes
        decided = Decided.of(made, made.plan.is_acted_on, cases, time)
        return (
            Arrived.at(time, self.arrivals),
            decided,
            Finished(**vars(decided.where(decided.is_review))),
            Passed.at(time, cases[closes & ~expires]),
            Expired.at(time, cases[expires], wanted=made.wanted[expires]),
        )


class Trace(NamedTuple):
    """One policy's whole replay. Each array is (epochs,), over those with any case open."""

    log: Log
    times: Times
    left_open: Ints
    shortfall: Floats
    gap: Floats
    """NaN for a policy that proves nothing."""


@dataclass(frozen=True)
class Replay:
    cases: Cases
    epochs: Sequence[Epoch]
    earlier: Sequence[Ints] = ()
    """Each day's arrivals before the first epoch. A policy may forecast from them."""
    forecasts: bool = True
    """False where no policy looks ahead, which saves gathering the recent arrivals each day."""

    def with_quiet_days(self, *, after_the_last: bool = False) -> Self:
        """With the working days on which nothing arrives, but a backlog can be worked down."""
        scenario = self.epochs[0].scenario
        if scenario.backlog is None or self.epochs[0].date is None:
            return self
        most = min(
            int(days_allowed(scenario.backlog, Scope(self.cases, scenario)).max()), _MOST_QUIET_DAYS
        )
        ends = [epoch.date for epoch in self.epochs[1:]]
        ends.append(datetime.date.max if after_the_last else datetime.date.min)
        epochs = [
            each
            for epoch, end in zip(self.epochs, ends, strict=True)
            for each in (epoch, *islice(_quiet_days(epoch, end), most))
        ]
        return replace(self, epochs=epochs)

    @property
    def chunk_size(self) -> int:
        """Cases that wait tie each epoch to the one before, so those cannot be shared out."""
        may_wait = any(epoch.scenario.backlog or epoch.queue for epoch in self.epochs)
        return sys.maxsize if may_wait else DAYS_IN_A_CHUNK

    def run(
        self, policies: Mapping[str, Policy], workers: Workers | None = None
    ) -> dict[str, Trace]:
        """Each policy starts with no case open, and carries its own."""
        work, every = partial(_outlines, self, policies), range(len(self.epochs))
        epochs = (workers or Workers()).map(work, every, self.chunk_size, "Day")
        return {name: self._trace(name, [each[name] for each in epochs]) for name in policies}

    def steps(
        self, policies: Mapping[str, Policy], positions: Sequence[int]
    ) -> Iterator[dict[str, ReplayStep]]:
        """Work these consecutive epochs."""
        carried = dict.fromkeys(policies, NO_CASES)
        for position in positions:
            if len(self.epochs[position].arrivals) or any(map(len, carried.values())):
                steps = self.step(policies, position, carried)
                carried = {name: step.carried for name, step in steps.items()}
                yield steps

    def step(
        self, policies: Mapping[str, Policy], position: int, carried: Mapping[str, Ints]
    ) -> dict[str, ReplayStep]:
        """Work one epoch. Policies that have the same cases open share a problem."""
        steps, epoch, day = {}, self.epochs[position], self._day(position)
        shared: dict[bytes, Callable[[Policy], Evaluation]] = {}
        for name, policy in policies.items():
            cases = np.sort(np.append(carried[name], epoch.arrivals), kind="stable")
            if (key := cases.tobytes()) not in shared:
                open_today = replace(day, cases=self.cases.take(cases))
                shared[key] = under_audit(_problem(open_today, epoch))
            made = shared[key](policy)
            waits = self._open_next(position, made.problem) & ~made.plan.is_acted_on
            steps[name] = ReplayStep(epoch.time, cases, made, epoch.arrivals, waits)
        return steps

    def _day(self, position: int) -> Day:
        epoch, earlier = self.epochs[position], None
        if epoch.scenario.backlog and self.forecasts:
            days = [*self.earlier, *(each.arrivals for each in self.epochs[:position])]
            recent = [arrivals for arrivals in days if len(arrivals)][-RECENT_DAYS:]
            earlier = self.cases.take(np.sort(np.concatenate([NO_CASES, *recent])))
        return Day(self.cases, epoch.scenario, epoch.date, epoch.absent, epoch.calibration, earlier)

    def _open_next(self, position: int, problem: Problem) -> Bools:
        """Which of the problem's cases can wait until the next epoch."""
        is_open = np.zeros(len(problem), dtype=bool)
        if problem.aging is None:
            queue = self.epochs[position].queue
            return is_open if queue is None else queue(problem)
        following = self.epochs[position + 1] if position + 1 < len(self.epochs) else None
        if following is None or following.date is None:
            return problem.aging.days_left > 0
        is_open[open_on(following.date, problem.cases, following.scenario)] = True
        return is_open

    def _trace(self, policy: str, epochs: Sequence["_Outline"]) -> Trace:
        last = self.epochs[-1]
        analysts = roster_on(last.date, last.scenario).names
        events = tuple(batch for epoch in epochs for batch in epoch.events)
        return Trace(
            Log(policy, self.cases.ids, analysts, events),
            times=np.array([epoch.time for epoch in epochs], "datetime64[s]"),
            left_open=np.array([epoch.left_open for epoch in epochs], np.intp),
            shortfall=np.array([epoch.shortfall for epoch in epochs], float),
            gap=np.array([epoch.gap for epoch in epochs], float),
        )


class _Outline(NamedTuple):
    """What is kept of a step. Its problem would take too much memory, and is slow to send."""

    time: np.datetime64
    events: tuple[Events, ...]
    left_open: int
    shortfall: float
    gap: float | None

    @classmethod
    def of(cls, step: ReplayStep) -> Self:
        made = step.evaluation
        return cls(step.time, step.events(), len(step.carried), made.shortfall, made.plan.gap)


def _outlines(
    replay: Replay, policies: Mapping[str, Policy], positions: Sequence[int]
) -> Iterator[dict[str, _Outline]]:
    for steps in replay.steps(policies, positions):
        yield {name: _Outline.of(step) for name, step in steps.items()}


def _problem(day: Day, epoch: Epoch) -> Problem:
    problem = day.as_given()
    if epoch.adjust is not None:
        problem = epoch.adjust(problem).with_bundles_that_fit()
    return day.with_outlook(problem)


def _quiet_days(after: Epoch, end: datetime.date | None) -> Iterator[Epoch]:
    assert after.date is not None and end is not None
    for day in takewhile(end.__gt__, working_days_after(after.date, after.scenario)):
        yield replace(after, time=np.datetime64(day, "s"), arrivals=NO_CASES)
