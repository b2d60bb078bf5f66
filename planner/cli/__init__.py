"""Arguments, terminal output and exit status."""

import atexit
import gc

from planner.cli.app import app
from planner.cli.commands import daily, history, init, scenarios, thresholds, week  # noqa: F401


def main() -> None:
    # Imports make many objects and no garbage. Searching them for it, again and again and once
    # more on exit, would take a third of a usual run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    app(prog_name="planner")
