"""The parameters that several commands take."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, Union

from planner.commands.declaration import Option
from planner.core.sources import DateLike, NumberLike, PathSource, ScenarioSource, TableSource

if TYPE_CHECKING:
    import pandas as pd

    from planner.commands.plan.result import PlanResult
    from planner.live.policy import LivePolicy
    from planner.policies.policy import Policy

RunSource: TypeAlias = Union[PathSource, "PlanResult"]
"""The result of `plan` or `replan`, or the folder that it was saved in."""

PolicySource: TypeAlias = Union[str, Callable[["pd.DataFrame"], Any], "Policy", "LivePolicy"]
"""The name of one of ours, a formula, a function from cases to priorities, or an object."""

A_POLICY = "A function from a table of cases to priorities, or a `Policy`, also serves."
IDS = 'A table, a list of ids, or "all" for the whole queue.'
A_TABLE = "A path, or a table of pandas, polars, pyarrow or DuckDB."
A_RESULT = "The result of `plan` or `replan` also serves."

Cases = Annotated[
    TableSource, Option("The scored cases; - for standard input.", "CASES", in_python=A_TABLE)
]
History = Annotated[
    TableSource, Option("Scored cases with their labels.", "HISTORY", in_python=A_TABLE)
]
Run = Annotated[
    RunSource, Option("The folder that a plan was saved in.", "RUN_DIR", in_python=A_RESULT)
]
Scenario = Annotated[
    ScenarioSource,
    Option("The scenario file.", "FILE", in_python="A mapping or a `Scenario` also serves."),
]
Overrides = Annotated[
    Mapping[str, Any] | None,
    Option(
        "Change a value of the scenario.",
        "PATH=VALUE",
        many=True,
        in_python='From paths to values, as in `{"costs.miss": 500}`.',
    ),
]

Date = Annotated[DateLike | None, Option("The day to plan.", "YYYY-MM-DD")]
Absent = Annotated[
    Iterable[str] | None, Option("An analyst, or a role, who is away.", "NAME", many=True)
]
Note = Annotated[str | None, Option("Why this run is made, for the change log.", "TEXT")]
Author = Annotated[
    str | None, Option("Who makes it. By default PLANNER_AUTHOR, or the user's name.", "NAME")
]
Workbook = Annotated[bool, Option("Also save queue.xlsx, with a sheet for each analyst.")]

Gap = Annotated[NumberLike, Option("Stop when proven this close to the best.", "SHARE")]
TimeLimit = Annotated[
    NumberLike | None,
    Option("Search this long. By default 30 seconds, or until the search stalls.", "SECONDS"),
]
Jobs = Annotated[int, Option("Processes to spread the work over; -1 for all.", "N")]
Cluster = Annotated[
    str | None, Option("Spread the work over this running Dask cluster.", "ADDRESS")
]

CalibrationHistory = Annotated[
    TableSource | None,
    Option("Labelled earlier cases to calibrate the score on.", "FILE", in_python=A_TABLE),
]
Calibrator = Annotated[
    Any,
    Option(
        "The `calibrator` of a result of `calibrate`, or a scikit-learn estimator to fit on the "
        "history.",
        None,
    ),
]
LabelDelay = Annotated[int, Option("Withhold labels that would not have arrived yet.", "DAYS")]
HistoryFrom = Annotated[
    DateLike | None, Option("Calibrate on no day before this one.", "YYYY-MM-DD")
]
BaseRate = Annotated[
    NumberLike | None, Option("The share of positives now, if it has shifted.", "SHARE")
]
FirstTestDay = Annotated[
    DateLike | None, Option("The first test day. By default, the middle date.", "YYYY-MM-DD")
]
SplitSeed = Annotated[int, Option("Fixes the random split of a file without dates.", "N")]

Volume = Annotated[
    NumberLike | None,
    Option("Scale the mean day to this many cases, or to a share of itself such as 140%.", "N"),
]
Growth = Annotated[
    NumberLike | None,
    Option("As if this many more cases arrived, such as 40%, in the same bursts.", "SHARE"),
]
AssumedBaseRate = Annotated[
    NumberLike | None, Option("As if this share of the cases were positive.", "SHARE")
]
Fit = Annotated[
    NumberLike, Option("The share of days that must fit, or the mean day.", "SHARE|average")
]
RosterDate = Annotated[
    DateLike | None, Option("Whose roster applies where there are no dates.", "YYYY-MM-DD")
]
