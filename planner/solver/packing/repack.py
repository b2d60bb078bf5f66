"""Step 6. Large neighbourhood search (Shaw, 1998): pack a few analysts again, over and over."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.solver.packing.chains import Chains
from planner.solver.packing.pack import Leaning, Packer, Packing
from planner.solver.packing.work_floor import WorkFloor
from planner.solver.rows import sums

_GROUP = 4
_MOST_PATIENCE = 200

_LOOSE = 0.6
"""The share of tries in which a floor on work is only priced."""

_MOST_HASTE = 0.05
"""Of `Leaning.to_valuable`. Most tries lean far less."""

_PAUSE, _LONGEST_PAUSE = 3, 40
"""Tries at groups between two at chains."""

_MANY = 16
"""Analysts. With so many, chains come first."""

_PAYS = 0.05
"""Of a usual analyst's waste."""

_PROGRESS = 0.05
"""The share of the gap that a run of tries must close to earn another run."""


def repackings(packer: Packer, packing: Packing) -> Iterator[Packing]:
    """The best plan so far after each try, until the tries stop paying."""
    yield packing
    best = packing
    for best in _while_paying(_Search(packer, packing, floor=None)):
        yield best
    # A search that may miss a floor on work gets further, but is slow to find its way back.
    if floor := WorkFloor.of(packer):
        yield from _while_paying(_Search(packer, best, floor))


def _while_paying(search: "_Search") -> Iterator[Packing]:
    packing, analysts = search.packing, len(search.packer.spans)
    # A small team has only a few groups and orders to try.
    patience = min(analysts * (analysts - 1) * 2, 70 + 2 * analysts, _MOST_PATIENCE)
    patience += 30 if search.floor else 0
    best, mark, tries_left = packing, packing, patience
    while tries_left:
        best = max(search.tried(), best, key=lambda each: each.merit)
        tries_left -= 1
        if best.merit > (-mark.shortfall, mark.gain + _PROGRESS * search.groups.waste.sum()):
            mark, tries_left = best, patience
        yield best


class _Search:
    """Chains are tried for as long as they pay, and then ever more seldom."""

    def __init__(self, packer: Packer, packing: Packing, floor: WorkFloor | None) -> None:
        self.packer, self.packing, self.rng = packer, packing, np.random.default_rng(0)
        self.groups, self.floor = _Groups(packer, packing), floor
        self.turn, self.pause = 0, [_PAUSE, _PAUSE]
        self.due = [_PAUSE if len(packer.spans) < _MANY else 0, 2 * _PAUSE]

    @cached_property
    def chains(self) -> Chains:
        return Chains(self.packer, self.rng)

    def tried(self) -> Packing:
        """One more plan, from which the search goes on if it is no worse."""
        before, kind = self.packing, int(self.due[1] < self.due[0])
        packer = self.floor.packer if self.floor else self.packer
        unmet = (before.unused < 0) & (packer.options.rows.sign < 0)
        fine = np.full(len(unmet), packer.prices.penalty)
        if self.floor:
            unmet[self.floor.row], fine[self.floor.row] = False, self.floor.price
        if unmet.any() and self.rng.random() < 0.5:
            packer = _insisting(packer, unmet)
        self.turn += 1
        if self.due[kind] < self.turn:
            tried = self.chains.followed(before, packer, fine, waiting=kind == 0)
            pays = (
                self._merit(tried, fine) - self._merit(before, fine)
                > _PAYS * self.groups.waste.mean()
            )
            self.pause[kind] = _PAUSE if pays else min(2 * self.pause[kind], _LONGEST_PAUSE)
            self.due[kind] = self.turn + (0 if pays else self.pause[kind])
        else:
            leaning = Leaning(0.0, _MOST_HASTE * self.rng.random() ** 4)
            if self.floor and self.rng.random() < _LOOSE:
                leaning = replace(leaning, loose_row=self.floor.row)
            tried = packer.pack(self.groups.draw(self.rng), before.taken, before.taken, leaning)
        is_kept = self._merit(tried, fine) >= self._merit(before, fine)
        if is_kept and not np.array_equal(tried.taken, before.taken):
            self.packing = tried
            self.groups.look_at(tried)
        if self.floor:
            self.floor.follow(before, self.packing)
        return tried

    def _merit(self, packing: Packing, fine: Floats) -> float:
        penalty, unmet = self.packer.prices.penalty, np.maximum(-packing.unused, 0.0)
        return packing.gain - float(fine @ unmet + penalty * (packing.shortfall - unmet.sum()))


class _Groups:
    """Draws a wasteful analyst, with others who have items that those chosen could take."""

    def __init__(self, packer: Packer, packing: Packing) -> None:
        self.packer, options = packer, packer.options
        # An item that is left out is the waste of all who would gain nearly as much as any on it.
        is_out = options.by_item(packing.taken) == 0
        keen = np.flatnonzero(
            packer.reduced_cost <= (packer.left_out_cost * is_out / 2)[options.item]
        )
        self.wanted, self.wanted_by = options.item[keen], options.analyst[keen]
        self.cost_to_each = packer.left_out_cost / np.maximum(
            np.bincount(self.wanted, None, len(is_out)), 1
        )
        self.look_at(packing)

    def look_at(self, packing: Packing) -> None:
        """Find each analyst's part of the distance between the plan and the bound."""
        packer, options, team = self.packer, self.packer.options, len(self.packer.spans)
        chosen = np.flatnonzero(packing.taken)
        self.holder = np.full(len(options.items), team)
        self.holder[options.item[chosen]] = options.analyst[chosen]
        dropped = self.cost_to_each * (self.holder == team)
        idle = packer.prices.of_row * np.abs(packing.unused)
        own = options.rows.by_slot(idle)[~packer.shared].sum(axis=0)
        self.waste = own + max(idle.sum() - own.sum(), 0.0) / team
        self.waste += sums(options.analyst[chosen], packer.reduced_cost[chosen], team)
        self.waste += sums(self.wanted_by, dropped[self.wanted], team)

    def draw(self, rng: np.random.Generator) -> list[int]:
        """In random order."""
        team, usual = len(self.waste), float(self.waste.mean()) or 1.0
        appeal, link = self.waste / usual + 0.2, np.full(team, 0.02)
        group: list[int] = []
        while len(group) < min(_GROUP, team):
            totals = (appeal * link).cumsum()
            group.append(int(totals.searchsorted(rng.random() * totals[-1], "right")))
            appeal[group[-1]], span = 0.0, self.packer.spans[group[-1]]
            # Near 1 for an option whose reduced cost is well below the usual waste.
            affinity = (usual / (usual + self.packer.reduced_cost[span])) ** 3
            link += sums(self.holder[self.packer.options.item[span]], affinity, team + 1)[:-1]
        rng.shuffle(group)
        return group


def _insisting(packer: Packer, unmet: Bools) -> Packer:
    """A packer for which the floors now unmet are worth any gain."""
    prices = packer.prices
    of_row = np.where(unmet, prices.penalty, prices.of_row)
    return Packer(packer.options, replace(prices, of_row=of_row))
