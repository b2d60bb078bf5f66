"""Arguments that several commands take."""

from typing import Annotated

from typer import Argument, Option

Cases = Annotated[str, Argument(metavar="CASES", help="The scored cases; - for standard input.")]
History = Annotated[str, Argument(metavar="HISTORY", help="Scored cases with their labels.")]
RunFolder = Annotated[str, Argument(metavar="RUN_DIR", help="The folder that a plan was saved in.")]

Date = Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The day to plan.")]
Absent = Annotated[
    list[str] | None, Option(metavar="NAME", help="An analyst who is away. Repeatable.")
]

Gap = Annotated[float, Option(metavar="SHARE", help="Stop when proven this close to the best.")]
TimeLimit = Annotated[
    float | None,
    Option(metavar="SECONDS", help="Search this long.  [default: 30, or until the search stalls]"),
]

HistoryFile = Annotated[
    str | None, Option(metavar="FILE", help="Labelled earlier cases to calibrate the score on.")
]
LabelDelay = Annotated[
    int, Option(metavar="DAYS", help="Withhold labels that would not have arrived yet.")
]
HistoryFrom = Annotated[
    str | None, Option(metavar="YYYY-MM-DD", help="Calibrate on no day before this one.")
]
BaseRate = Annotated[
    str | None, Option(metavar="SHARE", help="The share of positives now, if it has shifted.")
]

Workbook = Annotated[
    bool, Option("--xlsx", help="Also save queue.xlsx, with a sheet for each analyst.")
]

Jobs = Annotated[int, Option(metavar="N", help="Processes to spread the work over; -1 for all.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over this running Dask cluster.")
]
