"""The whole formulation through PuLP: solved by CBC or HiGHS, or written to a file."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.bounds import FEW_OPTIONS, Bounds
from planner.solver.cbc import failed_write_as_os_error, solve_with_cbc
from planner.solver.formulation import formulate, useful_options
from planner.solver.highs import run_loaded
from planner.solver.mip import solve_mip
from planner.solver.model import Model, Settings
from planner.solver.program import Answer, Program, Request


def solve_general(model: Model, bounds: Bounds, settings: Settings, deadline: float) -> Bounds:
    """Give every option to the solver that `settings` names: for shortfall first, then for gain.

    The solver does not start from `bounds`, so its answer is an independent one.
    """
    backend = run_cbc if settings.solver == "cbc" else _run_highs_through_pulp
    options = useful_options(model)
    if not bounds.shortfall_is_least:
        formulation = formulate(model, options, bounds.incumbent.shortfall).minimising_shortfall()
        result = solve_mip(formulation, deadline, backend=backend)
        bounds = bounds.improved(result.choice).short_by_at_least(-result.bound)
        if result.cut_short:
            return replace(bounds, cut_short=True)
    formulation = formulate(model, options, bounds.incumbent.shortfall)
    # A solver measures its gap on gains alone, so meeting that one may not be enough.
    for gap in (settings.gap, 0.0) if settings.gap and len(options) > FEW_OPTIONS else (0.0,):
        result = solve_mip(formulation, deadline, gap=gap, backend=backend)
        bounds = replace(bounds.improved(result.choice, result.bound), cut_short=result.cut_short)
        if bounds.cut_short or bounds.settled(model, settings.gap):
            break
    return bounds


class Key(NamedTuple):
    """What the names in an exported file stand for."""

    names: list[str]
    """The variable of each option."""
    analysts: Ints
    items: Ints
    rows: dict[str, str]
    """The limit of each row that has one."""


def export(model: Model, path: Path, shortfall: float = 0.0) -> Key:
    """Write the most gain among plans that fall short by at most `shortfall`, as MPS or LP.

    Every name is generated, so that none of the user's text can be read as syntax.
    """
    formulation = formulate(model, shortfall=shortfall)
    options, program = formulation.options, Program.of(formulation)
    names = [f"x_{i}_{a}" for i, a in zip(options.items, options.analysts, strict=True)]
    shortfalls = [f"shortfall_{k}" for k in range(len(formulation.continuous))]
    limits = {f"limit_{k}": row.name for k, row in enumerate(formulation.rows)}
    item_of_row = options.items[program.columns[program.starts[len(limits) : -1]]]
    rows = [*limits, *(f"item_{item}" for item in item_of_row)]
    is_mps = path.suffix.lower() == ".mps"
    problem, _ = _problem(program, names + shortfalls, rows, negated=is_mps)
    with failed_write_as_os_error():
        (problem.writeMPS if is_mps else problem.writeLP)(str(path))
    return Key(names, options.analysts, options.items, limits)


def _problem(
    program: Program, columns: list[str], rows: list[str], *, negated: bool
) -> tuple[Any, list[Any]]:
    """The PuLP problem and its variables, under the given names.

    MPS has no standard way to say "maximise", so a problem for it is `negated` and minimised.
    """
    import pulp

    problem = pulp.LpProblem("review_queue", pulp.LpMinimize if negated else pulp.LpMaximize)
    variables = [problem.add_variable(name, cat="Binary") for name in columns[: program.binaries]]
    for k in range(program.binaries, len(columns)):
        ends = (float(program.lower[k]), float(program.upper[k]))
        variables.append(
            problem.add_variable(columns[k], *(end if math.isfinite(end) else None for end in ends))
        )

    def total(which: Ints, coefficients: Floats) -> Any:
        terms = zip(coefficients.tolist(), which.tolist(), strict=True)
        return pulp.lpSum(coefficient * variables[k] for coefficient, k in terms)

    sign, objective = (-1, "minus_gain") if negated else (1, "gain")
    problem += total(np.arange(len(variables)), sign * program.objective), objective
    for k, name in enumerate(rows):
        span = slice(program.starts[k], program.starts[k + 1])
        lower, upper = float(program.row_lower[k]), float(program.row_upper[k])
        use = total(program.columns[span], program.coefficients[span])
        if lower == upper:
            problem += use == upper, name
        else:
            problem += use <= upper if lower == -math.inf else use >= lower, name
    return problem, variables


def _numbered_problem(program: Program, *, negated: bool = False) -> tuple[Any, list[Any]]:
    """Names of eight letters fill the fields of a fixed-format MPS file."""
    columns = [f"X{k:07}" for k in range(len(program.objective))]
    rows = [f"C{k:07}" for k in range(len(program.row_lower))]
    return _problem(program, columns, rows, negated=negated)


def _values(variables: list[Any]) -> Floats:
    return np.array([variable.varValue or 0.0 for variable in variables])


def _run_highs_through_pulp(request: Request) -> Answer:
    import pulp

    answers = []

    class Highs(pulp.HiGHS):  # type: ignore[misc]
        def callSolver(self, lp: Any, **_: Any) -> None:  # noqa: N802
            answers.append(run_loaded(lp.solverModel, request))

    problem, variables = _numbered_problem(request.program)
    problem.solve(Highs(msg=False))
    (answer,) = answers
    if answer.values is None:
        return answer
    # PuLP may have put the columns in another order.
    return replace(answer, values=_values(variables[: request.program.binaries]))


def run_cbc(request: Request) -> Answer:
    return solve_with_cbc(*_numbered_problem(request.program, negated=True), request)
