"""One server's copy of the open cases, and the turn in which it may change them.

A turn takes the database's write lock, catches up with what other servers have logged, and lets
time pass. What it then records is committed as one. If that fails the copy is thrown away, and the
next turn builds it again from the database, exactly as a start does.
"""

import logging
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from heapq import heappop, heappush
from typing import Any, cast

from planner.core.errors import InputError
from planner.core.times import MINUTE, day_number
from planner.files.scenario_file import load_scenario
from planner.service import schema
from planner.service.desks.by_clock import DeadlineDesk
from planner.service.desks.by_day import DailyDesk
from planner.service.desks.desk import Desk, timetable_for
from planner.service.errors import StateError, UnavailableError
from planner.service.forecast import QueueForecast
from planner.service.records import Case, Event, EventKind, Version
from planner.service.store import Store, Tables, WorkingDay

_logger = logging.getLogger(__name__)

_CHANGES_EVERYTHING = frozenset(["scenario", "day", "absent", "present", "sampled"])
_MOST_TO_CATCH_UP = 20_000
"""Events. Further behind than this, it is quicker to start afresh."""
_WORKED = "(due IS NOT NULL OR shift IS NOT NULL)"
_SERVICE_DAYS = 15


class Replica:
    def __init__(self, store: Store, clock: Callable[[], float]) -> None:
        self.lock = threading.RLock()
        self._store, self._clock = store, clock
        self.tables: Tables
        """The transaction of the turn that is under way."""
        self.now = 0
        self.version: Version | None = None
        self.today = WorkingDay(0)
        self.cases: dict[str, Case] = {}
        """Those that are not closed, and the reviews of today and yesterday."""
        self.held: dict[str, dict[str, Case]] = {}
        """By analyst, the cases that are leased to them."""
        self.problem: str | None = None
        """Why the last attempt to decide failed."""
        self.learned: tuple[int, int, int] | None = None
        """The version, history and day that the forecast is for."""
        self._forecast: QueueForecast | None = None
        self._desk: Desk | None = None
        self._seq: int | None = None
        self._timers: list[tuple[int, str]] = []
        self._events: list[Event] = []
        self._new: list[Case] = []
        self._changed: dict[str, Case] = {}
        self._writes = 0
        self._outage: UnavailableError | None = None
        self._logged: tuple[str, float] | None = None

    @contextmanager
    def turn(self) -> Iterator["Replica"]:
        refusal, outage = None, self._outage
        with self.lock:
            if self._outage and self._outage is not outage:  # Or each in line would time out anew.
                raise UnavailableError(*self._outage.args) from self._outage
            try:
                with ExitStack() as transaction:
                    self._begin(transaction)
                    self._let_time_pass()
                    writes = self._writes
                    try:
                        yield self
                    except (InputError, UnavailableError) as error:
                        if self._writes != writes:
                            raise
                        refusal = error  # It changed nothing, so the copy is still good.
                    self._flush()
            except BaseException as error:
                self._seq = None
                if isinstance(error, UnavailableError) and error.__cause__:
                    self._outage = error
                raise
        if refusal:
            raise refusal

    @property
    def forecast(self) -> QueueForecast:
        if self._forecast is None:
            raise StateError("There is no scenario yet. A lead must first set the service up.")
        return self._forecast

    @property
    def desk(self) -> Desk:
        if self.forecast and self._desk is None:
            raise UnavailableError(f"Cases are kept, but cannot be planned. {self.problem}")
        assert self._desk is not None
        return self._desk

    @property
    def working_desk(self) -> Desk | None:
        return self._desk

    def adopt(self, forecast: QueueForecast, learned: tuple[int, int, int]) -> None:
        """Take a forecast that was made outside a turn, where no request had to wait for it."""
        self._forecast, self.learned = forecast, learned
        if self._desk and self.version and self.version.number == learned[0]:
            self._desk.learn(forecast)

    def failed(self, error: Exception) -> None:
        """Upkeep meets a lasting fault twice a second, so the log gets it once a minute."""
        if (seen := (repr(error), self.now // MINUTE)) != self._logged:
            _logger.error("Cases are kept, but could not be planned.", exc_info=error)
            self._logged = seen
        self.problem = str(error) if isinstance(error, InputError) else "See the server's log."

    def forget(self) -> None:
        """After an error that may have left the desk half changed."""
        self._desk = None

    def log(self, event: EventKind, case_id: str | None = None, **details: Any) -> None:
        assert self._seq is not None
        self._seq += 1
        self._writes += 1
        self._events.append(Event(self._seq, self.now, event, case_id, **details))

    def add(self, cases: Sequence[Case]) -> None:
        """New cases, which the desk has answered."""
        assert self._seq is not None
        self._events += (
            Event(seq, self.now, "arrived", case.id, case.action, None, None, case.reason)
            for seq, case in enumerate(cases, self._seq + 1)
        )
        self._seq += len(cases)
        self._writes += 1
        self._new += cases
        self._track([case for case in cases if case.closed is None])

    def change(self, *cases: Case) -> None:
        self._writes += 1
        self._changed.update((case.id, case) for case in cases)
        self._track(cases)
        if self._desk:
            self._desk.apply(cases, self.now)

    def annotate(self, case: Case) -> None:
        """A change to any stored case, however old, that leaves its state as it is."""
        self._changed[case.id] = case
        if case.id in self.cases:
            self.change(case)

    def release(self, case: Case, event: EventKind, **details: Any) -> Case:
        """Put a leased case back."""
        self.log(event, case.id, analyst=case.analyst, **details)
        self.change(case := _unleased(case))
        return case

    def in_hand(self, analyst: str) -> Case | None:
        """The first of the cases that are leased to them."""
        return min(self.held.get(analyst, {}).values(), key=_working_order, default=None)

    def find(self, case_id: str) -> Case | None:
        if "\0" in case_id:
            return None
        return self.cases.get(case_id) or self.stored([case_id]).get(case_id)

    def stored(self, ids: Sequence[str]) -> dict[str, Case]:
        self._flush()
        return self.tables.find(ids)

    def blocked_today(self) -> list[Case]:
        """By a daily plan. They are part of the day's saving, though no plan can change them."""
        scenario = self.forecast.scenario
        if scenario.auto_block is None or scenario.deadline:
            return []
        self._flush()
        return self.tables.cases("closed = ? AND state = 'blocked'", self.today.day)

    def save_day(self, today: WorkingDay, event: EventKind, **details: Any) -> None:
        self.tables.save_day(today)
        self.log(event, **details)
        self.reload()

    def reload(self) -> None:
        self._flush()
        tables, self._desk = self.tables, None
        self._seq = tables.last_seq()
        self.cases, self.held, self._timers = {}, {}, []
        self.version = next(iter(tables.versions(1)), None)
        if self.version is None:
            return
        history = tables.last_history()
        if self.learned is None or self.learned[:2] != (self.version.number, history):
            self._forecast = QueueForecast.of(
                load_scenario(self.version.data), tables.history(history)
            )
            self.learned = None
        if (today := tables.working_day()) is None:
            tables.save_day(today := WorkingDay(self._date()))
        self.today = today
        if self.learned is None:
            self.learned = self.version.number, history, today.day
            self._forecast = self.forecast.with_past(tables, today.day)
        cases = tables.cases(f"closed IS NULL OR (closed >= ? AND {_WORKED})", today.day - 1)
        self._track(sorted(cases, key=_working_order))
        try:
            self._desk, self.problem = self._new_desk(self.version), None
        except Exception as error:
            self.failed(error)

    def _new_desk(self, version: Version) -> Desk:
        forecast, today, cases = self.forecast, self.today, list(self.cases.values())
        scenario, timetable = forecast.scenario, timetable_for(forecast.scenario, cases, today)
        if scenario.deadline is None:
            desk: Desk = DailyDesk(forecast, timetable, today)
        else:
            desk = by_clock = DeadlineDesk(forecast, timetable, today, version.number)
            counts = (
                "SELECT day, count(*) FILTER (WHERE worthwhile), count(due), "
                "count(*) FILTER (WHERE state = 'expired') FROM cases "
                f"WHERE closed >= ? AND NOT (closed >= ? AND {_WORKED}) GROUP BY day"
            )
            first = today.day - (_SERVICE_DAYS if scenario.service_level else 0)
            by_clock.count(self.tables.run(counts, first, today.day - 1))
        desk.apply(cases, self.now, new=self.cases)
        return desk

    def _begin(self, transaction: ExitStack) -> None:
        """To start afresh can take seconds, for which other servers should not have to wait."""
        if self._seq is not None and self._catch_up(transaction):
            return
        transaction.close()
        self._events, self._new, self._changed = [], [], {}
        with self._store.snapshot() as self.tables:
            self.now = int(self._clock())
            self.reload()
        if not self._catch_up(transaction):
            self.reload()

    def _catch_up(self, transaction: ExitStack) -> bool:
        """Take the write lock, and follow the log if that can be done case by case."""
        assert self._seq is not None
        self.tables = transaction.enter_context(self._store.writing())
        self.now = int(self._clock())
        if (last := self.tables.last_seq()) == self._seq:
            return True
        if not self._seq < last < self._seq + _MOST_TO_CATCH_UP:
            return False  # A shorter log is a backup's, or that of a standby which lagged.
        events = self.tables.events(self._seq, _MOST_TO_CATCH_UP)
        if not _CHANGES_EVERYTHING.isdisjoint(event.event for event in events):
            return False
        self._seq = last
        new = {event.case_id for event in events if event.event == "arrived" and event.case_id}
        ids = [
            e.case_id for e in events if e.case_id and (e.case_id in new or e.case_id in self.cases)
        ]
        found = self.tables.find(ids := list(dict.fromkeys(ids)))
        self._track(cases := [found[case_id] for case_id in ids])
        self._tell_desk(cases, new)
        return True

    def _tell_desk(self, cases: Sequence[Case], new: Collection[str]) -> None:
        try:
            if self._desk:
                self._desk.apply(cases, self.now, new)
        except Exception as error:
            self.failed(error)
            self.forget()

    def _track(self, cases: Sequence[Case]) -> None:
        timed = self.forecast.scenario.deadline is not None
        for case in cases:
            before = self.cases.pop(case.id, None)
            if before and before.state == "in_review" and before.analyst != _holder(case):
                del self.held[before.analyst or ""][case.id]
            if holder := _holder(case):
                self.held.setdefault(holder, {})[case.id] = case
            if case.closed is None or case.due is not None or case.shift is not None:
                self.cases[case.id] = case
            if case.closed is None and case.lease is not None:
                heappush(self._timers, (case.lease, case.id))
            if timed and case.closed is None and case.due is not None and before is None:
                heappush(self._timers, (case.due, case.id))

    def _let_time_pass(self) -> None:
        if self.version is None:
            return
        timed = self.forecast.scenario.deadline is not None
        while self._timers and self._timers[0][0] < self.now:
            case = self.cases.get(heappop(self._timers)[1])
            if case is None or case.closed is not None:
                continue
            if timed and case.due is not None and case.due < self.now:
                blocks = isinstance(self._desk, DeadlineDesk) and self._desk.blocks(case.id)
                self.log("expired", case.id, action="block" if blocks else "pass")
                self.change(_unleased(case)._replace(state="expired", closed=self.today.day))
            elif case.lease is not None and case.lease < self.now:
                self.release(case, "lapsed")
        if (date := self._date()) > self.today.day:
            self._turn_the_day(date)

    def _turn_the_day(self, date: int) -> None:
        ending: list[Case] = []
        try:
            if isinstance(self._desk, DailyDesk):
                ending = self._desk.ending(date)
        except Exception as error:
            self.failed(error)  # Every case then stays open for another day.
        for case in ending:
            if case.closed is not None and (case.drawn or case.state != self.cases[case.id].state):
                action = "block" if case.state == "blocked" else "pass"
                self.log(cast(EventKind, case.state), case.id, action=action)
            self._changed[case.id] = self.cases[case.id] = case
        waiting = (case for case in self.cases.values() if case.closed is None)
        inherits = any(case.drawn and not (case.started or case.escalated) for case in waiting)
        self.save_day(WorkingDay(date, (), inherits, inherits), "day")

    def _date(self) -> int:
        return day_number(self.forecast.reader.time(self.now).date())

    def _flush(self) -> None:
        self.tables.insert(schema.cases, self._new)
        if self._changed:
            self.tables.update(list(self._changed.values()))
        self.tables.insert(schema.events, self._events)
        self._events, self._new, self._changed = [], [], {}


def _working_order(case: Case) -> tuple[int, str]:
    return case.started or 0, case.id


def _holder(case: Case) -> str | None:
    return case.analyst if case.state == "in_review" else None


def _unleased(case: Case) -> Case:
    blank: dict[str, Any] = dict.fromkeys(
        ["analyst", "started", "lease", "minutes", "shift", "chosen_for"]
    )
    return case._replace(state="open", **blank)
