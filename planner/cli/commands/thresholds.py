"""Evaluate thresholds, and the team that they need."""

from typing import Annotated

from typer import Argument, Option

from planner.cli import options
from planner.cli.app import command
from planner.core import defaults

Volume = Annotated[
    str | None,
    Option(
        metavar="N|PERCENT", help="Scale the mean day to N cases, or to a percentage of itself."
    ),
]
BaseRate = Annotated[
    str | None, Option(metavar="SHARE", help="As if this share of the cases were positive.")
]
Fit = Annotated[
    str,
    Option(metavar="SHARE|average", help="The share of days that must fit, or the mean day."),
]
RosterDate = Annotated[
    str | None, Option(metavar="YYYY-MM-DD", help="Whose roster applies where there are no dates.")
]


@command
def thresholds(
    history: Annotated[
        str | None,
        Argument(metavar="[HISTORY]", help="Scored cases with their labels; - for standard input."),
    ] = None,
    at: Annotated[
        list[str] | None,
        Option(metavar="T", help="A threshold to show, or a range such as 0.1:0.9:9. Repeatable."),
    ] = None,
    min_recall: Annotated[
        str | None, Option(metavar="SHARE", help="Show the cheapest cut-off with this recall.")
    ] = None,
    min_precision: Annotated[
        str | None, Option(metavar="SHARE", help="Show the cheapest cut-off with this precision.")
    ] = None,
    beta: Annotated[
        list[str] | None, Option(metavar="B", help="Show the best F-beta too. Repeatable.")
    ] = None,
    volume: Volume = None,
    base_rate: BaseRate = None,
    fit: Fit = "1",
    date: RosterDate = None,
    score: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="The score. Repeat it to compare models.")
    ] = None,
    objective: Annotated[
        str | None,
        Option(metavar="cost|f1|f2", help="What picks each model's cut-off.  [default: cost]"),
    ] = None,
    counts: Annotated[
        list[str] | None,
        Option(metavar="TP,FP,FN,TN", help="Cost an operating point, with no file. Repeatable."),
    ] = None,
) -> None:
    """What does each cut-off catch and cost, and which is best?"""


@command
def feasibility(
    cases: Annotated[
        str | None,
        Argument(metavar="[CASES]", help="The scored cases; - for standard input."),
    ] = None,
    threshold: Annotated[
        str | None, Option(metavar="T", help="Cases with this score, or a riskier one, are alerts.")
    ] = None,
    volume: Volume = None,
    base_rate: BaseRate = None,
    fit: Fit = "1",
    date: RosterDate = None,
    history: options.HistoryFile = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    precision: Annotated[
        str | None, Option(metavar="SHARE", help="With no file: the share of alerts that are true.")
    ] = None,
    recall: Annotated[
        str | None, Option(metavar="SHARE", help="With no file: the share of positives flagged.")
    ] = None,
) -> None:
    """Can the team work this threshold? If not, what then?"""


@command
def staffing(
    cases: options.Cases,
    date: options.Date = None,
    absent: options.Absent = None,
    history: options.HistoryFile = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
) -> None:
    """What is the next analyst worth, and how many should there be?"""
