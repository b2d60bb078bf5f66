"""Plan a day under a deadline, where each review has a start and an end."""

import datetime
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from planner.commands.plan.result import AuditTotals, PlanResult, TimedTotals
from planner.commands.plan.study import Run
from planner.core.errors import InputError, parameter, quoted
from planner.core.plan import Plan, Schedule
from planner.core.problem import Problem
from planner.core.times import EPOCH, MINUTE, as_seconds, as_times, in_zone, to_instants
from planner.intake.sorting import some_of
from planner.policies.choice import Chosen
from planner.replay.day import Day
from planner.runs.loads import AnalystLoad
from planner.runs.timed import on_arrivals, timed_day
from planner.scheduling.timed import TimedDay
from planner.solver.model import Settings


@dataclass(frozen=True, kw_only=True)
class TimedRun(Run):
    timed: TimedDay
    audit_cost: float

    def result(self, chosen: Chosen | None = None) -> PlanResult:
        result, schedule = super().result(chosen), self._schedule
        expired = self.problem.cases.ids[schedule.expired].tolist()
        later = int((schedule.day > self.timed.today).sum())
        warnings = list(result.warnings)
        if expired:
            kind = "Held" if chosen else "Required"
            warnings.append(
                f"{kind} cases that expire, with no review in time: {some_of(expired)}."
            )
        if chosen and chosen.is_live and self.timed.past is None:
            warnings.append(
                "`live` has no earlier days to learn from, so it keeps no room for better cases to "
                f"come. Give them in the file, or with {parameter('history')} or "
                f"{parameter('carry')}."
            )
        if later:
            warnings.append(
                f"A later day's shift has {later:,} of the reviews. Plan that day with "
                f"{parameter('carry')}, so that their time is not given twice."
            )
        now = shown(self.timed.workday.now, self.day.scenario.timezone)
        totals = TimedTotals(now, expired, later)
        loads = [self._load(at, row) for at, row in enumerate(result.loads)]
        return replace(result, timing=totals, loads=loads, warnings=warnings)

    @property
    def _schedule(self) -> Schedule:
        assert self.evaluation.plan.schedule is not None
        return self.evaluation.plan.schedule

    def _load(self, analyst: int, row: AnalystLoad) -> AnalystLoad:
        """A shift's length is a limit too."""
        timetable, schedule = self.timed.workday.stream.timetable, self._schedule
        if row.stops_because == "another case would fit":
            row = replace(row, stops_because="nothing else fits in time")
        shift = timetable.on(self.timed.today)[analyst]
        if timetable.roles[analyst].shift is None or not shift:
            return row
        own = (self.evaluation.plan.analyst_of == analyst) & (schedule.day == self.timed.today)
        busy = schedule.minutes[own].sum() * MINUTE / sum(each.end - each.start for each in shift)
        return replace(row, load=max(row.load or 0.0, float(busy)))

    def _audit(self, chosen: Chosen | None) -> AuditTotals | None:
        return self._audit_at(self.audit_cost) if self.evaluation.plan.sample else None


def plan_timed(
    day: Day,
    settings: Settings,
    prepare: Callable[[Problem], Problem] | None = None,
    earlier: Plan | None = None,
    arm: Chosen | None = None,
) -> TimedRun:
    """`prepare` is as for `plan_day`, and `earlier` as for `TimedDay`.

    An `arm` or other policy, unless it is the plan, decides each case as it arrives.
    """
    started, timed = time.perf_counter(), timed_day(day, prepare, earlier)
    optimum, audit_cost = timed.best(settings)
    if arm and not arm.is_optimal:
        made = on_arrivals(arm, timed)
        bound = max(optimum.bound, made.objective)
        optimum = replace(optimum, evaluation=made, bound=bound, given_up=0.0)
    baselines, seconds = timed.baselines(), time.perf_counter() - started
    return TimedRun(day, optimum, baselines, seconds, timed=timed, audit_cost=audit_cost)


def refuse_under_deadline(**given: bool) -> None:
    """`given` says which of the parameters that know no clock were used."""
    shorter = parameter("overrides", {"analysts.NAME.shift": "09:00-13:00"})
    remedies = {
        "left": f"Its shifts say how much of the day remains. Give the time with "
        f"{parameter('now')} and, for someone who leaves early, {shorter}."
    }
    for name in filter(given.get, given):
        raise InputError(
            f"{parameter(name)} is for daily plans, and the scenario has a `deadline`. "
            + remedies.get(name, "Leave out one or the other.")
        )


def from_now(day: Day, now: object) -> Day:
    """`now` is a timestamp, or a time on the day itself. With no offset, it is local."""
    if now is None:
        return day
    if day.scenario.deadline is None:
        raise InputError(
            f"{parameter('now')} needs a `deadline` in the scenario, since a daily plan has no "
            f"clock. For the rest of a day, use `replan` with {parameter('left')}."
        )
    moment, zone = _as_moment(str(now).strip(), day.date or EPOCH), day.scenario.timezone
    if zone and moment.tzinfo:
        return replace(day, now=float(np.ceil(moment.timestamp())))
    local = np.array([moment.replace(tzinfo=None)], "datetime64[s]")
    return replace(day, now=as_seconds(to_instants(local, zone)).item())


def _as_moment(text: str, date: datetime.date) -> datetime.datetime:
    if ":" in text[:3]:
        text = f"{date} {'0' * (text[1] == ':')}{text}"
    try:
        if ":" not in text:
            raise ValueError
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        raise InputError(
            f"{parameter('now')}: {quoted(text.removeprefix(f'{date} '))} is no time. Write it "
            f"like 14:30, or '{date} 14:30'."
        ) from None


def shown(seconds: float, zone: str | None) -> str:
    """As the local clock shows it."""
    return str(in_zone(as_times(np.array([seconds])), zone)[0])
