"""Published assignment and knapsack instances, planned as scenarios."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.bench import Bench, outside_data, print_header, print_row
from benchmarks.race import race
from benchmarks.workloads import Workload, solve_seconds

_SECONDS = 10.0


def run(bench: Bench) -> None:
    _assignments(bench, outside_data(bench.shared) / "assignment")
    _knapsacks(bench, outside_data(bench.shared) / "knapsack")


def read_assignment(path: Path) -> Workload:
    """Every job must be reviewed, and an agent's cost and use are an analyst's."""
    numbers = np.array(path.read_text().split(), dtype=int)
    agents, jobs = numbers[:2]
    cost, use = numbers[2:-agents].reshape(2, agents, jobs)
    columns = {f"cost_{k}": cost[k] for k in range(agents)}
    columns |= {f"use_{k}": use[k] for k in range(agents)}
    analysts = [
        {
            "name": f"agent-{k}",
            "minutes": capacity,
            "review_cost": f"cost_{k}",
            "handling_minutes": f"use_{k}",
        }
        for k, capacity in enumerate(numbers[-agents:].tolist())
    ]
    scenario = {
        "probability": "score",
        "costs": {"miss": 0},
        "analysts": analysts,
        "rules": [{"name": "every job", "review": "all"}],
    }
    return Workload(pd.DataFrame({"case_id": range(jobs), "score": 0.5, **columns}), scenario)


def read_knapsack(path: Path) -> Workload:
    """Each item is a certain loss of its profit, which takes its weight in minutes to prevent."""
    items, capacity, *numbers = map(int, path.read_text().split())
    profit, weight = np.reshape(numbers[: 2 * items], (items, 2)).T
    cases = {"case_id": range(items), "score": 1.0, "profit": profit, "weight": weight}
    scenario = {
        "probability": "score",
        "costs": {"miss": "profit"},
        "handling_minutes": "weight",
        "capacity": {"minutes": capacity},
    }
    return Workload(pd.DataFrame(cases), scenario)


def _optima(bench: Bench, folder: Path) -> dict[str, int]:
    optima = pd.read_csv(folder / "optima.csv", index_col="name")["optimum"]
    return {name: int(optima[name]) for name in bench.chosen(optima.index)}


def _assignments(bench: Bench, folder: Path) -> None:
    columns = ("instance", "best known", "our cost", "status", "seconds", "our excess")
    print_header(f"Assignment, gap 0, {_SECONDS:g} s", *columns, *["HiGHS's excess"] * bench.peers)
    excesses = []
    for name, optimum in _optima(bench, folder).items():
        workload, is_small = read_assignment(folder / name), name.startswith("gap")
        # HiGHS runs in a process of its own, on the other core.
        with ThreadPoolExecutor(1) as pool:
            peer = None
            if bench.peers and not is_small:
                peer = pool.submit(race, workload.model(), 0.0, _SECONDS, (("HiGHS",),))
            summary = workload.plan(gap=0, time_limit=_SECONDS)
        complete = summary["reviews"] == len(workload.cases)
        costs = [summary["expected_cost"] if complete else math.inf]
        costs += [-peer.result()["HiGHS"].saving] if peer else []
        excess = [cost / optimum - 1 for cost in costs]
        blank = ["not run"] if bench.peers and is_small else []
        cells = (f"{costs[0]:,.0f}", summary["status"], f"{solve_seconds(summary):.2f}")
        print_row(name, f"{optimum:,}", *cells, *(f"{share:.3%}" for share in excess), *blank)
        if not is_small:
            excesses.append(excess)
    if excesses:
        means = (f"{statistics.fmean(column):.3%}" for column in zip(*excesses, strict=True))
        print_row("mean, without `gap*`", "", "", "", "", *means)


def _knapsacks(bench: Bench, folder: Path) -> None:
    columns = ("instance", "optimum", "ours less it", "our bound less it", "status", "seconds")
    print_header("Knapsack, gap 0", *columns)
    for name, optimum in _optima(bench, folder).items():
        summary = read_knapsack(folder / name).plan(gap=0)
        over = (f"{summary[key] - optimum:,.0f}" for key in ("expected_saving", "saving_bound"))
        print_row(name, f"{optimum:,}", *over, summary["status"], f"{solve_seconds(summary):.2f}")
