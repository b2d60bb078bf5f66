"""Find a plan that misses the floors by less, or prove that there is none."""

from dataclasses import replace

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.solver.bounds import Assignment, Bounds, assess
from planner.solver.closing.budget import Budget
from planner.solver.closing.core import SortedChoices
from planner.solver.formulation import Options, formulate, worthwhile_items
from planner.solver.model import Model
from planner.solver.pricing.penalty import without_gains
from planner.solver.pricing.relax import relax
from planner.solver.rows import Rows
from planner.solver.shortlist import Prices

_CHOICES = 500
"""For each unit of effort."""

_AMPLE_EFFORT = 4
"""Where this opens every choice, it usually ends in a proof, which is worth the wait."""

_ONE_CASE = 0.999


def reduce_shortfall(model: Model, rows: Rows, bounds: Bounds, budget: Budget) -> Bounds:
    """Only the items that floors count matter here, and their gains do not."""
    gainless, before = without_gains(model), bounds.incumbent
    counted = worthwhile_items(gainless)
    unpriced = Prices(np.zeros(len(rows.room)), penalty=1.0)
    prices = relax(gainless, rows, counted, unpriced, 0.0, budget.deadline).prices
    choices = SortedChoices.of(gainless, rows, prices, budget.deadline)
    bounds = bounds.short_by_at_least(-choices.bound)
    if bounds.shortfall_is_least:
        return bounds
    start = np.full(len(before.analyst_of), NOBODY)
    start[counted] = before.analyst_of[counted]
    ample = budget
    if len(counted) * len(model.speed) <= _CHOICES * _AMPLE_EFFORT:
        ample = replace(budget, thorough=True, effort=max(budget.effort, _AMPLE_EFFORT))
    core = choices.core(start, before.shortfall, _ONE_CASE, _CHOICES * ample.effort)
    result = ample.branch(core.formulation.minimising_shortfall(), start=start)
    budget.interrupted |= ample.interrupted
    if result.choice and result.choice.shortfall < before.shortfall:
        displaced = np.flatnonzero(start != before.analyst_of)
        bounds = bounds.improved(assess(model, result.choice.analyst_of))
        bounds = bounds.improved(_refilled(model, bounds.incumbent, before, displaced, budget))
    return bounds.short_by_at_least(min(-result.bound, before.shortfall - core.outside))


def _refilled(
    model: Model, choice: Assignment, before: Assignment, displaced: Ints, budget: Budget
) -> Assignment | None:
    """Give the `displaced` items back to the analysts who had them, as far as room allows."""
    options = Options.of(model, before.analyst_of[displaced], displaced)
    return budget.touch_up(formulate(model, options, choice.shortfall, choice.analyst_of)).choice
