"""How full each analyst and each limit is, and why any time is left idle."""

import math

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.core.evaluation import Evaluation
from planner.core.findings import Summary
from planner.policies.options import as_model
from planner.solver.model import Model

LIMIT_COLUMNS = ["name", "kind", "unit", "lower", "upper", "use", "shortfall", "price", "binding"]


def limit_rows(evaluation: Evaluation, prices: Floats | None = None) -> list[Summary]:
    """A price is the saving from one more minute or case. A rule that costs money has a minus."""
    rows = []
    for position, (limit, use) in enumerate(evaluation.uses):
        # While a rule is short, prices hold the penalty that puts rules first, and are not money.
        unpriced = prices is None or evaluation.shortfall or limit.demands_all or not limit.upper
        price = None if prices is None or unpriced else float(prices[position])
        reached = 0 < limit.upper <= use
        values = (
            limit.name,
            limit.kind,
            limit.unit,
            limit.lower,
            _finite(limit.upper),
            use,
            int(limit.shortfall(use)),
            price,
            bool(price or reached),
        )
        rows.append(dict(zip(LIMIT_COLUMNS, values, strict=True)))
    return rows


def analyst_rows(evaluation: Evaluation, worth_reviewing: Bools) -> list[Summary]:
    """`worth_reviewing` marks the cases on which some analyst would gain."""
    problem = evaluation.problem
    shifts = problem.team.roster.shifts
    reviews, minutes, saving = (
        np.bincount(evaluation.analysts, weights, len(shifts)).tolist()
        for weights in (None, evaluation.minutes, evaluation.expected_savings[evaluation.reviewed])
    )
    left_out = worth_reviewing & ~evaluation.plan.is_reviewed
    left_out = problem.items.combine(np.logical_and, left_out)
    model = as_model(problem)
    rows = []
    for analyst, shift in enumerate(shifts):
        room = {"minutes": math.inf, "cases": math.inf}
        upper = dict(room)
        for limit, use in evaluation.uses:
            is_own = limit.analyst == analyst or (len(shifts) == 1 and limit.kind == "capacity")
            if is_own and limit.upper < upper[limit.unit]:
                upper[limit.unit], room[limit.unit] = limit.upper, limit.allowed - use
        shares = [minutes[analyst] / upper["minutes"] if upper["minutes"] else 0.0]
        shares += [reviews[analyst] / upper["cases"] if upper["cases"] else 0.0]
        rows.append(
            {
                "analyst": shift.name,
                "reviews": reviews[analyst],
                "minutes": float(minutes[analyst]),
                "expected_saving": float(saving[analyst]),
                "case_limit": _finite(upper["cases"]),
                "minute_limit": _finite(upper["minutes"]),
                "load": max(shares) if 0 < min(upper.values()) < math.inf else None,
                "stops_because": _why_no_more(model, left_out, analyst, room)
                if shift.present
                else "not on shift",
            }
        )
    return rows


def _why_no_more(model: Model, left_out: Bools, analyst: int, room: dict[str, float]) -> str:
    if room["cases"] < 1:
        return "full"
    who, items = np.array([analyst]), np.flatnonzero(left_out)
    items = items[model.gain(who, items) > 0]
    if not len(items):
        return "nothing else is worth their review"
    if (model.minutes(who, items) > room["minutes"]).all():
        return "full"
    for limit in model.limits:
        if limit.analyst is None and limit.upper < math.inf:
            return "a team limit or a rule is reached"
    return "what is left is within the gap"


def _finite(limit: float) -> float | None:
    return limit if math.isfinite(limit) else None
