"""Array types, their rounding, and two compact ways to hold values that rarely differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Dates = NDArray[np.datetime64]
Index = Ints | int | slice

NOBODY = -1
"""In place of an analyst's position, where a case is not reviewed."""

EVERY = slice(None)

ONE_DAY = np.timedelta64(1, "D")
"""NumPy is ending the addition of bare integers to dates."""

ROUNDING = 1e-6
"""How far rounding may carry a value past a bound. Models often work in 32 bits, to 7 digits."""

_NOISE = 1e-12
"""By this share, two ways to work out one figure may differ in 64 bits."""


def pick(values: NDArray[Any], cases: Index) -> NDArray[Any]:
    """`values[cases]`, where a single value stands for every case and is left to broadcast."""
    return values[0] if len(values) == 1 else values[cases]


def is_share(values: Floats) -> bool:
    """Whether all of them lie in 0..1, as probabilities do, but for rounding error."""
    largest = values.max(initial=0)
    return bool(values.min(initial=0) >= -ROUNDING * largest and largest <= 1 + ROUNDING)


def net_total(values: Floats | Sequence[float]) -> float:
    """Their sum. It is exactly 0 where they cancel but for floating-point error."""
    return float(_without_noise(np.sum(values), np.abs(values).sum()))


def net_totals(group: Ints, values: Floats) -> Floats:
    """The `net_total` of each group."""
    return _without_noise(np.bincount(group, values), np.bincount(group, np.abs(values)))


def _without_noise(net: Any, gross: Any) -> Floats:
    return np.where(np.abs(net) < _NOISE * gross, 0.0, net)


_FLAGS_AT_ONCE = 31
"""With the number of a group, they fit in 63 bits."""


@dataclass(frozen=True)
class Grid:
    """An (analysts, cases) matrix that stores each distinct row once.

    Fifty analysts who share one formula over a million cases cost one row, not fifty.
    """

    rows: NDArray[Any]
    """(distinct rows, cases), or (distinct rows, 1) where no row varies by case."""
    row_of: Ints
    """(analysts,)"""

    @classmethod
    def of(cls, by_analyst: Sequence[NDArray[Any]]) -> Self:
        """From one array for each analyst. Analysts given the same array object share its row."""
        distinct = {id(row): row for row in by_analyst}
        position = {key: index for index, key in enumerate(distinct)}
        row_of = np.array([position[id(row)] for row in by_analyst], dtype=np.intp)
        rows = np.broadcast_arrays(*distinct.values())
        return cls(rows[0][None] if len(rows) == 1 else np.stack(rows), row_of)

    @cached_property
    def alike(self) -> Ints:
        """(cases,) or (1,) For a grid of flags: equal where they are, for every analyst."""
        return alike_columns(self.rows)

    def across(self, how: np.ufunc) -> NDArray[Any]:
        """Reduce over the analysts, to (cases,) or (1,)."""
        return self.rows[0] if len(self.rows) == 1 else how.reduce(self.rows)

    def at(self, analysts: Ints | int, cases: Index) -> NDArray[Any]:
        """`matrix[analysts, cases]`, left to broadcast along any axis that does not vary."""
        if len(self.rows) == 1:
            return pick(self.rows[0], cases)
        if (
            self.rows.shape[1] > 1
            and np.shape(analysts)[1:] == (1,)
            and isinstance(cases, np.ndarray)
            and cases.ndim == 1
        ):
            # Whole rows are copied several times faster than single cells are looked up.
            return self.rows.take(cases, axis=1)[self.row_of[np.ravel(analysts)]]
        return self.rows[self.row_of[analysts], 0 if self.rows.shape[1] == 1 else cases]


def alike_columns(flags: Bools) -> Ints:
    """A number for each column, from 0 in order of appearance, that equal columns share."""
    import pandas as pd

    group = np.zeros(flags.shape[1], dtype=np.intp)
    for first in range(0, len(flags), _FLAGS_AT_ONCE):
        for row in flags[first : first + _FLAGS_AT_ONCE]:
            group *= 2
            group += row
        group = pd.factorize(group)[0]
    return group
