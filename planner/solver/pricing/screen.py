"""Step 2. Guess, before there are prices, which items a good plan draws from."""

import math

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.model import Model
from planner.solver.rows import Rows

_SURPLUS = 1.6
"""Items kept for each one that capacity has room for."""

_AT_LEAST = 200


def screen(model: Model, rows: Rows) -> Ints:
    """The items with most gain for the capacity they use, and those that floors are likely to need.

    A poor guess costs time and nothing else: pricing finds whatever is missed.
    """
    count = len(model.ceiling)
    if count <= _AT_LEAST:
        return np.arange(count)
    effort = np.broadcast_to(model.least_effort, count)
    gainful = np.flatnonzero(model.ceiling > 0)
    usual_effort = float(effort[gainful].sum()) / max(len(gainful), 1) or 1.0
    reviews, by_time = _likely_reviews(model, usual_effort)
    wanted = round(_SURPLUS * min(reviews, count)) + _AT_LEAST

    def share(items: Ints) -> Floats:
        """Of capacity, where a usual item takes about 1. It is never zero."""
        return effort[items] * (by_time / usual_effort) + (1.001 - by_time)

    rates = model.ceiling[gainful] / share(gainful)
    best = largest(rates, wanted)
    break_even = rates[best].min() if wanted < len(gainful) else 0.0
    chosen = rows.required > 0
    chosen[gainful[best]] = True
    for position, room in zip(rows.limit.tolist(), rows.room.tolist(), strict=True):
        limit = model.limits[position]
        if limit.counts is None or limit.analyst is not None or limit.pool:
            continue
        if room < 0:
            items = limit.counted
            profit = model.ceiling[items] - _SURPLUS * break_even * share(items)
            chosen[items[largest(profit, round(-2 * room) + 5)]] = True
        elif np.count_nonzero(limit.counts[gainful[best]]) - _SURPLUS * room > wanted / 20:
            # What a cap turns away has to be made up from the items that it does not count.
            others = np.flatnonzero(limit.counts[gainful] == 0)
            rest = wanted - round(_SURPLUS * room)
            chosen[gainful[others[largest(rates[others], rest)]]] = True
    return np.flatnonzero(chosen)


def largest(values: Floats, most: int) -> Ints:
    """The positions of the `most` largest values, ascending. Ties go to the earlier."""
    if most >= len(values) or most <= 0:
        return np.arange(len(values) if most > 0 else 0)
    cut = np.partition(values, -most)[-most]
    keep = values > cut
    keep[np.flatnonzero(values == cut)[: most - np.count_nonzero(keep)]] = True
    return np.flatnonzero(keep)


def _likely_reviews(model: Model, usual_effort: float) -> tuple[float, float]:
    """About how many items fit, and the part of those that time limits and not a count."""
    speed = np.append(model.speed, model.speed.max())
    room = {unit: np.full(len(speed), math.inf) for unit in ("minutes", "cases")}
    for limit in model.limits:
        if limit.kind == "capacity" and limit.role is None:
            room[limit.unit][-1 if limit.analyst is None else limit.analyst] = limit.upper
    in_time = room["minutes"] * speed / usual_effort
    reviews, timed = np.minimum(in_time, room["cases"]), in_time < room["cases"]
    own = float(reviews[:-1].sum())
    if reviews[-1] <= own:
        return float(reviews[-1]), float(timed[-1])
    return own, float(reviews[:-1] @ timed[:-1]) / (own or 1.0)
