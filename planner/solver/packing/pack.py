"""Step 5. A Lagrangian heuristic: turn prices into a plan, by one knapsack after another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from planner.core.arrays import NOBODY, Bools, Floats, Ints
from planner.solver.model import Model
from planner.solver.packing.knapsack import Knapsack
from planner.solver.packing.shift import Counts, fill_shift
from planner.solver.pricing.near import near_options
from planner.solver.pricing.screen import screen
from planner.solver.rows import Rows, sums
from planner.solver.shortlist import Prices, Shortlist

_NUDGE = 1e-7
"""Of an option's gain: more than the noise in the prices, and too little to matter otherwise."""

_NEGLIGIBLE = 1e-4
"""Of a pool's price. A price of time below this is only noise."""

_MARGIN = 0.2
"""Of a usual option's use of the pool."""

_MOST_GROWTH = 1.1
"""A junior's escalations are taken to grow with their queue, but by no more than this."""


@dataclass(frozen=True)
class Leaning:
    """What decides between choices that are nearly as good."""

    to_favoured: float = 0.0
    """A gain."""
    to_valuable: float = 0.0
    """A share of an option's cost. It leaves the last analysts the items that matter least."""
    shares: Floats | None = None
    """(options,) The fractional plan that the favoured options were rounded from."""
    loose_row: int | None = None
    """A floor that is only priced. The last analyst does not make it come out right."""


_NONE = Leaning()

_TRUST, _HASTE = 30, 0.002
"""The first packing's leanings. The first is in mean reduced costs of the fractional plan."""


@dataclass(frozen=True)
class Packing:
    """A plan on a shortlist, within every cap."""

    options: Shortlist
    taken: Bools
    """(options,)"""
    gain: float
    shortfall: float
    unused: Floats
    """(rows,) Negative where a floor is unmet."""

    @property
    def analyst_of(self) -> Ints:
        """The plan over all of the model's items."""
        options = self.options
        plan = np.full(len(options.rows.required), NOBODY)
        plan[options.items[options.item[self.taken]]] = options.analyst[self.taken]
        return plan

    @property
    def merit(self) -> tuple[float, float]:
        return -self.shortfall, self.gain


class Packer:
    def __init__(self, options: Shortlist, prices: Prices) -> None:
        self.options, self.prices = options, prices
        rows = options.rows
        self.profit = options.gain - options.cost(prices.of_row)
        self.left_out = -prices.penalty * options.required
        self.reduced_cost, self.left_out_cost = options.reduced_costs(prices)
        self.spans = list(map(slice, options.starts.tolist(), options.starts[1:].tolist()))
        self.timed = rows.timed
        self.role_row = np.full(len(self.spans), -1)
        self.pools = [k for k, slot in enumerate(rows.slots) if slot.pool and slot.pool.role]
        for slot in self.pools:
            self.role_row[self.timed[slot]] = rows.row_at[slot, self.timed[slot]]
        self.shared = np.array([slot.shared for slot in rows.slots], dtype=bool)
        counting = [slot.counts is not None and slot.sign > 0 for slot in rows.slots]
        self.caps = np.flatnonzero(self.shared & np.array(counting, dtype=bool))
        self.has_row = rows.row_at < len(rows.room)
        self.row_prices = np.append(prices.of_row, 0.0)
        self.is_cap = np.append(rows.sign > 0, True)
        self.counted = self.has_row & ~self.timed
        self.counted[rows.by_item] = True
        self.touches = np.zeros((len(self.spans), len(self.row_prices)), dtype=bool)
        for row, use in zip(options.row[self.shared], options.use[self.shared], strict=True):
            self.touches[options.analyst[use != 0], row[use != 0]] = True

    def measure(self, taken: Bools) -> Packing:
        options, chosen = self.options, np.flatnonzero(taken)
        load = self._load(chosen)
        is_taken = np.zeros(len(options.items))
        is_taken[options.item[chosen]] = 1.0
        shortfall = options.shortfall(load, is_taken)
        gain = float(options.gain[chosen].sum())
        return Packing(options, taken, gain, shortfall, options.rows.room - load)

    def pack(
        self, analysts: Sequence[int], taken: Bools, favoured: Bools, leaning: Leaning = _NONE
    ) -> Packing:
        """Empty these analysts' queues and fill them in turn. Ties go to `favoured` options."""
        options = self.options
        # Seniors go first: a case that their pool has no room for can still go to a junior.
        analysts = sorted(analysts, key=self.role_row.__getitem__, reverse=True)
        taken, expected = taken.copy(), favoured if leaning.shares is None else leaning.shares
        for analyst in analysts:
            taken[self.spans[analyst]] = False
        free = np.ones(len(options.items), dtype=bool)
        kept = np.flatnonzero(taken)
        free[options.item[kept]] = False
        room = np.append(options.rows.room - self._load(kept), math.inf)
        for analyst, (runner_up, is_last) in zip(analysts, self._ahead(analysts), strict=True):
            span = self.spans[analyst]
            gain, profit, items = options.gain[span], self.profit[span], options.item[span]
            nudge = (_NUDGE * np.abs(gain) + leaning.to_favoured) * np.where(favoured[span], 1, -1)
            nudge -= _NUDGE / 100 * np.abs(gain) * (items / len(free))  # The earlier wins a tie.
            nudge += leaning.to_valuable * np.minimum(self.left_out_cost[items], abs(gain - profit))
            available = np.flatnonzero(free[items] & self._under_caps(span, room))
            lead = (profit - runner_up + nudge)[available]
            available += span.start
            if leaning.loose_row is not None:
                is_last[leaning.loose_row] = False
            usable = self._less_escalations(room, analyst, analysts, expected)
            chosen = available[self._fill(analyst, available, lead, usable, is_last)]
            taken[chosen] = True
            free[options.item[chosen]] = False
            room -= sums(options.row[:, chosen], options.use[:, chosen], len(room))
        return self.measure(taken)

    def _under_caps(self, span: slice, room: Floats) -> Bools | bool:
        """Which of these options the caps that count cases still have room for."""
        if not len(self.caps):
            return True
        row, use = self.options.row[self.caps, span], self.options.use[self.caps, span]
        return np.asarray((use <= room[row]).all(axis=0))

    def _less_escalations(
        self, room: Floats, analyst: int, group: Sequence[int], shares: Floats | Bools
    ) -> Floats:
        """A senior leaves in the pool what the juniors' shares of their options would ask of it."""
        if (row := self.role_row[analyst]) < 0:
            return room
        asked, options = 0.0, self.options
        for junior in (each for each in group if self.role_row[each] != row):
            span = self.spans[junior]
            load = sums(options.row[:, span], options.use[:, span] * shares[span], len(room))
            own = options.rows.row_at[self.timed[:, junior] & ~self.shared, junior]
            # Time that has a price will be filled, whatever those options leave of it.
            full = [room[k] / load[k] for k in own if self.row_prices[k] > 0 and load[k] > 0]
            asked += load[row] * min([*full, _MOST_GROWTH] if full else [1.0])
        if asked:
            # Room to spare costs less than a junior who must drop a case for want of it.
            asked += _MARGIN * float(options.use[options.row == row].mean())
        return room - asked * (np.arange(len(room)) == row)

    def _load(self, chosen: Ints) -> Floats:
        options = self.options
        rows, use = options.row.take(chosen, axis=1), options.use.take(chosen, axis=1)
        return sums(rows, use, len(options.rows.room) + 1)[:-1]

    def _ahead(self, analysts: Sequence[int]) -> list[tuple[Floats, Bools]]:
        """For each analyst, what those still to come would make of each of their options' items.

        With it comes a flag for each row: none of those to come has a use for it.
        """
        best, wanted = self.left_out.copy(), np.zeros(len(self.is_cap), dtype=bool)
        ahead = []
        for role_row, group in groupby(reversed(analysts), self.role_row.__getitem__):
            # Seniors of one role leave nothing for each other: their pool may run out first.
            rivals = best if role_row < 0 else best.copy()
            for analyst in group:
                span = self.spans[analyst]
                items = self.options.item[span]
                ahead.append((rivals[items], ~wanted))
                if role_row >= 0:
                    ahead[-1][1][role_row] = True
                best[items] = np.maximum(best[items], self.profit[span])
                wanted |= self.touches[analyst]
        return ahead[::-1]

    def _fill(self, analyst: int, open_: Ints, lead: Floats, room: Floats, is_last: Bools) -> Bools:
        """Which of the open options to take. `lead` is each one's profit over its runner-up's."""
        options, price = self.options, self.row_prices
        timed, counted = self.has_row[:, analyst] & self.timed[:, analyst], self.counted[:, analyst]
        use = options.use.take(open_, axis=1)
        if (slot := self._scarce_pool(analyst, is_last)) is not None:
            pool = options.rows.row_at[slot, analyst]
            value, left = lead + price[pool] * use[slot], max(float(room[pool]), 0.0)
            knapsack = Knapsack(value, use[slot], left)
            counted = (counted | timed) & (np.arange(len(use)) != slot)
        elif timed.any():
            # Minutes that no one else can use cost nothing: the knapsack itself rations them.
            minutes, rows = use[timed.argmax()], options.rows.row_at[timed, analyst]
            value = lead + price[rows] @ is_last[rows] * minutes
            knapsack = Knapsack(value, minutes, max(float(room[rows].min()), 0.0))
        else:
            knapsack = Knapsack(lead, np.zeros(len(lead)), 0.0)
        row = options.row.take(open_, axis=1)[counted]
        counts = Counts(row, use[counted], room, price, self.is_cap, is_last, self.prices.penalty)
        return fill_shift(knapsack, counts)

    def _scarce_pool(self, analyst: int, is_last: Bools) -> int | None:
        """The slot of a pool that holds this junior back, where their own time does not."""
        rows, price = self.options.rows, self.row_prices
        for slot in self.pools:
            pool, own = rows.row_at[slot, analyst], rows.row_at[self.timed[:, analyst], analyst]
            if is_last[pool] and price[own].sum() < _NEGLIGIBLE * price[pool]:
                return slot
        return None


class _Greedy(Packer):
    """Leaves nothing for the analysts still to come."""

    def _ahead(self, analysts: Sequence[int]) -> list[tuple[Floats, Bools]]:
        item, is_last = self.options.item, np.ones(len(self.is_cap), dtype=bool)
        return [(self.left_out[item[self.spans[analyst]]], is_last) for analyst in analysts]


def packing_order(packer: Packer, shares: Floats) -> Ints:
    """Those with work in a fractional plan, dearest first, after those who have only options."""
    options = packer.options
    reviews = options.by_analyst(shares)
    usual_cost = options.by_analyst((options.gain - packer.profit) * shares)
    # The last analyst makes the shared rows come out right, and so must have work to give up.
    order = np.lexsort((-usual_cost / np.maximum(reviews, 1e-9), reviews >= 1e-3))
    return order[np.diff(options.starts)[order] > 0]


def first_packing(packer: Packer, shares: Floats) -> Packing:
    """Pack everyone, staying close to a fractional plan."""
    options, order = packer.options, packing_order(packer, shares)
    nothing, favoured = np.zeros(len(options), dtype=bool), options.rounded(shares)
    # Where prices are inexact, the shares are a better guide than small differences in profit.
    blur = float(packer.reduced_cost @ shares) / max(float(shares.sum()), 1.0)
    haste = _HASTE * packer.timed.any()  # Counts come out even, whoever is last.
    return packer.pack(order.tolist(), nothing, favoured, Leaning(_TRUST * blur, haste, shares))


def greedy_plan(model: Model, rows: Rows, penalty: float) -> Ints:
    """A fair plan that needs no prices: each analyst in turn takes the best of what is left."""
    unpriced = Prices(np.zeros(len(rows.room)), penalty)
    options = Shortlist.of(model, rows, *near_options(model, rows, unpriced, screen(model, rows)))
    nothing = np.zeros(len(options), dtype=bool)
    return _Greedy(options, unpriced).pack(range(len(model.speed)), nothing, nothing).analyst_of
