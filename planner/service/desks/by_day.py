"""Without a deadline: the day's plan, made again as cases arrive and work is done.

The plan may lag behind the cases, and differ from another server's. So each review is checked
against what is left of the limits, as the stored cases have it, at the moment that it starts.
"""

import logging
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, cast

import numpy as np

from planner.core.backlog import Aging, working_days_after
from planner.core.problem import Problem
from planner.core.rules import matching
from planner.core.scope import Scope
from planner.core.times import day_number
from planner.core.timetable import Timetable, as_date
from planner.live.queue import Queue
from planner.live.stream import Arrival, counted_rules, positions_of
from planner.service.desks import day_end
from planner.service.desks.day_plan import DayPlan, Snapshot, is_planned_on
from planner.service.desks.desk import Desk, Standing, Start
from planner.service.desks.worth import DailyWorth, LoneDailyWorth
from planner.service.forecast import QueueForecast
from planner.service.records import Action, Case, State
from planner.service.store import WorkingDay
from planner.solver.model import Settings

_logger = logging.getLogger(__name__)

_QUICK_CASES, _QUICK_SECONDS = 5000, 0.25
"""A request waits for a plan only if the day is this small, and its last plan was this quick."""
_CLOSE, _ROUGH = Settings(time_limit=1.0), Settings(gap=0.01, time_limit=3.0)
"""On a day that is slow to plan, a fresh plan within 1% beats a late one that is exact."""
_FURTHEST_DUE_DAYS = 366
_HELD = (
    "with_bundle",
    "required",
    "chosen",
    "worth_reviewing",
    "fills_rule",
    "audit",
    "overflow",
    "postponed",
    "waits",
)
_MAY_WAIT = ("no_analyst", "no_room", "rule_cap")


class _Counted(NamedTuple):
    """As much of an `Arrival` as the limits look at."""

    rules: tuple[int, ...]


class DailyDesk(Desk):
    def __init__(self, forecast: QueueForecast, timetable: Timetable, today: WorkingDay) -> None:
        super().__init__(forecast, timetable, today)
        self.cases: dict[str, Case] = {}
        """Those that today's plan covers. A passed case is among them until its last day ends."""
        self.plan: DayPlan | None = None
        self.changes = 0
        """Counts what a plan cannot have foreseen."""
        self._planned_changes = 0
        self._is_slow = self._was_slow = False
        self._left = Queue(timetable).left(today.day)
        self._ends = [timetable.instant(today.day + 1)]
        self._later_days = working_days_after(as_date(today.day), timetable.scenario)

    @property
    def is_stale(self) -> bool:
        return self.changes != self._planned_changes

    @property
    def settings(self) -> Settings:
        return _ROUGH if self._was_slow or len(self.cases) > _QUICK_CASES else _CLOSE

    def snapshot(self) -> Snapshot:
        return Snapshot.of(list(self.cases.values()), self.forecast, self.timetable, self.today)

    def adopt(self, plan: DayPlan, changes: int, seconds: float) -> None:
        """`changes` is the count at the time of its snapshot."""
        if changes >= self._planned_changes:
            self.plan, self._planned_changes = plan, changes
            self._is_slow = plan.is_cut_short or seconds > _QUICK_SECONDS
            self._was_slow |= self._is_slow

    def current(self) -> DayPlan:
        """Up to date if that is quick, and otherwise the last that was made."""
        if self.plan is None or (self.is_stale and self._is_quick()):
            return self._hurried()
        return self.plan

    def answer(self, arrivals: Sequence[Case], now: int) -> list[Case]:
        answered = self._by_cut_off(arrivals)
        self.apply(answered, now)
        # A batch that is a good part of the day pays for a plan, and gets that plan's answers.
        if not (4 * len(arrivals) >= len(self.cases) and self._is_quick()):
            return answered
        try:
            plan = self._replanned(self.settings)
        except Exception:
            _logger.exception("The day could not be planned. Its cases are kept.")
            return answered
        answered = [self._as_planned(case, plan) for case in answered]
        self.apply(answered, now)
        return answered

    def apply(self, cases: Sequence[Case], now: int, new: Collection[str] = ()) -> None:
        for case in cases:
            before = self.cases.pop(case.id, None)
            if is_planned_on(self.today.day, case):
                self.cases[case.id] = case
            after = self.cases.get(case.id)
            if _review(before) != _review(after):
                self._spend(before, -1)
                self._spend(after, 1)
            self.changes += not self._is_foreseen(before, after)

    def take(self, analyst: str, now: int) -> list[Start]:
        if (position := self.position(analyst)) is None:
            return []
        plan = self.current()
        queue = plan.queues.get(position, [])
        for at in reversed(range(len(queue))):
            waiting = [self.cases[each] for each in queue[at] if self._is_waiting(each)]
            wanted = [case for case in waiting if analyst not in case.skippers]
            if waiting and not wanted:
                continue  # Where the roster names nobody, everyone shares this queue.
            del queue[at]
            if starts := self._that_fit(
                wanted, [plan.standings[c.id].minutes for c in wanted], position, now
            ):
                return starts
            self.changes += bool(waiting)
        return self._from_another_queue(plan, analyst, position, now)

    def _from_another_queue(
        self, plan: DayPlan, analyst: str, position: int, now: int
    ) -> list[Start]:
        """Work stealing: nobody who has room sits idle while a case waits for a colleague."""
        left = self._left
        if self.timetable.is_pool or min(left.cases[position], left.team_cases) < 1:
            return []
        for item in plan.others(position, min(left.minutes[position], left.team_minutes)):
            cases = [self.cases[each] for each in item if self._is_waiting(each)]
            if any(analyst in case.skippers for case in cases):
                continue
            if starts := self._that_fit(cases, [item[case.id] for case in cases], position, now):
                return starts
        return []

    def hand(self, case: Case, analyst: str, now: int) -> Start | None:
        if (position := self.position(analyst)) is None:
            return None
        problem, only = self._problem([case]), np.zeros(1, np.intp)
        if problem.forbidden[0] or not problem.team.handles.at(position, only).all():
            return None
        minutes = float(np.ravel(problem.minutes(only + position, only))[0])
        return next(iter(self._that_fit([case], [minutes], position, now)), None)

    def standings(self, now: int) -> Mapping[str, Standing]:
        plan = self.current()
        standings = {
            key: standing for key, standing in plan.standings.items() if self._is_waiting(key)
        }
        for case in self.cases.values():
            is_open = case.state == "open" or (case.state == "passed" and case.id in plan.owed)
            if is_open and case.id not in standings:
                standings[case.id] = plan.standing(case.id) or Standing(case.reason)
        return standings

    def standing(self, case_id: str) -> Standing | None:
        return self.plan.standing(case_id) if self.plan and self._is_waiting(case_id) else None

    def sample(self) -> Iterator[Case]:
        """The cases that the audit covers, with their chances, as the plan drew them."""
        plan = self._hurried() if self.is_stale else self.current()
        if (sample := plan.evaluation.plan.sample) is None:
            return
        covered = sample.drawn | ((sample.inclusion > 0) & ~plan.evaluation.plan.is_reviewed)
        for case_id, at in plan.position_of.items():
            if covered[at] and self._is_waiting(case_id) and not self.cases[case_id].drawn:
                case = self.cases[case_id]._replace(chance=float(sample.inclusion[at]))
                if sample.drawn[at]:
                    case = case._replace(drawn=True, analyst=plan.standings[case_id].analyst)
                yield case

    def ending(self, tomorrow: int) -> list[Case]:
        """The cases that change as the day ends."""
        made = self._replanned(self.settings) if self.is_stale else self.current()
        return day_end.ending(made.evaluation, self.cases, self.today, tomorrow)

    def _replanned(self, settings: Settings) -> DayPlan:
        started = time.thread_time()
        plan = self.snapshot().plan(settings)
        self.adopt(plan, self.changes, time.thread_time() - started)
        return plan

    def _hurried(self) -> DayPlan:
        """For an analyst who is waiting. If it is cut short, upkeep makes a better one."""
        if len(self.cases) > _QUICK_CASES:
            return self._replanned(self.settings)
        plan = self._replanned(replace(self.settings, time_limit=_QUICK_SECONDS))
        self.changes += plan.is_cut_short
        return plan

    def _is_quick(self) -> bool:
        return len(self.cases) <= _QUICK_CASES and not self._is_slow

    def _is_waiting(self, case_id: str) -> bool:
        return case_id in self.cases and self.cases[case_id].started is None

    def _is_foreseen(self, before: Case | None, after: Case | None) -> bool:
        """Work that goes as it was planned leaves the rest of the plan as good as it was."""
        if before is None or after is None:
            return before is after
        if before.state != after.state == "done" and self.timetable.scenario.escalates:
            return False  # The time that was kept for its escalation is free.
        if _review(before) == _review(after):
            return before.skipped_by == after.skipped_by
        standing = self.plan.standings.get(after.id) if self.plan else None
        if standing is None or before.started is not None or after.started is None:
            return False
        return self.position(standing.analyst) == self.position(after.analyst)

    def _problem(self, cases: Sequence[Case]) -> Problem:
        return Snapshot(cases, self.forecast, self.timetable, self.today).day().as_given()

    def _by_cut_off(self, arrivals: Sequence[Case]) -> list[Case]:
        """A case is to be reviewed if it beats the best one for which the last plan had no room."""
        worth, aging = self._worth(arrivals)
        gain, priority, blocks = worth.gain, worth.priority, worth.blocks
        is_open, days_left = np.ones(len(gain), bool), np.zeros(len(gain), np.intp)
        if aging:
            is_open, days_left = aging.is_open, aging.days_left
            blocks = blocks & (aging.age == 0)  # Its costs have decayed, so the plan must judge it.
        reasons = {"too_old": ~is_open, "required": worth.required, "excluded": worth.excluded}
        if arm := self.forecast.arm(self.today.day):
            chosen = arm.policy.decide(self._problem(arrivals)).is_reviewed
            reasons |= {"chosen": chosen, "not_chosen": is_open}
        reasons |= {
            "no_analyst": gain == -np.inf,
            "cheaper_to_block": blocks & (gain <= 0),
            "not_worth_reviewing": gain <= 0,
            "worth_reviewing": priority > (self.plan.cut_off if self.plan else 0.0),
            "no_room": is_open,
        }
        names, first = list(reasons), np.argmax(list(reasons.values()), axis=0).tolist()
        figures = priority.tolist(), worth.probability.tolist(), (gain > 0).tolist()
        answered = []
        for case, position, days, is_blocked, rate, probability, worthwhile in zip(
            arrivals, first, days_left.tolist(), blocks.tolist(), *figures, strict=True
        ):
            reason = "waits" if days and names[position] in _MAY_WAIT else names[position]
            action, due, state, closed = self._verdict(reason, is_blocked, days)
            answer = action, reason, rate, due, probability, worthwhile, state, closed
            answered.append(case.answered(*answer))
        return answered

    def _worth(self, arrivals: Sequence[Case]) -> tuple[DailyWorth, Aging | None]:
        reader, scenario, day = self.forecast.reader, self.timetable.scenario, self.today.day
        cells = len(arrivals) == 1 and not scenario.backlog and reader.plain_cells(arrivals[0])
        if cells and (worth := self._lone.of(cells)):
            return worth, None
        scope = Scope(reader.cases(arrivals), scenario)
        worth = DailyWorth.of(scope, self.forecast.probability(scope.cases), self.timetable, day)
        return worth, Aging.of(scenario.backlog, scope, as_date(day)) if scenario.backlog else None

    @cached_property
    def _lone(self) -> LoneDailyWorth:
        return LoneDailyWorth(self.timetable, self.forecast.calibration, self.today.day)

    def _verdict(
        self, reason: str, blocks: bool, days_left: int
    ) -> tuple[Action, int | None, State, int | None]:
        """A block is final. A case that is passed may yet be reviewed, should room turn up."""
        if reason in _HELD:
            return "review", self._end_after(days_left), "open", None
        if reason == "too_old":
            return "block" if blocks else "pass", None, "expired", self.today.day
        return (
            ("block", None, "blocked", self.today.day) if blocks else ("pass", None, "passed", None)
        )

    def _as_planned(self, case: Case, plan: DayPlan) -> Case:
        if (standing := plan.standing(case.id)) is None:
            return case
        at, aging = plan.position_of[case.id], plan.evaluation.problem.aging
        days_left = 0 if aging is None else int(aging.days_left[at])
        reason = "waits" if days_left and standing.reason in _MAY_WAIT else standing.reason
        action, due, state, closed = self._verdict(
            reason, plan.evaluation.plan.blocked[at], days_left
        )
        return case._replace(action=action, reason=reason, due=due, state=state, closed=closed)

    def _end_after(self, working_days: int) -> int | None:
        wanted = min(working_days, _FURTHEST_DUE_DAYS) + 1 - len(self._ends)
        if wanted > 0:
            later = islice(self._later_days, wanted)
            self._ends += (self.timetable.instant(day_number(day) + 1) for day in later)
        return int(self._ends[working_days]) if working_days < len(self._ends) else None

    def _that_fit(
        self, cases: Sequence[Case], minutes: Sequence[float], analyst: int, now: int
    ) -> list[Start]:
        """All of one work item, or nothing."""
        spent = []
        for case, own in zip(cases, minutes, strict=True):
            if not self._left.allows(analyst, counted := self._counted(case), own):
                break
            self._left.spend(analyst, counted, own, 1)
            spent.append((counted, own))
        for counted, own in spent:  # It is spent for good once the start is applied.
            self._left.spend(analyst, counted, -own, -1)
        if len(spent) < len(cases):
            return []
        day = self.today.day
        return [Start(case.id, now, own, day) for case, own in zip(cases, minutes, strict=True)]

    def _spend(self, case: Case | None, sign: int) -> None:
        """An escalation is one of its analyst's cases. The team and rules count the case once."""
        if case is None:
            return
        if case.minutes is not None and (at := self.position(case.analyst)) is not None:
            self._left.spend(at, self._counted(case), sign * case.minutes, sign)
        for step in case.escalations:
            if step.shift == self.today.day and (at := self.position(step.analyst)) is not None:
                self._left.spend(at, cast(Arrival, _Counted(())), sign * step.minutes, sign)
                self._left.team_cases += sign

    def _counted(self, case: Case) -> Arrival:
        scenario, rules = self.timetable.scenario, tuple[int, ...]()
        if any(rule.at_most is not None for rule in counted_rules(scenario)):
            scope = Scope(self.forecast.reader.cases([case]), scenario)
            rules = positions_of([matching(rule, scope)[0] for rule in counted_rules(scenario)])
        return cast(Arrival, _Counted(rules))


def _review(case: Case | None) -> tuple[object, ...] | None:
    """All of a case that counts towards a limit."""
    if case is None or (case.started is None and case.escalated is None):
        return None
    return case.analyst, case.minutes, case.escalated
