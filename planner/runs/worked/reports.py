"""What was reported of each case: that a review was made, its verdict, and what proved true."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from planner.core.arrays import ONE_DAY, Bools, Dates, Floats, Ints
from planner.core.classes import NO_CLASS
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.escalation import Escalations
from planner.core.labelling import Timing, known_labels
from planner.core.labelling.maturity import stray_label_dates
from planner.intake.seen import among
from planner.runs.worked.period import Period

NO_DATE = np.datetime64("NaT", "D")

_FEW = 5
"""Fewer named reviews than this may all be positive by chance."""


class Subjects(NamedTuple):
    """The cases that reports are read for. Each array is (cases,)."""

    ids: pd.Index
    dates: Dates | None
    risk: Floats
    chosen: Bools
    """It was queued or reviewed."""


class ReportedLabels(NamedTuple):
    """Each array is (cases,)."""

    label: Floats
    """What proved true, or else the verdict. NaN where there is neither."""
    date: Dates
    """When it came, where that was stated or it came by maturity."""
    fair: Bools
    """It would have come whichever way the case turned out."""
    final: Bools
    verdict: Floats
    proved: Bools
    """A file of labels states it."""


@dataclass(frozen=True)
class Reports:
    """Each table has the rows of `ReportedOutcomes`."""

    outcomes: Sequence[pd.DataFrame]
    labels: Sequence[pd.DataFrame]
    done: pd.DataFrame | None
    """A list of finished reviews."""
    all_done: bool
    period: Period
    stated_as_of: np.datetime64 | None

    def check(self, earlier: pd.Index) -> None:
        """`earlier` has the ids of an earlier history."""
        for name, files in ("outcomes", self.outcomes), ("labels", self.labels):
            if not files or not len(rows := pd.concat(files, ignore_index=True)):
                continue
            if len(files) > 1 or rows["id"].duplicated().any():
                _check_labels(rows, name)
            ours = among(rows["id"], self.period.ids)
            # A week may have no chargeback yet, in a file that lists those of other weeks.
            may_be_others = name == "labels" and (rows["label"] == 1).all() and self.outcomes
            if not (ours.any() or may_be_others or among(rows["id"], earlier).any()):
                first = rows.iloc[0]
                raise InputError(
                    f"{_place(first)}: neither {quoted(first['id'])} nor any other id in the "
                    f"{name} is a case of these runs. Check the file and the folders."
                )
            if name == "outcomes":
                _check_analysts(rows[ours], self.period)
        self._check_as_of()

    def _check_as_of(self) -> None:
        mature_after = self.period.scenario.labels.mature_after
        last = np.fmax.reduce(np.array(self.period.dates, "datetime64[D]"))
        if self.stated_as_of is not None or mature_after is None or np.isnat(last):
            return
        rows = pd.concat(self._files, ignore_index=True)
        for _, row in rows[stray_label_dates(_label_dates(rows), last, mature_after)].iterrows():
            raise InputError(
                f"{_place(row)}: the label's date, {row['label_date']:%Y-%m-%d}, is long after "
                "every other, and would make recent cases count as negative. Correct it, or give "
                f"the day of reporting with {parameter('as_of')}."
            )

    def unmatched(self, earlier: pd.Index) -> pd.Index:
        """The ids that are in neither the runs nor an earlier history."""
        ids = [rows["id"][~among(rows["id"], self.period.ids)] for rows in self._files]
        strays = pd.Index(pd.concat(ids), dtype="str")
        return strays[~among(strays, earlier)].unique().sort_values()

    @cached_property
    def as_of(self) -> np.datetime64:
        """As stated, or else the latest date of a run or a label. NaT where there is none."""
        if self.stated_as_of is not None:
            return self.stated_as_of
        dates = [np.array(self.period.dates, "datetime64[D]"), *map(_label_dates, self._files)]
        return np.fmax.reduce(np.concatenate(dates))

    @cached_property
    def work(self) -> pd.DataFrame:
        """By id, for the cases of which anything is said: done, analyst and minutes."""
        files = [rows[~rows["escalated"]] for rows in self._work_files]
        said = [rows[rows["done"].notna() | _has_verdict(rows)] for rows in files]
        timed = [rows[rows["minutes"].notna() & rows["label"].notna()] for rows in files]
        if not files:
            return pd.DataFrame({"done": [], "analyst": [], "minutes": []})
        rows = pd.concat([*said, *timed], ignore_index=True)
        # A queue names an analyst on every row. Only an outcome shows that they made the review.
        done = rows["done"].mask(rows["done"].isna() & _has_verdict(rows), 1.0)
        rows = rows.assign(
            done=done,
            analyst=rows["analyst"].where((done == 1) & (rows["analyst"] != "")),
            minutes=rows["minutes"].where(done != 0),
        )
        return rows.groupby("id").agg({"done": "max", "analyst": "last", "minutes": "last"})

    @property
    def escalated(self) -> pd.DataFrame:
        """The id, analyst and minutes of each review that is said to have been handed on."""
        parts = [rows[rows["escalated"]] for rows in self._work_files]
        return pd.concat(parts, ignore_index=True) if parts else Escalations.table([])

    @property
    def _work_files(self) -> list[pd.DataFrame]:
        return [*self.outcomes, *([] if self.done is None else [self.done])]

    @cached_property
    def only_list_positives(self) -> bool:
        """Whether the outcomes are a bare list of positives, with nothing else to go by."""
        if self.labels or self.work["done"].notna().any():
            return False
        outcomes = pd.concat(rows["label"] for rows in self.outcomes)
        return bool((outcomes == 1).any() and not (outcomes == 0).any())

    def read(self, cases: Subjects) -> "Reading":
        return Reading(self, cases)

    @property
    def _files(self) -> list[pd.DataFrame]:
        return [*self.outcomes, *self.labels]


class _Source(NamedTuple):
    """One file of outcomes, or all the labels. Each array is (cases,)."""

    label: Floats
    date: Dates


@dataclass(frozen=True)
class Reading:
    """The reports on some cases, as they stood on the day of reporting."""

    reports: Reports
    cases: Subjects

    @cached_property
    def labels(self) -> ReportedLabels:
        verdict = self._verdicts
        truth, date = self._truth
        proved = ~np.isnan(truth)
        label = np.where(proved, truth, verdict)
        date = np.where(proved & (truth != verdict), date, self._verdict_dates)
        if self.mature.any():
            assert self.cases.dates is not None and self._mature_after is not None
            date = np.where(
                self.mature & np.isnan(label), self.cases.dates + self._mature_after * ONE_DAY, date
            )
            label = np.where(self.mature, np.nan_to_num(label), label)
        sampled = proved & self._is_fair(np.where(self.mature, np.nan, truth), part=~self.mature)
        fair = self.mature | sampled | self._fair_verdicts
        if not np.isnan(label[self.cases.chosen]).any():
            fair |= self.cases.chosen
        final = sampled if self._mature_after is None else self.mature
        return ReportedLabels(label, date, fair, final, verdict, proved)

    @cached_property
    def losses(self) -> Floats:
        """The money really lost, and NaN where that is not known.

        Once the labels state any loss, a negative has none, nor has a mature case that they omit.
        """
        losses, files = np.full(len(self.cases.ids), np.nan), self.reports.labels
        if not files or not len(rows := pd.concat(files, ignore_index=True).dropna(subset="loss")):
            return losses
        rows = rows.drop_duplicates(["id", "loss"])
        for _, row in rows[rows["id"].duplicated()].iterrows():
            raise InputError(
                f"{_place(row)}: {quoted(row['id'])} has a second loss. Give one total."
            )
        losses[(self.labels.label == 0) | (self.mature & ~self.labels.proved)] = 0
        at = self.cases.ids.get_indexer(rows["id"])
        has_come = (at >= 0) & ~(_label_dates(rows) > self.reports.as_of)
        losses[at[has_come]] = rows["loss"][has_come]
        return losses

    @cached_property
    def classes(self) -> Ints:
        """As `History.classes`. What proved true wins over a verdict."""
        labels, classes = self.labels, np.full(len(self.cases.ids), NO_CLASS)
        for files, counts in (self.reports.outcomes, True), (self.reports.labels, labels.proved):
            for rows in (rows[rows["class"] != NO_CLASS] for rows in files):
                at = self.cases.ids.get_indexer(rows["id"])
                kept = (at >= 0) & np.append((labels.label == 1) & counts, False)[at]
                classes[at[kept]] = rows["class"][kept]
        return classes

    @cached_property
    def vouched(self) -> Bools:
        """The outcomes speak of it, so if it was queued, its review counts as made."""
        vouched = self.mature & (self.reports.only_list_positives and not self.has_label_files)
        for label, _ in self._outcomes:
            if not self._are_labels(label):
                vouched |= ~np.isnan(label)
        return vouched

    @cached_property
    def has_label_files(self) -> bool:
        """Whether a file of outcomes holds labels, which come whether or not a review was made."""
        return any(self._are_labels(each.label) for each in self._outcomes)

    def _are_labels(self, label: Floats) -> bool:
        """On the days that it covers, it knows most of the cases that no analyst was given."""
        known, passed = ~np.isnan(label), ~self.cases.chosen
        if (dates := self.cases.dates) is not None:
            passed &= np.isin(dates, np.unique(dates[known]))
        return bool(2 * known[passed].sum() > passed.sum())

    @cached_property
    def vouched_for_being_positive(self) -> Bools:
        return ~np.isnan(self._verdicts) & ~self._fair_verdicts

    @cached_property
    def strays(self) -> bool:
        """Whether any outcome is of a case that nobody queued or reviewed."""
        return not np.isnan(self._verdicts[~self.cases.chosen]).all()

    @property
    def lacks_labels(self) -> bool:
        """Whether cases are old enough to be final, but no labels came to make them so."""
        return bool(self._is_old.any() and not self.mature.any())

    @cached_property
    def _outcomes(self) -> list[_Source]:
        return [self._source(rows) for rows in self.reports.outcomes]

    @cached_property
    def _verdicts(self) -> Floats:
        blank = np.full(len(self.cases.ids), np.nan)
        return np.asarray(np.fmax.reduce([blank, *(each.label for each in self._outcomes)]))

    @property
    def _verdict_dates(self) -> Dates:
        blank = np.full(len(self.cases.ids), NO_DATE)
        return np.asarray(np.fmin.reduce([blank, *(each.date for each in self._outcomes)]))

    @cached_property
    def _fair_verdicts(self) -> Bools:
        fair = np.zeros(len(self.cases.ids), dtype=bool)
        for rows, (label, _) in zip(self.reports.outcomes, self._outcomes, strict=True):
            known = ~np.isnan(label)
            are_named = (_has_verdict(rows) | (rows["done"] == 1))[rows["label"].notna()].all()
            if known[~self.cases.chosen].any():
                fair |= known & self._is_fair(label, part=np.ones(len(label), dtype=bool))
            elif (label == 0).any() or (are_named and known.sum() < _FEW):
                fair |= known
        return fair

    @cached_property
    def _truth(self) -> _Source:
        files = self.reports.labels
        if not files:
            size = len(self.cases.ids)
            return _Source(np.full(size, np.nan), np.full(size, NO_DATE))
        label, date = self._source(pd.concat(files, ignore_index=True))
        if (dates := self.cases.dates) is not None and len(dates):
            as_of = self.reports.as_of
            timing = Timing(as_of, as_of, date, self._mature_after)
            seen = timing.arrived(label, dates, zeros_are_verdicts=False).labels
            label = np.where(seen == label, label, np.nan)
        return _Source(label, date)

    @property
    def _mature_after(self) -> int | None:
        return self.reports.period.scenario.labels.mature_after

    @cached_property
    def _is_old(self) -> Bools:
        if self._mature_after is None or self.cases.dates is None:
            return np.zeros(len(self.cases.ids), dtype=bool)
        return np.asarray(self.cases.dates + self._mature_after * ONE_DAY <= self.reports.as_of)

    @cached_property
    def mature(self) -> Bools:
        """Silence means a negative only where some file would have listed a positive."""
        is_listed = self.reports.labels or self.reports.only_list_positives
        return self._is_old & bool(is_listed or not np.isnan(self._verdicts).any())

    def _source(self, rows: pd.DataFrame) -> _Source:
        rows = rows[rows["label"].notna()]
        at = self.cases.ids.get_indexer(rows["id"])
        rows, at = rows[at >= 0], at[at >= 0]
        label, date = np.full(len(self.cases.ids), np.nan), np.full(len(self.cases.ids), NO_DATE)
        label[at], dates = rows["label"], _label_dates(rows)
        np.fmin.at(date, at[~np.isnat(dates)], dates[~np.isnat(dates)])
        if self.cases.dates is not None:
            for _, row in rows[dates < self.cases.dates[at]].iterrows():
                raise InputError(
                    f"{_place(row)}: the label of {quoted(row['id'])} is dated before its case. "
                    "Correct the date, or leave it blank."
                )
        label[date > self.reports.as_of] = np.nan
        return _Source(label, date)

    def _is_fair(self, label: Floats, part: Bools) -> Bools:
        """Which labels of a source that may hold chargebacks are a fair sample of this `part`."""
        known, chosen = ~np.isnan(label), self.cases.chosen
        if known[part].all():
            return known
        if not (label == 0).any():
            return np.zeros(len(label), dtype=bool)
        dates = None if self.cases.dates is None else self.cases.dates[part]
        fair = np.zeros(len(label), dtype=bool)
        read = known_labels(label[part], None, None, dates, self.cases.risk[part], [])
        fair[part] = read.in_sample
        # Positives alone outside the queues show that blanks inside them hide negatives too.
        has_chargebacks = known[~chosen].any() and not (label[~chosen] == 0).any()
        return fair & (chosen & known[part & chosen].all() if has_chargebacks else True)


def _has_verdict(rows: pd.DataFrame) -> pd.Series:
    return rows["label"].notna() & (rows["analyst"] != "")


def _label_dates(rows: pd.DataFrame) -> Dates:
    return rows["label_date"].to_numpy().astype("datetime64[D]")


def _check_labels(rows: pd.DataFrame, name: str) -> None:
    known = rows.dropna(subset="label").drop_duplicates(["id", "label", "class"])
    or_else = f", or give what proved true with {parameter('labels')}" * (name == "outcomes")
    for _, clash in known[known["id"].duplicated()].iterrows():
        earlier = known[known["id"] == clash["id"]].iloc[0]
        raise InputError(
            f"{_place(clash)}: the outcome of {quoted(clash['id'])} differs from that in "
            f"{_place(earlier)}. Correct one of them{or_else}."
        )


def _check_analysts(rows: pd.DataFrame, period: Period) -> None:
    if not all(run.day.roster.is_named for run in period.runs):
        return
    known = {"", *map(str.casefold, period.analysts)}
    for _, row in rows.drop_duplicates("analyst").iterrows():
        if row["analyst"].casefold() not in known:
            raise InputError(
                f"{_place(row)}, column 'analyst': {quoted(row['analyst'])} is not an analyst of "
                f"these runs. {suggest(row['analyst'], period.analysts)}"
            )


def _place(row: pd.Series) -> str:
    return f"{row['source']}, row {row['row']}"
