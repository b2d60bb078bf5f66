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
    minutes, cases = _team_capacity(model)
    effort = np.broadcast_to(least_effort(model), count)
    gainful = np.flatnonzero(model.ceiling > 0)
    usual_share = max(effort[gainful].sum() / max(len(gainful), 1) / minutes, 1 / cases, 1 / count)
    wanted = round(_SURPLUS / usual_share) + _AT_LEAST

    def share(items: Ints) -> Floats:
        return effort[items] / minutes + (1 / cases + 1e-3 * usual_share)

    rates = model.ceiling[gainful] / share(gainful)
    best = largest(rates, wanted)
    break_even = rates[best].min() if wanted < len(gainful) else 0.0
    chosen = rows.required > 0
    chosen[gainful[best]] = True
    for slot, row in zip(rows.slots, rows.row_at.min(axis=1), strict=True):
        if slot.counts is None or not slot.shared:
            continue
        if slot.sign < 0:
            items = np.flatnonzero(slot.counts)
            profit = model.ceiling[items] - _SURPLUS * break_even * share(items)
            chosen[items[largest(profit, round(-2 * rows.room[row]) + 20)]] = True
        else:
            others = np.flatnonzero(slot.counts[gainful] == 0)
            chosen[
                gainful[others[largest(rates[others], wanted - round(_SURPLUS * rows.room[row]))]]
            ] = True
    return np.flatnonzero(chosen)


def least_effort(model: Model) -> Floats:
    """(items,) or (1,)"""
    efforts = model.effort.rows
    return efforts[0] if len(efforts) == 1 else efforts.min(axis=0)


def largest(values: Floats, most: int) -> Ints:
    """The positions of the `most` largest values, ascending. Ties go to the earlier."""
    if most >= len(values) or most <= 0:
        return np.arange(len(values) if most > 0 else 0)
    cut = np.partition(values, -most)[-most]
    keep = values > cut
    keep[np.flatnonzero(values == cut)[: most - np.count_nonzero(keep)]] = True
    return np.flatnonzero(keep)


def _team_capacity(model: Model) -> tuple[float, float]:
    """Roughly the effort and the cases that the whole team can take. Each is at least 1."""
    own = {unit: np.full(len(model.speed), math.inf) for unit in ("minutes", "cases")}
    team = {"minutes": math.inf, "cases": math.inf}
    for limit in model.limits:
        if limit.analyst is not None:
            own[limit.unit][limit.analyst] = limit.upper
        elif limit.kind == "capacity":
            team[limit.unit] = limit.upper
    own["minutes"][own["cases"] == 0] = own["cases"][own["minutes"] == 0] = 0  # Not on shift.
    minutes = min(own["minutes"] @ model.speed, team["minutes"] * model.speed.max())
    cases = min(own["cases"].sum(), team["cases"])
    return max(float(minutes), 1.0), max(float(cases), 1.0)
