"""What the solver is given, and what it gives back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from planner.core import defaults
from planner.core.arrays import Floats, Grid, Ints
from planner.core.limit import Limit

Status = Literal["optimal", "within_gap", "stalled", "time_limit", "short"]
Solver = Literal["auto", "cbc", "highs"]

CLOSED_GAP = 1e-9
_CHECKED = 512
"""Options."""


@dataclass(frozen=True)
class GradedGain:
    """A model's `gain`, where analysts of one grade gain the same on any item that both may take.

    A large team has few grades, and is quicker to work with for knowing them.
    """

    grade: Ints
    """(analysts,) The position of the first analyst of the same grade."""
    if_eligible: Callable[[Ints, Ints], Floats]
    eligible: Grid

    def __call__(self, analysts: Ints, items: Ints) -> Floats:
        gains = np.empty(np.broadcast(analysts, items).shape)
        firsts, place = self.grades
        if np.shape(analysts)[1:] == (1,) and len(analysts) > len(firsts) and np.ndim(items) == 1:
            by_grade = np.broadcast_to(
                self.if_eligible(firsts[:, None], items), (len(firsts), len(items))
            )
            by_grade.take(place[analysts[:, 0]], axis=0, out=gains, mode="clip")
        else:
            gains[...] = self.if_eligible(analysts, items)
        return np.where(self.eligible.at(analysts, items), gains, -math.inf)

    @cached_property
    def grades(self) -> tuple[Ints, Ints]:
        """The first analyst of each grade, and each analyst's place in that list."""
        return np.unique(self.grade, return_inverse=True)


@dataclass(frozen=True)
class Model:
    """Give each item to at most one analyst: least total shortfall first, then most gain.

    An option is an item with an analyst. There may be fifty million, so gains are computed on
    request. Ties go to the earlier item.
    """

    gain: Callable[[Ints, Ints], Floats]
    """`gain(analysts, items)`, broadcast together; -inf where the analyst may not take the item."""
    ceiling: Floats
    """(items,) No analyst gains more on the item. It is finite or -inf."""
    eligible: Grid
    """True where `gain` is finite."""
    effort: Grid
    """Minutes at speed 1, in the input's own units. Zero where the input gives no times."""
    speed: Floats
    """(analysts,) There is at least one."""
    limits: tuple[Limit, ...]
    base: float = 0.0
    """What is saved with no item taken. The reported gap is on `base + gain`."""

    @cached_property
    def least_effort(self) -> Floats:
        """(items,) or (1,) Over the analysts."""
        return self.effort.across(np.minimum)

    @cached_property
    def graded(self) -> GradedGain:
        """Where nothing is known of `gain`, each analyst is a grade of their own."""
        if isinstance(self.gain, GradedGain):
            return self.gain
        return GradedGain(np.arange(len(self.speed)), self.gain, self.eligible)

    @cached_property
    def kinds(self) -> Ints:
        """(analysts,) Equal for those who differ in nothing but speed and limits."""
        skills, times = self.eligible, self.effort
        kind = self.graded.grade * len(skills.rows) + skills.row_of
        return kind * len(times.rows) + times.row_of

    def check_ceiling(self) -> None:
        """Spot-check it. Items are set aside by their ceiling, so a low one proves a poor plan."""
        analysts = np.arange(len(self.speed))[:, None]
        items = np.arange(0, len(self.ceiling), 1 + len(self.ceiling) * len(analysts) // _CHECKED)
        best = np.max(self.gain(analysts, items), axis=0)
        rounding = 1e-6 * np.abs(best).max(initial=0.0, where=np.isfinite(best))
        for item in items[best > self.ceiling[items] + rounding]:
            raise ValueError(f"Item {item} can gain more than its ceiling, {self.ceiling[item]}.")

    def gaining(self, gains: Floats) -> Self:
        """The model in which each item gains this, whoever takes it."""
        gain = GradedGain(np.zeros(len(self.speed), np.intp), lambda _, i: gains[i], self.eligible)
        ceiling = np.where(self.ceiling > -math.inf, gains, -math.inf)
        return replace(self, gain=gain, ceiling=ceiling, base=0.0)

    def minutes(self, analysts: Ints, items: Ints) -> Floats:
        return self.effort.at(analysts, items) / self.speed[analysts]


@dataclass(frozen=True)
class Settings:
    gap: float = defaults.GAP
    time_limit: float | None = None
    """Seconds. None: the default deadline, and a search that stalls gives up before it."""
    solver: Solver = "auto"
    progress: Callable[[float, float], None] | None = None
    """Called now and then with the best saving so far and its bound."""
    interruptible: bool = False
    """Whether Ctrl-C ends only this solve, with its best plan. If not, it is raised again."""
    until: float = math.inf
    """A deadline that may come before the time limit, where several solves share that."""
    all_or_nothing: bool = False
    """Whether to stop as `short`, with any plan, once it is proven that some floor must fail."""
    closing_gap: float = 0.0
    """Closing, the costly last step, stops at this wider gap, unless a time limit is set."""

    def deadline_from_now(self) -> float:
        """On the clock of `time.monotonic`."""
        seconds = defaults.TIME_LIMIT if self.time_limit is None else self.time_limit
        return min(time.monotonic() + seconds, self.until)


@dataclass(frozen=True)
class Solution:
    """The best assignment that was found, with the proof of how good it is."""

    analyst_of: Ints
    """(items,) NOBODY where the item is not taken. No upper limit is broken."""
    gain: float
    bound: float
    """Proven: no choice that falls no further short than this one gains more."""
    status: Status
    prices: Floats
    """(limits,) Gain for one more unit of use. Negative where a lower limit binds."""
    interrupted: bool = False
    """Ctrl-C ended the search."""
    cut_short: bool = False
    """That or the deadline did."""
    cannot_meet_floors: bool = False
    """Proven: every plan misses a lower limit."""

    @classmethod
    def unproven(cls, analyst_of: Ints) -> Self:
        """A plan to start from, of which nothing is known."""
        return cls(analyst_of, 0.0, math.inf, "stalled", prices=np.zeros(0))

    @property
    def gap(self) -> float:
        """How far the gain may be from the best, as a share."""
        return relative_gap(self.gain, self.bound)


def relative_gap(value: float, bound: float) -> float:
    scale = max(abs(value), abs(bound))
    return (bound - value) / scale if scale else 0.0
