"""Notice amounts in several currencies, which costs would add up as if they were in one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import pandas as pd
import pyarrow.compute as pc

from planner.core.cases import Cases
from planner.core.errors import InputError, quoted
from planner.core.formula import quote_name
from planner.core.scenario import Scenario
from planner.files.parsing.cells import BLANKS, cell_text, to_arrow, trimmed_text
from planner.files.parsing.header import name_key
from planner.files.parsing.units import CURRENCY
from planner.files.yaml_scalars import scalar

_NAME = re.compile(
    r"(^(cur|curr)|ccy|currency|currencies|moeda|moneda|divisa|devise|währung|waehrung|valuta|waluta"
    r"|валюта|通貨|币种|货币|통화)(code|cd|iso|id|name|symbol|type)?$"
)
_AMOUNT = re.compile("amount|amt|value|price|total|balance")
"""A header such as amount_in_local_currency. Only its values can make it a currency column."""
_SIGNS = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "¥": "JPY", "₹": "INR", "R$": "BRL"}
_FLAGS = frozenset(["0", "1", "YES", "NO", "Y", "N", "TRUE", "FALSE", "T", "F"])
_ROWS_SAMPLED = 20
_MOST_SHOWN = 4


class CurrencyColumn(NamedTuple):
    name: str
    spellings: list[str]
    """Its distinct values, in the order of the file, without blanks."""


def mixed_currency_columns(cells: pd.DataFrame) -> Iterator[CurrencyColumn]:
    """The columns that name more than one currency. They are known by their header or values."""
    sample = cells.iloc[:: max(1, len(cells) // _ROWS_SAMPLED)]
    for name, sampled in zip(cells.columns, sample.to_numpy(object).T, strict=True):
        is_named = names_a_currency(name)
        if is_named or _may_be_currencies(sampled.tolist()):
            texts = trimmed_text(pc.unique(to_arrow(cells[name]))).to_pylist()
            spellings = [text for text in dict.fromkeys(texts) if text.casefold() not in BLANKS]
            if _are_several(set(map(_code, spellings)), is_named):
                yield CurrencyColumn(name, spellings)


def check_one_currency(cases: Cases, scenario: Scenario) -> tuple[str, ...]:
    """Raise if costs would mix currencies. Where only a rule or the like reads them, warn."""
    in_costs, in_formulas = set(), set()
    amounts = []
    for path, formula, role in scenario.formulas():
        for column in formula.columns(role, scenario.assumptions):
            in_formulas.add(name_key(column.name))
            if path.startswith("costs."):
                in_costs.add(name_key(column.name))
                if column.kind == "number" and column.name not in ("score", scenario.columns.score):
                    amounts.append(column.name)
    if scenario.input.one_currency or not amounts:
        return ()
    mixed = {name_key(found.name): found for found in mixed_currency_columns(cases.cells)}
    if not mixed or not in_costs.isdisjoint(mixed):
        return ()
    problem = _problem(cases.source, next(iter(mixed.values())), amounts[0])
    if in_formulas.isdisjoint(mixed):
        raise InputError(problem)
    return (problem,)


@lru_cache(1024)
def names_a_currency(header: str) -> bool:
    return bool(_NAME.search(name_key(header)) and not _AMOUNT.search(name_key(header)))


def is_currency(text: str) -> bool:
    """A sign, or a code in any letter case."""
    return bool(re.fullmatch(CURRENCY, text, re.IGNORECASE))


def _code(text: str) -> str:
    return _SIGNS.get(text.upper(), text.upper())


def _may_be_currencies(sample: list[object]) -> bool:
    texts = [text for cell in sample if (text := cell_text(cell).strip()).casefold() not in BLANKS]
    return 2 * sum(map(is_currency, texts)) >= len(texts)


def _are_several(values: set[str], is_named: bool) -> bool:
    known = list(filter(is_currency, values))
    if not is_named:
        # A few codes of countries or airports are also those of currencies, but never most.
        return len(known) > max(1, len(values) / 2)
    # Flags and amounts name no currencies. Short whole numbers can: ISO 4217 gives the dollar 840.
    are_amounts = any(re.search(r"\d{4}|\d[.,]\d", value) for value in values)
    return len(values) > 1 and not are_amounts and not values <= _FLAGS


def _problem(source: str, column: CurrencyColumn, amount: str) -> str:
    shown = column.spellings[:_MOST_SHOWN]
    more = ", ..." if len(column.spellings) > len(shown) else ""
    rates = ", ".join(f"{scalar(text[:20])}: RATE" for text in shown)
    return (
        f"{source}, column {quoted(column.name)}: the cases are in several currencies "
        f"({', '.join(quoted(text[:20]) for text in shown)}{more}), and the costs count them as "
        f"one. Add `lookups: {{rate: {{{rates}{more}}}}}` to the scenario, and write "
        f"{quote_name(amount)} * rate[{quote_name(column.name)}] in the costs. If the amounts are "
        "already in one currency, set `input.one_currency: true`."
    )
