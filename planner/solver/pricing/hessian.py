"""The Hessian of the dual: how each row's load falls as each price rises.

Every Newton step on the prices solves a system with this matrix.
"""

from itertools import product

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.rows import sums
from planner.solver.shortlist import Shortlist, scattered

_WORTH_SAMPLING = 300_000
"""Items times rows."""

_SLIGHT = 1e-3
"""Weights this small hardly bend the bound, and a large team has a great many of them."""

_PAIRS_A_ROW, _FEWEST_PAIRS = 40, 5_000
"""A sample of about this many pairs bends each row nearly as all of them do."""


def hessian(options: Shortlist, weights: Floats, item_weights: Floats) -> Floats:
    """(rows, rows) The covariance of the uses among each item's choices, added over the items.

    `item_weights` add up the `weights` of each item's options and the weight of leaving it out.
    """
    rows, size = options.rows, len(options.rows.room) + 1
    weighted, plain = options.use * weights, len(rows.slots) - len(rows.by_item)
    products = np.array([options.by_analyst(weighted[:plain] * use) for use in options.use[:plain]])
    squares = sums(rows.row_at[:plain, None] * size + rows.row_at[:plain], products, size * size)
    for one, other in product(range(len(rows.slots)), repeat=2):
        if max(one, other) >= plain:
            cells = options.row[one] * size + options.row[other]
            np.add.at(squares, cells, weighted[one] * options.use[other])
    squares = squares.reshape(size, size)
    # A hair more on the diagonal keeps rounding errors from making the matrix singular.
    np.fill_diagonal(squares, (1 + 1e-14) * squares.diagonal())
    cells, roots = options.item * size + options.row, np.sqrt(item_weights)[options.item]
    means = sums(cells, weighted / roots, len(options.items) * size).reshape(-1, size)
    return (squares - means.T @ means)[:-1, :-1]


def sampled_hessian(options: Shortlist, shares: Floats, free: Bools) -> Floats:
    """Nearly the same for shares of each item, on the `free` rows.

    A covariance adds up the squared differences of pairs of choices. Pairs of options are drawn by
    how much they matter to a row, and weighted by their chance (Spielman and Srivastava, 2011).
    """
    rows, size = options.rows, len(free) + 1
    if len(options.items) * len(rows.room) <= _WORTH_SAMPLING:
        return hessian(options, shares, np.ones(len(options.items)))
    live = np.flatnonzero(shares > _SLIGHT)
    live = live[options.item[live].argsort()]
    share, item = shares[live], options.item[live]
    row, use = options.row.take(live, axis=1), options.use.take(live, axis=1)
    taken = sums(item, share, len(options.items))
    weight = share * (1 - taken[item])
    edge = np.flatnonzero(weight > _SLIGHT)
    matrix = _squares(row.take(edge, axis=1), use.take(edge, axis=1), weight[edge], size)

    # A rule counts an item alike whoever takes it.
    varies = [k for k, s in enumerate(rows.slots) if s.counts is None or s.pool or not s.shared]
    if len(varies) < len(row):
        row, use = row[varies], use[varies]
    others = np.maximum(taken[item] - share, 0.0)
    bends = use * use * (share * others)
    scale = np.append(free, False) / (sums(row, bends, size) + 1e-300)
    part = np.einsum("so,so->o", bends, scale.take(row))
    chance = np.minimum(max(_PAIRS_A_ROW, _FEWEST_PAIRS / size) * part, 1.0)
    first = np.flatnonzero(scattered(len(live)) < chance)
    ends = share.cumsum()
    point = (taken.cumsum() - taken)[item[first]] + others[first] * scattered(len(first))
    point += share[first] * (point >= ends[first] - share[first])
    second = np.minimum(ends.searchsorted(point), len(live) - 1)
    row, use = (
        np.vstack([row[:, first], row[:, second]]),
        np.vstack([use[:, first], -use[:, second]]),
    )
    matrix += _squares(row, use, share[first] * others[first] / chance[first] / 2, size)
    return matrix[:-1, :-1]


def _squares(row: Ints, use: Floats, weight: Floats, size: int) -> Floats:
    """(size, size) The weighted outer products of some sparse columns, added up."""
    cells = (row * size)[:, None] + row
    return sums(cells, (use * weight)[:, None] * use, size * size).reshape(size, size)
