"""One general solver on one program: `python -m benchmarks.peers NAME FOLDER`.

The clock starts once the solver is imported and the arrays are read, so a peer pays for building
its model and solving it, and nothing else. OR-Tools and highspy cannot share a process.
"""

import importlib
import pickle
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from planner.solver.general import run_cbc
from planner.solver.highs import run_highs
from planner.solver.program import Answer, Backend, Request

_FINE_STEPS = 10_000
"""CP-SAT takes whole numbers only. Times with no common unit are rounded up to these steps."""


def run_cp_sat(request: Request) -> Answer:
    from ortools.sat.python import cp_model

    program, model = request.program, cp_model.CpModel()
    takes = [model.new_bool_var("") for _ in range(program.binaries)]
    for row, (lower, upper) in enumerate(zip(program.row_lower, program.row_upper, strict=True)):
        span = slice(program.starts[row], program.starts[row + 1])
        members, use = [takes[k] for k in program.columns[span]], program.coefficients[span]
        if upper == 1 and (use == 1).all():
            (model.add_exactly_one if lower == 1 else model.add_at_most_one)(members)
            continue
        steps = 1 if (use == use.round()).all() else _FINE_STEPS
        total = cp_model.LinearExpr.weighted_sum(members, np.ceil(use * steps).astype(int).tolist())
        model.add(total >= int(lower * steps) if lower > 0 else total <= int(upper * steps))
    model.maximize(cp_model.LinearExpr.weighted_sum(takes, program.objective.tolist()))
    solver = cp_model.CpSolver()
    solver.parameters.relative_gap_limit = request.gap
    solver.parameters.max_time_in_seconds = max(0.0, request.deadline - time.monotonic())
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return Answer()
    return Answer(np.array(solver.response_proto.solution, float), solver.best_objective_bound)


PEERS: dict[str, tuple[str, Backend]] = {
    "PuLP + CBC": ("pulp", run_cbc),
    "HiGHS": ("highspy", run_highs),
    "CP-SAT": ("ortools.sat.python.cp_model", run_cp_sat),
}


def main(name: str, folder: Path) -> None:
    library, backend = PEERS[name]
    importlib.import_module(library)
    request, seconds = pickle.loads((folder / "request").read_bytes())
    print("ready", flush=True)
    began = time.monotonic()
    answer = backend(replace(request, deadline=began + seconds))
    (folder / name).write_bytes(pickle.dumps((answer, time.monotonic() - began)))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
