"""Arguments, terminal output and exit status."""

import atexit
import errno
import gc
import sys

from planner.cli.app import app
from planner.cli.output import discard_output

_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


def main() -> None:
    # Imports make many objects and no garbage. Searching them for it, again and again and once
    # more on exit, would take a third of a usual run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app(prog_name="planner")
    except OSError as error:
        # A disk can fill under any write, such as the help text or a library's temporary file.
        if error.errno not in _NO_ROOM:
            raise
        discard_output()
        print(f"Error: {error.strerror}. Free some space, and run it again.", file=sys.stderr)
        sys.exit(2)
