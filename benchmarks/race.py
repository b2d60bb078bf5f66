"""Give general solvers the model that a careful user would write, and time them."""

import math
import os
import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from planner.solver.bounds import assess
from planner.solver.formulation import Formulation, Row, formulate
from planner.solver.model import CLOSED_GAP, Model, relative_gap
from planner.solver.process import kill_family
from planner.solver.program import Program, Request
from planner.solver.rows import Rows

HEATS = (("PuLP + CBC", "HiGHS"), ("CP-SAT",))
"""The first two use one core each, so they run together. CP-SAT has the machine to itself."""

_GRACE = 3.0
"""Seconds in which a peer that overruns may still hand in its plan."""


@dataclass(frozen=True)
class Finish:
    seconds: float | None = None
    """How long it took to prove the gap. None: it did not."""
    saving: float = -math.inf
    """Of its plan, where that keeps every limit."""


def race(
    model: Model,
    gap: float,
    seconds: float,
    heats: tuple[tuple[str, ...], ...] = HEATS,
    shortfall: float = 0.0,
) -> dict[str, Finish]:
    """Each peer runs for `seconds`, or until it can no longer be the fastest."""
    formulation = _careful(model, shortfall)
    request = Request(Program.of(formulation), None, gap, None, math.inf)
    finishes: dict[str, Finish] = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for heat in heats:
            allowed = min([seconds, *(f.seconds for f in finishes.values() if f.seconds)])
            (folder / "request").write_bytes(pickle.dumps((request, allowed)))
            finishes |= _run_heat(heat, folder, formulation, gap, allowed)
    return finishes


def _run_heat(
    heat: tuple[str, ...], folder: Path, formulation: Formulation, gap: float, seconds: float
) -> dict[str, Finish]:
    finishes = dict.fromkeys(heat, Finish())
    running: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for peer in heat:
            running[peer] = _started(peer, folder)
        end = time.monotonic() + seconds + _GRACE
        while running and time.monotonic() < end:
            time.sleep(0.02)
            for peer in [peer for peer in running if running[peer].poll() is not None]:
                if running.pop(peer).returncode:
                    raise RuntimeError(f"{peer} crashed, so it cannot be timed.")
                finishes[peer] = _judged(folder / peer, formulation, gap, seconds)
                if finishes[peer].seconds:
                    end = 0.0
    finally:
        for child in running.values():
            kill_family(child)
    return finishes


def _started(peer: str, folder: Path) -> subprocess.Popen[bytes]:
    child = subprocess.Popen(
        [sys.executable, "-m", "benchmarks.peers", peer, str(folder)],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"TMPDIR": str(folder)},
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    if not (child.stdout and child.stdout.readline()):
        raise SystemExit(f"{peer} did not start. Install the `benchmarks` extra.")
    return child


def _judged(path: Path, formulation: Formulation, gap: float, allowed: float) -> Finish:
    answer, seconds = pickle.loads(path.read_bytes())
    if answer.values is None:
        return Finish()
    choice = assess(formulation.model, formulation.plan(answer.values > 0.5))
    allowed_short = formulation.rows[-1].upper if formulation.continuous else 0.0
    if not choice.fits or choice.shortfall > allowed_short:
        return Finish()
    proven = relative_gap(choice.gain, answer.bound) <= gap + CLOSED_GAP and seconds <= allowed
    return Finish(seconds if proven else None, formulation.model.base + choice.gain)


def _careful(model: Model, shortfall: float) -> Formulation:
    """Only the options that could matter, with minutes in whole steps wherever they have one."""
    formulation, tick = formulate(model, shortfall=shortfall), Rows.of(model).tick

    def in_whole_steps(row: Row) -> Row:
        if (row.coefficients == row.coefficients.round()).all():
            return row
        if not (step := tick[formulation.options.analysts[row.columns[0]]]):
            return row
        steps = row.coefficients / step
        if not np.allclose(steps, steps.round(), rtol=1e-12, atol=0):
            return row
        return replace(row, coefficients=steps.round(), upper=math.floor(row.upper / step + 1e-9))

    return replace(formulation, rows=tuple(map(in_whole_steps, formulation.rows)))
