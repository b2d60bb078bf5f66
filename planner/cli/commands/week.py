"""Replan at noon, and count the results on Friday."""

from typing import Annotated

from typer import Argument, Option

from planner.cli import options
from planner.cli.app import command
from planner.core import defaults


@command
def replan(
    run_dir: options.RunFolder,
    done: Annotated[
        str | None, Option(metavar="FILE|all", help="The reviews that are finished.")
    ] = None,
    cases: Annotated[str | None, Option(metavar="FILE", help="New arrivals.")] = None,
    absent: options.Absent = None,
    left: Annotated[
        list[str] | None,
        Option(metavar="SHARE|NAME=MINUTES", help="How much of the day remains. Repeatable."),
    ] = None,
    stability: Annotated[
        str, Option(metavar="SHARE", help="The loss allowed to keep reviews in place.")
    ] = str(defaults.STABILITY),
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    xlsx: options.Workbook = False,
) -> None:
    """It is noon and things changed: what now?"""


@command
def results(
    run_dirs: Annotated[list[str], Argument(metavar="RUN_DIR...", help="The days' folders.")],
    outcomes: Annotated[
        list[str], Option(metavar="FILE", help="What the cases turned out to be. Repeatable.")
    ],
    history: Annotated[
        str | None, Option(metavar="FILE", help="An earlier history for history.csv to continue.")
    ] = None,
) -> None:
    """What did we plan, finish and really save this week?"""
