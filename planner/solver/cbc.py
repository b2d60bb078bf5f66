"""Run the CBC program on a PuLP problem. PuLP's own call would leave it running after a kill."""

import math
import re
import subprocess
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from planner.core.errors import InputError, parameter
from planner.solver.process import scratch_folder, supervised
from planner.solver.program import Answer, Request

_MODEL, _SOLUTION = "model.mps", "solution"


def solve_with_cbc(problem: Any, variables: list[Any], request: Request) -> Answer:
    """`problem` is the request's program negated, and `variables` its columns, from X0000000."""
    program = request.program
    # CBC measures its gap against the bound, and we must allow for it against the value.
    gap = request.gap / (1 + 2 * request.gap)
    with scratch_folder() as folder:
        try:
            with failed_write_as_os_error():
                problem.writeMPS(str(folder / _MODEL))
            log = _run(folder, gap, max(0.01, request.deadline - time.monotonic()))
        except KeyboardInterrupt:
            return Answer(interrupted=True)
        distance = cbc_distance_to_bound(log, gap)
        if distance is None:
            return Answer()
        by_name = _solution(folder)
    values = np.array([by_name.get(variable.name, 0.0) for variable in variables])
    values[: program.binaries] = values[: program.binaries].round()
    return Answer(values[: program.binaries], float(program.objective @ values) + distance)


@contextmanager
def failed_write_as_os_error() -> Iterator[None]:
    """PuLP 4 reports a full disk by an error of its own."""
    import pulp

    try:
        yield
    except pulp.PulpError as error:
        raise OSError(str(error)) from None


def _run(folder: Path, gap: float, seconds: float) -> str:
    """Returns the log."""
    settings = f"-sec {seconds} -ratio {gap} -timeMode elapsed"
    steps = f"-solve -printingOptions all -solution {_SOLUTION}"
    command = [cbc_path(), _MODEL, *settings.split(), *steps.split()]
    with supervised(
        command, folder, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as cbc:
        log = cbc.communicate()[0].decode(errors="replace")
    if cbc.returncode:
        raise InputError(
            f"CBC failed with status {cbc.returncode}. Check that memory and the disk are not "
            f"full, or use {parameter('solver', 'auto')}."
        )
    return log


def _solution(folder: Path) -> dict[str, float]:
    """Each line but the first ends in a name, a value and a reduced cost."""
    lines = (folder / _SOLUTION).read_text(errors="replace").splitlines(keepends=True)
    cells = (line.split() for line in lines[1:] if line.endswith("\n"))
    found = {name: float(value) for *_, name, value, _ in cells}
    columns = re.findall(r"\bX\d+\b", (folder / _MODEL).read_text())
    if not found.keys() >= set(columns):  # CBC does not notice a full disk.
        raise OSError("CBC's answer was cut short")
    return found


def cbc_distance_to_bound(log: str, gap: float) -> float | None:
    """How far CBC's solution may be from the best, by its log. None where it found no solution.

    PuLP's status says "Optimal" after a time-out, and CBC's says so once `gap` is met.
    """
    found = re.search(r"^Objective value: +(\S+)", log, re.MULTILINE)
    if not found:
        return None
    value = float(found[1])
    allowed = abs(value) * gap / (1 - gap)
    if "Result - Optimal solution found" in log:
        return allowed
    bound = re.search(r"^(?:Upper|Lower) bound: +(\S+)", log, re.MULTILINE)
    if not bound:
        return math.inf
    lost_in_print = 1e-3 + 1e-5 * abs(float(bound[1]))
    return max(allowed, abs(float(bound[1]) - value) + lost_in_print)


def cbc_path() -> str:
    """PuLP 3 bundles a CBC, and warns that it will not for long. PuLP 4 finds an installed one."""
    import pulp

    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        solver = getattr(pulp, "PULP_CBC_CMD", pulp.COIN_CMD)(msg=False)
    if not (path := solver.available()):
        raise InputError(
            f"{parameter('solver', 'cbc')} needs the CBC program. Install it with `pip install "
            f"'pulp[cbc]'`, or use {parameter('solver', 'auto')}."
        )
    return str(Path(path).absolute())
