"""The figures that stand for a day and for a plan, under the same names in every result.

A result inherits from them, as in `Mine(**vars(DayFacts.of(day)), ...)`, or holds them.
"""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from planner.calibration import Calibrator
from planner.core.evaluation import Evaluation
from planner.policies.optimal import Optimum
from planner.replay.day import Day
from planner.solver.model import Status

if TYPE_CHECKING:
    from planner.replay.clock import Worked


@dataclass(frozen=True, kw_only=True)
class DayFacts:
    """The day that was planned."""

    date: datetime.date | None
    """None where the cases have no dates."""
    absent: Sequence[str]
    """The analysts and roles that were named as away."""
    calibration: Calibrator | None
    """What turned scores into probabilities. None where the scenario states them."""
    required_left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The ids of mandatory cases that were read and are not among the day's, by reason."""

    @staticmethod
    def of(day: Day) -> "DayFacts":
        return DayFacts(
            date=day.date,
            absent=day.absent,
            calibration=day.calibration,
            required_left_out=day.intake.required_left_out if day.intake else {},
        )


@dataclass(frozen=True, kw_only=True)
class Totals:
    """What a plan comes to."""

    expected_saving: float
    """Against passing every case."""
    reviews: int
    blocked: int
    shortfall: int
    """Reviews that the rules demand and the plan lacks."""

    @staticmethod
    def of_plan(evaluation: Evaluation) -> "Totals":
        return Totals(
            expected_saving=evaluation.expected_saving,
            reviews=len(evaluation.reviewed),
            blocked=int(evaluation.plan.blocked.sum()),
            shortfall=int(evaluation.shortfall),
        )


@dataclass(frozen=True, kw_only=True)
class ProvenTotals(Totals):
    """What a plan comes to, and how close to best it is proven to be."""

    status: Status | Literal["heuristic"]
    """Why the search stopped, or `heuristic` where a policy made the plan with no search."""
    saving_bound: float
    """No plan that comes as close to the rules has a higher objective."""
    gap: float
    """How far the objective is below the bound, as a share of the bound."""

    @staticmethod
    def of_optimum(optimum: Optimum) -> "ProvenTotals":
        return ProvenTotals(
            **vars(Totals.of_plan(optimum.evaluation)),
            status=optimum.status,
            saving_bound=optimum.bound,
            gap=optimum.gap,
        )


@dataclass(frozen=True, kw_only=True)
class LiveTotals(Totals):
    """What `live` comes to, over all the days that were replayed."""

    held: int
    expired: int
    in_time: float | None
    """The share of held cases that were reviewed. None where none was held."""

    @staticmethod
    def of_replay(worked: "Worked") -> "LiveTotals":
        return LiveTotals(
            expected_saving=worked.expected_saving,
            reviews=len(worked.reviews.arrival),
            blocked=int(worked.blocked.sum()),
            shortfall=int(worked.shortfall.sum()),
            held=int(worked.held.sum()),
            expired=int(worked.expired.sum()),
            in_time=worked.in_time,
        )
