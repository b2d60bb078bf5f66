"""How full each analyst and each limit is, and why any time is left idle."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from planner.core.arrays import Bools, Floats, Ints, pick
from planner.core.escalation import booked_minutes, reserved_minutes
from planner.core.evaluation import Evaluation
from planner.core.limit import Limit
from planner.policies.modelling import as_model
from planner.solver.model import Model

_CHUNK = 2**12


@dataclass(frozen=True)
class LimitUse:
    """How much of a capacity, or of a rule, a plan uses."""

    name: str
    kind: Literal["capacity", "rule"]
    unit: Literal["minutes", "cases"]
    lower: float
    upper: float | None
    use: float
    shortfall: int
    """The reviews that it lacks to reach `lower`."""
    price: float | None
    """The saving from one more minute or case. A rule that costs money has a minus."""
    binding: bool
    """Whether it holds the plan back."""


@dataclass(frozen=True)
class AnalystLoad:
    """One analyst's day."""

    analyst: str
    reviews: int
    minutes: float
    expected_saving: float
    case_limit: float | None
    minute_limit: float | None
    load: float | None
    """The share of the tighter limit that is used. None without a limit, or off shift."""
    stops_because: str
    """Why they take no more."""
    reserved_minutes: float = 0.0
    """Their part of the time that their role keeps free for the escalations that it expects."""


def limit_rows(
    evaluation: Evaluation,
    prices: Floats | None = None,
    uses: list[tuple[Limit, float]] | None = None,
) -> list[LimitUse]:
    known = [None] * len(evaluation.uses) if prices is None else prices.tolist()
    # While a rule is short, prices hold the penalty that puts rules first, and are not money.
    in_money = not evaluation.shortfall
    return [
        _limit_row(limit, use, price, in_money)
        for (limit, use), price in zip(uses or evaluation.uses, known, strict=True)
    ]


def _limit_row(limit: Limit, use: float, price: float | None, in_money: bool) -> LimitUse:
    if limit.demands_all or not limit.upper:
        price = None
    return LimitUse(
        name=limit.name,
        kind=limit.kind,
        unit=limit.unit,
        lower=limit.lower,
        upper=_finite(limit.upper),
        use=use,
        shortfall=int(limit.shortfall(use)),
        price=price if in_money else None,
        binding=bool(price or 0 < limit.upper <= use) and not limit.shortfall(use),
    )


def analyst_rows(evaluation: Evaluation, worth_reviewing: Bools) -> list[AnalystLoad]:
    """`worth_reviewing` marks the cases on which some analyst would gain."""
    shifts = evaluation.problem.team.roster.shifts
    reviews, minutes, savings = (
        np.bincount(evaluation.analysts, weights, len(shifts)).tolist()
        for weights in (None, evaluation.minutes, evaluation.expected_savings[evaluation.reviewed])
    )
    idle, reserved = _Idle(evaluation, worth_reviewing), reserved_minutes(evaluation)
    booked, rows = booked_minutes(evaluation.problem), []
    for analyst, shift in enumerate(shifts):
        own = idle.own_limits[analyst]
        most = {
            unit: min((limit.upper for limit in own if limit.unit == unit), default=None)
            for unit in ("cases", "minutes")
        }
        loads = [idle.use[limit] / limit.upper for limit in own if limit.upper]
        rows.append(
            AnalystLoad(
                analyst=shift.name,
                reviews=reviews[analyst],
                minutes=float(minutes[analyst] + booked[analyst]),
                expected_saving=float(savings[analyst]),
                case_limit=most["cases"],
                minute_limit=most["minutes"],
                load=max(loads, default=None) if shift.present else None,
                stops_because=idle.reason(analyst) if shift.present else "not on shift",
                reserved_minutes=float(reserved[analyst]),
            )
        )
    return rows


@dataclass(frozen=True)
class _Idle:
    """Why each analyst takes no more of the worthwhile items that are left."""

    evaluation: Evaluation
    worth_reviewing: Bools

    def reason(self, analyst: int) -> str:
        own = self.own_limits[analyst]
        if any(self.use[limit] >= limit.upper for limit in own):
            return "full"
        items = self._within(own, analyst, self._short_enough(analyst))
        items = items[self._gains(analyst, items) > 0]
        if not len(items):
            return "nothing else fits" if self._gains_on_any(analyst) else "nothing else pays"
        for limit in self._shared_limits:
            if not len(items := self._within([limit], analyst, items)):
                is_kept = limit.role is not None and limit.covers(np.array(analyst))
                return "time is kept for escalations" if is_kept else f"{limit.name} is reached"
        if self.evaluation.plan.sample is not None:
            return "time is kept for the audit"
        return "another case would fit"

    @cached_property
    def use(self) -> dict[Limit, float]:
        return dict(self.evaluation.uses)

    @cached_property
    def own_limits(self) -> list[list[Limit]]:
        """By analyst. In a team of one, the team's capacity is theirs."""
        own: list[list[Limit]] = [[] for _ in range(len(self.evaluation.problem.team))]
        for limit in self.use:
            if limit.analyst is not None or (len(own) == 1 and limit.kind == "capacity"):
                own[limit.analyst or 0].append(limit)
        return own

    @cached_property
    def _shared_limits(self) -> list[Limit]:
        return [limit for limit in self.use if limit.analyst is None and limit.upper < math.inf]

    @cached_property
    def _model(self) -> Model:
        return as_model(self.evaluation.problem)

    @cached_property
    def _on_items(self) -> dict[Limit, Limit]:
        return dict(zip(self.use, self._model.limits, strict=True))

    @cached_property
    def _left_out(self) -> Ints:
        cases = self.worth_reviewing & ~self.evaluation.plan.is_reviewed
        return np.flatnonzero(self.evaluation.problem.items.combine(np.logical_and, cases))

    @cached_property
    def _least_effort(self) -> Floats:
        least = pick(self._model.effort.across(np.minimum), self._left_out)
        return np.broadcast_to(least, self._left_out.shape)

    def _short_enough(self, analyst: int) -> Ints:
        """A quick sieve of what is left out, which drops no item that fits."""
        timed = [limit for limit in self.own_limits[analyst] if limit.counts is None]
        minutes = min((limit.allowed - self.use[limit] for limit in timed), default=math.inf)
        return self._left_out[self._least_effort / self._model.speed[analyst] <= minutes]

    def _within(self, limits: list[Limit], analyst: int, items: Ints) -> Ints:
        """The items that these limits still have room for."""
        for limit in limits:
            who = np.array([analyst])
            needs = self._on_items[limit].needs(who, items, self._model.minutes(who, items))
            room = max(0.0, limit.allowed - self.use[limit])
            items = items[np.broadcast_to(needs <= room, items.shape)]
        return items

    def _gains(self, analyst: int, items: Ints) -> Floats:
        return self._model.gain(np.array([analyst]), items)

    def _gains_on_any(self, analyst: int) -> bool:
        items = self._left_out
        chunks = (items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))
        return any((self._gains(analyst, chunk) > 0).any() for chunk in chunks)


def _finite(limit: float) -> float | None:
    return limit if math.isfinite(limit) else None
