"""The one queue that fits several scenarios and whose worst regret among them is least."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from planner.core.arrays import EVERY, Floats, Grid, Ints
from planner.core.evaluation import Evaluation
from planner.core.items import Bundles, WorkItems
from planner.core.plan import Plan
from planner.core.problem import Problem
from planner.policies.modelling import as_model
from planner.policies.overload import comparable_plans
from planner.policies.transfer import positions_in
from planner.solver.model import Model, Settings
from planner.solver.regret.problem import RegretProblem, across
from planner.solver.regret.search import least_regret


@dataclass(frozen=True)
class Robust:
    evaluation: Evaluation | None
    """Under the first problem that names analysts. None where no queue was found to fit all."""
    bound: float
    """Proven: no queue that fits them all has a lower worst regret. Infinite where none does."""
    cut_short: bool = False


def robust(bests: Sequence[Evaluation], settings: Settings) -> Robust:
    """`bests` has the best plan for each problem, from which its regret is measured."""
    problems = [best.problem for best in bests]
    host = host_of(problems)
    items = _common_items(problems)
    comparable = [comparable_plans(best, as_model(_without_blocks(best.problem))) for best in bests]
    models = _aligned(problems, [model for model, _ in comparable], host.team.roster.names, items)
    blockable, block_gains = _blocks(problems)
    regrets = RegretProblem(
        models,
        targets=np.array([best.objective for best in bests]) - [model.base for model in models],
        shortfalls=np.array([shortfall for _, shortfall in comparable]),
        block_items=items.of_cases(blockable),
        block_gains=block_gains,
    )
    found = least_regret(regrets, settings)
    blocked = np.zeros(len(host), dtype=bool)
    blocked[blockable] = found.plan.blocked
    evaluation = Evaluation(host, Plan(items.spread(found.plan.analyst_of), blocked))
    return Robust(evaluation if found.plan.fits else None, found.bound, found.cut_short)


def host_of(problems: Sequence[Problem]) -> Problem:
    """The problem whose roster a queue for all of them is written in."""
    return next((problem for problem in problems if problem.scenario.analysts), problems[0])


def _blocks(problems: Sequence[Problem]) -> tuple[Ints, Floats]:
    """The cases that all may block and some would, and the (problems, those cases) savings."""
    savings = np.array([p.costs.of_block(EVERY).weighted(p.probability) for p in problems])
    wanted = savings.max(axis=0) > 0
    for problem in problems:
        wanted &= problem.may_block
    return np.flatnonzero(wanted), savings[:, wanted]


def _common_items(problems: Sequence[Problem]) -> WorkItems:
    """The smallest work items that split no problem's bundles."""
    bundlings = [problem.items for problem in problems if isinstance(problem.items, Bundles)]
    if not bundlings:
        return problems[0].items
    first = np.arange(len(problems[0]))
    while True:
        before = first
        for bundles in bundlings:
            first = bundles.spread(bundles.combine(np.minimum, first))
        if np.array_equal(first, before):
            item_of, distinct = pd.factorize(first)
            return Bundles(len(distinct), item_of)


def _without_blocks(problem: Problem) -> Problem:
    return replace(problem, may_block=np.zeros(1, dtype=bool))


def _aligned(
    problems: Sequence[Problem], own: Sequence[Model], names: Sequence[str], items: WorkItems
) -> list[Model]:
    """Each problem's own model, over the same analysts, items and eligibility."""
    models = [
        _for_analysts(_for_items(model, problem.items, items), positions_in(problem, names))
        for problem, model in zip(problems, own, strict=True)
    ]
    eligible = across(np.logical_and, [model.eligible for model in models])
    return [_restricted(model, eligible) for model in models]


def _for_items(model: Model, own: WorkItems, common: WorkItems) -> Model:
    """With the model's own items joined into the common ones."""
    if own.count == common.count:
        return model
    firsts = own.combine(np.minimum, common.spread(np.arange(common.count)))
    groups = Bundles(common.count, firsts)
    return replace(
        model,
        gain=lambda analysts, items: groups.total(model.gain, analysts, items),
        ceiling=groups.combine(np.add, model.ceiling),
        eligible=replace(model.eligible, rows=groups.combine(np.logical_and, model.eligible.rows)),
        effort=replace(model.effort, rows=groups.combine(np.add, model.effort.rows)),
        limits=tuple(
            replace(
                limit,
                counts=None if limit.counts is None else groups.combine(np.add, limit.counts),
                pool=limit.pool and limit.pool.for_items(groups.combine),
            )
            for limit in model.limits
        ),
    )


def _for_analysts(model: Model, positions: Ints) -> Model:
    """With the analysts at these positions in the model. NOBODY may take nothing."""
    eligible = np.vstack([model.eligible.rows, np.zeros_like(model.eligible.rows[:1])])
    row_of = np.append(model.eligible.row_of, len(eligible) - 1)
    place_of = {position: place for place, position in enumerate(positions.tolist())}
    return replace(
        model,
        gain=lambda analysts, items: model.gain(positions[analysts], items),
        eligible=Grid(eligible, row_of[positions]),
        effort=replace(model.effort, row_of=model.effort.row_of[positions]),
        speed=model.speed[positions],
        limits=tuple(
            replace(limit, pool=limit.pool and limit.pool.for_analysts(positions))
            if limit.analyst is None
            else replace(limit, analyst=place_of[limit.analyst])
            for limit in model.limits
            if limit.analyst is None or limit.analyst in place_of
        ),
    )


def _restricted(model: Model, eligible: Grid) -> Model:
    return replace(
        model,
        gain=lambda analysts, items: np.where(
            eligible.at(analysts, items), model.gain(analysts, items), -np.inf
        ),
        ceiling=np.where(eligible.rows.any(axis=0), model.ceiling, -np.inf),
        eligible=eligible,
    )
