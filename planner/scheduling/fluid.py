"""First prices, from a linear program in which a review may be shared out among slots of time."""

import math

import numpy as np

from planner.core.arrays import Floats
from planner.scheduling.options import Options
from planner.solver.highs import shadow_prices
from planner.solver.program import Program

_SLOTS_TO_A_WINDOW = 4
_MOST_OPTIONS = 10_000
"""Those worth most for each second."""


def fluid_prices(options: Options, until: float) -> tuple[Floats, Floats]:
    """Of the cases, and of the rows. Zeros where time runs out."""
    goal, (earliest, latest, length) = options.goal, options.spans
    cases, rows, quotas = len(goal.candidates), len(options.room), len(goal.quotas)
    width = max(1.0, (latest + length - earliest).mean() / _SLOTS_TO_A_WINDOW)
    is_pool = goal.workday.stream.timetable.is_pool
    # A crew's members pool their own limits, so that all of them get one price.
    pooled, slots = np.arange(rows), dict[tuple[int, int], int]()
    entries: list[tuple[int, int, float]] = [(cases + at, at, -1.0) for at in range(quotas)]
    objective = [-goal.penalty] * quotas
    rate = np.array([option.worth for option in options.each]) / np.maximum(length, 1)
    for option in options.each:
        pooled[np.array(option.rows, dtype=np.intp)] = option.rows[0]
    for at in np.argsort(-rate, kind="stable")[:_MOST_OPTIONS].tolist():
        option, first = options.each[at], int(earliest[at] // width)
        last = first if is_pool else int((latest[at] + length[at] / 2) // width)
        for slot in range(first, last + 1):
            column, row = len(objective), slots.setdefault((option.crew, slot), len(slots))
            entries += [(case, column, 1.0) for case in option.cases]
            uses = zip(option.rows[0], option.amounts, strict=True)
            entries += [(cases + limit, column, amount) for limit, amount in uses]
            entries.append((cases + rows + row, column, 0.0 if is_pool else length[at] / width))
            objective.append(option.worth)
    people = [len(options.crews[crew]) for crew, _ in slots]
    uppers = np.concatenate([np.ones(cases), np.bincount(pooled, options.room, rows), people])
    row_of, columns, coefficients = np.array(sorted(entries)).T
    unit = float(np.median(np.abs(objective))) or 1.0
    program = Program(
        binaries=0,
        objective=np.array(objective) / unit,
        lower=np.zeros(len(objective)),
        upper=np.full(len(objective), math.inf),
        row_lower=np.full(len(uppers), -math.inf),
        row_upper=uppers,
        starts=row_of.searchsorted(np.arange(len(uppers) + 1)),
        columns=columns.astype(np.intp),
        coefficients=coefficients.copy(),
    )
    found = shadow_prices(program, until)
    prices = np.zeros(len(uppers)) if found is None else np.maximum(found, 0) * unit
    return prices[:cases], prices[cases + pooled]
