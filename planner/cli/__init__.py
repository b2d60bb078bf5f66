"""Arguments, terminal output and exit status."""

from planner.cli.app import app
from planner.cli.commands import daily, history, init, scenarios, thresholds, week  # noqa: F401


def main() -> None:
    app(prog_name="planner")
