"""Entropy smoothing (Nesterov, 2005): Newton steps that come close to the shadow prices cheaply.

The bound has a kink wherever an item's best choice changes. A soft maximum rounds the kinks off
over a `width` of gain. Each stage narrows the width and sets aside the choices that are by then
clear, so the later stages are nearly free. Nothing relies on the result but the time taken.
"""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from planner.core.arrays import Floats
from planner.solver.pricing.fixing import unfixed
from planner.solver.pricing.hessian import sampled_hessian
from planner.solver.shortlist import Prices, Shortlist, usual_size

_CLEAR = 10
"""Widths. A choice that loses this much has next to no share."""

_SETTLED = 0.2
"""Of the error that is tolerated: a step that gains less is the last at its width."""

_NARROWING = 3
_NARROWEST = 1e-5
_MOST_STEPS = 25


def smoothed_prices(
    options: Shortlist, guess: Prices, open_choices: int, tolerance: float, deadline: float
) -> tuple[Prices, float]:
    """Prices that leave about `open_choices` undecided, and the reduced cost that decides one.

    It stops sooner if smoothing costs no more than `tolerance`, as a share of the bound.
    """
    usual = usual_size(options.gain) or guess.penalty
    room, unit = options.rows.room, options.usual_use()
    width = usual / (100 if guess.of_row.any() else 3)
    enough = tolerance and tolerance * abs(_Point.at(options, room, guess, width).bound)
    point = _minimised(options, room, unit, guess, width, enough, deadline)
    if (dearest := (point.prices.of_row * unit * options.rows.sign).max(initial=0.0)) > 100 * usual:
        # Floors out of reach drive prices up to the penalty. Begin again on that scale.
        width = dearest / 10
        point = _minimised(options, room, unit, point.prices, width, enough, deadline)
    earlier, enough = point.prices.of_row, tolerance * abs(float(point.shares @ options.gain))
    while True:
        guess = point.prices
        if enough and _blur(options, point) <= enough:
            return guess, _CLEAR * width
        live, fixed, undecided = unfixed(options, guess, _CLEAR * width)
        if undecided <= open_choices or width < _NARROWEST * usual or time.monotonic() > deadline:
            return guess, _CLEAR * width
        if np.count_nonzero(live) < 0.7 * len(options):
            options, room = options.only(live), room - options.load(fixed)
        width /= _NARROWING
        # Prices drift in proportion to the width, so the last stage's move foretells the next.
        ahead = guess.of_row + (guess.of_row - earlier) / _NARROWING
        earlier, guess = guess.of_row, replace(guess, of_row=ahead)
        point = _minimised(options, room, unit, guess, width, enough, deadline)


def smoothed_shares(options: Shortlist, prices: Prices, close: float) -> Floats:
    """(options,) The fractional plan that goes with the result of `smoothed_prices`."""
    return _Point.at(options, options.rows.room, prices, close / _CLEAR).shares


def _blur(options: Shortlist, point: "_Point") -> float:
    """How far the smoothed shares fall below the bound at their prices."""
    reduced_cost, left_out_cost = options.reduced_costs(point.prices)
    left_out = np.maximum(1 - options.by_item(point.shares), 0.0)
    return float(point.shares @ reduced_cost + left_out @ left_out_cost)


@dataclass(frozen=True)
class _Point:
    prices: Prices
    bound: float
    shares: Floats
    """(options,)"""

    @classmethod
    def at(cls, options: Shortlist, room: Floats, prices: Prices, width: float) -> "_Point":
        profit = options.gain - options.cost(prices.of_row)
        best = options.item_prices(profit, prices.penalty)
        # The floor keeps the arithmetic out of the slow range of subnormal numbers.
        odds = np.exp(np.maximum((profit - best[options.item]) / width, -40))
        left_odds = np.exp(np.maximum((-prices.penalty * options.required - best) / width, -40))
        total = options.by_item(odds) + left_odds
        bound = best.sum() + width * np.log(total).sum() + prices.of_row @ room
        return cls(prices, float(bound), odds / total[options.item])


def _minimised(
    options: Shortlist,
    room: Floats,
    unit: Floats,
    prices: Prices,
    width: float,
    enough: float,
    deadline: float,
) -> _Point:
    """Damped Newton steps: none moves a usual option's cost by much more than `reach` widths.

    They end when no price moves a width, or the bound moves by a small part of `enough`.
    """
    highest = np.where(options.rows.sign < 0, prices.penalty, math.inf)
    prices = replace(prices, of_row=np.clip(prices.of_row, 0.0, highest))
    point, reach, matrix = _Point.at(options, room, prices, width), 4.0, None
    for _ in range(_MOST_STEPS):
        if time.monotonic() > deadline:
            break
        price = point.prices.of_row
        if matrix is None:
            excess = options.load(point.shares) - room
            free = np.where(excess > 0, price < highest, price > 0)
            matrix = sampled_hessian(options, point.shares, free)[free][:, free]
        damping = (np.abs(excess) / reach + 1e-6 * unit) * unit
        step = np.zeros(len(price))
        step[free] = width * np.linalg.solve(matrix + np.diag(damping[free]), excess[free])
        moved = replace(prices, of_row=np.clip(price + step, 0.0, highest))
        step = moved.of_row - price
        if (np.abs(step) * unit).max(initial=0.0) < width * min(1.0, reach / 4):
            return replace(point, prices=moved)
        trial = _Point.at(options, room, moved, width)
        if trial.bound >= point.bound:
            reach /= 4
            continue
        if step @ excess < _SETTLED * enough * min(1.0, reach / 4):
            return trial
        point, reach, matrix = trial, reach * 2, None
    return point
