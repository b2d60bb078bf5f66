"""The Hessian of the dual: how each row's load falls as each price rises.

Every Newton step on the prices solves a system with this matrix.
"""

from dataclasses import replace
from itertools import product

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.solver.rows import sums
from planner.solver.shortlist import Shortlist, scattered

_PAIR_COST = 500
"""A product added into its cell takes as long as this many in a dense matrix product."""

_WORTH_SAMPLING = 300_000
"""Items times rows."""

_SLIGHT = 0.01
"""A sample leaves out smaller shares, which are many and hardly bend the bound."""

_ITEMS_A_ROW = 8
"""A sample of about this many items bends each row nearly as all of them do."""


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
    means = _squared_by_item(options, weighted / np.sqrt(item_weights)[options.item])
    return (squares - means)[:-1, :-1]


def sampled_hessian(options: Shortlist, shares: Floats, free: Bools) -> Floats:
    """Nearly the same for shares of each item, from the items that matter most to a `free` row.

    Each is weighted by its chance of being drawn (Drineas, Kannan and Mahoney, 2006).
    """
    if len(options.items) * len(options.rows.room) <= _WORTH_SAMPLING:
        return hessian(options, shares, np.ones(len(options.items)))
    doubt = shares * (1 - shares)
    bends = options.use * options.use * doubt * np.append(free, False)[options.row]
    part = np.einsum(
        "so,so->o", bends, 1 / np.append(options.by_row(bends) + 1e-300, 1)[options.row]
    )
    chance = np.minimum(_ITEMS_A_ROW * options.by_item(part), 1.0)
    drawn = (scattered(len(chance)) < chance)[options.item] & (shares > _SLIGHT)
    sample = options.only(drawn)
    sample = replace(sample, use=sample.use * np.append(free, False)[sample.row])
    weight = 1 / chance[options.item[drawn]]
    item_weights = np.empty(len(sample.items))
    item_weights[sample.item] = weight
    item_weights *= 1 - options.by_item(shares * ~drawn)[np.unique(options.item[drawn])]
    return hessian(sample, shares[drawn] * weight, item_weights)


def _squared_by_item(options: Shortlist, values: Floats) -> Floats:
    """`B.T @ B`, where B adds up (slots, options) values by item and by row."""
    items, rows = len(options.items), len(options.rows.room) + 1
    cells = options.item * rows + options.row
    if items * rows**2 <= _PAIR_COST * (np.count_nonzero(values) ** 2 / (items + 1) / 2 + 20_000):
        table = sums(cells, values, items * rows).reshape(items, rows)
        return table.T @ table
    # Hundreds of rows, and a few on each item: multiply each entry by those after it in its item.
    cells, place = np.unique(cells[values != 0], return_inverse=True)
    entries, (item, row) = sums(place, values[values != 0], len(cells)), np.divmod(cells, rows)
    later = item.searchsorted(item, "right") - np.arange(len(item)) - 1
    first = np.repeat(np.arange(len(item)), later)
    second = first + 1 + np.arange(len(first)) - (later.cumsum() - later)[first]
    upper = sums(row[first] * rows + row[second], entries[first] * entries[second], rows * rows)
    upper = upper.reshape(rows, rows)
    return upper + upper.T + np.diag(sums(row, entries * entries, rows))
