"""Run HiGHS on a program: silently, on one thread, and with an ear for Ctrl-C."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any

import numpy as np

from planner.solver.program import Answer, Program, Request


def highs_options(request: Request) -> dict[str, float | bool]:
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
        options |= {"mip_max_nodes": request.nodes, "mip_allow_restart": False}
    return options


def run_highs(request: Request) -> Answer:
    highs = _loaded(request.program)
    for name, value in highs_options(request).items():
        highs.setOptionValue(name, value)
    if request.start is not None:
        columns = np.arange(len(request.start), dtype=np.int32)
        highs.setSolution(len(columns), columns, request.start)
    return run_loaded(highs, request.program.binaries)


def run_loaded(highs: Any, binaries: int) -> Answer:
    """Solve the model that `highs` holds. The bound is in that model's own sense."""
    import highspy

    stop = Event()
    highs.cbMipInterrupt.subscribe(lambda event: event.interrupt(stop.is_set()))
    # A new thread leaves this one free to hear Ctrl-C. It also gets its own HiGHS scheduler,
    # whatever number of threads an earlier solve in this process asked for.
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(highs.run).result()
        except KeyboardInterrupt:
            stop.set()
    status, info, ended = highs.getModelStatus(), highs.getInfo(), highspy.HighsModelStatus
    if status == ended.kInfeasible:
        return Answer(bound=-math.inf, interrupted=stop.is_set())
    sound = status in (ended.kOptimal, ended.kTimeLimit, ended.kSolutionLimit, ended.kInterrupt)
    solved = info.primal_solution_status == highspy.kSolutionStatusFeasible
    return Answer(
        np.array(highs.getSolution().col_value[:binaries]) if solved else None,
        info.mip_dual_bound if sound and math.isfinite(info.mip_dual_bound) else math.inf,
        stop.is_set(),
    )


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
