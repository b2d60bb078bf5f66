"""The least worst regret as an integer program, over some items, with the rest held as they are."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.core.arrays import NOBODY, Ints
from planner.solver.formulation import Column, Formulation, Options, Row, formulate
from planner.solver.highs import run_highs
from planner.solver.mip import cover_cuts
from planner.solver.program import Program, Request
from planner.solver.regret.fixing import Part
from planner.solver.regret.problem import Candidate, RegretProblem

_MOST_CUT_ROUNDS = 20


class Outcome(NamedTuple):
    plan: Candidate
    """The one given, where the solver found none."""
    bound: float
    """On the worst regret of any plan that changes only these items, with these options."""
    interrupted: bool


def redecide(
    problem: RegretProblem,
    plan: Candidate,
    part: Part,
    nodes: int | None,
    deadline: float,
) -> Outcome:
    items, options, free = part
    if not part.columns:
        return Outcome(plan, -math.inf if items.any() else plan.worst, interrupted=False)
    held = problem.measure(np.where(items, NOBODY, plan.analyst_of), plan.blocked & ~free)
    timed = [
        formulate(timing, Options.of(timing, options.analysts, options.items), held=held.analyst_of)
        for timing in problem.timings
    ]
    formulation = _formulate(problem, held, options, np.flatnonzero(free))
    rows = [row for part in timed for row in part.rows]
    start = options.chosen_in(plan.analyst_of).astype(float) if plan.fits and len(options) else None
    for _ in range(_MOST_CUT_ROUNDS):
        formulation = formulation.with_rows(*rows)
        # Shortfalls and blocks are whole too. Only the last column is not.
        whole = replace(Program.of(formulation), binaries=formulation.width - 1)
        program, unit, _units = whole.scaled()
        answer = run_highs(Request(program, start, gap=0.0, nodes=nodes, deadline=deadline))
        if answer.values is None:
            break
        chosen = answer.values > 0.5
        taken, blocked = chosen[: len(options)], held.blocked.copy()
        blocked[free] = chosen[len(chosen) - free.sum() :]
        plan = problem.measure(formulation.plan(taken), blocked)
        # The solver's tolerance may have let too many minutes in.
        rows = [row for part in timed for row in cover_cuts(part, taken)]
        if not rows or answer.interrupted:
            break
    return Outcome(plan, -unit * answer.bound, answer.interrupted)


def _formulate(
    problem: RegretProblem, held: Candidate, options: Options, blocks: Ints
) -> Formulation:
    """All but the limits on minutes. Its columns: options, shortfalls, blocks, worst regret."""
    counted = replace(problem.models[0], limits=problem.counted)
    formulation = formulate(counted, options, problem.shortfall, held.analyst_of)
    block_columns = formulation.width + np.arange(len(blocks))
    worst = formulation.width + len(blocks)
    for column in [*[Column("block", upper=1.0)] * len(blocks), Column("regret", lower=-math.inf)]:
        formulation = formulation.with_column(column)

    columns = np.concatenate([np.arange(len(options)), block_columns, [worst]])
    rows = list(_block_or_review(options, problem.block_items[blocks], block_columns))
    for model, block_gains, regret in zip(
        problem.models, problem.block_gains, held.regrets, strict=True
    ):
        gains = [model.gain(options.analysts, options.items), block_gains[blocks], [1.0]]
        rows.append(Row("regret", columns, np.concatenate(gains), lower=regret))
    return formulation.with_rows(*rows).maximising(np.append(np.zeros(worst), -1.0))


def _block_or_review(options: Options, block_items: Ints, block_columns: Ints) -> Iterator[Row]:
    for item, column in zip(block_items, block_columns, strict=True):
        exclusive = np.append(np.flatnonzero(options.items == item), column)
        yield Row("block or review", exclusive, np.ones(len(exclusive)), upper=1.0)
