"""What the words of the trade mean. A page defines those that it uses, and no others."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from planner.report.page import Block, Chart, Facts, Note, Slider, Table

_ROWS_READ = 20
"""Further rows only repeat the words of the first."""


class _Term(NamedTuple):
    name: str
    meaning: str
    pattern: str = ""
    """Where that is not just its name."""
    brief: bool = False
    """Nobody could guess it, so even a brief page defines it."""


_TERMS = (
    _Term("Positive", "A case that is fraud, a bad claim, or whatever you look for.", "positives?"),
    _Term("Label", "What proved true of a case. A blank one is unknown.", "label(s|led)?"),
    _Term("Alert", "A case that a threshold flags.", "alerts?"),
    _Term("Pass", "To let a case through with no review.", "pass(ed|ing)?"),
    _Term("Held", "Kept waiting for a review, until its deadline.", "held(?! to)"),
    _Term("Expired", "Its time ran out before it was reviewed.", "expir(ed?|es|y|ies)"),
    _Term("Saving", "The cost of passing every case, less that of the decisions.", "savings?"),
    _Term("Expected", "Worked out from each case's chance, before any outcome is known."),
    _Term("Realised", "Worked out from what proved true."),
    _Term("Effectiveness", "The share of a loss that catching the case prevents."),
    _Term("Precision", "The share of flagged cases that are positive.", brief=True),
    _Term("Recall", "The share of positives that are flagged.", brief=True),
    _Term("F1, F2", "Blends of precision and recall that ignore costs. F2 favours recall.", "F1"),
    _Term("ROC AUC", "The chance that a positive ranks as riskier than a negative.", "ROC"),
    _Term("Average precision", "The mean precision, as each positive in turn is flagged."),
    _Term("Simple rule", "Working down one order, such as highest score first.", "simple rules?"),
    _Term("Tuned threshold", "The one that did best on the earlier days, with this team."),
    _Term(
        "Live policy",
        "Decides each case as it arrives, with an eye on the queue. The service runs it.",
        brief=True,
    ),
    _Term(
        "Exported rule",
        "Decides from the case and the hour alone, so it can run where a threshold does.",
        brief=True,
    ),
    _Term("Lead", "How much more one way of deciding saved than another."),
    _Term("95% interval", "The range that luck leaves open.", "95% (intervals?|range)"),
    _Term("Not proven", "These cases cannot tell which is ahead."),
    _Term("Calibration", "Turning a score into a true chance, from labels.", r"calibrat\w+"),
    _Term(
        "Isotonic, logistic", "Calibration in steps, or along a smooth curve.", "isotonic|logistic"
    ),
    _Term("Brier score, log loss", "How far the chances lay from what proved true.", "log loss"),
    _Term("Audit", "Reviews of cases drawn at random, to see what the plan passes."),
    _Term("Bundle", "Cases that are reviewed together, such as one customer's.", "bundle[sd]?"),
    _Term("Arm", "One of the two policies that an experiment compares.", "arms?"),
    _Term("Holdout", "Planned reviews left out at random, to measure what a review stops."),
    _Term("Break-even", "A value at which the best decision changes.", "break-evens?"),
    _Term("Causal", "About what a review changes, which labels alone cannot show."),
    _Term("At speed 1", "For an analyst who takes just the stated minutes."),
)


def glossary(answer: str, blocks: Iterable[Block], brief: bool = False) -> Facts:
    text = "\n".join([answer, *_texts(blocks)])
    used = (
        (term.name, term.meaning)
        for term in _TERMS
        if term.brief or not brief
        if re.search(rf"\b(?:{term.pattern or term.name})\b", text, re.IGNORECASE)
    )
    return Facts(sorted(used), brief=False)


def _texts(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Facts(items):
                yield from map(" ".join, items)
            case Table(title, headers, rows):
                yield from (title, *headers, *map(" ".join, rows[:_ROWS_READ]))
            case Note(text):
                yield text
            case Chart(_, title, caption) | Slider(title, caption):
                yield from (title, caption)
