"""Whether the team can work a threshold under a deadline, by replaying its alerts by the clock."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import mul
from typing import Self

import numpy as np

from planner.capacity.bisection import last_true
from planner.capacity.growth import scaled
from planner.capacity.ranking import Ranking
from planner.capacity.reviews import Reviews
from planner.capacity.roles import whole_below
from planner.capacity.teams import with_capacity, with_counts
from planner.capacity.verdict import Alerts, Feasibility, FeasibleCutoffs, uncosted
from planner.capacity.workload import Fit
from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import Cases
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.timetable import Timetable
from planner.live.policy import LiveThreshold
from planner.live.queue import Queue
from planner.live.stream import Arrival, Stream, counted_rules
from planner.replay.clock import Worked, work
from planner.replay.tuning import audit_rate

_QUICK_TO_REPLAY = 5000
"""Alerts."""


@dataclass(frozen=True)
class _WithinCaps(LiveThreshold):
    """An alert that an `at_most` keeps out is not held, so it does not count as expired."""

    caps: tuple[float, ...] = ()

    def holds(self, case: Arrival, queue: Queue) -> bool:
        has_room = all(queue.promised[case.day, rule] < self.caps[rule] for rule in case.rules)
        return has_room and super().holds(case, queue)


@dataclass(frozen=True)
class ServedAlerts:
    """What became of some alerts, and whether that is good enough. Arrays are (arrivals,)."""

    worked: Worked
    risk: float
    """The cut-off."""
    fit: Fit
    days_to_spare: int

    @classmethod
    def of(cls, stream: Stream, risk: float, fit: Fit, days_to_spare: int) -> Self:
        """Those due soonest go first."""
        rules = counted_rules(stream.scenario)
        caps = tuple(math.inf if rule.at_most is None else rule.at_most for rule in rules)
        policy = _WithinCaps(risk, "due", caps=caps) if caps else LiveThreshold(risk, "due")
        return cls(work(stream, policy), risk, fit, days_to_spare)

    def under(self, scenario: Scenario) -> Self:
        """The same alerts, with another team."""
        stream, cases = self._called_on
        probability = stream.terms.forecast[np.sort(stream.case)]
        other = Stream.of(cases, Timetable(scenario), probability)
        other = replace(other, audit_rate=stream.audit_rate)
        return self.of(other, self.risk, self.fit, self.days_to_spare)

    @cached_property
    def asked(self) -> Bools:
        """The alerts and the required cases. An audit's sample takes time, and is owed none."""
        return self.worked.held & ~self.worked.sampled

    @cached_property
    def lost(self) -> Bools:
        return self.asked & self.worked.expired

    @property
    def unreachable(self) -> Bools:
        return self.asked & ~self.worked.stream.reachable

    @property
    def in_time(self) -> float | None:
        held = int(self.asked.sum())
        return (held - int(self.lost.sum())) / held if held else None

    @cached_property
    def fits(self) -> bool:
        return self.can_spare(self.lost)

    def can_spare(self, lost: Bools) -> bool:
        """Whether the test would be passed if just these were lost."""
        scenario = self.worked.stream.scenario
        if self.fit in (1, "average"):
            return bool(lost.sum() <= may_expire(self.asked.sum(), scenario))
        day = np.unique(self.worked.stream.day, return_inverse=True)[1]
        failed = np.bincount(day, lost) > may_expire(np.bincount(day, self.asked), scenario)
        return bool(failed.sum() <= self.days_to_spare)

    @cached_property
    def _called_on(self) -> tuple[Stream, Cases]:
        """The arrivals that any team might hold, which are usually few."""
        stream = self.worked.stream
        is_open = bool(stream.audit_rate or counted_rules(stream.scenario))
        stream = stream if is_open else stream.take(self.worked.held)
        return stream, stream.terms.cases.take(np.sort(stream.case))


def may_expire(held: Floats | Ints, scenario: Scenario) -> Floats:
    level = 1.0 if scenario.service_level is None else scenario.service_level
    return whole_below(np.asarray((1 - level) * held))


@dataclass(frozen=True)
class ClockFeasibility(Feasibility):
    """The quick tests know nothing of hours, so every answer is a replay's."""

    _services: dict[int, tuple[bool, int, int]] = field(default_factory=dict, init=False)
    """By cut-off: whether it fits, the alerts lost, and those of them lost to the queue."""

    @property
    def is_replayed(self) -> bool:
        return True

    @cached_property
    def arrivals(self) -> tuple[Stream, Ints]:
        """At the volume asked for, with the file's case behind each arrival."""
        cases, original = scaled(self.scope.cases, self.scope.scenario, self._sizes)
        scenario = self.scenario
        probability = Scope(cases, scenario).forecast()
        assert probability is not None
        stream = Stream.of(cases, Timetable(scenario), probability)
        return replace(stream, audit_rate=audit_rate(stream)), original[stream.case]

    @cached_property
    def scenario(self) -> Scenario:
        workload, scenario = self.workload, uncosted(self.scope.scenario)
        if scenario.analysts:
            scenario = with_counts(scenario, workload.roster.tolist())
        if math.isinf(workload.growth):
            return scenario.model_copy(update={"capacity": None})
        more = partial(mul, workload.growth)
        return with_capacity(scenario, minutes=more, cases=more)

    def service(self, alerts: Alerts) -> ServedAlerts:
        stream, original = self.arrivals
        if alerts.blocked is not None:
            stream = stream.take(~alerts.blocked[original] | stream.required)
        workload, risk = self.workload, float(self.ranking.lowest[alerts.cutoff])
        return ServedAlerts.of(stream, risk, workload.fit, workload.days_to_spare)

    def fits(self, alerts: Alerts) -> bool:
        if alerts.blocked is None:
            return self._tried(alerts.cutoff)[0]
        return self.service(alerts).fits

    def feasible_cutoffs(self) -> FeasibleCutoffs:
        feasible = self._may_fit.copy()
        feasible[self.deepest() + 1 :] = False
        for cutoff, (fits, *_) in self._services.items():
            feasible[cutoff] = fits

        def test(cutoff: int) -> bool:
            is_worth_it = feasible[cutoff] or self._held[cutoff] <= _QUICK_TO_REPLAY
            return bool(is_worth_it and self._may_fit[cutoff] and self._tried(cutoff)[0])

        return FeasibleCutoffs(feasible, test)

    def deepest(self) -> int:
        """Under a service level a threshold can fail where a lower one fits, so it looks further.

        It takes it that more alerts never lose fewer.
        """
        cutoffs, deepest = np.flatnonzero(self._may_fit).tolist(), -1
        allowed, at = may_expire(self._held[cutoffs], self.scenario), 0
        while at < len(cutoffs):
            fits, lost, queued = self._tried(cutoffs[at])
            if fits:
                at += last_true(partial(self._fits_after, cutoffs[at:]), len(cutoffs) - at - 1)
                deepest, at = cutoffs[at], at + 1
            elif self._held[cutoffs[at]] > _QUICK_TO_REPLAY and queued > 2 * allowed[at]:
                break
            else:
                # On a share of days, fewer than all of these may count.
                lost = lost if self.workload.days_to_spare == 0 else min(lost, allowed[at] + 1)
                at = max(at + 1, int(allowed.searchsorted(lost)))
        return deepest

    def deepest_before(self, cutoff: int) -> int:
        fitting = self.feasible_cutoffs()
        fitting.feasible[cutoff:] = False
        found = fitting.best(lambda among: int(np.flatnonzero(among)[-1]))
        return -1 if found is None else found

    def _fits_after(self, cutoffs: list[int], steps: int) -> bool:
        return self._tried(cutoffs[steps])[0]

    def _failure(self, alerts: Alerts, days: range | None = None) -> range | None:
        return None if self.fits(alerts) else range(len(self.workload.days))

    def _tried(self, cutoff: int) -> tuple[bool, int, int]:
        if cutoff not in self._services:
            service = self.service(Alerts(cutoff))
            lost = int(service.lost.sum())
            self._services[cutoff] = service.fits, lost, lost - int(service.unreachable.sum())
        return self._services[cutoff]

    @cached_property
    def _held(self) -> Floats:
        return self._counted(np.ones(len(self.arrivals[0]), dtype=bool))

    @cached_property
    def _may_fit(self) -> Bools:
        """(cut-offs,) False where the alerts that no shift can reach are already too many."""
        if self.workload.days_to_spare or counted_rules(self.scenario):
            return np.ones(len(self.ranking), dtype=bool)
        return self._counted(~self.arrivals[0].reachable) <= may_expire(self._held, self.scenario)

    def _counted(self, among: Bools) -> Floats:
        """(cut-offs,) How many of these arrivals each would hold, with no counted rule."""
        stream, original = self.arrivals
        optional = among & ~stream.required & ~stream.forbidden
        each = np.bincount(original, optional, len(self.scope.cases)).astype(float)
        return self.ranking.totals(each) + int((among & stream.required).sum())

    @property
    def _sizes(self) -> Floats:
        return self.workload.sizes if self.reviews.sizes is None else self.reviews.sizes


def feasibility_of(reviews: Reviews, ranking: Ranking, scope: Scope) -> Feasibility:
    """The one test of a threshold, whichever command asks."""
    kind = Feasibility if scope.scenario.deadline is None else ClockFeasibility
    return kind(reviews, ranking, scope)
