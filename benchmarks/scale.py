"""How do time and memory grow with the cases? Time is counted in sorts of the scores."""

import multiprocessing
import re
import statistics
import tempfile
import timeit
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.bench import Bench, print_header, print_row
from benchmarks.workloads import Draw, Workload, solve_seconds

_SIZES = {
    "pool": (100_000, 1_000_000),
    "floor": (100_000, 1_000_000),
    "team": (10_000, 100_000, 1_000_000),
    "ruled": (10_000, 100_000),
    "experts": (4_457, 44_570, 445_700),
}


@dataclass(frozen=True)
class _Cost:
    status: str
    seconds: float
    argsort_seconds: float
    peak_bytes: int


def run(bench: Bench) -> None:
    columns = ("workload", "seed", "cases", "status", "seconds", "argsorts", "peak GB")
    print_header("Growth", *columns, "time, on a tenth", "memory, on a tenth")
    for name in bench.chosen(_SIZES):
        for seed in range(bench.seeds or 1):
            tenth = None
            for size in _SIZES[name]:
                cost = _in_fresh_process(Draw(seed).generated(name, size))
                print_row(name, seed, f"{size:,}", *_cells(cost, tenth))
                tenth = cost
    print("\nThe peak is the whole process's, with its imports and the table of cases.")


def _cells(cost: _Cost, tenth: _Cost | None) -> list[str]:
    return [
        cost.status,
        f"{cost.seconds:.3f}",
        f"{cost.seconds / cost.argsort_seconds:,.1f}",
        f"{cost.peak_bytes / 1e9:.2f}",
        f"{cost.seconds / tenth.seconds:.1f}x" if tenth else "",
        f"{cost.peak_bytes / tenth.peak_bytes:.1f}x" if tenth else "",
    ]


def _in_fresh_process(workload: Workload) -> _Cost:
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, spawn) as pool:
        path = Path(folder, "cases.parquet")
        workload.cases.to_parquet(path)
        return pool.submit(_measure, path, workload.scenario).result()


def _measure(path: Path, scenario: dict[str, Any]) -> _Cost:
    cases = pd.read_parquet(path)
    summary = Workload(cases, scenario).typical_plan()
    scores = cases["score"].to_numpy()
    argsort = statistics.median(timeit.repeat(lambda: np.argsort(scores), number=1, repeat=7))
    return _Cost(summary["status"], solve_seconds(summary), argsort, _peak_bytes())


def _peak_bytes() -> int:
    """Linux only. `getrusage` would report the parent's peak where that is higher."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kilobytes)
