"""From prices to a plan: commit to what the bids agree on, haggle over the rest, and repeat."""

from collections.abc import Callable

import numpy as np

from planner.core.arrays import Bools, Floats
from planner.solver.closing.budget import Budget
from planner.solver.closing.haggle import Market, haggle
from planner.solver.closing.split import Split

Commit = Callable[[Split, Market], Bools]
"""Chooses some options to take for good."""

_LEFT_OPEN = 40
"""This many options are better left to HiGHS."""

_SHARE_OF_ANALYSTS = 8
_SHARE_OF_ITEMS = 0.15


def dive(
    split: Split, prices: Floats, rounds: int, stride: float, enough: float, budget: Budget
) -> tuple[list[int], list[int]] | None:
    """The columns taken, and the few left open. None: the bound fell to `enough` on the way."""
    taken: list[int] = []
    commit = _whole_queues if split.required.mean() > 0.5 else _valuable_items
    while len(split) > _LEFT_OPEN:
        market = haggle(split, prices, rounds, stride, enough, budget)
        if market.bound <= enough or budget.cut_short:
            return None
        columns, split = commit(split, market)
        taken += columns
        prices = market.prices
    return taken, split.columns.tolist()


def _valuable_items(split: Split, market: Market) -> tuple[list[int], Split]:
    """Place the items on which most depends, one an analyst. Small ones are left to fill gaps."""
    stake = market.shares * np.abs(split.gain)
    ranked = np.argsort(-stake, kind="stable")
    wanted = max(1, int(_SHARE_OF_ITEMS * market.shares.sum()))
    taken = _compatible(split, ranked[: 2 * wanted, None], wanted)
    return split.columns[taken].tolist(), split.after(taken)


def _whole_queues(split: Split, market: Market) -> tuple[list[int], Split]:
    """Settle the analysts with a bid closest to their average. Nothing is left to fill gaps."""
    bids = market.bids[len(market.bids) // 3 :]
    analysts = np.unique(split.analyst)
    distance = np.abs(bids - market.shares) @ (split.analyst[:, None] == analysts)
    ranked = distance.min(axis=0).argsort(kind="stable")[: 1 + len(analysts) // _SHARE_OF_ANALYSTS]
    queues = [
        np.flatnonzero(bids[distance[:, k].argmin()] & (split.analyst == analysts[k]))
        for k in ranked
    ]
    taken = _compatible(split, queues, len(queues))
    rest = split.after(taken)
    settled = [analysts[ranked[0]], *split.analyst[taken]]
    return split.columns[taken].tolist(), rest.only(~np.isin(rest.analyst, settled))


def _compatible(split: Split, groups, most: int) -> Bools:
    """Up to `most` groups of one analyst's options, passing over those that clash with earlier."""
    taken = np.zeros(len(split), dtype=bool)
    gone = np.zeros(len(split.required), dtype=bool)
    room, shared_room = split.room.copy(), np.where(split.is_cap, split.shared_room, np.inf)
    for group in groups:
        if not len(group) or gone[split.item[group]].any():
            continue
        analyst, use = split.analyst[group[0]], split.shared[:, group].sum(axis=1)
        if split.weight[group].sum() <= room[analyst] and (use <= shared_room).all():
            taken[group] = gone[split.item[group]] = True
            room[analyst] -= split.weight[group].sum()
            shared_room -= use
            if not (most := most - 1):
                break
    return taken
