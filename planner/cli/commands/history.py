"""Calibrate a score, and test the plan on days that it has not seen."""

from typing import Annotated

from typer import Option

from planner.cli import options
from planner.cli.app import command
from planner.core import defaults

Start = Annotated[
    str | None,
    Option("--from", metavar="YYYY-MM-DD", help="The first test day.  [default: the middle date]"),
]
Seed = Annotated[int, Option(metavar="N", help="Fixes the random split of a file without dates.")]


@command
def backtest(
    history: options.History,
    start: Start = None,
    refit: Annotated[
        int | None, Option(metavar="DAYS", help="Learn again this often.  [default: only once]")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give review and error rates for each group.")
    ] = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    seed: Seed = 0,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    jobs: options.Jobs = 1,
    cluster: options.Cluster = None,
) -> None:
    """On days it had not seen, did the plan beat the rules?"""


@command
def calibrate(
    history: options.History,
    start: Start = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    seed: Seed = 0,
) -> None:
    """Can the scores be multiplied by money?"""
