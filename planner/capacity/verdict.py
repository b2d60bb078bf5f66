"""Whether the team can work a threshold, by replaying its alerts.

The quick tests of `Workload` only filter. They pass over a day whose reviews provably fit with
nothing waiting, and they tell a search where to start. A scaled sample has no real cases to replay,
so there they are all there is.
"""

import datetime
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import blake2b
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from planner.capacity.bisection import first_true, last_true
from planner.capacity.policy import Reassigning, unmet
from planner.capacity.ranking import Ranking
from planner.capacity.reviews import Reviews
from planner.capacity.roles import MANY_ROLES, whole_below
from planner.capacity.workload import Workload, days_of
from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import Column
from planner.core.evaluation import Evaluation
from planner.core.formula import Formula
from planner.core.limit import Limit
from planner.core.problem import Problem
from planner.core.rules import rule_limits
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.policies.simple import Threshold
from planner.replay.log import Times, undated_day
from planner.replay.replay import NO_CASES, Epoch, Replay

_CLOSER_THAN_TOTALS = 8
"""How much better the quick tests guess the answer of a replay than the days' totals do."""


class Alerts(NamedTuple):
    """What the team is asked to work."""

    cutoff: int
    blocked: Bools | None = None
    """(cases,) Alerts that take no review."""


class BacklogByDay(NamedTuple):
    """Each array is (days,)."""

    waiting: Floats
    """At the end of the day."""
    lost: Floats
    """Of the day's arrivals, the reviews that were asked for and never made."""


class _ReplayedDay(NamedTuple):
    since: int
    """The last of the file's days on which nothing was waiting in the morning."""
    until: int
    """How many of the file's days have come."""
    day: datetime.date | None
    waiting: int
    lost: Ints
    """The day on which each review that was lost today had arrived."""


class _DayEnd(NamedTuple):
    waits: Bools
    """Which of the open cases stay open."""
    waiting: int
    """The reviews among those."""
    lost: Ints


@dataclass(frozen=True)
class FeasibleCutoffs:
    """Which cut-offs fit, as far as a search found out."""

    feasible: Bools
    """(cut-offs,)"""
    test: Callable[[int], bool] | None = None
    """Settles one cut-off, where those that the search passed over are in doubt."""

    def at(self, cutoff: int) -> bool:
        if self.test is not None:
            self.feasible[cutoff] = self.test(cutoff)
        return bool(self.feasible[cutoff])

    def best(self, choose: Callable[[Bools], int | None]) -> int | None:
        """The first choice among the feasible that stands up to the test."""
        while self.feasible.any():
            if (cutoff := choose(self.feasible)) is None or self.at(cutoff):
                return cutoff
        return None


@dataclass(frozen=True)
class Feasibility:
    reviews: Reviews
    ranking: Ranking
    scope: Scope

    @property
    def workload(self) -> Workload:
        return self.reviews.workload

    @property
    def is_replayed(self) -> bool:
        """Whether a replay can overrule the quick tests. A day on its own they settle exactly."""
        workload = self.workload
        scenario = workload.scenario
        is_plain = workload.may_wait is None and scenario.bundle is None and not scenario.escalates
        return workload.whole and workload.is_limited and workload.fit != "average" and not is_plain

    def staffed(self, roster: Ints, growth: float) -> Self:
        workload = replace(self.workload, roster=roster, growth=growth)
        return replace(self, reviews=replace(self.reviews, workload=workload))

    def entries(self, alerts: Alerts) -> Ints:
        """Of the workload. A block meets no rule, so the reviews that rules require stay."""
        entries = self.reviews.at(alerts.cutoff)
        if alerts.blocked is None:
            return entries
        kept = ~alerts.blocked[self.reviews.cases[: len(entries)]]
        kept[: self.reviews.ranking.flagged[0]] = True
        return entries[kept]

    def backlog(self, alerts: Alerts, fits: list[bool | None]) -> BacklogByDay:
        """`fits` says of each day whether its own reviews provably do."""
        workload = self.workload
        waiting, lost = np.zeros((2, len(workload.days)))
        position = {day: index for index, day in enumerate(workload.days)}
        if workload.whole:
            for worked in self._replayed(alerts, fits.__getitem__):
                np.add.at(lost, worked.lost, 1)
                if worked.day in position:
                    waiting[position[worked.day]] = worked.waiting
            if workload.may_wait is not None or not lost.any():
                return BacklogByDay(waiting, lost)
        elif workload.may_wait is None:
            lost = np.array([not each for each in fits], float)
        for end in workload.backlogs(self.entries(alerts)):
            np.add.at(lost, workload.day_of[end.expired], end.expired_size)
            if end.day in position:
                waiting[position[end.day]] = end.waiting
        if workload.whole:
            # Nothing may wait, so this is only the backlog that would build.
            waiting = np.maximum(waiting, lost)
        return BacklogByDay(waiting, lost)

    def fits(self, alerts: Alerts) -> bool:
        if not self.is_replayed:
            return self.workload.fits(self.entries(alerts))
        return self._failure(alerts) is None

    def feasible_cutoffs(self) -> FeasibleCutoffs:
        feasible = np.zeros(len(self.ranking), dtype=bool)
        feasible[: self.deepest() + 1] = True
        return FeasibleCutoffs(feasible)

    def deepest(self) -> int:
        """The cut-off that flags most, of those that fit. -1 where the rules alone overload."""
        guess = self.reviews.deepest()
        if not self.is_replayed:
            return guess
        if self.workload.scenario.bundle is not None:  # The quick tests know nothing of bundles.
            if not self.fits(Alerts(0)):
                return -1
            return last_true(lambda at: self.fits(Alerts(at)), len(self.ranking) - 1, guess)
        steps = self.confirmed(lambda steps: Alerts(guess - steps), 0, guess)
        return -1 if steps is None else guess - steps

    def is_in_doubt(self, cutoff: int) -> bool:
        """Whether a cut-off that fails may only be too close to full for a team of many roles."""
        workload = self.workload
        is_daily = not (workload.links_days or self.is_replayed or workload.scenario.deadline)
        if cutoff >= len(self.ranking) or len(workload.skills) <= MANY_ROLES or not is_daily:
            return False
        fits = list(
            map(workload.can_assign, workload.days, workload.by_day(self.reviews.at(cutoff)))
        )
        return None in fits and fits.count(False) <= workload.days_to_spare

    def deepest_before(self, cutoff: int) -> int:
        """By luck in the order of work, more alerts can fit where those of `cutoff` did not."""
        steps = self.confirmed(lambda up: Alerts(cutoff - up), 1, cutoff)
        return -1 if steps is None else cutoff - steps

    def confirmed(self, mitigated: Callable[[int], Alerts], steps: int, most: int) -> int | None:
        """The fewest steps of mitigation, from `steps` to `most`, with which the replay fits."""

        def fits(days: range | None, steps: int) -> bool:
            return self._failure(mitigated(steps), days) is None

        every, settled = len(self.workload.days), range(0)
        while steps <= most:
            if not self.is_replayed or (days := self._failure(mitigated(steps))) is None:
                return steps
            # The run of days that failed is far quicker to try than the whole file.
            if days.start in settled:  # It only failed later this time, and may do so again.
                days = range(days.start, every)
            own, settled = None if self.workload.days_to_spare else days, days
            stride = self.workload.stride(
                most * len(days) // every, len(self.entries(mitigated(0)))
            )
            if self.workload.scenario.bundle is None:
                stride = 1 + stride // _CLOSER_THAN_TOTALS
            steps = first_true(partial(fits, own), steps + 1, most, stride)
        return None

    def _failure(self, alerts: Alerts, days: range | None = None) -> range | None:
        """The busy run of days that ends in one failure too many. Only `days` have arrivals."""
        workload, failed = self.workload, set[int]()
        own = workload.by_day(self.entries(alerts))

        def fits(day: int) -> bool | None:
            return workload.can_assign(workload.days[day], own[day], search=False)

        for worked in self._replayed(alerts, fits, days):
            failed.update(worked.lost.tolist())
            if len(failed) > workload.days_to_spare:
                return range(worked.since, worked.until)
        return None

    def _replayed(
        self, alerts: Alerts, fits: Callable[[int], bool | None], days: range | None = None
    ) -> Iterator[_ReplayedDay]:
        """Replay each run of days from one that may not fit, until nothing is left waiting."""
        days, replay, done = days or range(len(self.workload.days)), None, 0
        for day in days:
            if day < done or (self._may_skip_days and fits(day)):
                continue
            if replay is None:
                replay, chosen, starts = self._replay(alerts, days)
            if not len(replay.epochs[first := starts[day - days.start]].arrivals):
                continue
            carried = NO_CASES
            for position, epoch in enumerate(replay.epochs[first:], first):
                end = self._worked(replay, position, carried, chosen, alerts.cutoff)
                done = min(int(np.searchsorted(self._times, epoch.time, "right")), days.stop)
                yield _ReplayedDay(day, done, epoch.date, end.waiting, end.lost)
                carried = np.sort(np.append(carried, epoch.arrivals))[end.waits]
                if not len(carried):
                    break

    def _worked(
        self, replay: Replay, position: int, carried: Ints, chosen: Ints, cutoff: int
    ) -> _DayEnd:
        """A search meets most days again with the same cases open, so each is worked only once."""
        epochs = replay.epochs[position : position + 2]
        own = np.sort(np.append(carried, epochs[0].arrivals))
        flagged = np.count_nonzero(replay.cases.risk[own] >= self.ranking.lowest[cutoff])
        key = blake2b(chosen[own].data).digest(), int(flagged), *(epoch.time for epoch in epochs)
        if key not in self._day_ends:
            policy = Reassigning(Threshold(self._threshold(cutoff)))
            [step] = replay.step({"": policy}, position, {"": carried}).values()
            left = unmet(step.evaluation)
            waits = step.waits[left] & (len(epochs) > 1)
            # A case that can wait does not make up for a day that fell short of an `at_least`.
            is_lost = ~waits | _short_quotas(step.evaluation)[left]
            lost = self._day_of[chosen[own[left][is_lost]]]
            self._day_ends[key] = _DayEnd(step.waits, int(waits.sum()), lost)
        return self._day_ends[key]

    @cached_property
    def _day_ends(self) -> dict[object, _DayEnd]:
        return {}

    def _replay(self, alerts: Alerts, days: range) -> tuple[Replay, Ints, Ints]:
        """Also gives its cases' positions among ours, and the epoch of each day."""
        chosen, workload = self._chosen(alerts, days), self.workload
        day_of, audit = self._day_of[chosen], workload.scenario.audit
        ends = np.cumsum(np.bincount(day_of - days.start, minlength=len(days)))
        arrivals = np.split(np.argsort(day_of, kind="stable"), ends[:-1])
        adjust = None if audit is None else partial(_less_audit, audit.share)
        epochs = [
            Epoch(self._times[day], own, self._scenario, adjust=adjust)
            for day, own in zip(days, arrivals, strict=True)
        ]
        replay = Replay(self.scope.cases.take(chosen), epochs, forecasts=False)
        if len(chosen):
            replay = replay.with_quiet_days(after_the_last=True)
        times = np.array([epoch.time for epoch in replay.epochs])
        return replay, chosen, np.searchsorted(times, self._times[days.start : days.stop])

    def _chosen(self, alerts: Alerts, days: range) -> Ints:
        """The alerts, the cases that a rule may call on, and their bundles, in order of id."""
        cases, bundle = self.scope.cases, self.workload.scenario.bundle
        chosen = np.zeros(len(cases), dtype=bool)
        chosen[self.ranking.alerts(alerts.cutoff)] = True
        chosen |= self._under_floors
        if alerts.blocked is not None:
            chosen &= ~alerts.blocked
            chosen[self.reviews.cases[: self.reviews.ranking.flagged[0]]] = True
        if bundle is not None:
            keys = cast(pd.Categorical, cases.columns[Column(bundle.by, "key")])
            chosen |= np.isin(keys.codes, keys.codes[chosen]) & (keys != "")
        own = np.flatnonzero(chosen)
        own = own[(days.start <= self._day_of[own]) & (self._day_of[own] < days.stop)]
        return own[cases.ids[own].argsort()]

    def _threshold(self, cutoff: int) -> float:
        return self.ranking.sign * float(self.ranking.lowest[cutoff])

    @cached_property
    def _may_skip_days(self) -> bool:
        """A day's quick test misses bundles, escalations, and waiting cases that a rule counts."""
        scenario = self._scenario
        counts = scenario.backlog and not all(rule.review for rule in scenario.rules)
        return not counts and scenario.bundle is None and not scenario.escalates

    @cached_property
    def _under_floors(self) -> Bools:
        covered = np.zeros(len(self.scope.cases), dtype=bool)
        for limit in rule_limits(self.scope.scenario, self.scope):
            if limit.lower:
                covered |= cast(Bools, limit.counts)
        return covered

    @cached_property
    def _day_of(self) -> Ints:
        return days_of(self.scope.cases)[1] if self.scope.scenario.rules else self.workload.day_of

    @cached_property
    def _times(self) -> Times:
        return np.array([day or undated_day(0) for day in self.workload.days], "datetime64[s]")

    @cached_property
    def _scenario(self) -> Scenario:
        workload, scenario = self.workload, uncosted(self.workload.scenario)
        roles = zip(scenario.analysts, workload.roster.tolist(), strict=False)
        changes = {
            "analysts": tuple(role.model_copy(update={"count": n}) for role, n in roles if n),
            "capacity": None if math.isinf(workload.growth) else scenario.capacity,
            "backlog": None if workload.may_wait is None else scenario.backlog,
            "audit": None,
        }
        return scenario.model_copy(update=changes)


def uncosted(scenario: Scenario) -> Scenario:
    """An alert asks for a review, whatever it is worth, so costs may be missing."""
    if scenario.classes and scenario.stated_probability:
        return scenario.model_copy(update={"auto_block": None})
    costs = scenario.costs.model_copy(update={"miss": scenario.costs.miss or Formula(1)})
    probability = scenario.probability or Formula(0.5)
    return scenario.model_copy(
        update={"costs": costs, "probability": probability, "classes": None, "auto_block": None}
    )


def _short_quotas(made: Evaluation) -> Bools:
    """The cases of the rules whose minimum the day did not reach."""
    if not any(rule.at_least for rule in made.problem.scenario.rules):
        return np.zeros(len(made.problem), dtype=bool)
    short = [limit for limit, use in made.uses if limit.shortfall(use)]
    return made.problem.counted_by(short)


def _less_audit(share: float, problem: Problem) -> Problem:
    """With the audit's room set aside. Its sample is drawn from cases that are not replayed."""
    limits = [
        replace(limit, upper=limit.upper * (1 - share)) if limit.unit == "minutes" else limit
        for limit in problem.limits
    ]
    if math.isfinite(cases := problem.team.roster.total.cases):
        rest = cases - float(whole_below(np.array(share * cases)))
        limits.append(Limit("audit", upper=rest, counts=np.broadcast_to(1, len(problem))))
    return replace(problem, limits=tuple(limits))
