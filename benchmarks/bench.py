"""What every suite is told, and how it prints."""

from collections.abc import Iterable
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
