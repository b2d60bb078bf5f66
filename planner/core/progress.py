"""Long work: news of it as log records, which a program may show, and the time that it took."""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal, TypeVar

Step = TypeVar("Step")
Seconds = dict[str, float]

log = logging.getLogger("planner.progress")


def counted(steps: Iterable[Step], total: int, what: str) -> Iterator[Step]:
    for number, step in enumerate(steps, start=1):
        log.info("%s %d of %d", what, number, total)
        yield step


@contextmanager
def timed(seconds: Seconds, kind: Literal["solve", "scan", "fit"]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[kind] = seconds.get(kind, 0.0) + time.perf_counter() - started
