"""The linear relaxation of a shortlist, by Mehrotra's predictor-corrector method (1992).

Each item's own row is eliminated on paper, so a step solves one equation for each limit, however
many options there are. Ties, which stall a simplex method, do not slow it.

The unknowns come in pairs that multiply to zero at the optimum, held in two matching vectors:

    amounts   share of each option | share of each item left out | room unused | floor unmet
    slacks    its reduced cost     | that of leaving it out      | row's price | penalty - price
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.linalg import LinAlgError

from planner.core.arrays import Floats
from planner.solver.pricing.hessian import hessian
from planner.solver.shortlist import Prices, Shortlist, usual_size

_MOST_STEPS = 250
"""A dozen are usual. A floor that is only just met can take ten times as many."""

_ACCURACY = 1e-11
"""Of a usual option's gain."""

_EXTRA_ROOM = 1e-4
"""Of a usual option's use. Where many prices are optimal, a little more room picks the lowest:
the worth of one more unit."""


def solve_relaxation(
    options: Shortlist, room: Floats, guess: Prices, spread: float, deadline: float
) -> tuple[Prices, Floats]:
    """Shadow prices, and the share of each option that is taken.

    `spread` is about how much the guessed prices may be out, on the cost of a usual option.
    """
    if not len(options):
        return replace(guess, of_row=np.where(room < 0, guess.penalty, 0.0)), np.zeros(0)
    sizes = np.abs(options.gain) + np.abs(options.cost(guess.of_row))
    money = usual_size(sizes) or guess.penalty
    unit = np.where(options.rows.sign > 0, options.usual_use(), 1.0)
    use = options.use / np.append(unit, 1.0)[options.row]
    scaled = replace(options, gain=options.gain / money, use=use)

    path = _Path(scaled, room / unit + _EXTRA_ROOM, guess.penalty / money)
    # Prices can reach the scale of the largest gains or, where floors fail, of the penalty.
    demands = len(path.floors) or options.required.any()
    widest = max(1.0, sizes.mean() / money, path.penalty if demands else 0.0)
    path.start(guess.of_row * unit / money, min(spread / money, widest))
    amounts, slacks = path.followed(deadline)

    shares, _, unused, _ = path.split(amounts)
    price = path.split(slacks)[2]
    of_row = np.where(price < np.minimum(unused, _ACCURACY**0.5), 0.0, price) * money / unit
    of_row[path.floors] = np.minimum(of_row[path.floors], guess.penalty)
    return replace(guess, of_row=of_row), shares


class _Path:
    """A point that moves toward the optimum with every amount and every slack above zero."""

    def __init__(self, options: Shortlist, room: Floats, penalty: float) -> None:
        self.options, self.room, self.penalty = options, room, penalty
        self.floors = np.flatnonzero(options.rows.sign < 0)
        self.ends = np.cumsum([len(options), len(options.items), len(room)]).tolist()

    def split(self, vector: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        a, b, c = self.ends
        return vector[:a], vector[a:b], vector[b:c], vector[c:]

    def start(self, guess: Floats, spread: float) -> None:
        """Begin with each item shared out in full. Only the limits may be broken."""
        price = np.maximum(guess, 0.1 * spread)
        highest = max(self.penalty / 2, self.penalty - 0.1 * spread)
        price[self.floors] = np.minimum(price[self.floors], highest)
        reduced_cost, left_out_cost = self.options.reduced_costs(Prices(price, self.penalty))
        self.slacks = np.concatenate(
            [
                reduced_cost + spread,
                left_out_cost + spread,
                price,
                self.penalty - price[self.floors],
            ]
        )
        self.amounts = spread / self.slacks
        shares, left, _, _ = self.split(self.amounts)
        total = self.options.by_item(shares) + left
        shares /= total[self.options.item]
        left /= total

    def followed(self, deadline: float) -> tuple[Floats, Floats]:
        """The amounts and slacks of the best point reached.

        Rounding can throw the path off. That only loosens the bound, which any prices give.
        """
        least, best = math.inf, (self.amounts, self.slacks)
        with np.errstate(all="raise", under="ignore"), suppress(LinAlgError, FloatingPointError):
            for _ in range(_MOST_STEPS):
                if (distance := self.step()) < least:
                    least, best = distance, (self.amounts, self.slacks)
                if distance < _ACCURACY or time.monotonic() > deadline:
                    break
        return best

    def step(self) -> float:
        """Move once, and return how far from optimal the point still is."""
        amounts, slacks = self.amounts, self.slacks
        system = self._linearised()
        mean = amounts @ slacks / len(amounts)
        # Aim straight at the optimum to see how far one can go, then aim that far along the path.
        d_amounts, d_slacks = self._direction(system, -amounts)
        primal, dual = _reach(amounts, d_amounts), _reach(slacks, d_slacks)
        hoped = (amounts + primal * d_amounts) @ (slacks + dual * d_slacks) / len(amounts)
        target = mean * max(hoped / mean, 0.01) ** 2
        wish = (target - min(primal, dual) * d_amounts * d_slacks) / slacks - amounts
        d_amounts, d_slacks = self._direction(system, wish)
        primal, dual = _reach(amounts, d_amounts), _reach(slacks, d_slacks)
        self.amounts = amounts + 0.99 * primal * d_amounts
        self.slacks = slacks + 0.99 * dual * d_slacks
        return float(self.amounts @ self.slacks / len(amounts))

    def _linearised(self) -> "_System":
        options = self.options
        weights = self.amounts / self.slacks
        of_option, of_left, of_unused, of_unmet = self.split(weights)
        of_item = options.by_item(of_option) + of_left
        diagonal = of_unused.copy()
        diagonal[self.floors] += of_unmet
        matrix = hessian(options, of_option, of_item) + np.diag(diagonal)
        shares, _, unused, unmet = self.split(self.amounts)
        excess = options.load(shares) + unused - self.room
        excess[self.floors] -= unmet
        return _System(weights, of_item, matrix, excess)

    def _direction(self, system: "_System", wish: Floats) -> tuple[Floats, Floats]:
        """The Newton step with `d_amounts = wish - weights * d_slacks` that keeps every row."""
        options = self.options
        weight = system.weights[: len(options)]
        for_option, for_left, for_unused, for_unmet = self.split(wish)
        d_item = (options.by_item(for_option) + for_left) / system.of_item
        excess = options.load(for_option - weight * d_item[options.item])
        excess += system.excess + for_unused
        excess[self.floors] -= for_unmet
        d_price = np.linalg.solve(system.matrix, excess).astype(np.float64, copy=False)
        d_cost = options.cost(d_price)
        d_item -= options.by_item(weight * d_cost) / system.of_item
        d_cost += d_item[options.item]
        d_slacks = np.concatenate([d_cost, d_item, d_price, -d_price[self.floors]])
        return wish - system.weights * d_slacks, d_slacks


@dataclass(frozen=True)
class _System:
    weights: Floats
    """Each amount over its slack."""
    of_item: Floats
    """(items,) The sum of the weights of each item's choices."""
    matrix: Floats
    """(rows, rows) How each row's use falls as each price rises."""
    excess: Floats
    """(rows,) By how much each row's equation is missed."""


def _reach(values: Floats, changes: Floats) -> float:
    """The longest step, up to 1, that keeps all values from falling below zero."""
    return 1 / max(1.0, -float((changes / values).min()))
