"""What a scan of the thresholds finds."""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import pandas as pd

from planner.capacity.workload import DailyCapacity, Fit
from planner.commands.result import Result
from planner.commands.thresholds.question import Objective
from planner.commands.thresholds.stops import SliderStops
from planner.core.summary import HIDDEN, IF_SET, INLINE, TABLE, frame, keyed

DAYS_A_YEAR = 365


class Estimate(NamedTuple):
    """A figure with its 95% interval, which also spans whatever unknown outcomes could make it."""

    value: float | None
    """None where unknown outcomes leave only the range."""
    low: float
    high: float

    def times(self, factor: float) -> Self:
        value = None if self.value is None else factor * self.value
        return type(self)(value, factor * self.low, factor * self.high)


@dataclass(frozen=True)
class Projection:
    """What a cut-off comes to in a day. The summary has each figure for a year too."""

    alerts: Estimate
    caught: Estimate
    cost: Estimate | None = None
    saving: Estimate | None = None

    @property
    def by_name(self) -> dict[str, Estimate]:
        return {name: figure for name, figure in vars(self).items() if figure}

    def times(self, factor: float) -> Self:
        return type(self)(**{name: each.times(factor) for name, each in self.by_name.items()})

    def resolved(self) -> dict[str, float | None]:
        return {
            f"{name}_per_{period}{suffix}": value
            for name, figure in self.by_name.items()
            for period, days in (("day", 1), ("year", DAYS_A_YEAR))
            for suffix, value in zip(("", "_low", "_high"), figure.times(days), strict=True)
        }


@dataclass(frozen=True, kw_only=True)
class Cutoff:
    """One threshold's figures. A ratio of nothing is None, as is what the labels leave open."""

    threshold: float | None = None
    """None flags nothing."""
    flagged: float
    tp: float | None
    fp: float | None
    fn: float | None
    tn: float | None
    precision: float | None
    recall: float | None
    fpr: float | None
    fnr: float | None
    f1: float | None
    f2: float | None
    f_beta: Mapping[str, float | None] = field(default_factory=dict, metadata=INLINE)
    """The other F-scores asked for, under names such as `f0.5`."""
    cost: float | None = None
    """The file's total, with the flagged cases reviewed and the rest passed."""
    miss_cost: float | None = None
    review_cost: float | None = None
    false_alarm_cost: float | None = None
    share_saved: float | None = None
    """Of the cost of flagging nothing."""
    saving: float | None = field(default=None, metadata=IF_SET)
    """Against flagging nothing."""
    minutes: float | None = field(default=None, metadata=IF_SET)
    """Handling minutes at speed 1."""
    minutes_per_day: float | None = field(default=None, metadata=IF_SET)
    alerts_per_day: float | None = field(default=None, metadata=IF_SET)
    reviews_per_day: float | None = field(default=None, metadata=IF_SET)
    """Under rules: the alerts that they allow, and the cases that they require."""
    plausible: bool | None = field(default=None, metadata=IF_SET)
    """Whether the labels cannot tell its cost from that of the cheapest."""
    feasible: bool | None = field(default=None, metadata=IF_SET)
    precision_low: float | None = None
    precision_high: float | None = None
    recall_low: float | None = None
    recall_high: float | None = None
    cost_low: float | None = field(default=None, metadata=IF_SET)
    """Where outcomes are unknown, the cost if they all fall the best way."""
    cost_high: float | None = field(default=None, metadata=IF_SET)
    over_best: float | None = field(default=None, metadata=IF_SET)
    """Its cost less that of the cheapest."""
    a_day: Projection | None = field(default=None, metadata=INLINE)
    """At the `volume` asked for."""


@dataclass(frozen=True, kw_only=True)
class ModelCutoff(Cutoff):
    """One of several scores."""

    basis: str
    """`own_best` or `equal_volume`."""
    score: str
    roc_auc: float | None
    average_precision: float | None


@dataclass(frozen=True)
class Overlap:
    """The cases that two scores flag."""

    basis: str
    score: str
    other: str
    both: int
    only_score: int
    only_other: int
    jaccard: float | None


@dataclass(frozen=True)
class Band:
    """The thresholds whose cost cannot be told from the cheapest. None flags nothing."""

    low: float | None
    high: float | None


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    """What the cheapest cut-off costs on cases that had no part in choosing it."""

    method: Literal["later_days", "cross_validation"]
    start: datetime.date | None = field(default=None, metadata=keyed("from") | IF_SET)
    threshold: float | None = None
    """The one tuned on the days before `start`."""
    folds: int | None = field(default=None, metadata=IF_SET)
    cost: float
    flag_nothing_cost: float
    in_sample_cost: float
    """Of the best cut-off in hindsight, on the same cases."""
    share_saved: float | None = field(init=False)

    def __post_init__(self) -> None:
        passing = self.flag_nothing_cost
        object.__setattr__(self, "share_saved", 1 - self.cost / passing if passing else None)


@dataclass(frozen=True)
class BaseRateShift:
    """The best cut-off at the file's own base rate: there, and if it is kept at the new one."""

    observed_base_rate: float | None
    before: Cutoff
    kept: Cutoff


@dataclass(frozen=True)
class Floors:
    """The least recall and precision asked for."""

    recall: float | None = None
    precision: float | None = None


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ThresholdsResult(Result):
    """What each cut-off catches and costs. A choice that the labels cannot support is None."""

    best: Cutoff | None
    """The cheapest."""
    best_feasible: Cutoff | None = None
    """The cheapest that the team can work."""
    f1: Cutoff | None = None
    f2: Cutoff | None = None
    f_beta: Mapping[str, Cutoff | None] = field(default_factory=dict, metadata=INLINE)
    """The best of each other F-score asked for, under names such as `f0.5`."""
    min_recall: Cutoff | None = None
    """The cheapest that meets the floor on recall."""
    min_precision: Cutoff | None = None
    both_floors: Cutoff | None = None
    crossing: Cutoff | None = None
    """Where the false positive and false negative rates are closest."""
    flag_nothing: Cutoff | None = None
    flag_everything: Cutoff | None = None
    at: Sequence[Cutoff] = ()
    """The thresholds asked for, or else those in use."""
    in_use: Sequence[Cutoff] = ()
    at_break_even: Cutoff | None = field(default=None, metadata=IF_SET)
    """`analytic_threshold` as a threshold, where the scores could be probabilities."""
    cases: int | None = None
    """None where there was no file."""
    positives: int = 0
    negatives: int = 0
    unlabelled: int = 0
    """Cases with no label that could be used."""
    representative: bool = True
    """Whether the labels speak for every case. If not, some figures are only ranges."""
    lower_is_riskier: bool = False
    distinct_scores: int = 0
    days: int = 0
    base_rate: float | None = None
    volume: float | None
    fit: Fit = 1.0
    fit_meaning: str = ""
    """What it takes to be feasible, in words."""
    capacity: DailyCapacity | None = None
    floors: Floors = Floors()
    betas: Sequence[float]
    roc_auc: float | None = None
    average_precision: float | None = None
    constant_costs: bool
    """Whether every case has the same costs."""
    analytic_threshold: float | None
    """Under constant costs, the probability above which a review pays."""
    band: Band | None = None
    held_out: HeldOut | None = None
    base_rate_shift: BaseRateShift | None = None
    objective: Objective = "cost"
    """What picked each model's own cut-off."""
    by_model: Sequence[ModelCutoff] | None = field(default=None, metadata=keyed("models") | IF_SET)
    overlaps: Sequence[Overlap] | None = field(default=None, metadata=keyed("overlap") | IF_SET)
    operating_points: Sequence[Cutoff] = field(metadata=keyed("counts"))
    """One for each confusion matrix given."""
    notes: Sequence[str] = ()
    cutoffs: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """The cut-offs above, as a table."""
    scan: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Every cut-off."""
    stops: SliderStops | None = field(default=None, metadata=HIDDEN)
    models: pd.DataFrame | None = field(init=False, metadata=TABLE)
    """`by_model`, as a table."""
    overlap: pd.DataFrame | None = field(init=False, metadata=TABLE)
    """`overlaps`, as a table."""
    counts: pd.DataFrame | None = field(init=False, metadata=TABLE)
    """`operating_points`, as a table."""

    def __post_init__(self) -> None:
        rows = {"models": self.by_model, "overlap": self.overlaps, "counts": self.operating_points}
        for name, own in rows.items():
            object.__setattr__(self, name, as_table(own) if own else None)


def as_table(rows: Sequence[Cutoff | Overlap]) -> pd.DataFrame:
    """With names first, and NaN for None."""
    table = frame(rows)
    names = [column for column in ("basis", "score", "other") if column in table]
    return table[names].join(table.drop(columns=names).apply(pd.to_numeric))
