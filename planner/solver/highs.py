"""Run HiGHS on a program: silently, on one thread, and with an ear for Ctrl-C."""

import math
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np

from planner.core.arrays import Floats, Ints
from planner.solver.program import Answer, Program, Request

_LISTENING = 0.1
"""Seconds. A Ctrl-C that lands just before a wait begins is not heard until that wait ends."""


def run_highs(request: Request) -> Answer:
    highs = _loaded(request.program)
    if request.start is not None:
        columns = np.arange(len(request.start), dtype=np.int32)
        highs.setSolution(len(columns), columns, request.start)
    return run_loaded(highs, request)


def run_loaded(highs: Any, request: Request) -> Answer:
    """Solve the model that `highs` holds: the request's program, or its negative minimised."""
    import highspy

    for name, value in _options(request).items():
        highs.setOptionValue(name, value)
    stop = Event()
    highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(stop.is_set()))
    # A new thread leaves this one free to hear Ctrl-C. It also gets its own HiGHS scheduler,
    # whatever number of threads an earlier solve in this process asked for.
    with ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(highs.run)
            while not wait([running], _LISTENING).done:
                pass
            running.result()
        except KeyboardInterrupt:
            stop.set()
    status, info, ended = highs.getModelStatus(), highs.getInfo(), highspy.HighsModelStatus
    if status == ended.kInfeasible:
        return Answer(bound=-math.inf, interrupted=stop.is_set())
    sound = status in (ended.kOptimal, ended.kTimeLimit, ended.kSolutionLimit, ended.kInterrupt)
    solved = info.primal_solution_status == highspy.kSolutionStatusFeasible
    maximised = highs.getObjectiveSense()[1] == highspy.ObjSense.kMaximize
    bound = info.mip_dual_bound if maximised else -info.mip_dual_bound
    return Answer(
        np.array(highs.getSolution().col_value[: request.program.binaries]) if solved else None,
        bound if sound and math.isfinite(bound) else math.inf,
        stop.is_set(),
    )


def solve_linear(program: Program) -> Answer:
    """For a program with no binaries, on which solvers report no bound."""
    import highspy

    if not len(program.objective):
        feasible = (program.row_lower <= 0).all() and (program.row_upper >= 0).all()
        return Answer(np.empty(0), 0.0) if feasible else Answer(bound=-math.inf)
    highs = _loaded(program)
    highs.run()
    status, ended = highs.getModelStatus(), highspy.HighsModelStatus
    if status == ended.kOptimal:
        return Answer(np.empty(0), highs.getObjectiveValue())
    # Any other ending, such as "unbounded or infeasible", proves nothing.
    return Answer(bound=-math.inf if status == ended.kInfeasible else math.inf)


def shadow_prices(program: Program, deadline: float) -> Floats | None:
    """(rows,) Those of the program with fractions allowed. None where it was not solved."""
    import highspy

    highs = _loaded(replace(program, binaries=0))
    highs.setOptionValue("time_limit", max(0.0, deadline - time.monotonic()))
    highs.run()
    solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(highs.getSolution().row_dual) if solved else None


class GrowingProgram:
    """A linear program for column generation: most gain, with no row above its `upper`.

    Each solve starts from the last. No bound rests on the result, so it need not be accurate.
    """

    def __init__(self, upper: Floats, unit: float, most_steps: int = 2**31 - 1) -> None:
        """HiGHS is given gains in this `unit`. `most_steps` is for all solves together."""
        import highspy

        self.highs, self.unit, self.width = highspy.Highs(), unit, 0
        self.value, self.steps, self._steps_left = 0.0, 0, most_steps
        self.prices, self._amounts = np.zeros(len(upper)), np.zeros(0)
        self.highs.silent()
        self.highs.setOptionValue("presolve", "off")
        self.highs.setOptionValue("simplex_strategy", 0)  # Primal or dual, as the basis suits.
        self.highs.changeObjectiveSense(highspy.ObjSense.kMaximize)
        starts = np.zeros(len(upper), dtype=np.int32)
        self.highs.addRows(len(upper), np.full(len(upper), -math.inf), upper, 0, starts, [], [])

    @property
    def amounts(self) -> Floats:
        """(columns,) Zero for those added since the last solve."""
        return np.append(self._amounts, np.zeros(self.width - len(self._amounts)))

    def add(self, gain: Floats, column: Ints, row: Ints, value: Floats) -> None:
        """New columns, numbered from 0 in their entries."""
        order, count = np.argsort(column, kind="stable"), len(gain)
        starts = column[order].searchsorted(np.arange(count)).astype(np.int32)
        ends = np.zeros(count), np.full(count, math.inf)
        matrix = len(order), starts, row[order].astype(np.int32), value[order]
        self.highs.addCols(count, gain / self.unit, *ends, *matrix)
        self.width += count

    def hold(self, columns: Ints, lower: Floats | float, upper: Floats | float) -> None:
        ends = (np.broadcast_to(end, len(columns)).astype(float) for end in (lower, upper))
        self.highs.changeColsBounds(len(columns), columns.astype(np.int32), *ends)

    def solve(self, deadline: float) -> bool:
        """Whether it reached the optimum."""
        import highspy

        highs = self.highs
        highs.setOptionValue(
            "time_limit", highs.getRunTime() + max(0.0, deadline - time.monotonic())
        )
        highs.setOptionValue("simplex_iteration_limit", max(self._steps_left, 0))
        highs.run()
        found = highs.getSolution()
        self.value = highs.getObjectiveValue() * self.unit
        self.steps = highs.getInfoValue("simplex_iteration_count")[1]
        self._steps_left -= self.steps
        self.prices = np.nan_to_num(np.array(found.row_dual)) * self.unit
        self._amounts = np.array(found.col_value)
        return bool(highs.getModelStatus() == highspy.HighsModelStatus.kOptimal)


def _options(request: Request) -> dict[str, float | bool]:
    options = {
        "output_flag": False,
        "threads": 1,
        "time_limit": max(0.0, request.deadline - time.monotonic()),
        "mip_rel_gap": request.gap,
        "mip_abs_gap": 0.0,
    }
    if request.nodes is not None:
        # These spend work that a budget in nodes does not count.
        uncounted = ("feasibility_jump", "rins", "rens", "root_reduced_cost")
        options |= {f"mip_heuristic_run_{name}": False for name in uncounted}
        options |= {
            "mip_max_nodes": request.nodes,
            "mip_allow_restart": False,
            "mip_pscost_minreliable": 1,
        }
    return options


def _loaded(program: Program) -> Any:
    import highspy

    highs = highspy.Highs()
    highs.silent()
    highs.passModel(
        len(program.objective),
        len(program.row_lower),
        len(program.columns),
        highspy.MatrixFormat.kRowwise,
        highspy.ObjSense.kMaximize,
        0.0,
        program.objective,
        program.lower,
        program.upper,
        program.row_lower,
        program.row_upper,
        program.starts.astype(np.int32),
        program.columns.astype(np.int32),
        program.coefficients,
        (np.arange(len(program.objective)) < program.binaries).astype(np.int32),
    )
    return highs
