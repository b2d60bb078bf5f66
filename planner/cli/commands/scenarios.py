"""Compare and stress scenarios."""

from typing import Annotated

from typer import Option

from planner.cli import options
from planner.cli.app import command
from planner.core import defaults


@command
def compare(
    cases: options.Cases,
    scenarios: Annotated[
        list[str] | None,
        Option("--scenario", "-s", metavar="FILE", help="A scenario file. Give two or more."),
    ] = None,
    date: options.Date = None,
    absent: options.Absent = None,
    history: options.HistoryFile = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
) -> None:
    """How do these scenarios differ, and which queue is safe under all of them?"""


@command
def sensitivity(
    cases: options.Cases,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="PATH=LO:HI:N",
            help="Try N values of a number. Repeat for a grid.  [default: each assumption's range]",
        ),
    ] = None,
    date: options.Date = None,
    absent: options.Absent = None,
    history: options.HistoryFile = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """Which assumptions change the decision, and at what value?"""
