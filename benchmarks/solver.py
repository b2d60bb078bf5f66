"""How much sooner than the fastest general solver do we prove the gap?"""

from functools import partial
from statistics import geometric_mean

from benchmarks.bench import Bench, print_header, print_row
from benchmarks.peers import PEERS
from benchmarks.race import HEATS, Finish, race
from benchmarks.workloads import ON_OUTSIDE_DATA, SHAPES, Draw, Workload, solve_seconds
from planner.core import defaults
from planner.policies.overload import comparable_plans

_HEADLINE = ("desk", "team", "ruled")
_HEADLINE_SEEDS = 5
_LIKE_TEAM = ("team_escalating", "team_classes")
"""The target of each is at most three times the seconds of `team`."""
_EXACT = "experts"
"""Its target is the exact optimum, against HiGHS alone."""

_WORKLOADS = {
    name: partial(Draw.generated, name=name) for name in (*_HEADLINE, _EXACT, "investigations")
} | SHAPES


def run(bench: Bench) -> None:
    columns = ["workload", "seed", "status", "gap", "seconds"]
    if bench.peers:
        columns += [*PEERS, "times sooner", "our plan in 1 s, less the peers' best"]
    print_header("Time to a proven gap", *columns)
    means = {}
    for name in bench.chosen(_WORKLOADS | (ON_OUTSIDE_DATA if bench.shared else {})):
        count = bench.seeds or (_HEADLINE_SEEDS if name in (*_HEADLINE, *_LIKE_TEAM) else 1)
        seeds = range(bench.first_seed, bench.first_seed + count)
        figures = [_measure(bench, name, Draw(seed, bench.shared)) for seed in seeds]
        if len(figures) > 1:
            means[name] = geometric_mean(figures)
    if bench.peers:
        print(
            f"\nA peer with no time was beaten by another, or counts as {bench.peer_seconds:g} s."
        )
    if means:
        print_header("Geometric means", "workload", "times sooner" if bench.peers else "seconds")
    for name, mean in means.items():
        print_row(name, f"{mean:,.0f}" if bench.peers else f"{mean:.3f}")


def _measure(bench: Bench, name: str, draw: Draw) -> float:
    """Print one row. Return how many times sooner we were or, with no peers, our seconds."""
    workload = (_WORKLOADS | ON_OUTSIDE_DATA)[name](draw)
    summary = workload.typical_plan()
    seconds = solve_seconds(summary)
    cells = [name, draw.seed, summary["status"], f"{summary['gap']:.4%}", f"{seconds:.3f}"]
    if not bench.peers:
        print_row(*cells)
        return seconds
    gap, heats = (0.0, (("HiGHS",),)) if name == _EXACT else (defaults.GAP, HEATS)
    model, shortfall = comparable_plans(workload.result().evaluation)
    finishes = race(model, gap, bench.peer_seconds, heats, shortfall)
    fastest = min(finish.seconds or bench.peer_seconds for finish in finishes.values())
    proven = summary["gap"] <= gap + 1e-9
    # Missing the gap costs us what it costs a peer.
    ratio = fastest / (seconds if proven else bench.peer_seconds)
    cells += [_cell(finishes.get(peer), summary["saving_bound"]) for peer in PEERS]
    print_row(*cells, *([f"{ratio:,.0f}", ""] if proven else ["", _lead(workload, finishes)]))
    return ratio


def _cell(finish: Finish | None, bound: float) -> str:
    if finish is None:
        return "not run"
    if finish.seconds:
        return f"{finish.seconds:.2f} s"
    return f"{1 - finish.saving / bound:.3%} off" if finish.saving > 0 else "no plan"


def _lead(workload: Workload, finishes: dict[str, Finish]) -> str:
    ours = workload.plan(time_limit=1)["expected_saving"]
    return f"{ours - max(finish.saving for finish in finishes.values()):+,.2f}"
