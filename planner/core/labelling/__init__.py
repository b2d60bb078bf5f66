"""What a history's labels may be used for. Callers reach it through `History.known`.

`maturity` says which labels had arrived, `audit` reads a stated sampling design, and `selection`
works out from the data which labels are a fair sample where no design is stated, with `ranking`.
"""

from planner.core.labelling.known import KnownLabels, Span
from planner.core.labelling.maturity import Timing
from planner.core.labelling.reading import known_labels

__all__ = ["KnownLabels", "Span", "Timing", "known_labels"]
