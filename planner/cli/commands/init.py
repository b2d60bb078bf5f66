"""Draft a first scenario."""

from planner.cli import options
from planner.cli.app import command


@command
def init(cases: options.Cases) -> None:
    """Draft a commented scenario from this file's columns."""
