"""What happens with no request: leases and days end, the policy is tuned, the plan made again."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from planner.service.by_day import ByDay
from planner.service.errors import UnavailableError
from planner.service.forecast import log
from planner.service.replica import Replica
from planner.service.store import Store

_PAUSE_SECONDS = 0.5
_REST = 9
"""A round is followed by a rest this many times as long, since requests share its processor."""


class Upkeep:
    def __init__(self, replica: Replica, store: Store) -> None:
        self._replica, self._store = replica, store

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._repeat, args=[stop], name="upkeep", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def run(self) -> None:
        """One round. The slow parts work on copies, and hold no lock."""
        with self._replica.turn() as replica:
            if replica.version and replica.working_desk is None:
                replica.reload()
        self._learn()
        self._replan()

    def _repeat(self, stop: threading.Event) -> None:
        pause, was_available = 0.0, True
        while not stop.wait(pause):
            started, is_available = time.thread_time(), True
            try:
                self.run()
            except UnavailableError as error:
                is_available = False
                if was_available:
                    log.warning("%s", error)
            except Exception as error:
                self._replica.failed(error)
            pause, was_available = (
                _PAUSE_SECONDS + _REST * (time.thread_time() - started),
                is_available,
            )

    def _learn(self) -> None:
        replica = self._replica
        with replica.lock:
            learned, day = replica.learned, replica.today.day
            if learned is None or learned[2] == day:
                return
            forecast = replica.forecast
        with self._store.reading() as tables:
            forecast = forecast.with_past(tables, day)
        with replica.lock:
            if replica.learned == learned:
                replica.adopt(forecast, (*learned[:2], day))

    def _replan(self) -> None:
        with self._replica.lock:
            desk = self._replica.working_desk
            if not (isinstance(desk, ByDay) and desk.is_stale):
                return
            snapshot, changes = desk.snapshot(), desk.changes
        started = time.thread_time()
        plan = snapshot.plan(desk.settings)
        with self._replica.lock:
            desk.adopt(plan, changes, time.thread_time() - started)
            self._replica.problem = None
