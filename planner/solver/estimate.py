"""Shadow prices without a plan: for a forecast of what room will be worth, or a bound."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.blas import one_blas_thread
from planner.solver.model import Model
from planner.solver.pricing.penalty import high_penalty
from planner.solver.pricing.pooling import relax_pooled
from planner.solver.pricing.scan import profits, scan, with_shut_rows_priced
from planner.solver.pricing.screen import screen
from planner.solver.rows import Rows, sums
from planner.solver.shortlist import Prices

_GAP = 0.004


@dataclass(frozen=True)
class CapPrices:
    of_limit: Floats
    """(limits,) Gain for one more unit under each upper limit."""

    @classmethod
    def of(cls, model: Model, deadline: float = math.inf, guess: Self | None = None) -> Self:
        """`guess` is of a model with the same limits."""
        rows = Rows.of(model)
        start = (guess or cls(np.zeros(len(model.limits))))._by_row(model, rows)
        items = screen(model, rows)
        with one_blas_thread():
            found = relax_pooled(model, rows, items, start, _GAP, deadline, exact=False)
        of_row = with_shut_rows_priced(model, rows, found.prices).of_row
        return cls(sums(rows.limit, of_row * (rows.sign > 0), len(model.limits)))

    def paying(self, model: Model) -> tuple[Ints, Ints, Floats]:
        """The items whose best option gains more than its price, its analyst, and by how much."""
        model = replace(model, limits=tuple(replace(each, lower=0.0) for each in model.limits))
        rows = Rows.of(model)
        prices = self._by_row(model, rows)
        found = scan(model, rows, prices)
        items = found.items[pays := found.surplus > 0]
        analysts = [each.argmax(axis=0) for _, each in profits(model, rows, prices.of_row, items)]
        return items, np.concatenate(analysts), found.surplus[pays]

    def _by_row(self, model: Model, rows: Rows) -> Prices:
        return Prices(self.of_limit[rows.limit] * (rows.sign > 0), high_penalty(model))


def lagrangian(model: Model, prices: Floats) -> tuple[float, Floats]:
    """The bound that (limits,) prices prove: its part on the items, and that on each limit."""
    rows = Rows.of(model)
    of_row = np.maximum(rows.sign * prices[rows.limit], 0.0)
    on_limits = sums(rows.limit, of_row * rows.room, len(model.limits))
    return scan(model, rows, Prices(of_row, 0.0)).bound - float(on_limits.sum()), on_limits
