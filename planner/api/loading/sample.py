"""Load the sample of scored cases that `thresholds` and `feasibility` judge a threshold on."""

import datetime
from collections.abc import Sequence

import numpy as np

from planner.core.cases import Column, History
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.files.case_file import Loaded, load_history
from planner.files.tables import Source


def load_sample(
    source: Source,
    scenario: Scenario,
    date: datetime.date | None,
    other_scores: Sequence[str] = (),
    *,
    need_labels: bool = True,
) -> Loaded[History]:
    extra = [Column(name, "number") for name in other_scores]
    loaded = load_history(source, scenario, extra=extra, need_labels=need_labels, ordered=False)
    cases = loaded.data.cases
    if not len(cases):
        raise InputError(f"{cases.source} has no cases. Give a file with at least one row.")
    if date is not None and cases.dates is not None:
        raise InputError(
            f"--date names the day of a file without dates, and {cases.source} has its own. "
            "Leave the option out."
        )
    for column in extra:
        if (blank := np.isnan(cases.columns[column])).any():
            raise InputError(
                f"{cases.locate(int(blank.argmax()))}, column {column.name!r}: a blank is no "
                "score. Fill it in, or remove the row."
            )
    return loaded
