"""News of long work, as log records. The command line shows them; a program may, too."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar

Step = TypeVar("Step")

log = logging.getLogger("planner.progress")


def counted(steps: Iterable[Step], total: int, what: str) -> Iterator[Step]:
    for number, step in enumerate(steps, start=1):
        log.info("%s %d of %d", what, number, total)
        yield step
