"""What does a sweep cost, counted in the single scans or solves that it stands for?"""

import statistics
from pathlib import Path

import pandas as pd

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.workloads import Draw, solve_seconds

_BANK = Path(__file__).parents[1] / "tests" / "data" / "bank_15000.csv"
_SURFACE = {"costs.false_alarm": (1, 100, 40), "costs.miss": (100, 2000, 40)}
_SWEEPS: dict[str, dict[str, tuple[float, float, int]]] = {
    "team fee": {"assumptions.fee": (0, 200, 100)},
    "team effectiveness": {"costs.effectiveness": (0.3, 1, 100)},
    "team minutes": {"analysts.analyst-01.minutes": (120, 615, 100)},
}
_REPEATS = 9


def run(bench: Bench) -> None:
    if bench.chosen(["surface"]):
        _surface()
    if names := bench.chosen(_SWEEPS):
        columns = "sweep", "seed", "seconds", "100 separate solves", "ratio", "largest gap"
        print_header("Sweeps of 100 plans (target: a ratio of at most 0.5)", *columns)
        for name in names:
            for seed in range(bench.seeds or 1):
                _sweep(name, Draw(seed))


def _surface() -> None:
    bank, scenario = pd.read_csv(_BANK), {"costs": {"miss": 500, "false_alarm": 10}}
    summaries = (
        [planner.thresholds(bank, scenario).summary for _ in range(_REPEATS)],
        [planner.sensitivity(bank, scenario, vary=_SURFACE).summary for _ in range(_REPEATS)],
    )
    scan, surface = (statistics.median(s["seconds"]["scan"] for s in each) for each in summaries)
    title = "The 40 by 40 threshold surface (target: at most 20 scans)"
    print_header(title, "surface, ms", "one scan, ms", "scans")
    print_row(f"{1000 * surface:.2f}", f"{1000 * scan:.2f}", f"{surface / scan:.1f}")


def _sweep(name: str, draw: Draw) -> None:
    team = draw.generated("team")
    costs = team.scenario["costs"] | {"miss": "amount + fee"}
    team = team.with_scenario(assumptions={"fee": 15}, costs=costs)
    unlabelled = team.cases.drop(columns="label")
    summary = planner.sensitivity(unlabelled, team.scenario, vary=_SWEEPS[name]).summary
    swept, runs = solve_seconds(summary), summary["runs"]
    separate = sum(solve_seconds(team.plan(overrides=run["values"])) for run in runs)
    gap = max(run["gap"] for run in runs)
    print_row(
        name, draw.seed, f"{swept:.2f}", f"{separate:.2f}", f"{swept / separate:.2f}", f"{gap:.3%}"
    )
