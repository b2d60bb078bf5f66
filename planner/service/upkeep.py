"""What happens with no request: leases and days end, the policy is tuned, the plan made again."""

import logging
import threading
import time
from contextlib import AbstractContextManager

from planner.service.background import in_the_background
from planner.service.desks.by_day import DailyDesk
from planner.service.errors import UnavailableError
from planner.service.replica import Replica
from planner.service.store import Store

_logger = logging.getLogger(__name__)

_PAUSE_SECONDS = 0.5
_REST = 9
"""A round is followed by a rest this many times as long, since requests share its processor."""


class Upkeep:
    def __init__(self, replica: Replica, store: Store) -> None:
        self._replica, self._store = replica, store

    def running(self) -> AbstractContextManager[None]:
        return in_the_background(self._repeat, "upkeep")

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
                    _logger.warning("%s", error)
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
            if not (isinstance(desk, DailyDesk) and desk.is_stale):
                return
            snapshot, changes = desk.snapshot(), desk.changes
        started = time.thread_time()
        plan = snapshot.plan(desk.settings)
        with self._replica.lock:
            desk.adopt(plan, changes, time.thread_time() - started)
            self._replica.problem = None
