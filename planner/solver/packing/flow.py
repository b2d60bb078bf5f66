"""Cycle cancelling (Klein, 1967), which is exact where only numbers of cases are limited.

Such a plan is a minimum-cost flow, and it is optimal once no cycle of moves gains. The places on a
cycle are the analysts, the pool of items left out, and the spare room that lets a place grow or
shrink.
"""

import math
from collections.abc import Iterator

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.packing.pack import Packer, Packing
from planner.solver.shortlist import Shortlist


def is_flow(options: Shortlist) -> bool:
    slots = options.rows.slots
    counted = all(slot.counts is not None and slot.row_of_item is None for slot in slots)
    return counted and not any(slot.pool for slot in slots) and bool((options.use == 1).all())


def exchanges(packer: Packer, packing: Packing) -> Iterator[Packing]:
    """The plan after each cycle of moves that gains, until none does."""
    options = packer.options
    pool = len(packer.spans)
    # Leaving an item out is one more choice for it, placed after the options.
    item = np.append(options.item, np.arange(len(options.items)))
    target = np.append(options.analyst, np.full(len(options.items), pool))
    value = np.append(options.gain, packer.left_out)
    noise = 1e-13 * np.abs(value).max(initial=0.0)
    while True:
        yield packing
        chosen = np.append(packing.taken, options.by_item(packing.taken) == 0)
        current = np.empty(len(options.items), dtype=np.intp)
        current[item[chosen]] = np.flatnonzero(chosen)
        source, change = target[current][item], value - value[current][item]
        spare = _spare_moves(packer, packing)
        best = np.where(spare > 0, 0.0, -math.inf)
        np.maximum.at(best.ravel(), source * len(best) + target, change)
        cycle = _gainful_cycle(best, noise)
        if not cycle:
            return
        # Equal items go round together, as many as every leg can carry.
        legs = [
            np.flatnonzero((source == a) & (target == b) & (change == best[a, b]))
            for a, b in cycle
            if max(a, b) <= pool
        ]
        count = int(min([*map(len, legs), *(spare[leg] for leg in cycle if max(leg) > pool)]))
        moves = np.concatenate([leg[:count] for leg in legs])
        packing = packer.measure(_moved(chosen, current[item[moves]], moves)[: len(options)])


def _moved(chosen: Bools, old: Ints, new: Ints) -> Bools:
    chosen[old], chosen[new] = False, True
    return chosen


def _spare_moves(packer: Packer, packing: Packing) -> Floats:
    """(places, places) How many items may go between each place and the spare room, the last."""
    pool = len(packer.spans)
    unused = packer.options.rows.by_slot(packing.unused, math.inf)
    moves = np.zeros((pool + 2, pool + 2))
    moves[:pool, -1] = unused[~packer.shared].min(axis=0, initial=math.inf)
    moves[-1, pool] = unused[packer.shared].min(initial=math.inf)
    moves[-1, :pool] = moves[pool, -1] = math.inf
    return moves


def _gainful_cycle(gain: Floats, noise: float) -> list[tuple[int, int]]:
    """The legs of a cycle whose gains add up to more than zero, by Bellman and Ford; or none."""
    places = np.arange(len(gain))
    reach, before = np.zeros(len(gain)), places.copy()
    while True:
        via = reach[:, None] + gain
        better = via.max(axis=0) > reach + noise
        if not better.any():
            return []
        reach[better], before[better] = via.max(axis=0)[better], via.argmax(axis=0)[better]
        # Going back far enough from any place ends at a start, or on a cycle.
        origin = before
        for _ in range(len(gain).bit_length()):
            origin = origin[origin]
        on_cycle = origin[before[origin] != origin]
        if len(on_cycle):
            cycle = [(int(before[on_cycle[0]]), int(on_cycle[0]))]
            while cycle[-1][0] != on_cycle[0]:
                cycle.append((int(before[cycle[-1][0]]), cycle[-1][0]))
            return cycle
