"""What a user may ask of the thresholds."""

import datetime
from dataclasses import dataclass
from typing import Literal, NamedTuple

from planner.capacity.workload import Fit

Objective = Literal["cost", "f1", "f2"]


class Counts(NamedTuple):
    tp: float
    fp: float
    fn: float
    tn: float


@dataclass(frozen=True)
class Question:
    at: tuple[float, ...] = ()
    min_recall: float | None = None
    min_precision: float | None = None
    betas: tuple[float, ...] = ()
    volume: float | None = None
    base_rate: float | None = None
    fit: Fit = 1.0
    date: datetime.date | None = None
    """Whose roster applies to a file without dates."""
    scores: tuple[str, ...] = ()
    objective: Objective | None = None
    counts: tuple[Counts, ...] = ()
