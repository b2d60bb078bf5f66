"""Load one case file for several scenarios: a day to plan, labels to scan, or both."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.calibration import HistoryWindow
from planner.capacity.scan import FairLabels
from planner.commands.loading import load_day, open_day
from planner.core.accounting import RowCount
from planner.core.cases import Cases, History
from planner.core.scenario import Scenario
from planner.core.sources import DateLike, TableSource
from planner.files.case_file import load_history
from planner.replay.day import Day


class StudyInputs(NamedTuple):
    cases: Cases
    day: Day | None
    """Under the first scenario. With a deadline and no date it has every day's cases, and the first
    date. None where there are labels, and no probabilities."""
    history: History | None
    """The whole file. None where it has no labels, or none that can judge a threshold."""
    digests: dict[str, str]
    label_account: str
    """How the labels were read. Empty where there is nothing to say."""

    @property
    def read(self) -> Cases:
        """With all that there is to say about the file."""
        cases = self.day.cases if self.day else self.cases
        return replace(cases, warnings=(*cases.warnings, *filter(None, [self.label_account])))

    @property
    def rows(self) -> RowCount:
        return self.day.rows if self.day else RowCount(len(self.cases), len(self.cases))


def load_inputs(
    source: TableSource,
    scenarios: Sequence[Scenario],
    date: DateLike | None,
    absent: Iterable[str] | None,
    history: TableSource | None,
    window: HistoryWindow,
) -> StudyInputs:
    loaded, digest = load_history(source, *scenarios, need_labels=False)
    labelled = None if np.isnan(loaded.labels).all() else loaded
    fair = FairLabels.of(labelled) if labelled else None
    account = fair.account if fair else ""
    stated = all(scenario.stated_probability is not None for scenario in scenarios)
    if labelled and not stated and history is None and window == HistoryWindow():
        return StudyInputs(loaded.cases, None, labelled, {"cases": digest}, account)
    cases, first = loaded.cases, scenarios[0]
    if first.deadline and date is None and cases.dates is not None and len(cases):
        day, inputs = open_day(cases, first, cases.dates.min().item(), absent, history, window)
    else:
        day, inputs = load_day(cases, first, date, absent, history, window)
    if fair and fair.unknown is not None:
        labelled, account = None, f"The labels cannot tell which threshold is cheapest. {account}"
    return StudyInputs(loaded.cases, day, labelled, {"cases": digest, **inputs}, account)
