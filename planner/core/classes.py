"""Several kinds of positive.

Every saving is linear in the loss, so a plan needs only the mixture of the classes: the chance of
any of them, and what a positive can be expected to lose. Only a realised figure needs the class.
"""

import operator
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from planner.core.arrays import Floats, Ints, net_totals

NO_CLASS = -1
"""In place of a class's position, for a negative or an unknown label."""

Forecast = Floats
"""(cases,) The chance of a positive or, with classes, (cases, classes) that of each class."""

ByClass = NDArray[np.void]
"""(cases, classes) Records of a class's `share` of the chance of a positive, and of how far its
`saving` and its `miss` lie above those of the mixture. Without classes it has no columns."""
_BY_CLASS = np.dtype([("share", float), ("saving", float), ("miss", float)])


class ClassCosts(NamedTuple):
    """One class. Each array is (cases,), or (1,) where it is the same for every case."""

    share: Floats
    """The chance of this class, given that the case is positive."""
    miss: Floats
    effectiveness: Floats


def added(parts: Iterable[Floats]) -> Floats:
    return reduce(operator.add, parts)


def shares_of(parts: Sequence[Floats]) -> list[Floats]:
    """Each part of the sum. Where that is 0, the shares are even."""
    total = added(parts)
    is_empty = np.where(total > 0, 0.0, 1.0)
    return [(part + is_empty) / (total + len(parts) * is_empty) for part in parts]


def mixture(classes: Sequence[ClassCosts]) -> tuple[Floats, Floats]:
    """The miss cost of a positive of unknown class, and the share of it that can be stopped."""
    losses = [each.share * each.miss for each in classes]
    weighted = zip(shares_of(losses), classes, strict=True)
    return added(losses), added(weight * each.effectiveness for weight, each in weighted)


def chance_of_any(forecast: Forecast) -> Floats:
    return np.minimum(forecast.sum(axis=1), 1.0) if np.ndim(forecast) == 2 else forecast


def classes_in(forecast: Forecast) -> list[Floats] | None:
    """Each class's probability, if the forecast tells them apart."""
    return list(forecast.T) if np.ndim(forecast) == 2 else None


def alike(cases: int = 0, classes: int = 0) -> ByClass:
    """With no class differing from the mixture."""
    return np.zeros((cases, classes), _BY_CLASS)


def stacked(parts: Sequence[ByClass]) -> ByClass:
    """A part that has no columns is the same for every class."""
    width = max(part.shape[1] for part in parts)
    if not width:
        return alike(sum(map(len, parts)))
    return np.concatenate([part if part.shape[1] else alike(len(part), width) for part in parts])


def netted(by_class: ByClass, group: Ints, sign: Floats) -> ByClass:
    """For the signed sum of each group's actions, which are all on one case."""
    net = alike(int(group.max(initial=-1)) + 1, by_class.shape[1])
    for position, saving in enumerate(by_class["saving"].T):
        net["saving"][:, position] = net_totals(group, sign * saving)
    np.maximum.at(net["share"], group, by_class["share"])
    return net


def of_labelled(by_class: ByClass, field: str, classes: Ints | None) -> Floats | float:
    """What to add to a figure of the mixture, for the class that each label names."""
    if not by_class.size:
        return 0.0
    assert classes is not None, "the labels were read without their classes"
    return np.where(classes == NO_CLASS, 0.0, by_class[field][np.arange(len(classes)), classes])


def as_one_class(probability: Floats, stake: Floats, by_class: ByClass) -> tuple[Floats, Floats]:
    """The chance and the size of one stake that has the mean and the variance of the classes'."""
    if not by_class.size:
        return probability, stake
    variance = (by_class["share"] * by_class["saving"] ** 2).sum(axis=1)
    scale = 1 + np.divide(variance, stake**2, out=np.zeros(len(stake)), where=stake != 0)
    return probability / scale, stake * scale


def saving_columns(names: Sequence[str], if_positive: Floats, by_class: ByClass) -> dict[str, Any]:
    """For a table of decisions, from which a reader can work out the realised saving."""
    if not names:
        return {}
    extra = stacked([by_class, alike(0, len(names))])["saving"]
    return {f"saving_if_{name}": if_positive + extra[:, at] for at, name in enumerate(names)}
