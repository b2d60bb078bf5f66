"""More arrivals, or fewer, with the bursts of those in the file."""

from dataclasses import replace

import numpy as np
import pandas as pd

from planner.core.arrays import Floats, Ints
from planner.core.cases import Cases, Column
from planner.core.errors import InputError
from planner.core.scenario import Scenario

_MOST_COPIES = 5_000_000


def scaled(cases: Cases, scenario: Scenario, sizes: Floats | float) -> tuple[Cases, Ints]:
    """Each case `sizes` times over on average, in order of id, and the original of each.

    A copy arrives with its original. The sampling is systematic, down each day's ranking, so every
    day's alerts at every threshold are within one of their due number.
    """
    original = cases.ids.argsort()
    if np.all(sizes == 1):
        return cases.take(original), original
    sizes = np.broadcast_to(sizes, len(cases))
    if sizes.sum() - len(cases) > _MOST_COPIES:
        raise InputError(
            f"That volume makes {sizes.sum():,.0f} cases of {cases.source}, which is too many to "
            "replay. Give fewer days, or a smaller volume."
        )
    days = np.zeros(len(cases)) if cases.dates is None else cases.dates
    order = original[np.lexsort((-cases.risk[original], days[original]))]
    counts = np.empty(len(cases), dtype=np.intp)
    counts[order] = np.diff(np.floor(sizes[order].cumsum() + 0.5), prepend=0)
    counts = counts[original]
    original = np.repeat(original, counts)
    copy = np.arange(len(original)) - np.repeat(counts.cumsum() - counts, counts)
    marks = pd.Index(["", *(f" (copy {n})" for n in range(1, counts.max(initial=0)))])[copy]
    grown = cases.take(original)
    columns = dict(grown.columns)
    if scenario.bundle is not None:
        # Another customer's cases, or growth would only make each bundle longer.
        keys = pd.Index(columns[key := Column(scenario.bundle.by, "key")]).astype(str)
        columns[key] = pd.Categorical(keys.where(keys == "", keys + marks))
    grown = replace(grown, ids=grown.ids + marks, columns=columns)
    by_id = grown.ids.argsort()
    return grown.take(by_id), original[by_id]
