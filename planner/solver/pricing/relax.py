"""Step 3. The linear relaxation and its shadow prices, by column generation (Dantzig and Wolfe).

Solve it on a shortlist of options, price all the others, add those that pay, and repeat.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.model import Model
from planner.solver.pricing.fixing import is_overturned, unfixed
from planner.solver.pricing.interior import solve_relaxation
from planner.solver.pricing.near import MOST_OPTIONS, near_options
from planner.solver.pricing.scan import scan
from planner.solver.pricing.smooth import smoothed_prices, smoothed_shares
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices, Shortlist

_EXACT = 1e-10
_MOST_ROUNDS, _IDLE_ROUNDS = 20, 4

_FIRST_MISS = 0.02
"""About the share of the bound that a first shortlist misses."""

_MANY_ROWS, _MANY_OPTIONS = 100, 100_000
"""Past either, exact prices cost far more than nearly exact ones."""

_FEW_CHOICES = 400
"""Fewer take hardly less time to solve."""


@dataclass(frozen=True)
class Relaxation:
    prices: Prices
    bound: float
    """On `gain - penalty * shortfall`, over all plans."""
    options: Shortlist
    """The options that pay or nearly pay, and perhaps others."""
    shares: Floats
    """(options,) The best fractional plan."""

    @property
    def shortfall(self) -> float:
        options = self.options
        return options.shortfall(options.load(self.shares), options.by_item(self.shares))

    def bound_at(self, shortfall: float) -> float:
        """On the gain of all plans that fall no further short."""
        return self.bound + self.prices.penalty * shortfall


def relax(
    model: Model,
    rows: Rows,
    items: Ints,
    guess: Prices,
    gap: float,
    deadline: float,
    between_rounds: Callable[[Relaxation], None] = lambda _: None,
    *,
    exact: bool = True,
) -> Relaxation:
    """`items` are a first guess at those that matter. The guessed prices may all be zero.

    For a large model, or unless `exact`, the result only comes well within `gap`.
    """
    has_many_options = len(items) * len(model.speed) > _MANY_OPTIONS
    is_large = len(rows.room) > _MANY_ROWS or (has_many_options and not aims_at_optimum(rows))
    tolerance = max(_EXACT, gap / 4 if is_large or not exact else 0.0)
    most = 2 * len(items) + 1000
    options = Shortlist.of(model, rows, *near_options(model, rows, guess, items, 0.05, deadline))
    rounds: list[Relaxation] = []
    missed = _FIRST_MISS
    while len(rounds) < _MOST_ROUNDS:
        # There is no use in pricing a shortlist much more exactly than it was drawn up.
        rough = max(tolerance, missed / 10) if tolerance > _EXACT else 0.0
        prices, shares = _solve_shortlist(options, guess, rough, deadline)
        found = scan(model, rows, prices, deadline)
        rounds.append(Relaxation(prices, found.bound, options, shares))
        missed = _missed(rounds[-1])
        if missed <= tolerance and rough > tolerance:
            between_rounds(rounds[-1])
            prices, shares = _solve_shortlist(options, prices, tolerance, deadline)
            found = scan(model, rows, prices, deadline)
            rounds.append(Relaxation(prices, found.bound, options, shares))
            missed = _missed(rounds[-1])
        if missed <= tolerance:
            return rounds[-1]
        if time.monotonic() > deadline or (tolerance > _EXACT and _goes_in_circles(rounds)):
            break
        between_rounds(rounds[-1])
        if len(options) > MOST_OPTIONS // 2:
            options = options.only(shares > 1e-6)
        most *= 2
        better = near_options(model, rows, prices, found.best(most), missed, deadline)
        options, guess = options.including(model, *better), prices
    return min(rounds, key=lambda found: found.bound)


def aims_at_optimum(rows: Rows) -> bool:
    """Where a few limits count every review alike, exact prices all but give the best plan."""
    alike = all(slot.counts is not None and (slot.counts == 1).all() for slot in rows.slots)
    return alike and len(rows.room) <= _MANY_ROWS


def _goes_in_circles(rounds: list[Relaxation]) -> bool:
    """Where many options tie, a long shortlist that is cut back can lose as much as it gains."""
    bounds = [found.bound for found in rounds]
    return len(bounds) - int(np.argmin(bounds)) > _IDLE_ROUNDS


def _missed(found: Relaxation) -> float:
    """The share of the bound that is due to options outside the shortlist."""
    options, prices = found.options, found.prices
    profit = options.gain - options.cost(prices.of_row)
    out_of_reach = options.rows.demanded - options.required.sum()
    on_items = options.item_prices(profit, prices.penalty).sum() - prices.penalty * out_of_reach
    within = float(on_items + prices.of_row @ options.rows.room)
    return (found.bound - within) / (max(abs(found.bound), abs(within)) or 1.0)


def _solve_shortlist(
    options: Shortlist, guess: Prices, tolerance: float, deadline: float
) -> tuple[Prices, Floats]:
    """Prices and shares. The exact method gets only what smoothed prices leave undecided.

    If the exact prices overturn a choice that seemed clear, it gets more.
    """
    room, is_cap = options.rows.room, options.rows.sign > 0
    if len(room) == len(options.rows.tick) == 1 and is_cap[0] and not options.rows.demanded:
        return _solve_one_row(options, guess)
    few = max(_FEW_CHOICES, 8 * len(room))
    if len(options) > 2 * few:
        guess, close = smoothed_prices(options, guess, few, tolerance, deadline)
        for widening in (1, 3, 10, 100):
            if tolerance or time.monotonic() > deadline:
                return guess, smoothed_shares(options, guess, close)
            live, fixed, _ = unfixed(options, guess, close * widening)
            left, shares = room - options.load(fixed), fixed.astype(float)
            if (left[is_cap] >= 0).all():
                prices, shares[live] = solve_relaxation(
                    options.only(live), left, guess, close * widening / 4, deadline
                )
                if not is_overturned(options, prices, live, fixed):
                    return prices, shares
    return solve_relaxation(options, room, guess, math.inf, deadline)


def _solve_one_row(options: Shortlist, guess: Prices) -> tuple[Prices, Floats]:
    """One analyst under one cap takes items by gain for use, and a part of the first too large."""
    use, room = options.use[0], options.rows.room[0]
    items = np.flatnonzero((options.gain > 0) & (use > 0))
    rates = options.gain[items] / use[items]
    order = np.argsort(-rates, kind="stable")
    items, reached = items[order], use[items[order]].cumsum()
    shares = (options.gain > 0).astype(float)
    shares[items] = np.clip(1 + (room - reached) / use[items], 0.0, 1.0)
    price = rates[order][reached > room].max(initial=0.0)
    return replace(guess, of_row=np.array([price])), shares
