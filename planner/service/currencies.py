"""Cases that come one at a time must not mix currencies, any more than those of a file."""

from collections.abc import Iterable, Sequence
from operator import attrgetter

from planner.files.currency_column import check_one_currency, names_a_currency
from planner.service.reading import Reader
from planner.service.records import Case

SAMPLED = 50
"""Cases. A larger batch is one request, whose cases have been checked against each other."""


class Currencies:
    """For one scenario. It keeps a case for each currency that has been taken in."""

    def __init__(self, reader: Reader, stored: Iterable[Case]) -> None:
        self.reader = reader
        self._examples = _by_currency(stored)

    def check(self, new: Sequence[Case]) -> None:
        examples = _by_currency(new[:SAMPLED]) | self._examples
        if len(examples) > max(1, len(self._examples)):
            cases = sorted({*examples.values()}, key=attrgetter("id"))
            check_one_currency(self.reader.cases(cases, with_cells=True), self.reader.scenario)

    def note(self, new: Sequence[Case]) -> None:
        self._examples |= _by_currency(new[:SAMPLED])


def _by_currency(cases: Iterable[Case]) -> dict[tuple[str, str], Case]:
    cells = ((name, cell, case) for case in cases for name, cell in case.fields.items() if cell)
    return {(name, str(cell)): case for name, cell, case in cells if names_a_currency(name)}
