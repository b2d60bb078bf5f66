"""What a study gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

Summary = dict[str, Any]
"""Plain JSON data: no NaN, no infinity and no numpy scalars."""


@dataclass(frozen=True)
class Findings:
    summary: Summary
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Each is saved as NAME.csv."""
    exhibits: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Small tables that only the charts use."""
