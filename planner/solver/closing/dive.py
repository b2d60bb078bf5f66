"""A diving heuristic: fix the options that the subproblems agree on, solve again, and repeat.

Joncour and others, "Column generation based primal heuristics" (2010).
"""

from collections.abc import Iterable

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.solver.closing.budget import Budget
from planner.solver.closing.decomposition import Decomposition
from planner.solver.closing.volume import DualSolution, VolumeSettings, volume_algorithm

FEW_ENOUGH_FOR_HIGHS = 60
"""With this many options open, HiGHS is quicker than the volume algorithm."""

_ANALYSTS_A_STEP = 1 / 8
_ITEMS_A_STEP = 0.15


def dive(
    parts: Decomposition, prices: Floats, settings: VolumeSettings, budget: Budget
) -> tuple[list[int], Ints] | None:
    """The columns taken, and the few left open. None: it led nowhere, or the budget ran out."""
    # Where most items are required, there are no spare ones with which to fill gaps.
    commit = _whole_queues if 2 * parts.required[parts.item].sum() > len(parts) else _valuable_items
    columns: list[int] = []
    while len(parts) > FEW_ENOUGH_FOR_HIGHS:
        dual = volume_algorithm(parts, prices, settings, budget)
        if dual.bound <= settings.enough or budget.spent:
            return None
        taken, rest = commit(parts, dual)
        if len(rest) == len(parts):
            return None
        columns += parts.columns[taken].tolist()
        parts, prices = rest, dual.prices
    return columns, parts.columns


def _valuable_items(parts: Decomposition, dual: DualSolution) -> tuple[Bools, Decomposition]:
    """Place the items that gain most, so that small ones are left to fill the gaps."""
    ranked = np.argsort(-dual.shares * np.abs(parts.gain), kind="stable")
    wanted = max(1, int(_ITEMS_A_STEP * dual.shares.sum()))
    taken = _compatible(parts, ranked[:wanted, None])
    return taken, parts.after(taken)


def _whole_queues(parts: Decomposition, dual: DualSolution) -> tuple[Bools, Decomposition]:
    """Settle the analysts who had a queue closest to their average one."""
    iterates, analysts = dual.iterates[len(dual.iterates) // 3 :], parts.analysts
    distance = np.abs(iterates - dual.shares) @ (parts.analyst[:, None] == analysts)
    wanted = 1 + int(_ANALYSTS_A_STEP * len(analysts))
    surest = distance.min(axis=0).argsort(kind="stable")[:wanted]
    queues = [iterates[distance[:, k].argmin()] & (parts.analyst == analysts[k]) for k in surest]
    taken = _compatible(parts, map(np.flatnonzero, queues))
    rest = parts.after(taken)
    return taken, rest.only(~np.isin(rest.analyst, [analysts[surest[0]], *parts.analyst[taken]]))


def _compatible(parts: Decomposition, groups: Iterable[Ints]) -> Bools:
    """Take each group of one analyst's options, unless it clashes with those taken before."""
    taken = np.zeros(len(parts), dtype=bool)
    gone = np.zeros(len(parts.required), dtype=bool)
    room, shared_room = parts.room.copy(), np.where(parts.is_cap, parts.shared_room, np.inf)
    for group in groups:
        if not len(group) or gone[parts.item[group]].any():
            continue
        analyst, weight = parts.analyst[group[0]], parts.weight[group].sum()
        use = parts.shared[:, group].sum(axis=1)
        if weight <= room[analyst] and (use <= shared_room).all():
            taken[group] = gone[parts.item[group]] = True
            room[analyst] -= weight
            shared_room -= use
    return taken
