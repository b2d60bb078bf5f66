"""Step 6. Large neighbourhood search (Shaw, 1998): pack a few analysts again, over and over."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planner.core.arrays import Floats
from planner.solver.packing.pack import Packer, Packing

_GROUP = 4
_MOST_PATIENCE = 200

_PROGRESS = 0.02
"""The share of the gap that a run of tries must close to earn another run."""


def repackings(packer: Packer, packing: Packing) -> Iterator[Packing]:
    """The best plan so far after each try, until the tries stop paying."""
    yield packing
    rng = np.random.default_rng(0)
    reduced_cost, left_out_cost = packer.options.reduced_costs(packer.prices)
    analysts = len(packer.spans)
    # A small team has only a few groups and orders to try.
    patience = min(analysts * (analysts - 1) * 2, 30 + 2 * analysts, _MOST_PATIENCE)
    waste = _waste(packer, packing, reduced_cost, left_out_cost)
    mark, tries_left = packing, patience
    while tries_left:
        group = _group(packer, waste, reduced_cost, rng)
        insist = (packing.unused < 0).any() and packing.shortfall > 0 and rng.random() < 0.5
        tried = (_insisting(packer, packing) if insist else packer).pack(
            group, packing.taken, favoured=packing.taken
        )
        if tried.merit >= packing.merit:
            packing, waste = tried, _waste(packer, tried, reduced_cost, left_out_cost)
        tries_left -= 1
        if packing.merit > (-mark.shortfall, mark.gain + _PROGRESS * waste.sum()):
            mark, tries_left = packing, patience
        yield packing


def _waste(packer: Packer, packing: Packing, reduced_cost: Floats, left_out_cost: Floats) -> Floats:
    """(analysts,) Each one's part of the distance between the plan and the bound."""
    options = packer.options
    dropped = np.where(options.by_item(packing.taken) > 0, 0.0, left_out_cost)
    missed = np.where(reduced_cost == 0, dropped[options.item], 0.0)
    idle = packer.prices.of_row * np.abs(packing.unused)
    own = options.rows.by_slot(idle)[~packer.shared].sum(axis=0)
    shared = max(idle.sum() - own.sum(), 0.0) / len(own)
    return options.by_analyst(reduced_cost * packing.taken + missed) + own + shared


def _group(
    packer: Packer, waste: Floats, reduced_cost: Floats, rng: np.random.Generator
) -> list[int]:
    """A wasteful analyst, and others who could trade items with those chosen. In random order."""
    options = packer.options
    usual = float(waste.mean()) or 1.0
    appeal, affinity = waste / usual + 0.2, usual / (usual + reduced_cost)
    affinity *= (
        affinity * affinity
    )  # Near 1 for an option whose reduced cost is well below usual waste.
    size = min(_GROUP, len(waste))
    group: list[int] = []
    weights, wanted = appeal.copy(), np.zeros(len(options.items))
    while len(group) < size:
        weights[group] = 0.0
        totals = weights.cumsum()
        group.append(int(totals.searchsorted(rng.random() * totals[-1], "right")))
        span = packer.spans[group[-1]]
        wanted[options.item[span]] += affinity[span]
        shared = options.by_analyst(wanted[options.item] * affinity)
        weights = appeal * (shared + 0.02)
    rng.shuffle(group)
    return group


def _insisting(packer: Packer, packing: Packing) -> Packer:
    """A packer for which the floors now unmet are worth any gain."""
    prices = packer.prices
    unmet = (packing.unused < 0) & (packer.options.rows.sign < 0)
    of_row = np.where(unmet, prices.penalty, prices.of_row)
    return Packer(packer.options, replace(prices, of_row=of_row))
