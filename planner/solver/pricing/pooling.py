"""Aggregation: analysts of one kind share one price, so a role of 600 is priced as one analyst.

Pooling their limits only loosens them, so the bound of the pooled model holds for the true one.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.solver.model import Model
from planner.solver.pricing.near import MOST_OPTIONS
from planner.solver.pricing.relax import Relaxation, relax
from planner.solver.pricing.scan import NEAR
from planner.solver.rows import Rows, sums
from planner.solver.shortlist import Prices, Shortlist, scattered

_FEW_ANALYSTS = 24
"""Up to this many are priced quickly one by one, and pack better for it."""

_FEWEST_OFFERS, _CHOICE = 3, 80
"""Each item is offered to several members, and to more if each would otherwise see few items."""


def relax_pooled(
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
    """`relax`, through a smaller model where the team is large and many are alike."""
    pools = Pools.of(model, rows) if len(model.speed) > _FEW_ANALYSTS else None
    if pools is None:
        return relax(model, rows, items, guess, gap, deadline, between_rounds, exact=exact)
    pooled = pools.model()
    pooled_rows = Rows.of(pooled)
    unpriced = replace(guess, of_row=np.zeros(len(pooled_rows.room)))
    found = relax(pooled, pooled_rows, items, unpriced, gap, deadline, between_rounds, exact=exact)
    return pools.spread(found)


@dataclass(frozen=True)
class Pools:
    whole: Model
    rows: Rows
    pool: Ints
    """(analysts,)"""
    heads: Ints
    """(pools,) The member who has room for most."""
    size: Floats
    """(analysts,) Each one's room, over that of their head."""

    @classmethod
    def of(cls, model: Model, rows: Rows) -> Self | None:
        """None where pooling would save little."""
        own = np.array([not slot.shared for slot in rows.slots], dtype=bool)
        timed = np.array([slot.counts is None for slot in rows.slots], dtype=bool)
        room = rows.by_slot(rows.room, math.inf) * np.where(timed[:, None], model.speed, 1.0)
        if not own.any() or (room[own] < 0).any():
            return None
        room = room[own]
        # Those with a single limit differ only in size. With more, they must match in each.
        is_single = np.isfinite(room).sum(axis=0) == 1
        shape = np.where(is_single & (room > 0) & (room < math.inf), 1.0, room)
        asks = [
            each for s in rows.slots if s.pool for each in (s.pool.members, s.pool.passed_up.row_of)
        ]
        traits = np.vstack([model.kinds, model.speed * (timed & ~own).any(), shape, *asks])
        pool = np.unique(traits, axis=1, return_inverse=True)[1].ravel()
        if pool.max() + 1 > 0.8 * len(pool):
            return None
        least = room.min(axis=0)
        size = np.where(is_single & (least > 0), least, 1.0)
        by_size = np.argsort(-size, kind="stable")
        heads = by_size[np.unique(pool[by_size], return_index=True)[1]]
        return cls(model, rows, pool, heads, size / size[heads][pool])

    def model(self) -> Model:
        """One analyst for each pool, with the limits of its head scaled up."""
        whole, heads, rows = self.whole, self.heads, self.rows
        scale = sums(self.pool, self.size, len(heads)) * (1 + 1e-12)
        room = dict(zip(rows.limit.tolist(), rows.room.tolist(), strict=True))
        longest, limits = np.full(len(heads), math.inf), []
        for position, limit in enumerate(whole.limits):
            if limit.analyst is None:
                limits.append(replace(limit, pool=limit.pool and limit.pool.for_analysts(heads)))
            elif position in room and heads[pool := int(self.pool[limit.analyst])] == limit.analyst:
                limits.append(replace(limit, upper=room[position] * scale[pool], analyst=pool))
                if limit.counts is None:
                    longest[pool] = min(longest[pool], limit.allowed)
        may_overrun = (whole.effort.rows.max(initial=0.0) / whole.speed[heads] > longest).any()

        def gain(pools: Ints, items: Ints) -> Floats:
            gains = whole.gain(heads[pools], items)
            if not may_overrun:
                return gains
            return np.where(whole.minutes(heads[pools], items) <= longest[pools], gains, -math.inf)

        return replace(
            whole,
            gain=gain,
            eligible=replace(whole.eligible, row_of=whole.eligible.row_of[heads]),
            effort=replace(whole.effort, row_of=whole.effort.row_of[heads]),
            speed=whole.speed[heads],
            limits=tuple(limits),
        )

    def spread(self, pooled: Relaxation) -> Relaxation:
        """Deal each pool's options to its members, so that all get their part of its load."""
        options, whole = pooled.options, self.whole
        cost = options.cost(pooled.prices.of_row)
        near = options.reduced_costs(pooled.prices)[0] <= NEAR * np.abs(cost)
        # An item that pools share is kept for one, or the first would take all that suit them.
        drawn, shared = options.rounded(pooled.shares), pooled.shares > 1e-3
        is_kept = (options.by_item(drawn) > 0)[options.item]
        near = drawn | np.where(shared, ~is_kept, near)
        pooled = replace(pooled, shares=drawn.astype(float))
        analysts, places = [], []
        offers = max(_FEWEST_OFFERS, round(_CHOICE / (1 + pooled.shares.sum() / len(self.pool))))
        for pool in range(len(self.heads)):
            members, start = np.flatnonzero(self.pool == pool), options.starts[pool]
            own = start + np.flatnonzero(near[start : options.starts[pool + 1]])
            # Sorted, then evenly shuffled, so that each member gets a like mix of short and long.
            bulk, shares = self._bulk(options, pool, own), pooled.shares[own]
            order = np.lexsort((bulk, shares.round(1)))[scattered(len(own)).argsort()]
            own, load = own[order], np.cumsum(((shares + 1e-6) * bulk)[order])
            ends = self.size[members].cumsum()
            turn = ends.searchsorted(load * (ends[-1] / load.max(initial=1e-9)))
            analysts.append(members[(turn + np.arange(offers)[:, None]) % len(members)])
            places.append(own)
        offered, place = np.hstack(analysts), np.concatenate(places)
        items = options.items[options.item[place]]
        dealt = Shortlist.of(whole, self.rows, offered.ravel(), np.tile(items, offers))
        keys, shares = (
            dealt.analyst * len(whole.ceiling) + dealt.items[dealt.item],
            np.zeros(len(dealt)),
        )
        shares[keys.searchsorted(offered[0] * len(whole.ceiling) + items)] = pooled.shares[place]
        return Relaxation(self._prices(pooled), pooled.bound, dealt, shares)

    def offers(self, pooled_plan: Ints) -> Shortlist | None:
        """Each item of a pool's plan, with each of its members. None: they would be too many."""
        items = np.flatnonzero(pooled_plan != NOBODY)
        if len(items) * len(self.pool) > 2 * MOST_OPTIONS:
            return None
        analysts, places = np.nonzero(self.pool[:, None] == pooled_plan[items])
        return Shortlist.of(self.whole, self.rows, analysts, items[places])

    def _bulk(self, options: Shortlist, pool: int, own: Ints) -> Floats:
        """What the options use of the pool's first limit of its own, and never nothing."""
        rows = options.rows
        for slot, row, use in zip(rows.slots, rows.row_at[:, pool], options.use, strict=True):
            if not slot.shared and row < len(rows.room):
                return use[own] + 1e-6
        return np.ones(len(own))

    def _prices(self, pooled: Relaxation) -> Prices:
        """The pooled model's rows are those of the heads and the team, in their order."""
        rows, speed, head = self.rows, self.whole.speed, self.heads[self.pool]
        of_row = np.zeros(len(rows.room) + 1)
        kept = np.ones(len(of_row), dtype=bool)
        own = [k for k, slot in enumerate(rows.slots) if not slot.shared]
        kept[rows.row_at[own][:, head != np.arange(len(head))]] = kept[-1] = False
        of_row[kept] = pooled.prices.of_row
        for k in own:
            pace = speed / speed[head] if rows.slots[k].counts is None else 1.0
            of_row[rows.row_at[k]] = of_row[rows.row_at[k, head]] * pace
        return replace(pooled.prices, of_row=of_row[:-1])
