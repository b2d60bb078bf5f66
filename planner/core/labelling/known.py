"""The labels known on a day, and what each may stand for."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints


class Span(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class KnownLabels:
    """Each array is (cases,), and read-only. Fit with `weights`, and add up with `counts`."""

    labels: Floats
    """1 positive, 0 negative, NaN not known."""
    weights: Floats
    """How many cases the label stands for in the fair sample. 0 where it is no part of that."""
    counts: Floats
    """How many it stands for in a total: its weight, or 1 if it is known but no sample stands for
    it. 0 where there is no label, or where the audit's labels stand for this case too."""
    unknown: Floats
    """The share of the case that no label stands for. It is 0 or 1, except among the passed cases
    of a day whose audit was partly finished."""
    if_drawn: Floats
    """Its weight, had it been drawn. It differs only for the cases that an audit stands for."""
    is_representative: bool = True
    """Whether the weighted sample is like all the cases, so that a rate in it, such as a recall,
    holds for them. If not, it tells only of cases like its own."""
    account: str = ""
    """How the labels were read, for the page. Empty where every case has one."""
    remedy: str = ""
    """What to add to the file, where labels were set aside or are missing."""

    @classmethod
    def complete(cls, labels: Floats) -> Self:
        ones, zeros = (np.broadcast_to(value, len(labels)) for value in (1.0, 0.0))
        return cls(labels, weights=ones, counts=ones, unknown=zeros, if_drawn=ones)

    @property
    def in_sample(self) -> Bools:
        return self.weights > 0

    @property
    def set_aside(self) -> Bools:
        """Known for certain, but no sample: a chargeback on a passed case, for one."""
        return ~np.isnan(self.labels) & ~self.in_sample

    @property
    def is_weighted(self) -> bool:
        """Whether any label stands for other cases too."""
        return bool(self.weights.max(initial=0) > 1)

    @property
    def is_complete(self) -> bool:
        """Whether every case has a label, which stands for that case alone."""
        return bool((self.weights == 1).all())

    def total(self, if_positive: Floats | float, if_negative: Floats | float = 0.0) -> Span:
        """The sum over the cases, with the unknown ones falling the worst way and the best.

        It does not include the sampling error of an audit.
        """
        seen = (self.counts * np.where(self.labels == 1, if_positive, if_negative)).sum()
        least, most = np.minimum(if_positive, if_negative), np.maximum(if_positive, if_negative)
        return Span(*(float(seen + (self.unknown * end).sum()) for end in (least, most)))

    def take(self, cases: Ints) -> Self:
        """A subset, as it was read among all the cases."""
        return replace(
            self,
            labels=self.labels[cases],
            weights=self.weights[cases],
            counts=self.counts[cases],
            unknown=self.unknown[cases],
            if_drawn=self.if_drawn[cases],
        )
