"""Find an analyst for every one of some items, on a day that may have no minute to spare.

Every item is placed at once, even past the limits. Moves and swaps then pass the excess on until
none is left. An analyst whom no step relieves counts for more, which forces a way out through
colleagues who are full themselves.
"""

import math
import time

import numpy as np

from planner.core.arrays import NOBODY, Floats, Ints
from planner.core.limit import TOLERANCE
from planner.solver.model import Model

_PATIENCE = 1_500
"""Steps without a new low in the excess, after which the search gives up."""

_HARDER = 1.3
_MOST_SWAPS = 2**17
"""Pairs of items that one step looks at."""


def shared_out(model: Model, items: Ints, hint: Ints, deadline: float) -> Ints | None:
    """An analyst for each of `items` that keeps everyone's own limits. None: none was found.

    The search starts from the analysts in `hint`, which may be NOBODY.
    """
    day = _Day(model, items, hint)
    if not day.place_the_rest():
        return None
    least, stale = math.inf, 0
    while (excess := day.excess(day.everyone, day.load)).any():
        least, stale = (excess.sum(), 0) if excess.sum() < least else (least, stale + 1)
        if stale > _PATIENCE or time.monotonic() > deadline:
            return None
        analyst = int(day.random.choice(np.flatnonzero(excess)))
        if not day.relieve(analyst):
            day.weight[analyst] *= _HARDER
            day.weight /= day.weight.max()
    return day.analyst_of


class _Day:
    """Loads and limits are (2, ...): minutes, and cases at the length of a usual one."""

    def __init__(self, model: Model, items: Ints, hint: Ints) -> None:
        self.model, self.items = model, items
        self.everyone = np.arange(len(model.speed))
        self.random = np.random.default_rng(0)
        self.weight = np.ones(len(self.everyone))
        self.most = np.full((2, len(self.everyone)), math.inf)
        self.sizes = np.zeros(len(items))
        usual = float(np.broadcast_to(model.least_effort, model.ceiling.shape)[items].mean()) or 1.0
        for limit in model.limits:
            if limit.analyst is not None:
                most = limit.upper * (1 + TOLERANCE / 2)
                if limit.counts is None:
                    self.most[0, limit.analyst] = most
                else:
                    self.most[1, limit.analyst] = usual * most
                    self.sizes = usual * limit.counts[items]
        everything = np.arange(len(items))
        able = np.isfinite(self.needs(np.maximum(hint, 0), everything)[0])
        self.analyst_of = np.where(able, hint, NOBODY)
        self.load = np.zeros_like(self.most)
        self._add_up(self.everyone)

    def needs(self, analysts: Ints, places: Ints) -> Floats:
        """Of the items at these places. Infinite minutes where the analyst may not take one."""
        items = self.items[places]
        needs = np.empty((2, *np.broadcast(analysts, places).shape))
        able = self.model.eligible.at(analysts, items)
        needs[0] = np.where(able, self.model.minutes(analysts, items), math.inf)
        needs[1] = self.sizes[places]
        return needs

    def excess(self, analysts: Ints, load: Floats) -> Floats:
        """How far a load is past the limits. Minutes are at speed 1, so a move conserves them."""
        with np.errstate(invalid="ignore"):
            minutes, cases = (np.maximum(load[k] - self.most[k, analysts], 0) for k in (0, 1))
        return np.where(load[0] < math.inf, minutes * self.model.speed[analysts] + cases, math.inf)

    def place_the_rest(self) -> bool:
        """Longest first, each with whoever then has most time left. False: nobody may take one."""
        rest = np.flatnonzero(self.analyst_of == NOBODY)
        effort = np.broadcast_to(self.model.least_effort, self.model.ceiling.shape)
        for place in rest[np.argsort(-effort[self.items[rest]], kind="stable")]:
            needs = self.needs(self.everyone, place)
            able = np.flatnonzero((needs <= self.most).all(axis=0) & (needs[0] < math.inf))
            if not len(able):
                return False
            analyst = able[(self.most[:, able] - (self.load + needs)[:, able]).min(axis=0).argmax()]
            self.analyst_of[place] = analyst
            self.load[:, analyst] += needs[:, analyst]
        return True

    def relieve(self, analyst: int) -> bool:
        """Make the move or swap from one analyst that most lowers the weighted excess, if any."""
        own = self._some(np.flatnonzero(self.analyst_of == analyst), math.isqrt(_MOST_SWAPS))
        others = self._some(np.flatnonzero(self.analyst_of != analyst), _MOST_SWAPS // len(own))
        giver = np.array([analyst])
        # A move is a swap for nothing, with each analyst in turn.
        takers = np.concatenate([self.analyst_of[others], self.everyone])
        nothing = np.zeros((2, len(self.everyone)))
        received, released = (
            np.hstack([self.needs(who, others), nothing])[:, None]
            for who in (giver, self.analyst_of[others])
        )
        giver_load = self.load[:, giver, None] - self.needs(giver, own)[..., None] + received
        taker_load = self.load[:, None, takers] + self.needs(takers, own[:, None]) - released
        now = self.weight * self.excess(self.everyone, self.load)
        change = self.weight[analyst] * self.excess(giver, giver_load) - now[analyst]
        change += self.weight[takers] * self.excess(takers, taker_load) - now[takers]
        change[:, takers == analyst] = math.inf
        given, taken = np.unravel_index(change.argmin(), change.shape)
        if not change[given, taken] < -1e-9 * now[analyst]:
            return False
        self.analyst_of[own[given]] = takers[taken]
        if taken < len(others):
            self.analyst_of[others[taken]] = analyst
        self._add_up(np.array([analyst, takers[taken]]))
        return True

    def _some(self, places: Ints, most: int) -> Ints:
        return places if len(places) <= most else self.random.choice(places, most, replace=False)

    def _add_up(self, analysts: Ints) -> None:
        """Afresh, so that rounding does not build up over the steps."""
        for analyst in analysts:
            own = np.flatnonzero(self.analyst_of == analyst)
            self.load[:, analyst] = self.needs(analyst, own).sum(axis=1)
