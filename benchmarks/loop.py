"""Is a small `planner.plan` call quick enough to sit in a loop?"""

import statistics
import timeit
from functools import partial
from typing import Any

import numpy as np

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.office import draw_cases, scenario_for
from benchmarks.race import race
from benchmarks.workloads import Workload
from planner.core.defaults import GAP

_CASES = 200
_CBC = "PuLP + CBC"
_CBC_SECONDS = 4.0


def run(bench: Bench) -> None:
    title = f"A whole call on {_CASES} cases, with time for a third of the gainful minutes"
    columns = "call, ms", f"{_CBC}, ms", "ratio, median", "ratio, worst"
    print_header(f"{title} (target: 0.5)", "capacity", *columns)
    for name in "pooled", "roster":
        workloads = [_workload(name, seed) for seed in range(100, 100 + (bench.seeds or 3))]
        ours = np.array([_call_seconds(workload) for workload in workloads])
        theirs = np.array([_cbc_seconds(workload) for workload in workloads])
        milliseconds = (f"{1000 * np.median(seconds):.1f}" for seconds in (ours, theirs))
        ratios = f"{np.median(ours / theirs):.2f}", f"{max(ours / theirs):.2f}"
        print_row(name, *milliseconds, *ratios)
    print(f"\nCBC is stopped after {_CBC_SECONDS:g} s, and then counts as that.")


def _workload(name: str, seed: int) -> Workload:
    scenario: dict[str, Any] = scenario_for(_CASES)
    roles = scenario.pop("analysts")
    unlimited = Workload(draw_cases(_CASES, 1, seed).drop(columns="label"), scenario)
    minutes = unlimited.plan()["minutes"] / 3
    if name == "pooled":
        return unlimited.with_scenario(capacity={"minutes": round(minutes)})
    each = round(minutes / sum(role["count"] for role in roles))
    return unlimited.with_scenario(analysts=[role | {"minutes": each} for role in roles])


def _call_seconds(workload: Workload) -> float:
    call = partial(planner.plan, workload.cases, planner.load_scenario(workload.scenario))
    once = timeit.timeit(call, number=1)
    return once if once > 0.2 else statistics.median(timeit.repeat(call, number=1, repeat=9))


def _cbc_seconds(workload: Workload) -> float:
    finish = race(workload.model(), GAP, _CBC_SECONDS, heats=((_CBC,),))[_CBC]
    return finish.seconds or _CBC_SECONDS
