"""What a study gives back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import pandas as pd

from planner.core.summary import Summary


@dataclass(frozen=True)
class Findings:
    summary: Summary
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Each is saved as NAME.csv."""
    exhibits: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Small tables that only the charts use."""


class LazyTables(Mapping[str, pd.DataFrame]):
    """Tables that are built when first asked for. A loop over plans often reads only summaries."""

    def __init__(self, builders: Mapping[str, Callable[[], pd.DataFrame]]) -> None:
        self._builders = builders
        self._built: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._built:
            self._built[name] = self._builders[name]()
        return self._built[name]

    def __contains__(self, name: object) -> bool:
        return name in self._builders

    def __iter__(self) -> Iterator[str]:
        return iter(self._builders)

    def __len__(self) -> int:
        return len(self._builders)
