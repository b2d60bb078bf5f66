"""Diving: keep the queues that were packed first, price what is left afresh, and pack it again.

Prices suit the whole team. Each analyst who is packed strays a little from the fractional plan,
and in a large team the last ones are left with what nobody can use.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.core.arrays import Floats
from planner.solver.packing.pack import Packer, Packing, first_packing, packing_order
from planner.solver.pricing.smooth import smoothed_prices, smoothed_shares

_FEWEST = 3
"""Analysts. Re-packing does as well for fewer."""

_TOLERANCE = 5e-4
"""Of the gain that is still open."""


def halvings(
    packer: Packer, packing: Packing, shares: Floats, deadline: float
) -> Iterator[Packing]:
    """The best plan so far, as ever fewer analysts are packed again. `packing` is the first."""
    options, best, rest = packer.options, packing, packer
    while len(order := packing_order(rest, shares)) >= 2 * _FEWEST:
        yield best
        is_open = np.isin(np.arange(len(packer.spans)), order[len(order) // 2 :])
        taken = packing.taken & ~is_open[options.analyst]
        live = is_open[options.analyst] & (options.by_item(taken) == 0)[options.item]
        room = options.rows.room - options.load(taken)
        left = replace(options.only(live), rows=replace(options.rows, room=room))
        if not len(left):
            break
        guess = replace(rest.prices, of_row=rest.prices.of_row * (left.by_row(left.use) != 0))
        prices, close = smoothed_prices(left, guess, 0, _TOLERANCE, deadline)
        rest, shares = Packer(left, prices), smoothed_shares(left, prices, close)
        taken[live] = first_packing(rest, shares).taken
        packing = packer.measure(taken)
        best = max(best, packing, key=lambda each: each.merit)
    yield best
