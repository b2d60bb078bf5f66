"""The numbers of items that a relaxation takes: in a plan, each would be whole."""

from dataclasses import dataclass

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.model import Model
from planner.solver.pricing.relax import Relaxation

WHOLE = 0.03
"""A count or a share this near to a whole number is not worth a split."""


@dataclass(frozen=True)
class Count:
    value: float
    counts: Floats
    """(items,) The whole number that each item adds."""
    analyst: int | None = None
    """Whose items count. None: everyone's."""

    @property
    def fraction(self) -> float:
        return abs(self.value - round(self.value))


def review_counts(relaxation: Relaxation) -> list[Count]:
    """The team's items, and then each analyst's. One with time to spare can round at no cost."""
    options = relaxation.options
    taken = options.by_analyst(relaxation.shares)
    priced = options.by_analyst(np.abs(options.cost(relaxation.prices.of_row))) > 0
    each = np.ones(len(options.rows.required))
    own = [Count(float(taken[k]), each, k) for k in np.flatnonzero(priced).tolist()]
    team = [Count(float(taken.sum()), each)] if priced[taken > WHOLE].all() else []
    return team + _least_whole_first(own)


def unmet_demand(model: Model, relaxation: Relaxation) -> Floats:
    """(items,) By how much taking each item lessens the shortfall."""
    rows, prices = relaxation.options.rows, relaxation.prices
    unmet = (rows.sign < 0) & (prices.of_row > prices.penalty / 2)
    floors = [model.limits[position].counts for position in rows.limit[unmet]]
    return np.sum([rows.required, *floors], axis=0)


def demand_counts(demand: Floats, relaxation: Relaxation) -> list[Count]:
    """The demand that is met, in all and by connected component, and then the reviews."""
    options = relaxation.options
    taken = options.by_item(relaxation.shares)
    component = np.full(len(demand), -1)
    component[options.items] = _components(relaxation)
    parts = [demand * (component == label) for label in np.unique(component[options.items])]
    total, *counts = (Count(float(taken @ part[options.items]), part) for part in [demand, *parts])
    return [total, *_least_whole_first(counts), *review_counts(relaxation)]


def _least_whole_first(counts: list[Count]) -> list[Count]:
    return sorted(counts, key=lambda count: -count.fraction)


def _components(relaxation: Relaxation) -> Ints:
    """(items,) A label for each item's best analyst and all who share items with them, in a chain.

    Spare minutes pass freely within a component. Each component rounds its own count down.
    """
    options = relaxation.options
    held = relaxation.shares > 1e-3
    analysts, items = options.analyst[held], options.item[held]
    label = np.arange(len(options.rows.tick))
    for _ in label:
        of_item = np.full(len(options.items), len(label))
        np.minimum.at(of_item, items, label[analysts])
        np.minimum.at(label, analysts, of_item[items])
    by_loss = np.lexsort((options.reduced_costs(relaxation.prices)[0], options.item))
    firsts = options.item[by_loss].searchsorted(np.arange(len(options.items)))
    return label[options.analyst[by_loss[firsts]]]
