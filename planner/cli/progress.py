"""Progress on standard error, once a run has gone on long enough to need it."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from planner.core.progress import log

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2
_LOG_LINE_SECONDS = 15.0
_CLEAR_LINE = "\r\x1b[K"


class _ProgressLine(logging.Handler):
    """One line that is redrawn on a terminal; elsewhere, a new line now and then."""

    def __init__(self) -> None:
        super().__init__()
        quiet = _QUIET_SECONDS if sys.stderr.isatty() else _LOG_LINE_SECONDS
        self.next_due = time.monotonic() + quiet
        self.drawn = False

    def emit(self, record: logging.LogRecord) -> None:
        if (now := time.monotonic()) < self.next_due:
            return
        self.drawn = sys.stderr.isatty()
        self.next_due = now + (_REDRAW_SECONDS if self.drawn else _LOG_LINE_SECONDS)
        message = record.getMessage()
        sys.stderr.write(_CLEAR_LINE + message if self.drawn else message + "\n")
        sys.stderr.flush()


@contextmanager
def showing_progress() -> Iterator[None]:
    line = _ProgressLine()
    log.addHandler(line)
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(line)
        if line.drawn:
            sys.stderr.write(_CLEAR_LINE)
