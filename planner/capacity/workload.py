"""The cases' days beside the team's capacity on each, and quick tests of whether alerts fit."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from itertools import islice
from typing import Literal, Self

import numpy as np

from planner.capacity.bands import Bands
from planner.capacity.bisection import first_true, last_true
from planner.capacity.load import FULL, load
from planner.capacity.packing import FEW_EACH, can_assign, is_worth_dealing
from planner.capacity.pools import Pools
from planner.capacity.ranking import Ranking
from planner.capacity.roles import (
    MANY_ROLES,
    AlertWork,
    RoleCapacity,
    roles_of,
    skills_of,
    whole_above,
)
from planner.capacity.teams import DAY
from planner.capacity.waiting import EndOfDay, WaitingAlerts
from planner.core.arrays import Floats, Grid, Ints, pick
from planner.core.cases import Cases
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.team import Team

Fit = float | Literal["average"]
"""The share of days that must fit, or else the mean day."""

Mitigation = Callable[[int, Ints], Ints]
"""Takes a number of steps, and positions among some alerts. Gives the positions that are then
left. Each further step takes more alerts away."""

_LONGEST_WAIT = 366
"""Calendar days with no arrivals, after which alerts that still wait count as expired."""

_LOST_IN_A_SHIFT = 0.25
"""Of a review, because only whole ones fit."""


@dataclass(frozen=True)
class DailyCapacity:
    """Of the mean day. None where there is no limit."""

    minutes: float | None
    """Handling minutes at speed 1."""
    cases: float | None


@dataclass(frozen=True)
class Workload:
    scenario: Scenario
    days: tuple[date | None, ...]
    day_of: Ints
    """(cases,) Positions in `days`."""
    sizes: Floats
    """How many real cases each stands for: (cases,), or (1,) for all."""
    skills: Team
    may_wait: Floats | None
    """Working days: (cases,), or (1,) for all. None where alerts must be worked on their day."""
    fit: Fit
    roster: Ints
    """(roles,) How many people each has."""
    growth: float = 1.0
    """To try more capacity: the factor on the team's own limits."""
    is_figures: bool = False
    """Whether one stand-in case carries all of a day's alerts."""
    _one_each: dict[date | None, RoleCapacity] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        cases: Cases,
        scenario: Scenario,
        volume: float | None = None,
        fit: Fit = 1.0,
        undated_day: date | None = None,
    ) -> Self:
        scope = Scope(cases, scenario)
        days, day_of = days_of(cases, undated_day)
        size = 1.0 if volume is None else volume * len(days) / len(cases)
        # Rounding must not turn the file's own volume into a scaled sample.
        sizes = np.array([1.0 if math.isclose(size, 1, rel_tol=1e-12) else size])
        # A lone day stands for every day, so waiting would only pass its excess on.
        backlog = scenario.backlog if len(days) > 1 else None
        may_wait = None if backlog is None else np.floor(scope.number(backlog.days, "backlog.days"))
        roster = np.array([len(role.names) for role in roles_of(scenario)])
        return cls(scenario, days, day_of, sizes, skills_of(scenario, scope), may_wait, fit, roster)

    def reweighted(self, factors: Floats) -> Self:
        return replace(self, sizes=self.sizes * factors)

    def staffed(self, roster: Ints) -> Self:
        return replace(self, roster=roster)

    def take(self, cases: Ints, sizes: Floats) -> Self:
        """With an entry for each of these cases, which may repeat."""

        def own(grid: Grid) -> Grid:
            # Indexing would store it by column, and every later look-up would copy it whole.
            varies = grid.rows.shape[1] > 1
            return replace(grid, rows=grid.rows.take(cases, axis=1)) if varies else grid

        skills, wait = self.skills, self.may_wait
        return replace(
            self,
            day_of=self.day_of[cases],
            sizes=sizes,
            skills=replace(skills, handles=own(skills.handles), effort=own(skills.effort)),
            may_wait=wait if wait is None or len(wait) == 1 else wait[cases],
        )

    def on(self, days: Ints, alerts: Ints) -> tuple[Self, Ints]:
        """Only these days and their alerts, with as many days to spare as there are now."""
        days, alerts = np.sort(days), alerts[np.isin(self.day_of[alerts], days)]
        taken = self.take(alerts, self.size(alerts))
        return replace(
            taken,
            days=tuple(self.days[day] for day in days),
            day_of=np.searchsorted(days, taken.day_of),
            fit=1 - self.days_to_spare / len(days),
        ), np.arange(len(alerts))

    @cached_property
    def whole(self) -> bool:
        """Whether each case is one real case, which no two analysts can share."""
        return not self.is_figures and bool((self.sizes == 1).all())

    @property
    def is_limited(self) -> bool:
        return bool(self.scenario.capacity or self.scenario.analysts or self.scenario.deadline)

    @property
    def links_days(self) -> bool:
        """Whether the test takes the days together, and not each on its own."""
        return self.fit == "average" or self.may_wait is not None

    @property
    def has_calendar(self) -> bool:
        """False where the roster depends on the day, and there is no date."""
        try:
            self.on_shift(self.days[0])
        except InputError:
            return False
        return True

    @property
    def meaning(self) -> str:
        """What it takes to be feasible, in words."""
        if self.scenario.deadline is not None:
            level = self.scenario.service_level or 1
            which = "every alert is" if level == 1 else f"at least {100 * level:g}% of alerts are"
            days = "" if self.fit in (1, "average") else f" on {100 * self.fit:g}% of days"
            return f"{which} reviewed in time{days}"
        if self.fit == "average":
            return "the mean day fits"
        every = "no alert expires" if self.may_wait is not None else "no day is overloaded"
        some = "no alert expires" if self.may_wait is not None else "the alerts fit"
        return every if self.fit == 1 else f"{some} on {100 * self.fit:g}% of days"

    def capacity(self) -> DailyCapacity:
        limits = self.allowances.mean(axis=0).tolist()
        return DailyCapacity(*(limit if math.isfinite(limit) else None for limit in limits))

    def one_each(self, day: date | None) -> RoleCapacity:
        """One person of each role that works that day, even of a role that has nobody yet."""
        if day not in self._one_each:
            roles = tuple(
                each.model_copy(update={"count": None}) for each in self.scenario.analysts
            )
            # With no deadline, a shift counts for its length.
            daily = self.scenario.model_copy(update={"analysts": roles, "deadline": None})
            staff = RoleCapacity.on(day, daily)
            if roles and self.scenario.deadline:
                staff = replace(staff, minutes=staff.minutes.clip(max=DAY))
            self._one_each[day] = staff
        return self._one_each[day]

    def on_shift(self, day: date | None) -> RoleCapacity:
        """Those on shift, with the time that an audit sample leaves them."""
        if day not in self._on_shift:
            staff, audit = self.one_each(day).resized(self.roster, self.growth), self.scenario.audit
            self._on_shift[day] = staff if audit is None else staff.less_audit(audit.share)
        return self._on_shift[day]

    @cached_property
    def _on_shift(self) -> dict[date | None, RoleCapacity]:
        return {}

    @cached_property
    def allowances(self) -> Floats:
        """(days, 2) The minutes at speed 1, and the cases, that everyone together can work."""
        return np.array([self.on_shift(day).allowance_at(self.skills.speed) for day in self.days])

    @cached_property
    def minutes(self) -> Floats:
        """(cases,), or (1,) for all. Handling minutes at speed 1, which is the basis of `capacity`.

        Where roles have times of their own, this is the mean over the reviews that they would
        finish if all of them worked on such cases.
        """
        skills = self.skills
        if len(skills.effort.rows) == 1:
            return self._least_effort
        shifts = self.mean_shift.by_role[0] if self.has_calendar else np.full(1, np.inf)
        time = skills.speed * (shifts if np.isfinite(shifts).all() else self.roster)
        effort = skills.effort.rows[skills.effort.row_of]
        time = time[:, None] * skills.handles.rows[skills.handles.row_of]
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = time.sum(axis=0) / np.where(time > 0, time / effort, 0.0).sum(axis=0)
        return np.where(time.any(axis=0), mean, effort.max(axis=0))

    @cached_property
    def mean_shift(self) -> RoleCapacity:
        return RoleCapacity.mean([self.on_shift(day) for day in self.days])

    def work(self, alerts: Ints) -> AlertWork:
        return AlertWork.of(self.skills, alerts, pick(self.sizes, alerts))

    def size(self, alerts: Ints) -> Floats:
        """How many real cases each stands for."""
        return np.broadcast_to(pick(self.sizes, alerts), len(alerts))

    def a_day(self, alerts: Ints) -> float:
        """How many real cases they stand for on the mean day."""
        return float(self.size(alerts).sum()) / len(self.days)

    def by_day(self, alerts: Ints) -> list[Ints]:
        """The alerts of each day, in the order given."""
        return [alerts[positions] for positions in self._positions_by_day(alerts)]

    def can_assign(self, day: date | None, alerts: Ints, *, search: bool = True) -> bool | None:
        staff, whole = self.on_shift(day), self.whole
        if len(self._pooled_skills) > MANY_ROLES and (
            bands := Bands.if_quicker(self.skills, alerts, self.size(alerts))
        ):
            if bands.surely_fit(staff, whole=whole):
                return True
            if bands.surely_overload(staff, whole=whole):
                return False
            # All that is left to try on so large a day is the same two tests, a little finer.
            if not (self._pools or is_worth_dealing(len(alerts), staff)):
                return None
        if self._pools is not None:
            settled = self._pools.settle(self._pooled_work(alerts), staff, whole=whole)
            # With many reviews each, the pools fail only within a hair of full, as anything would.
            if settled is not None or (whole and len(alerts) > FEW_EACH * staff.people.sum()):
                return settled
        return can_assign(self.work(alerts), staff, whole=whole, search=search)

    def load(self, day: date | None, alerts: Ints) -> float:
        return load(self._pooled_work(alerts), self._pooled(self.on_shift(day)))

    def mean_load(self, alerts: Ints) -> float:
        return load(self._pooled_work(alerts), self._pooled(self.mean_shift)) / len(self.days)

    def fits(self, alerts: Ints) -> bool:
        if self.fit == "average":
            return self.mean_load(alerts) <= FULL
        if self.may_wait is not None:
            failed: set[int] = set()
            for end in self.backlogs(alerts):
                failed.update(np.unique(self.day_of[end.expired]).tolist())
                if len(failed) > self.days_to_spare:
                    return False
            return True
        if not self._fits_in_total(alerts):
            return False
        failures = islice(self.overloaded(alerts), self.days_to_spare + 1)
        return len(list(failures)) <= self.days_to_spare

    def overloaded(self, alerts: Ints) -> Iterator[int]:
        """Positions in `days`. The busiest come first, since they are the likeliest to fail."""
        days = sorted(enumerate(self.by_day(alerts)), key=lambda day: -len(day[1]))
        return (day for day, own in days if not self.can_assign(self.days[day], own))

    def deepest(self, ranking: Ranking) -> int:
        """The cut-off that flags most, of those that fit. Cut-off 0 is taken to fit."""
        last = len(ranking) - 1
        if not self.is_limited:
            return last
        deepest = last_true(lambda cutoff: self._fits_in_total(ranking.alerts(cutoff)), last)
        if self.links_days:
            stride = self.stride(deepest, int(ranking.flagged[deepest]))
            return last_true(lambda at: self.fits(ranking.alerts(at)), last, deepest, stride)
        if self.whole and not self.scenario.analysts:
            return deepest

        def raised(steps: int, ranks: Ints) -> Ints:
            return ranks[ranks < ranking.flagged[deepest - steps]]

        return deepest - (self.least_mitigation(ranking.alerts(deepest), raised, deepest) or 0)

    def stride(self, steps: int, alerts: int) -> int:
        """About how many of some steps through `alerts` the time lost at shifts' ends is worth."""
        lost = _LOST_IN_A_SHIFT * len(self.days) * self.roster.sum()
        return max(1, int(lost * steps / max(1, alerts)))

    def least_mitigation(self, alerts: Ints, mitigation: Mitigation, most: int) -> int | None:
        """The fewest steps with which the alerts fit. None where `most` are too few."""

        def left(steps: int) -> Ints:
            return alerts[mitigation(steps, np.arange(len(alerts)))]

        def fits(steps: int) -> bool:
            return self.fits(left(steps))

        if self.links_days:
            if not fits(most):
                return None
            guess = first_true(lambda steps: self._fits_in_total(left(steps)), 0, most)
            stride = self.stride(most, len(alerts))
            return most - last_true(lambda fewer: fits(most - fewer), most, most - guess, stride)
        # Each day that fails has a need of its own. The fit lets the greatest few go unmet.
        steps, needs = 0, list[int]()
        days = zip(self.days, self._positions_by_day(alerts), strict=True)
        for day, own in sorted(days, key=lambda day: -len(day[1])):
            if (
                steps <= most
                and (need := self._need(day, alerts, own, mitigation, steps, most)) > steps
            ):
                needs = sorted([*needs, need], reverse=True)
                if len(needs) > self.days_to_spare:
                    steps = needs[self.days_to_spare]
        # An assignment that is found for some alerts can be missed for fewer.
        steps = first_true(fits, steps, most)
        return steps if steps <= most else None

    def backlogs(self, alerts: Ints) -> Iterator[EndOfDay]:
        """Work the alerts day by day, carrying over what is left.

        Where alerts may wait, this runs through the calendar until each is worked or expires.
        Otherwise it runs through the file's days, and nothing expires.
        """
        may_wait = np.full(1, np.inf) if self.may_wait is None else self.may_wait
        queue = WaitingAlerts(self._pooled_skills, self.whole)
        days = zip(self.days, [*self.days[1:], None], self.by_day(alerts), strict=True)
        for day, following, new in days:
            queue.open(self._pooled(self.on_shift(day)))
            queue.add(new, self.size(new), pick(may_wait, new))
            yield queue.work(day)
            if day is not None and self.may_wait is not None:
                yield from self._without_arrivals(queue, day, following or date.max)

    @cached_property
    def _pools(self) -> Pools | None:
        return Pools.of(self.skills, self.scenario)

    @property
    def _pooled_skills(self) -> Team:
        return self._pools.skills if self._pools else self.skills

    def _pooled_work(self, alerts: Ints) -> AlertWork:
        return AlertWork.of(self._pooled_skills, alerts, self.size(alerts))

    def _pooled(self, staff: RoleCapacity) -> RoleCapacity:
        return self._pools.staff(staff) if self._pools else staff

    def _need(
        self,
        day: date | None,
        alerts: Ints,
        own: Ints,
        mitigation: Mitigation,
        least: int,
        most: int,
    ) -> int:
        """The steps of mitigation that one day needs, from `least`."""
        known: dict[int, bool] = {}

        def fits(steps: int) -> bool:
            # Most steps take away only the alerts of other days.
            if len(kept := mitigation(steps, own)) not in known:
                known[len(kept)] = bool(self.can_assign(day, alerts[kept]))
            return known[len(kept)]

        return first_true(fits, least, most)

    def _without_arrivals(
        self, queue: WaitingAlerts, after: date, before: date
    ) -> Iterator[EndOfDay]:
        for days in range(1, min((before - after).days, _LONGEST_WAIT + 1)):
            if not len(queue.alerts):
                return
            day = after + timedelta(days)
            queue.open(self._pooled(self.on_shift(day)))
            yield queue.work(day, last=days == _LONGEST_WAIT)

    def _fits_in_total(self, alerts: Ints) -> bool:
        """Whether enough days are within everyone's capacity together, skills aside.

        Where alerts may wait it is only a guess, which gives them all the mean wait.
        """
        day, days = self.day_of[alerts], len(self.days)
        size = self.size(alerts)
        least = size * pick(self._least_effort, alerts)
        demand = np.transpose([np.bincount(day, each, days) for each in (least, size)])
        room = self.allowances * FULL
        if self.fit == "average":
            return bool((demand.sum(axis=0) <= room.sum(axis=0)).all())
        if self.may_wait is not None:
            room = np.minimum(room, demand.sum(axis=0))
            excess = np.cumsum(demand - room, axis=0)
            demand = excess - np.minimum.accumulate(np.minimum(excess, 0))
            room = room.max(axis=0) * self._mean_wait
        return bool((demand > room).any(axis=1).sum() <= self.days_to_spare)

    @cached_property
    def _mean_wait(self) -> float:
        return 0.0 if self.may_wait is None else float(self.may_wait.mean())

    def _positions_by_day(self, alerts: Ints) -> list[Ints]:
        day = self.day_of[alerts].astype(np.min_scalar_type(len(self.days)))  # For a radix sort.
        ends = np.cumsum(np.bincount(day, minlength=len(self.days)))
        return np.split(np.argsort(day, kind="stable"), ends[:-1])

    @cached_property
    def _least_effort(self) -> Floats:
        rows = self.skills.effort.rows
        return rows[0] if len(rows) == 1 else rows.min(axis=0)

    @cached_property
    def days_to_spare(self) -> int:
        share = 1.0 if self.fit == "average" else self.fit
        return len(self.days) - int(whole_above(np.array(share * len(self.days))))


def days_of(cases: Cases, undated_day: date | None = None) -> tuple[tuple[date | None, ...], Ints]:
    """The days present, earliest first, and each case's position among them. It sorts nothing."""
    if cases.dates is None:
        return (undated_day,), np.broadcast_to(np.intp(0), len(cases))
    numbers = cases.dates.view(np.int64)
    offsets = numbers - (first := numbers.min())
    present = np.bincount(offsets) > 0
    days = (first + np.flatnonzero(present)).astype("datetime64[D]")
    return tuple(days.tolist()), (np.cumsum(present) - 1)[offsets]
