"""Solve a formulation with a general solver, and hold its answer to the limits as given."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from planner.core.arrays import Bools, Ints
from planner.core.limit import Limit
from planner.solver.bounds import Assignment, assess, uses
from planner.solver.child import run_in_child
from planner.solver.formulation import Formulation, Row
from planner.solver.highs import run_highs, solve_linear
from planner.solver.program import Answer, Backend, Program, Request

_MOST_COLUMNS_IN_PROCESS = 5_000
"""On larger models, HiGHS and CBC go for seconds without looking at the clock."""

_MOST_CUT_ROUNDS = 20


@dataclass(frozen=True)
class MipResult:
    choice: Assignment | None
    """It keeps every upper limit of the model. None where the solver found nothing."""
    bound: float
    """On the formulation's objective. -inf where the formulation has no solution."""
    cut_short: bool


def solve_mip(
    formulation: Formulation,
    deadline: float,
    start: Ints | None = None,
    gap: float = 0.0,
    nodes: int | None = None,
    backend: Backend = run_highs,
) -> MipResult:
    """Search until `gap` is met, `nodes` are spent, the deadline passes or Ctrl-C is pressed.

    A solver's tolerance lets two cases of 30.0000004 minutes into 60. Such a plan is trimmed to
    fit, and the search is run again with a row that forbids it.
    """
    first = None if start is None else formulation.options.chosen_in(start).astype(float)
    best, bound = None, math.inf
    for _ in range(_MOST_CUT_ROUNDS):
        program, unit, _ = Program.of(formulation).scaled()
        answer = _ask(backend, Request(program, first, gap, nodes, deadline))
        bound = min(bound, formulation.constant + unit * answer.bound)
        cut_short = answer.interrupted or time.monotonic() >= deadline
        if answer.values is None:
            break
        taken = answer.values > 0.5
        choice = assess(formulation.model, formulation.plan(taken))
        if choice.fits:
            return MipResult(choice, bound, cut_short)
        trimmed = _trimmed(formulation, taken)
        best = trimmed if best is None or trimmed.beats(best) else best
        if cut_short:
            break
        formulation = formulation.with_rows(*cover_cuts(formulation, taken))
    return MipResult(best, bound, cut_short)


def _ask(backend: Backend, request: Request) -> Answer:
    if time.monotonic() >= request.deadline:
        return Answer()
    if not request.program.binaries:
        return solve_linear(request.program)
    if request.program.binaries > _MOST_COLUMNS_IN_PROCESS:
        return run_in_child(backend, request)
    return backend(request)


def _broken(formulation: Formulation, taken: Bools) -> list[Limit]:
    model = formulation.model
    used = uses(model, formulation.plan(taken))
    return [limit for limit, use in zip(model.limits, used, strict=True) if use > limit.allowed]


def cover_cuts(formulation: Formulation, taken: Bools) -> Iterator[Row]:
    """Options that overfill a limit cannot all be taken, nor any swapped for a longer one."""
    for limit in _broken(formulation, taken):
        use = formulation.options.use(limit)
        cover = taken & (use > 0)
        columns = np.flatnonzero(cover | (use >= use[cover].max()))
        yield Row(f"cover of {limit.name}", columns, np.ones(len(columns)), upper=cover.sum() - 1)


def _trimmed(formulation: Formulation, taken: Bools) -> Assignment:
    """The plan without the least gainful options of each limit that it breaks."""
    options, taken = formulation.options, taken.copy()
    while broken := _broken(formulation, taken):
        culprits = np.flatnonzero(taken & (options.use(broken[0]) > 0))
        taken[culprits[options.gain[culprits].argmin()]] = False
    return assess(formulation.model, formulation.plan(taken))
