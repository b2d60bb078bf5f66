"""Several kinds of positive, each with its own probability, loss and effectiveness."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator

from planner.core.formula import Formula
from planner.core.scenario.sections import Section
from planner.core.scenario.values import Amount, Name, Rate

if TYPE_CHECKING:
    from planner.core.scenario.scenario import Scenario


class PositiveClass(Section):
    """One kind of positive case. A label names it."""

    probability: Rate | None = None
    """That the case is of this class. Leave it out of every class to learn it from a history."""
    miss: Amount
    """The loss when such a case is not stopped."""
    effectiveness: Rate = Formula(1)
    """The share of that loss that catching the case prevents."""


def _by_name(classes: Mapping[str, PositiveClass]) -> dict[str, PositiveClass]:
    """Arrays hold a class by its position, which must not depend on how a file lists them."""
    return dict(sorted(classes.items()))


Classes = Annotated[dict[Name, PositiveClass], AfterValidator(_by_name)]


@lru_cache(maxsize=64)
def sum_of(*formulas: Formula) -> Formula:
    terms = (each.text if each.constant is None else each.constant for each in formulas)
    return Formula(" + ".join(f"({term})" for term in terms))


def faulty_classes(scenario: "Scenario") -> Iterator[tuple[str, str]]:
    if (classes := scenario.classes) is None:
        return
    if not classes:
        yield "classes", "It lists no class. Add one, or remove the key."
    replaced = {
        "probability": scenario.probability is not None,
        "costs.miss": scenario.costs.miss is not None,
        "costs.effectiveness": "effectiveness" in scenario.costs.model_fields_set,
    }
    for path in filter(replaced.get, replaced):
        yield path, f"With classes, each class has its own {path.split('.')[-1]}. Remove this one."
    if scenario.labels.positive and len(classes) > 1:
        yield "labels.positive", "With classes, a positive label is a class's name. Remove it."
    stated = any(each.probability is not None for each in classes.values())
    words = "0", "no", "false", *scenario.labels.negative, *scenario.labels.unknown
    taken = {word.casefold() for word in words}
    for name, each in classes.items():
        if stated and each.probability is None:
            yield f"classes.{name}", "It has no probability. Give one to every class, or to none."
        if "." in name:
            yield f"classes.{name}", "A dot parts the keys of a path. Rename the class."
        if name.casefold() in taken:
            yield f"classes.{name}", "As a label, this name has another meaning too. Rename it."
        taken.add(name.casefold())
