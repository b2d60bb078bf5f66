"""The one error that bad input raises."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Input that cannot be used. Each problem says where it is, what it is and how to mend it."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


def suggest(name: str, known: Iterable[str], most_listed: int = 12) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists the known names."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.casefold(), spellings, n=1):
        return f"Did you mean {spellings[nearest[0]]!r}?"
    if not spellings:
        return "There are none to choose from."
    listed = ", ".join(map(repr, list(spellings.values())[:most_listed]))
    return f"Choose from {listed}{', ...' if len(spellings) > most_listed else '.'}"
