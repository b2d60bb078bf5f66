"""Standard output that can no longer be written."""

import os
import sys


def discard_output() -> None:
    """Python flushes standard output once more as it exits, and would report a second failure."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
