"""Ejection chains: an item takes another's place, which takes a third's, and so on.

Each analyst on a chain may take a little more than they give up, so a chain gathers the idle
minutes of many. It changes nobody's number of cases but at its ends. The best chains are found
as longest paths that visit no analyst twice (Ahuja, Orlin and Sharma, 2001).
"""

import math
from typing import NamedTuple

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.packing.pack import Packer, Packing
from planner.solver.rows import sums

_LONGEST = 10
_MOST_ENDS = 2_000
_NONE = -1

_OPTIONS, _OPTIONS_EACH = 2_000, 20
"""Those of least reduced cost are looked at: so many, and so many more for each analyst."""

_BROKEN = 1e100
"""The fine for breaking a cap."""


class _Links(NamedTuple):
    """The last links of some chains. Each array is (chains,)."""

    before: Ints
    """The number of the link before."""
    added: Ints
    ejected: Ints
    """Options. A chain's first link adds none, and ejects none if it starts from a waiting item."""
    start: Ints
    """An option on the chain's first item: the one that is given up, if any."""
    gain: Floats
    """Of the whole chain, if the item last ejected is left out."""
    worth: Floats
    """The same, with shared rows at their prices."""
    visited: Ints
    """A bit for each analyst. In a large team, several share one."""


class Chains:
    def __init__(self, packer: Packer, rng: np.random.Generator) -> None:
        self.packer, self.rng, options = packer, rng, packer.options
        own = (packer.has_row & ~packer.shared[:, None])[:, options.analyst]
        timed = packer.timed[:, options.analyst]
        self.minutes, self.cases = ((options.use * (own & kind)).sum(0) for kind in (timed, ~timed))
        self.gain = options.gain - packer.left_out[options.item]
        self.bit = 1 << options.analyst % 63
        # An item can take the place of any in its lane that is long enough.
        self.lane = options.analyst * (self.cases.max(initial=0.0) + 1) + self.cases
        self.longest = self.minutes.max(initial=0.0) + 1
        self.place = self.lane * 3 * self.longest + self.minutes
        self.order = self.place.argsort(kind="stable")

    def followed(self, packing: Packing, packer: Packer, fine: Floats, *, waiting: bool) -> Packing:
        """The plan after chains that gain, which start from `waiting` items or else from held ones.

        The packer's prices guide the search. `fine` is the cost of missing each floor by one.
        """
        self.packer, options = packer, packer.options
        fine = np.where(options.rows.sign > 0, _BROKEN, fine)
        links, firsts = self._grown(packing, waiting)
        entering = np.where(packing.taken[links.start], _NONE, links.start)
        merit = links.gain - self._fines(packing, fine, entering, links.ejected)
        ends = firsts + np.flatnonzero(merit[firsts:] > self._noise(packing))
        ends = ends[np.argsort(-merit[ends], kind="stable")[:_MOST_ENDS]]
        if not len(ends):
            return packing
        path = [ends]
        while (path[-1] >= firsts).any():
            path.append(np.where(path[-1] >= firsts, links.before[path[-1]], path[-1]))
        steps = np.array(path).T
        moved = np.hstack([links.added[steps], links.ejected[steps]])
        # Chains clash if they share an analyst or a first item.
        team = len(self.packer.spans)
        needs = np.where(
            moved >= 0, options.analyst[moved], team + options.item[links.start[ends, None]]
        )
        taken, unused = packing.taken.copy(), np.append(packing.unused, math.inf)
        is_open, is_used = np.ones(len(ends), dtype=bool), np.zeros(needs.max() + 1, dtype=bool)
        for _ in range(team + 20):
            if not is_open[chain := is_open.argmax()]:
                break
            is_open[chain], flips = False, np.unique(moved[chain])[1:]
            sign = np.where(taken[flips], -1.0, 1.0)
            use = sums(options.row[:, flips], options.use[:, flips] * sign, len(unused))
            rows = np.flatnonzero(use[:-1])
            if self.gain[flips] @ sign > _fine(unused[rows], use[rows], fine[rows]).sum():
                taken[flips] ^= True
                unused -= use
                is_used[needs[chain]] = True
                is_open &= ~is_used[needs].any(axis=1)
        return self.packer.measure(taken)

    def _noise(self, packing: Packing) -> float:
        return 1e-9 * abs(packing.gain)

    def _grown(self, packing: Packing, waiting: bool) -> tuple[_Links, int]:
        """Every link found, by Bellman and Ford, and how many of them are first links."""
        packer, options, taken = self.packer, self.packer.options, packing.taken
        shared = packer.row_prices[options.row[packer.shared]] * options.use[packer.shared]
        worth = self.gain - shared.sum(axis=0)
        unused = options.rows.by_slot(packing.unused, math.inf)[~packer.shared]
        timed = packer.timed[~packer.shared]
        idle, places = (unused.min(0, where=kind, initial=math.inf) for kind in (timed, ~timed))
        idle = np.minimum(idle, self.longest) + 1e-9
        held, others = self._in_play(taken)
        reach, wanted = self.place[held] + idle[options.analyst[held]], options.item[others]

        links = self._first_links(taken, held, others, waiting)
        freed, found, count = options.item[links.start], [links], len(links.start)
        firsts, newest = count, 0
        best = np.full(len(options.items), -math.inf)
        for _ in range(_LONGEST):
            best[freed] = links.worth
            link_of = np.full(len(best), _NONE)
            link_of[freed] = np.arange(len(freed))
            offered = others[link_of[wanted] >= 0]
            link, analyst = link_of[options.item[offered]], options.analyst[offered]
            is_new = links.visited[link] & self.bit[offered] == 0

            # A chain may end in spare room, or in the place that its first item left.
            start = links.start[link]
            is_home = taken[start] & (options.analyst[start] == analyst)
            fits = self.minutes[offered] <= idle[analyst] + is_home * self.minutes[start]
            last = np.flatnonzero(fits & (is_new | is_home))
            last = last[
                self.cases[offered[last]]
                <= places[analyst[last]] + is_home[last] * self.cases[start[last]]
            ]
            gain, none = (
                links.gain[link[last]] + self.gain[offered[last]],
                np.full(len(last), _NONE),
            )
            found.append(
                _Links(newest + link[last], offered[last], none, start[last], gain, gain, none)
            )
            count += len(last)

            if not len(offered := offered[is_new]):
                break
            link = link[is_new]
            value = links.worth[link] + worth[offered]
            shortest = self.place[offered].searchsorted(reach, "right") - 1
            pick = _running_best(value, self.lane[offered])[shortest]
            value = value[pick] - worth[held]
            is_better = (shortest >= 0) & (self.lane[offered[pick]] == self.lane[held])
            is_better &= value > best[options.item[held]] + self._noise(packing)
            added, link, ejected = offered[pick[is_better]], link[pick[is_better]], held[is_better]
            links = _Links(
                newest + link,
                added,
                ejected,
                links.start[link],
                links.gain[link] + self.gain[added] - self.gain[ejected],
                value[is_better],
                links.visited[link] | self.bit[added],
            )
            found.append(links)
            freed, newest, count = options.item[ejected], count, count + len(added)
        return _Links(*map(np.concatenate, zip(*found, strict=True))), firsts

    def _in_play(self, taken: Bools) -> tuple[Ints, Ints]:
        """The options that may be given up, and those that may be taken, in order of place."""
        packer, item = self.packer, self.packer.options.item
        held, others = self.order[taken[self.order]], self.order[~taken[self.order]]
        if len(others) <= (most := _OPTIONS + _OPTIONS_EACH * len(packer.spans)):
            return held, others
        cost = (packer.reduced_cost[others] + 1e-9) * self.rng.random(len(others))
        cut = np.partition(cost, most)[most]
        others, may_go = others[cost <= cut], packer.left_out_cost <= 4 * cut
        may_go[item[others]] = True
        return held[may_go[item[held]]], others

    def _first_links(self, taken: Bools, held: Ints, others: Ints, waiting: bool) -> _Links:
        """Some items at random, as the best few would crowd out all others."""
        packer, options = self.packer, self.packer.options
        start = held
        if waiting:
            option_of = np.full(len(options.items), _NONE)
            option_of[options.item[others]] = others
            option_of[options.item[taken]] = _NONE
            start = option_of[option_of >= 0]
        start = start[self.rng.random(len(start)) < self.rng.choice([1.0, 0.5, 0.2])]
        none, zero = np.full(len(start), _NONE), np.zeros(len(start))
        if waiting:
            return _Links(none, none, none, start, zero, zero, np.zeros_like(none))
        # The room that an item leaves is worth its price, until it is known what fills it.
        worth = packer.left_out[options.item[start]] - packer.profit[start]
        return _Links(none, none, start, start, -self.gain[start], worth, self.bit[start])

    def _fines(self, packing: Packing, fine: Floats, entering: Ints, leaving: Ints) -> Floats:
        """What each chain's two ends cost in the shared rows."""
        options, shared = self.packer.options, self.packer.shared
        unused, fine = np.append(packing.unused, math.inf), np.append(fine, 0.0)
        total = np.zeros(len(entering))
        for row, use in zip(options.row[shared], options.use[shared], strict=True):
            one, other = row[entering], row[leaving]
            more, less = use[entering] * (entering >= 0), use[leaving] * (leaving >= 0)
            is_same = one == other
            total += _fine(unused[one], more - less * is_same, fine[one])
            total += _fine(unused[other], -less * ~is_same, fine[other])
        return total


def _fine(unused: Floats, use: Floats, fine: Floats) -> Floats:
    return fine * (np.maximum(use - unused, 0.0) - np.maximum(-unused, 0.0))


def _running_best(values: Floats, lane: Floats) -> Ints:
    """The position of the largest value so far in each lane. The lanes are in order."""
    lifted = values + lane * (2 * np.ptp(values) or 1.0)
    is_record = lifted == np.maximum.accumulate(lifted)
    return np.maximum.accumulate(is_record * np.arange(len(values)))
