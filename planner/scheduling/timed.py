"""A day's problem under a deadline: its best schedule, and those of the live policies."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self, cast

import numpy as np

from planner.core.arrays import NOBODY, Bools, Ints
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.core.plan import Plan, Sample, Schedule
from planner.core.problem import Done, Problem
from planner.core.times import MINUTE, day_number
from planner.core.timetable import Timetable
from planner.live.bound import foresight_bound
from planner.live.policy import LivePolicy, LiveThreshold
from planner.live.reach import Reach
from planner.live.stream import Stream
from planner.policies.optimal import Optimum, optimal
from planner.policies.simple import thresholds_in_use
from planner.replay.clock import work
from planner.replay.day import Day, Spent
from planner.replay.tuning import Tuner, audit_rate
from planner.scheduling.diary import Diary, under_way
from planner.scheduling.options import Goal, Quota
from planner.scheduling.search import filled, search
from planner.scheduling.seniors import as_expected, leaving_time, with_time_kept
from planner.scheduling.workday import Booking, Workday
from planner.solver.model import Settings, Solution


class Timed(NamedTuple):
    optimum: Optimum
    audit_cost: float


@dataclass(frozen=True)
class TimedDay:
    day: Day
    problem: Problem
    """With each case its own item, since the clock decides which go together."""
    earlier: Plan | None = None
    """A run's plan, lined up with today's cases and roster."""
    as_reported: Problem | None = None
    """What results are about, where `problem` counts reviews that are under way as done."""

    def with_work_under_way(self) -> Self:
        """No plan may move the earlier plan's reviews that have begun."""
        if not (begun := under_way(self.workday, self._queued)):
            return self
        (at, by, _, _, minutes, _), done = zip(*begun, strict=True), self.problem.done
        cases = np.append(done.cases, self.workday.stream.case[list(at)])
        done = Done(cases, np.append(done.analysts, by), np.append(done.minutes, minutes))
        return replace(self, problem=replace(self.problem, done=done), as_reported=self.problem)

    @cached_property
    def workday(self) -> Workday:
        """Without the reviews that are done."""
        whole, problem = self._whole, self.problem
        stream = whole.take(~np.isin(whole.case, problem.done.cases))
        midnight = whole.timetable.instant(self.today)
        now = self.day.now if self.day.now is not None else midnight
        made = spent(self.evaluation([]), problem.done.cases) if len(problem.done.cases) else []
        if problem.handed_on is not None:
            steps = zip(problem.handed_on.analysts, problem.handed_on.minutes, strict=True)
            made += [Spent(problem.analysts[by], self.today, now, took, []) for by, took in steps]
        return with_time_kept(Workday(stream, now, [*self.day.spent, *made]), problem, self.today)

    def best(self, settings: Settings) -> Timed:
        until, stream = settings.deadline_from_now(), self.workday.stream
        starts = [bookings for bookings, _ in self._replays.values()]
        starts += [self._queued] * bool(self._queued)
        if self.past is None:  # The plan, unlike `live`, may learn from the day itself.
            starts.append(self._replay(Tuner(self._whole).untuned_live())[0])
        ceiling = self._foresight
        if stream.timetable.has_limits and len(stream):
            daily, daily_bound = self._daily(replace(settings, until=until, progress=None))
            starts, ceiling = [*starts, daily], min(ceiling, daily_bound)
        goal = self._goal(np.zeros(len(stream), dtype=bool))
        gap = settings.gap * max(0.0, self.evaluation(starts[0]).expected_saving)
        found = search(goal, starts, gap, until)
        unaudited, drawn = self.evaluation(found.bookings), self._drawn(found.bookings)
        if drawn is not None and drawn.any():
            goal = self._goal(drawn)
            found = search(goal, [*starts, found.bookings], gap, until)
            if self.evaluation(starts[0]).beats(self.evaluation(found.bookings)):
                # The whole sample costs too much, so insist only on what `live` finds time for.
                goal = self._goal(drawn & self._among(starts[0]))
                found = search(goal, [*starts, found.bookings], gap, until)
        best = self.evaluation(found.bookings, drawn)
        bound = max(best.objective, min(ceiling, best.objective + found.bound - found.value))
        kept = self.evaluation(self._steady(goal, found.bookings, gap, until), drawn)
        solution = Solution(
            kept.plan.analyst_of,
            kept.objective,
            bound,
            "within_gap",
            np.zeros(len(self.problem.limits)),
        )
        given = ("the audit sample",) if drawn is not None and drawn.any() else ()
        given_up = max(0.0, best.objective - kept.objective)
        optimum = Optimum(kept, max(bound, kept.objective), solution, settings, given, given_up)
        is_proven_short = found.bound - found.value < goal.penalty / 2
        if kept.shortfall and is_proven_short:
            optimum = replace(optimum, solution=replace(solution, status="short"))
        elif optimum.status in ("stalled", "time_limit") and time.monotonic() > until:
            late = replace(solution, status="time_limit", cut_short=True)
            optimum = replace(optimum, solution=late)
        return Timed(optimum, max(0.0, unaudited.objective - best.objective))

    def bookings(self, evaluation: Evaluation) -> list[Booking]:
        """The open reviews of a plan for these cases."""
        return self._bookings(evaluation.plan.analyst_of[self.workday.stream.case], evaluation.plan)

    def _bookings(self, analyst_of: Ints, plan: Plan | None) -> list[Booking]:
        cases = np.flatnonzero(analyst_of != NOBODY)
        times = np.zeros((4, len(cases)))
        if plan and plan.schedule:
            times = np.nan_to_num(np.array(plan.schedule[:4])[:, self.workday.stream.case[cases]])
        rows = zip(cases.tolist(), analyst_of[cases].tolist(), *times.tolist(), strict=True)
        return list(map(Booking._make, rows))

    def baselines(self) -> dict[str, Evaluation]:
        """What deciding each case as it arrives would come to."""
        return {
            name: self.evaluation(bookings, held=held)
            for name, (bookings, held) in self._replays.items()
        }

    def following(self, policy_for: Callable[[Stream], LivePolicy]) -> Evaluation:
        """As a baseline would, for any policy."""
        if not len(self._from_now):
            return self.evaluation([])
        bookings, held = self._replay(policy_for(self._from_now))
        return self.evaluation(bookings, held=held)

    def evaluation(
        self, bookings: list[Booking], drawn: Bools | None = None, held: Bools | None = None
    ) -> Evaluation:
        """`drawn` and `held` are over the open cases. Those held expire unless reviewed."""
        problem, whole, done = self.problem, self._whole, self.problem.done
        analyst_of, times = np.full(len(problem), NOBODY), np.full((4, len(problem)), np.nan)
        analyst_of[done.cases] = done.analysts
        if self.earlier and (then := self.earlier.schedule):
            times[:, done.cases] = np.array(then[:4])[:, done.cases]
        times[2, done.cases] = done.minutes
        times[3, done.cases] = np.nan_to_num(times[3, done.cases], nan=self.today)
        for case, analyst, *when in bookings:
            position = self.workday.stream.case[case]
            analyst_of[position], times[:, position] = analyst, when
        waits, by_case = analyst_of == NOBODY, np.argsort(whole.case)
        expired = waits & whole.required[by_case]
        if held is not None:
            expired |= waits & self._spread(held)
        in_reach = whole.reachable & (
            whole.closes - whole.minutes * MINUTE >= (self.day.now or -math.inf)
        )
        start, end, minutes, day = times
        facts = whole.due[by_case], whole.gain[by_case], in_reach[by_case]
        plan = Plan(
            analyst_of,
            waits & (problem.unreviewed_saving > 0),
            None if drawn is None else self._sample(self._spread(drawn), ~waits),
            schedule=Schedule(start, end, minutes, day, expired, *facts),
        )
        return Evaluation(problem if self.as_reported is None else self.as_reported, plan)

    @cached_property
    def today(self) -> int:
        assert self.day.date is not None
        return day_number(self.day.date)

    @cached_property
    def _whole(self) -> Stream:
        day, problem = self.day, self.problem
        cases = problem.cases
        if cases.times is None:  # A file with no rows.
            cases = replace(cases, times=np.zeros(0, "datetime64[s]"))
        timetable, amend = Timetable(day.scenario, day.absent), None
        if day.scenario.escalates or problem.escalated is not None:
            amend = partial(as_expected, problem=problem, timetable=timetable)
        stream = Stream.of(cases, timetable, problem.forecast, amend)
        if problem.escalated is not None:
            stream = replace(stream, required=stream.required | problem.escalated[stream.case])
        rate = self.past.audit_rate if self.past else audit_rate(stream)
        return replace(stream, audit_rate=rate)

    def _among(self, bookings: list[Booking]) -> Bools:
        return np.isin(np.arange(len(self.workday.stream)), [each.case for each in bookings])

    def _spread(self, of_open: Bools) -> Bools:
        spread = np.zeros(len(self.problem), dtype=bool)
        spread[self.workday.stream.case] = of_open
        return spread

    def _goal(self, drawn: Bools) -> Goal:
        """Rules come first, then the audit's sample, and then money."""
        problem, stream = self.problem, self.workday.stream
        demands = [limit for limit in problem.limits if limit.lower]
        counts = {limit: cast(Bools, limit.counts)[stream.case] for limit in demands}
        quotas = [
            Quota(counts[limit], limit.shortfall(problem.done.use_of(limit)))
            for limit in demands
            if not limit.demands_all
        ]
        required = sum(counts[limit].astype(float) for limit in demands if limit.demands_all)
        counted = np.logical_or.reduce([drawn, stream.gain > 0, *counts.values()])
        kinds = range(len(stream.timetable.kinds))
        gains = np.array([stream.terms.gain(kind, stream.case[counted]) for kind in kinds])
        stakes = np.abs(np.where(np.isfinite(gains), gains, 0)).max(axis=0)
        all_money = 2 * float(stakes.sum() + stream.loss[stream.required].sum()) + 1
        penalty = all_money * (1 + drawn.sum())
        bonus = stream.loss * stream.required + all_money * drawn + penalty * required
        return Goal(self.workday, bonus, np.full(len(stream), NOBODY), quotas, penalty)

    @cached_property
    def _from_now(self) -> Stream:
        """As if every case that is waiting had only just arrived."""
        stream, now = self.workday.stream, self.workday.now
        arrives = np.maximum(stream.time, now)
        minutes = partial(stream.terms.minutes, cases=stream.case)
        reach = Reach.of(stream.timetable, arrives, stream.due, minutes)
        return replace(stream, time=arrives, **reach._asdict())

    @cached_property
    def past(self) -> Stream | None:
        """The earlier days, which are all that `live` may learn from."""
        day = self.day
        if not day.earlier or day.earlier.times is None:
            return None
        past = Stream.of(day.earlier, Timetable(day.scenario), day.probability(day.earlier))
        return replace(past, audit_rate=audit_rate(past))

    @cached_property
    def _replays(self) -> dict[str, tuple[list[Booking], Bools]]:
        """Each policy's reviews, and the cases that it holds. `live` comes first."""
        day, learnt = self.day, self.past or self._whole.take(np.arange(0))
        policies: dict[str, LivePolicy] = {"live": Tuner(learnt).live()}
        for name, at in thresholds_in_use(day.scenario, day.cases.score).items():
            policies[name] = LiveThreshold(day.cases.as_risk(at))
        return {name: self._replay(policy) for name, policy in policies.items()}

    def _replay(self, policy: LivePolicy) -> tuple[list[Booking], Bools]:
        worked = work(leaving_time(self._from_now, self.problem), policy, left=self.workday.left())
        # A case that is escalated counts by its first review, as it does in a plan.
        first = np.sort(np.unique(worked.attempts.arrival, return_index=True)[1])
        rows = zip(*(column.tolist() for column in worked.attempts.where(first)[:5]), strict=True)
        # A replay starts with everyone free, so some reviews may have to go.
        diary = Diary(self.workday).following(Booking._make((*row, 0)) for row in rows)
        return list(diary.bookings.values()), worked.held

    @cached_property
    def _foresight(self) -> float:
        """`foresight_bound`, with done work and what required cases are sure to lose."""
        stream, done = self._from_now, self.problem.done.cases
        in_reach = stream.reachable | (stream.scenario.bundle is not None)
        least_loss = np.where(in_reach, np.clip(-stream.gain, 0, stream.loss), stream.loss)
        made = self.evaluation([]).expected_savings[done].sum()
        possible = stream.take(stream.time <= stream.due)
        late = stream.terms.unreviewed[stream.case[stream.time > stream.due]].sum()
        return foresight_bound(possible) + float(made + late - least_loss[stream.required].sum())

    def _daily(self, settings: Settings) -> tuple[list[Booking], float]:
        """The plan with no clock, as far as it can be kept, and its bound where that holds."""
        problem, workday, stream = self.problem, self.workday, self.workday.stream
        barred = Limit("out of reach", upper=0, counts=self._spread(~stream.reachable), kind="rule")
        plan = optimal(replace(problem, limits=(*problem.limits, barred), queued=None), settings)
        diary, analyst_of = Diary(workday), plan.evaluation.plan.analyst_of[stream.case]
        chosen = np.flatnonzero(analyst_of != NOBODY)
        for case in sorted(stream.arrivals(chosen), key=lambda case: case.due):
            diary.book((case,), int(analyst_of[case.position]))
        first, last = stream.time.min(), stream.due.max()
        stretches = (each for own in workday.stretches for each in own)
        days = {each.day for each in stretches if each.closes > first and each.start <= last}
        days |= {each.day for each in workday.spent}
        has_demands = any(limit.lower for limit in problem.limits)
        holds = days <= {self.today} and not (stream.scenario.bundle or has_demands)
        return list(diary.bookings.values()), plan.bound if holds else math.inf

    def _drawn(self, planned: list[Booking]) -> Bools | None:
        """The audit's draw among the cases that would pass. It is made once a day."""
        stream, audit = self.workday.stream, self.day.scenario.audit
        if not (audit and audit.share):
            return None
        if self.earlier and self.earlier.sample:
            return self.earlier.sample.drawn[stream.case]
        return stream.drawn & ~self._among(planned)

    def _sample(self, drawn: Bools, reviewed: Bools) -> Sample:
        whole = self._whole
        chance = np.where(whole.auditable, whole.audit_rate, 0.0)[np.argsort(whole.case)]
        if self.earlier and (then := self.earlier.sample):
            drawn, chance = then.drawn, then.inclusion * (then.drawn | (then.inclusion < 1))
        kept = (drawn & reviewed).sum() / drawn.sum() if drawn.any() else 1
        return Sample(drawn & reviewed, np.where(reviewed & ~drawn, 1.0, chance * kept))

    @cached_property
    def _analyst_then(self) -> Ints:
        stream, queued = self.workday.stream, self.problem.queued
        return np.full(len(stream), NOBODY) if queued is None else queued.analyst_of[stream.case]

    @cached_property
    def _queued(self) -> list[Booking]:
        """The earlier plan's open reviews, at its times where it has them."""
        return self._bookings(self._analyst_then, self.earlier)

    def _steady(self, goal: Goal, best: list[Booking], gap: float, until: float) -> list[Booking]:
        """The schedule that leaves most reviews with their analysts, for the loss allowed."""
        if not self._queued or (queued := self.problem.queued) is None:
            return best
        then, savings = self._analyst_then, self.evaluation(best).expected_savings
        allowed = queued.stability * max(0.0, savings[self.workday.stream.case].sum())

        def kept(bookings: list[Booking]) -> int:
            return sum(then[each.case] == each.analyst for each in bookings)

        def schedules() -> Iterator[list[Booking]]:
            # Of equals the first is chosen, so a review that is running late stays at the front.
            yield filled(goal, Diary(self.workday).in_order(self._queued).bookings.values())
            yield (as_it_was := filled(goal, self._queued))
            if goal.value(as_it_was) < goal.value(best) - allowed:
                present = np.array([*map(bool, self.workday.stretches), False])[then]
                bonus = goal.bonus + present * allowed / len(self._queued)
                pinned = replace(goal, bonus=bonus, only=np.where(present, then, NOBODY))
                yield search(pinned, [as_it_was], gap, until).bookings
            yield best

        least = goal.value(best) - allowed - 1e-12 * abs(goal.value(best))
        return max((each for each in schedules() if goal.value(each) >= least), key=kept)


def spent(evaluation: Evaluation, cases: Ints) -> list[Spent]:
    """The time and the limits that these reviews of a timed plan have taken."""
    problem, plan, schedule = evaluation.problem, evaluation.plan, evaluation.plan.schedule
    assert schedule is not None
    rules = [limit for limit in problem.limits if limit.kind == "rule"]
    return [
        Spent(
            problem.analysts[plan.analyst_of[case]],
            int(schedule.day[case]),
            float(np.nan_to_num(schedule.end[case])),
            float(schedule.minutes[case]),
            [rule.name for rule in rules if cast(Bools, rule.counts)[case]],
        )
        for case in cases[plan.is_reviewed[cases]].tolist()
    ]
