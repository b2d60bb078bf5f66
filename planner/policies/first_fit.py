"""The walk's shortcut for a team whose analysts rank in the same order on every item.

Giving each item in turn to the best analyst with room is then first fit. The same queues come of
letting each analyst in turn take every item that still fits, in far fewer steps.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import NOBODY, Floats, Grid, Ints, pick
from planner.solver.model import Model

_AT_A_TIME = 64
"""Items offered to an analyst before those that no longer fit are sieved out."""


def first_fit(
    model: Model,
    items: Ints,
    least_gain: float,
    minutes_left: Floats,
    cases_left: Floats,
    sizes: Ints,
) -> Ints | None:
    """Each item's analyst, within the (analysts,) room left. None: no one order suits all items.

    `sizes` are the items' numbers of cases.
    """
    firsts, grade = model.graded.grades
    gains = np.broadcast_to(
        model.graded.if_eligible(firsts[:, None], items), (len(firsts), len(items))
    )
    best_first = np.argsort(-gains[:, 0])
    if not (gains[best_first[:-1]] > gains[best_first[1:]]).all():
        return None
    able, effort = _rows_on(model.eligible, items), _rows_on(model.effort, items)
    # The sieves err toward keeping an item, as multiplying may round otherwise than dividing.
    reach = model.speed * (1 + 1e-9)
    has_room = (minutes_left * reach >= np.min(pick(model.least_effort, items))) & (
        cases_left >= sizes.min()
    )
    order = np.argsort(best_first.argsort()[grade], kind="stable")
    analyst_of, waiting = np.full(len(items), NOBODY), len(items)
    is_open, worthwhile, cases_of = np.ones(len(items), bool), gains > least_gain, sizes.tolist()
    for analyst in order[has_room[order]].tolist():
        times, speed = effort(model.effort.row_of[analyst]), float(model.speed[analyst])
        minutes, cases = float(minutes_left[analyst]), float(cases_left[analyst])
        wanted = is_open & able(model.eligible.row_of[analyst]) & worthwhile[grade[analyst]]
        queue = []
        while cases >= 1 and len(
            fitting := (wanted & (times <= minutes * reach[analyst])).nonzero()[0]
        ):
            offered = fitting[:_AT_A_TIME]
            for place, time in zip(
                offered.tolist(), (times[offered] / speed).tolist(), strict=True
            ):
                if time <= minutes and cases_of[place] <= cases:
                    minutes, cases = minutes - time, cases - cases_of[place]
                    queue.append(place)
            if len(fitting) <= _AT_A_TIME:
                break
            wanted[offered] = False
        if queue:
            taken = np.array(queue)
            analyst_of[taken], is_open[taken] = analyst, False
            if not (waiting := waiting - len(queue)):
                break
    return analyst_of


def _rows_on(grid: Grid, items: Ints) -> Callable[[int], NDArray[Any]]:
    """Looks up a row's values for these items, the first time that it is asked for."""
    return cache(lambda row: np.broadcast_to(pick(grid.rows[row], items), items.shape))
