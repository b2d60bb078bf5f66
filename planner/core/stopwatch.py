"""The `seconds` of a summary: how long solves, scans and fits took, apart from everything else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

Seconds = dict[str, float]


@contextmanager
def timed(seconds: Seconds, kind: Literal["solve", "scan", "fit"]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    seconds[kind] = seconds.get(kind, 0.0) + time.perf_counter() - started
