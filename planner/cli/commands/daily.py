"""Plan a day, check a queue, and explain a decision."""

from typing import Annotated

from typer import Argument, Option

from planner.cli import options
from planner.cli.app import command
from planner.core import defaults


@command
def plan(
    cases: options.Cases,
    date: options.Date = None,
    absent: options.Absent = None,
    carry: Annotated[
        str | None, Option(metavar="RUN_DIR", help="Bring in the open cases of an earlier day.")
    ] = None,
    done: Annotated[
        str | None, Option(metavar="FILE|all", help="The reviews that the earlier day finished.")
    ] = None,
    history: options.HistoryFile = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
    solver: Annotated[
        str, Option(metavar="auto|cbc|highs", help="cbc and highs solve the same model by PuLP.")
    ] = "auto",
    export: Annotated[
        str | None, Option(metavar="FILE", help="Also write the model, as .mps or .lp.")
    ] = None,
    xlsx: options.Workbook = False,
) -> None:
    """Who reviews what today, and what does that save?"""


@command
def check(
    decisions: Annotated[
        str, Argument(metavar="DECISIONS", help="A queue, or a decision for every case.")
    ],
    cases: Annotated[str, Option(metavar="FILE", help="The scored cases.")],
    date: options.Date = None,
    absent: options.Absent = None,
    history: options.HistoryFile = None,
    label_delay: options.LabelDelay = 0,
    history_from: options.HistoryFrom = None,
    base_rate: options.BaseRate = None,
    gap: options.Gap = defaults.GAP,
    time_limit: options.TimeLimit = None,
) -> None:
    """Does this queue keep the limits, and what does it give up?"""


@command
def explain(
    run_dir: options.RunFolder,
    case_id: Annotated[str, Argument(metavar="ID", help="The case.")],
) -> None:
    """Why was this case reviewed or not, and what would change that?"""


@command
def demo() -> None:
    """Plan a day of the bundled card-fraud example."""
