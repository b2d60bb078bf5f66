"""What is known of the stored cases' outcomes, and the history file that says the same."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

import numpy as np
import pandas as pd

from planner.core.arrays import Bools, Floats, Ints
from planner.core.labels import label_cells
from planner.files.case_file import INCLUSION
from planner.replay.label_chances import LabelChances
from planner.service.reading import Reader
from planner.service.records import Case

VERDICTS = {"positive": 1, "negative": 0}


class StoredOutcomes:
    """Each array is (cases,)."""

    def __init__(self, cases: Sequence[Case], reader: Reader, today: int) -> None:
        self.cases, self.reader, self.today = cases, reader, today
        self.classes = reader.scenario.class_names
        self.state = np.array([case.state for case in cases], dtype=str)
        self.received = self.numbers("day").astype(np.intp)
        self.ended = self.numbers("closed", today).astype(np.intp)

    def numbers(self, field: str, blank: float = np.nan) -> Floats:
        values = np.array(list(map(attrgetter(field), self.cases)), dtype=float)
        return np.where(np.isnan(values), blank, values)

    @cached_property
    def verdicts(self) -> Floats:
        return np.array([VERDICTS.get(case.outcome or "", np.nan) for case in self.cases])

    @cached_property
    def proved(self) -> Floats:
        return self.numbers("label")

    @cached_property
    def reported(self) -> Floats:
        """A label wins over an analyst's verdict."""
        return np.where(np.isnan(self.proved), self.verdicts, self.proved)

    @cached_property
    def labels(self) -> Floats:
        """With nothing reported, a mature case is negative."""
        return np.where(self.mature, np.nan_to_num(self.reported), self.reported)

    @cached_property
    def mature(self) -> Bools:
        """Where no label was ever sent, the lack of one says nothing."""
        wait = self.reader.scenario.labels.mature_after
        if wait is None or np.isnan(self.proved).all():
            return np.zeros(len(self.cases), dtype=bool)
        return np.asarray(self.received + wait <= self.today)

    @cached_property
    def label_classes(self) -> Ints:
        return pd.Index(self.classes).get_indexer([c.label_class or "" for c in self.cases])

    @cached_property
    def chances(self) -> LabelChances:
        drawn, is_done = self.numbers("drawn") > 0, self.state == "done"
        is_sent_either_way = ~np.isnan(self.proved) & self._negatives_are_sent
        audit = self.numbers("chance") * (drawn | ~is_done)
        # A drawn case may end days after those that it stands for. What they share is their chance.
        return LabelChances(
            group=np.unique(np.where(audit > 0, -audit, self.ended), return_inverse=True)[1],
            chosen=is_done | drawn,
            drawn=drawn,
            audit_chance=audit,
            known=~np.isnan(self.labels),
            fair=~np.isnan(self.verdicts) | is_sent_either_way | self.mature,
            mature=self.mature,
        )

    def table(self) -> pd.DataFrame:
        """As the commands read a history. An unknown outcome is a blank."""
        reader, cases, scenario = self.reader, self.cases, self.reader.scenario
        frame, labels, classes = reader.frame(cases), self.reported.copy(), None
        if len(self.classes) > 1:
            classes = self.label_classes
            labels[(labels == 1) & (classes < 0)] = np.nan  # No one class's loss is true of it.
        known = (case.finished if case.label is None else case.labelled for case in cases)
        dates = pd.Series([None if at is None else reader.time(at).date() for at in known])
        frame[scenario.columns.label] = label_cells(labels, scenario, classes)
        frame[scenario.columns.label_date] = pd.to_datetime(dates).where(~np.isnan(labels))
        # Where unreviewed cases get labels of both kinds, the reader judges which are a sample.
        chances = self.chances
        if chances.audit_chance.any() or (chances.chosen.any() and not self._negatives_are_sent):
            frame[INCLUSION] = chances.for_a_file()
        if (entered := self.numbers("entered") > 0).any():
            held_out = pd.Series([case.is_held_out for case in cases], dtype="Int64")
            frame["held_out"] = held_out.where(entered)
        return frame

    @cached_property
    def _negatives_are_sent(self) -> bool:
        """If not, an unreviewed case has a label only because it is positive."""
        return bool(((self.proved == 0) & (self.state != "done")).any())
