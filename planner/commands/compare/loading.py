"""Load one case file for several scenarios: a day to plan, labels to scan, or both."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from planner.calibration import HistoryWindow
from planner.commands.loading import load_day
from planner.core.cases import Cases, History
from planner.core.scenario import Scenario
from planner.core.sources import DateLike, TableSource
from planner.files.case_file import load_history
from planner.replay.day import Day


class Evidence(NamedTuple):
    cases: Cases
    day: Day | None
    """Under the first scenario. None where there are labels and no probabilities."""
    history: History | None
    """The whole file. None where it has no labels."""
    inputs: dict[str, str]


def load_evidence(
    source: TableSource,
    scenarios: Sequence[Scenario],
    date: DateLike | None,
    absent: Iterable[str] | None,
    history: TableSource | None,
    window: HistoryWindow,
) -> Evidence:
    loaded, digest = load_history(source, *scenarios, need_labels=False)
    labelled = None if np.isnan(loaded.labels).all() else loaded
    stated = all(scenario.probability is not None for scenario in scenarios)
    if labelled and not stated and history is None and window == HistoryWindow():
        return Evidence(loaded.cases, None, labelled, {"cases": digest})
    day, inputs = load_day(loaded.cases, scenarios[0], date, absent, history, window)
    return Evidence(loaded.cases, day, labelled, {"cases": digest, **inputs})
