"""Run one suite, and print its Markdown tables a row at a time."""

import argparse
from collections.abc import Callable
from pathlib import Path

from benchmarks import (
    commands,
    evidence,
    experiments,
    labels,
    live,
    published,
    rule,
    scale,
    scan,
    service,
    shapes,
    solver,
    studies,
    sweeps,
    week,
)
from benchmarks.bench import Bench

SUITES: dict[str, Callable[[Bench], None]] = {
    "solver": solver.run,
    "shapes": shapes.run,
    "scale": scale.run,
    "published": published.run,
    "rule": rule.run,
    "scan": scan.run,
    "sweeps": sweeps.run,
    "studies": studies.run,
    "week": week.run,
    "evidence": evidence.run,
    "experiments": experiments.run,
    "labels": labels.run,
    "live": live.run,
    "service": service.run,
    "commands": commands.run,
    "heavy": commands.run_heavy,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument(
        "--shared",
        type=Path,
        metavar="DIR",
        help="the folder that holds data/, for the rows on outside data",
    )
    parser.add_argument(
        "--only", nargs="+", default=["*"], metavar="NAME", help="rows to run; * matches anything"
    )
    parser.add_argument("--seeds", type=int, metavar="N", help="seeds for each workload")
    parser.add_argument(
        "--first-seed", type=int, default=0, metavar="N", help="in place of a suite's own"
    )
    parser.add_argument("--no-peers", action="store_true", help="measure the planner alone")
    parser.add_argument(
        "--peer-seconds",
        type=float,
        default=30.0,
        metavar="S",
        help="when a peer is stopped, and what it then counts as (default: %(default)s)",
    )
    args = parser.parse_args()
    if (args.seeds is not None and args.seeds < 1) or args.peer_seconds <= 0 or args.first_seed < 0:
        parser.error("--seeds and --peer-seconds must be positive, and --first-seed 0 or more.")
    bench = Bench(
        args.shared,
        tuple(args.only),
        args.seeds,
        not args.no_peers,
        args.peer_seconds,
        args.first_seed,
    )
    SUITES[args.suite](bench)


if __name__ == "__main__":
    main()
