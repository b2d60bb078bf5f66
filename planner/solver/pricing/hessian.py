"""The Hessian of the dual: how each row's load falls as each price rises.

Every Newton step on the prices solves a system with this matrix.
"""

import numpy as np

from planner.core.arrays import Floats
from planner.solver.rows import sums
from planner.solver.shortlist import Shortlist

_DENSE_CELLS = 2_000_000


def hessian(options: Shortlist, weights: Floats, item_weights: Floats) -> Floats:
    """(rows, rows) The covariance of the uses among each item's choices, added over the items.

    `item_weights` add up the `weights` of each item's options and the weight of leaving it out.
    """
    row_at, size = options.rows.row_at, len(options.rows.room) + 1
    weighted = options.use * weights
    products = np.array([options.by_analyst(weighted * use) for use in options.use])
    squares = sums(row_at[:, None] * size + row_at, products, size * size).reshape(size, size)
    # A hair more on the diagonal keeps rounding errors from making the matrix singular.
    np.fill_diagonal(squares, (1 + 1e-14) * squares.diagonal())
    means = _squared_by_item(options, weighted / np.sqrt(item_weights)[options.item])
    return (squares - means)[:-1, :-1]


def _squared_by_item(options: Shortlist, values: Floats) -> Floats:
    """`B.T @ B`, where B adds up (slots, options) values by item and by row."""
    items, rows = len(options.items), len(options.rows.room) + 1
    cells = options.item * rows + options.row
    if items * rows <= max(_DENSE_CELLS, 20 * values.size):
        table = sums(cells, values, items * rows).reshape(items, rows)
        return table.T @ table
    from scipy.sparse import csr_array  # Hundreds of analysts, with a few on each item.

    kept = values != 0
    sparse = csr_array((values[kept], np.divmod(cells[kept], rows)), shape=(items, rows))
    return (sparse.T @ sparse).toarray()
