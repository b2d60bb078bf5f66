"""Strategic oscillation (Glover, 1977) across a floor on work.

Every analyst adds to such a floor, so a group that had to keep it exactly could seldom change.
Re-packing may miss it at a price instead, which rises until it is met and then falls again.
"""

from dataclasses import replace
from typing import Self

import numpy as np

from planner.solver.packing.pack import Packer, Packing
from planner.solver.shortlist import usual_size

_MORE_THAN_CASES = 3
"""A floor to which a usual item adds this much counts work."""

_LOWEST = 0.02
"""Of a usual option's gain."""

_STALE = 1.15
"""The packer's prices are renewed when they are out by this factor."""


class WorkFloor:
    def __init__(self, packer: Packer, row: int, usual_work: float) -> None:
        self.base = self.packer = packer
        self.row, self.penalty = row, packer.prices.penalty
        lowest = _LOWEST * usual_size(packer.options.gain) / usual_work
        self.price = self.lowest = max(float(packer.prices.of_row[row]), lowest)
        self.growth = 1 + 1 / (4 + len(packer.spans) / 4)

    @classmethod
    def of(cls, packer: Packer) -> Self | None:
        """None where every floor counts cases."""
        if not (is_floor := packer.options.rows.sign < 0).any():
            return None
        usual = packer.options.usual_use() * is_floor
        row = int(usual.argmax())
        return cls(packer, row, usual[row]) if usual[row] >= _MORE_THAN_CASES else None

    def missed(self, packing: Packing) -> float:
        return max(-float(packing.unused[self.row]), 0.0)

    def follow(self, before: Packing, after: Packing) -> None:
        """Move the price after a try. It stays where the floor is coming nearer."""
        if not self.missed(after):
            self.price = max(self.price / self.growth, self.lowest)
        elif self.missed(after) >= self.missed(before):
            self.price = min(self.price * self.growth, self.penalty)
        if not self.price / _STALE <= self.packer.prices.of_row[self.row] <= self.price * _STALE:
            self.packer = self._repriced(after)

    def _repriced(self, packing: Packing) -> Packer:
        """Each analyst's room grows dearer by what their work does."""
        options, prices = self.base.options, self.base.prices
        rows, rise = options.rows, self.price - prices.of_row[self.row]
        work = -options.by_analyst((options.use * (options.row == self.row)).sum(0) * packing.taken)
        own = rows.row_at[~self.base.shared]
        worth = np.append(prices.of_row * rows.room, 0.0)[own].sum(axis=0)
        of_row = np.append(prices.of_row, 0.0)
        of_row[own] *= 1 + np.divide(rise * work, worth, out=np.zeros(len(work)), where=worth > 0)
        of_row[self.row] = self.price
        return Packer(options, replace(prices, of_row=of_row[:-1]))
