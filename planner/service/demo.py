"""The example team, with cases that keep arriving."""

import threading
from contextlib import AbstractContextManager, suppress

import pandas as pd

from planner import examples
from planner.core.errors import InputError
from planner.service.background import in_the_background
from planner.service.errors import UnavailableError
from planner.service.service import Service

SCENARIO, HISTORY = examples.CARD_SCENARIO, examples.CARD_HISTORY
_AT_FIRST = 300
_EVERY_SECONDS = 3.0


def arriving(service: Service) -> AbstractContextManager[None]:
    """A morning's cases at once if there are none, and then one every few seconds."""
    cases = pd.read_csv(examples.CARD_CASES).drop(columns=["case_id", "date"]).to_dict("records")

    def send(first: int, count: int) -> None:
        numbers = range(first, first + count)
        service.intake([{"case_id": f"TX-{n}", **cases[n % len(cases)]} for n in numbers])

    def keep_sending(stop: threading.Event) -> None:
        while not stop.wait(_EVERY_SECONDS):
            # A lead may have changed the scenario to one that these cases do not suit.
            with suppress(InputError, UnavailableError):
                send(int(service.clock() / _EVERY_SECONDS), 1)

    if not service.queue(1):
        with suppress(InputError):
            send(int(service.clock() / _EVERY_SECONDS) - _AT_FIRST, _AT_FIRST)
    return in_the_background(keep_sending, "demo")
