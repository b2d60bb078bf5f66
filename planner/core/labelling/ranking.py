"""Each day's cases in the order in which a team may have reviewed them, and the part it got to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.core.concordance import concordance, thinned

_MOST_COLUMNS = 3
_EXPLAINED = 0.98
"""Of the negatives. Once the bands hold this share, no other ranking is tried."""
_DEEP = 1.5
_DAYS_TO_SHOW_A_QUOTA, _USUALLY = 5, 0.9
_NEWTON_STEPS = 12
_RIDGE = 1e-3


class Features(NamedTuple):
    """What was known of the cases when they were chosen for review. Each array is (cases,)."""

    day: Ints
    """Counted from 0."""
    risk: Floats
    numbers: Sequence[Floats] = ()
    """The other columns of numbers that the scenario uses, such as the amount."""

    def where(self, kept: Bools) -> "Features":
        if kept.all():
            return self
        return Features(self.day[kept], self.risk[kept], [each[kept] for each in self.numbers])


class ReviewedBand(NamedTuple):
    """The stretch of each day's ranking that was reviewed. Each array is (cases,), as ranked."""

    whole: Bools
    """From its first negative, or the top of the day, to its last."""
    inner: Bools
    """Without an end that a negative marks. That case was picked for its label; the rest not."""
    lead: int
    """Its negatives less its blanks."""


@dataclass(frozen=True)
class ReviewOrder:
    """Day by day, from the highest key down. Each array is (cases,), in that order."""

    order: Ints
    day: Ints
    key: Floats
    labels: Floats

    @classmethod
    def of(cls, key: Floats, day: Ints, labels: Floats) -> Self:
        # Ties fall at random, since a file may well be sorted by its labels.
        order = np.random.default_rng(0).permutation(len(key))
        order = order[np.argsort(-key[order])]
        narrow = day.astype(np.min_scalar_type(day.max()))  # Sorted by radix.
        order = order[np.argsort(narrow[order], kind="stable")]
        return cls(order, day[order], key[order], labels[order])

    def by_case(self, ranked: Bools) -> Bools:
        """Back in the order of the cases."""
        chosen = np.zeros(len(ranked), dtype=bool)
        chosen[self.order[ranked]] = True
        return chosen

    def isolated(self, reach: int) -> Bools:
        """Labels whose `reach` neighbours on each side, all of the same day, are blank."""
        blank = np.isnan(self.labels)
        blanks, days = np.pad(blank, reach), np.pad(self.day, reach, constant_values=-1)
        alone = ~blank
        for start in (*range(reach), *range(reach + 1, 2 * reach + 1)):
            beside = slice(start, start + len(blank))
            alone &= blanks[beside] & (days[beside] == self.day)
        return alone

    @cached_property
    def depth(self) -> Ints:
        """How many of the day's cases stand higher."""
        sizes = np.bincount(self.day)
        return np.arange(len(self.day)) - (np.cumsum(sizes) - sizes)[self.day]

    @cached_property
    def quota(self) -> Bools:
        """The top so many of each day, if the bands show that the team reviews a fixed number."""
        labelled = ~np.isnan(self.labels)
        ends = np.zeros(self.day[-1] + 1, dtype=np.intp)
        np.maximum.at(ends, self.day[self.band.whole], self.depth[self.band.whole] + 1)
        top = self.depth < np.bincount(ends[ends > 0], minlength=1).argmax()
        met = np.bincount(self.day, top & ~labelled) == 0
        worked = np.bincount(self.day, labelled) > 0
        is_fixed = worked.sum() >= _DAYS_TO_SHOW_A_QUOTA and met[worked].mean() >= _USUALLY
        return top & met[self.day] & is_fixed

    @cached_property
    def is_deep(self) -> Bools:
        """Well below where the day's labels would end, if they all stood at its top.

        Higher up, a label among blanks may only show that this is not quite the team's ranking.
        """
        return self.depth >= _DEEP * np.bincount(self.day, ~np.isnan(self.labels))[self.day]

    @cached_property
    def band(self) -> ReviewedBand:
        """Each day's run in which negatives most outnumber blanks: a maximum subarray.

        Only a review gives a negative, so positives have no say. Equal keys stay together.
        """
        new_day = np.diff(self.day, prepend=-1) != 0
        ties = np.flatnonzero(new_day | (np.diff(self.key, prepend=np.inf) != 0))
        sizes = np.diff(ties, append=len(self.key))
        blanks = np.add.reduceat(np.isnan(self.labels), ties, dtype=np.intp)
        gain = np.add.reduceat(self.labels == 0, ties, dtype=np.intp) - blanks
        firsts, day = np.flatnonzero(new_day[ties]), np.cumsum(new_day[ties]) - 1
        # Each day is set below all before it, so that the running minimum starts afresh.
        after = np.cumsum(gain) - day * (len(self.key) + 1)
        lowest = np.minimum.accumulate(after - gain)
        lead = np.maximum(np.maximum.reduceat(after - lowest, firsts), 0)
        place = np.arange(len(ties))
        ends = np.minimum.reduceat(np.where(after - lowest == lead[day], place, len(ties)), firsts)
        ends = np.minimum(ends, len(ties) - 1)
        starts = np.maximum.accumulate(np.where(after - gain == lowest, place, 0))[ends]
        # With no blank between the band and an end of the day, it reaches that end.
        passed = np.cumsum(blanks)
        above = (passed - blanks)[starts] > (passed - blanks)[firsts]
        below = passed[ends] < passed[np.append(firsts[1:], len(ties)) - 1]
        starts, ends = np.where(above, starts, -1), np.where(below, ends, len(ties))
        whole = (lead[day] > 0) & (starts[day] <= place) & (place <= ends[day])
        marks_an_end = (sizes == 1) & ((place == starts[day]) | (place == ends[day]))
        return ReviewedBand(
            whole.repeat(sizes), (whole & ~marks_an_end).repeat(sizes), int(lead.sum())
        )


def review_order(features: Features, labels: Floats) -> ReviewOrder:
    """The ranking that best sets the negatives apart from the blanks."""
    best = ReviewOrder.of(features.risk, features.day, labels)
    others, enough = _other_keys(features, labels), _EXPLAINED * np.count_nonzero(labels == 0)
    while best.band.lead < enough and (key := next(others, None)) is not None:
        other = ReviewOrder.of(key, features.day, labels)
        best = max(best, other, key=lambda ranking: ranking.band.lead)
    return best


def _other_keys(features: Features, labels: Floats) -> Iterator[Floats]:
    """The score times an amount, the amount alone, and then a fitted propensity score."""
    rows = thinned(labels == 0), thinned(np.isnan(labels))
    telling = [each for each in features.numbers if concordance(each, *rows).is_shown]
    if not telling:
        return
    risk, *numbers = map(_on_log_scale, [features.risk, *telling])
    for each in numbers[:_MOST_COLUMNS]:
        yield from (risk + each, each)
    yield _propensity(np.stack([risk, _squeezed(features.risk), *numbers]), *rows)


def _on_log_scale(values: Floats) -> Floats:
    least = values.min(where=values > 0, initial=np.inf)
    if (values < 0).any() or least == np.inf:
        return _squeezed(values)
    return np.log(np.fmax(np.nan_to_num(values), least / 2))


def _squeezed(values: Floats) -> Floats:
    return np.arcsinh(np.nan_to_num(values))


def _propensity(columns: Floats, reviewed: Ints, passed: Ints) -> Floats:
    """Log-odds of a review, by ridge logistic regression on (features, cases)."""
    known = columns[:, np.concatenate([reviewed, passed])]
    spread = known.std(axis=1) + np.finfo(float).eps
    design = np.vstack([(known.T - known.mean(axis=1)).T / spread[:, None], np.ones(len(known.T))])
    target, slopes = np.arange(len(known.T)) < len(reviewed), np.zeros(len(design))
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(slopes @ design / 2)) / 2
        curvature = (design * chance * (1 - chance)) @ design.T + _RIDGE * np.eye(len(design))
        slopes += np.linalg.solve(curvature, design @ (target - chance) - _RIDGE * slopes)
    return np.asarray((slopes[:-1] / spread) @ columns)
