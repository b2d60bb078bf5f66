"""What every suite is told, and how it prints."""

import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path


@dataclass(frozen=True)
class Bench:
    shared: Path | None
    only: tuple[str, ...]
    seeds: int | None
    """None: each workload's usual number."""
    peers: bool
    peer_seconds: float
    first_seed: int = 0

    def chosen(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if any(fnmatchcase(name, wish) for wish in self.only)]


def outside_data(shared: Path | None) -> Path:
    if shared is None or not (shared / "data").is_dir():
        raise SystemExit("This suite reads outside data. Name the folder of data/ with --shared.")
    return shared / "data"


def print_header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def microseconds(*calls: Callable[[], object], number: int = 300, rounds: int = 15) -> list[float]:
    """Of processor time, at best. The calls take turns, so that each meets the same noise."""
    taken = [
        [timeit.timeit(call, timer=time.process_time, number=number) for call in calls]
        for _ in range(rounds)
    ]
    return [min(times) / number * 1e6 for times in zip(*taken, strict=True)]
