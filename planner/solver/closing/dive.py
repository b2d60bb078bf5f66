"""From prices to a plan: commit to what the bids agree on, haggle over the rest, and repeat."""

from collections.abc import Iterable

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.closing.budget import Budget
from planner.solver.closing.haggle import Market, Terms, haggle
from planner.solver.closing.split import Split

FEW_ENOUGH_FOR_HIGHS = 60
"""With this many options open, HiGHS is quicker than haggling."""

_ANALYSTS_A_STEP = 1 / 8
_ITEMS_A_STEP = 0.15


def dive(
    split: Split, prices: Floats, terms: Terms, budget: Budget
) -> tuple[list[int], Ints] | None:
    """The columns taken, and the few left open. None: it led nowhere, or the budget ran out."""
    # Where most items are required, there are no spare ones with which to fill gaps.
    commit = _whole_queues if 2 * split.required[split.item].sum() > len(split) else _valuable_items
    columns: list[int] = []
    while len(split) > FEW_ENOUGH_FOR_HIGHS:
        market = haggle(split, prices, terms, budget)
        if market.bound <= terms.enough or budget.spent:
            return None
        taken, rest = commit(split, market)
        if len(rest) == len(split):
            return None
        columns += split.columns[taken].tolist()
        split, prices = rest, market.prices
    return columns, split.columns


def _valuable_items(split: Split, market: Market) -> tuple[Bools, Split]:
    """Place the items that gain most, so that small ones are left to fill the gaps."""
    ranked = np.argsort(-market.shares * np.abs(split.gain), kind="stable")
    wanted = max(1, int(_ITEMS_A_STEP * market.shares.sum()))
    taken = _compatible(split, ranked[:wanted, None])
    return taken, split.after(taken)


def _whole_queues(split: Split, market: Market) -> tuple[Bools, Split]:
    """Settle the analysts who made a bid closest to their average."""
    bids, analysts = market.bids[len(market.bids) // 3 :], split.analysts
    distance = np.abs(bids - market.shares) @ (split.analyst[:, None] == analysts)
    wanted = 1 + int(_ANALYSTS_A_STEP * len(analysts))
    surest = distance.min(axis=0).argsort(kind="stable")[:wanted]
    queues = [bids[distance[:, k].argmin()] & (split.analyst == analysts[k]) for k in surest]
    taken = _compatible(split, map(np.flatnonzero, queues))
    rest = split.after(taken)
    return taken, rest.only(~np.isin(rest.analyst, [analysts[surest[0]], *split.analyst[taken]]))


def _compatible(split: Split, groups: Iterable[Ints]) -> Bools:
    """Take each group of one analyst's options, unless it clashes with those taken before."""
    taken = np.zeros(len(split), dtype=bool)
    gone = np.zeros(len(split.required), dtype=bool)
    room, shared_room = split.room.copy(), np.where(split.is_cap, split.shared_room, np.inf)
    for group in groups:
        if not len(group) or gone[split.item[group]].any():
            continue
        analyst, weight = split.analyst[group[0]], split.weight[group].sum()
        use = split.shared[:, group].sum(axis=1)
        if weight <= room[analyst] and (use <= shared_room).all():
            taken[group] = gone[split.item[group]] = True
            room[analyst] -= weight
            shared_room -= use
    return taken
