"""What a chain of runs remembers, so that it takes in each case exactly once."""

import datetime
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Bools, Ints
from planner.core.cases import Cases
from planner.core.errors import InputError


def among(ids: pd.Series | pd.Index, others: pd.Index) -> Bools:
    """`ids.isin(others)`, which pandas works out with a Python loop over `others`."""
    if not (len(ids) and len(others)):
        return np.zeros(len(ids), dtype=bool)
    texts, known = (pa.array(each.array, pa.large_string()) for each in (ids, others))
    return np.asarray(pc.is_in(texts, known))


def records(ids: pd.Index, settled: Bools | bool, fingerprint: Ints | int = 0) -> pd.DataFrame:
    """`settled` marks a case that was reviewed or known to be mandatory: no rule makes it news."""
    columns = {"settled": settled, "fingerprint": fingerprint}
    return pd.DataFrame(columns, ids.rename("id")).astype({"settled": bool, "fingerprint": "int64"})


def fingerprints(cases: Cases) -> Ints:
    """A hash of all that a plan uses of each case, but its id and date."""
    values = [cases.score, *(cases.columns[column] for column in sorted(cases.columns))]
    hashes = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(values))), index=False)
    return hashes.to_numpy().view(np.int64)


@dataclass(frozen=True)
class Seen:
    table: pd.DataFrame = field(
        default_factory=cache(lambda: records(pd.Index([], dtype="str"), False))
    )
    """The `records` of cases that were closed or left out."""
    since: datetime.date | None = None
    """Where the chain began without this memory, the first day whose ids are all known."""

    def adding(self, more: pd.DataFrame) -> Self:
        """None of them may be here yet."""
        return replace(self, table=pd.concat([self.table, more]))

    def repeats(self, rows: Cases, until: datetime.date | None, same_day: bool) -> Bools:
        """The rows whose case has been seen. It raises where one may be a new case with an old id.

        A row is the same case if it is dated no later than `until`. Where dates cannot tell, as
        for a later row on the `same_day`, its values must be unchanged.
        """
        is_known = among(rows.ids, self.table.index)
        known = rows.take(np.flatnonzero(is_known))
        differs, how = np.ones(len(known), dtype=bool), "an earlier date"
        if known.dates is not None and until is not None:
            differs = known.dates > np.datetime64(until)
        if same_day or known.dates is None or until is None:
            stored = self.table["fingerprint"].reindex(known.ids).to_numpy()
            differs, how = differs & (fingerprints(known) != stored), "other values"
        if count := np.count_nonzero(differs):
            more = f" So are {count - 1:,} more." if count > 1 else ""
            raise InputError(
                f"{known.locate(int(differs.argmax()))}: this id is already in the earlier run or "
                f"one before it, with {how}.{more} Give a new case an id of its own. If it is the "
                "same case, remove the row."
            )
        return is_known

    def settled(self, rows: Cases) -> Bools:
        return among(rows.ids, self.table.index[self.table["settled"]])

    def forgotten(self, rows: Cases, repeats: Bools) -> Bools:
        """In a file that repeats old cases, the others that are too old to be remembered."""
        if self.since is None or rows.dates is None or not repeats.any():
            return np.zeros(len(rows), dtype=bool)
        return ~repeats & (rows.dates < np.datetime64(self.since))
