"""Guess what each column of an unfamiliar case file is, from its name and its values."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from planner.core.errors import InputError, parameter, suggest
from planner.core.scenario import Columns, Labels
from planner.files.currency_column import mixed_currency_columns
from planner.files.date_columns import NOT_ARRIVALS, name_words, sampled_days
from planner.files.id_column import ROW, needs_numbers
from planner.files.labels import (
    MOST_WORDS,
    is_verdict,
    proposed_labels,
    read_labels,
    unread_words,
    usual_meaning,
)
from planner.files.parsing.numbers import SAMPLE_ROWS
from planner.files.tables import Table

# Words that suggest a role, the most telling first.
_HINTS = {
    "label": "label outcome target fraud fraudulent isfraud class truth actual confirmed positive "
    "sar violation chargeback cbk fraude betrug y",
    "score": "score probability proba prob prediction predicted pred likelihood risk p logit "
    "pontuação pontuacao puntuación puntuacion puntaje punteggio punktzahl risco riesgo risque "
    "risiko rischio risico ryzyko probabilidade probabilidad probabilité wahrscheinlichkeit "
    "скор балл риск 评分 分数 スコア",
    "date": "date day timestamp datetime created received opened time ts dt",
    "minutes": "minutes mins effort handling",
    "amount": "amount amt exposure value loss payout total price sum balance claim "
    "valor importe monto montant betrag importo bedrag belopp kwota сумма 金额 金額",
    "id": "case alert id uuid reference ref transaction txn claim number no nr key",
}
# Words that rule it out. An amount recorded after a review would give the outcome away, and a
# classifier also gives the chance of its negative class, as in proba_0.
_DOUBTS = {
    "label": "score pred predicted prediction probability prior previous",
    "score": "credit 0 legit legitimate genuine good negative",
    "date": NOT_ARRIVALS,
    "time": f"{NOT_ARRIVALS} duration handling spent elapsed wait duração duración durée dauer",
    "minutes": "since ago age actual spent",
    "amount": "id no nr number count fraud confirmed recovered actual chargeback",
    "id": "customer client account user",
}
# Money that is seldom the loss. Such a column is the amount only where there is no other.
_SIDE_SUMS = (
    "fee fees tax vat tip discount shipping commission deductible premium limit balance "
    "taxa tarifa frete desconto comisión impuesto descuento franquicia frais franchise remise "
    "gebühr steuer mwst rabatt selbstbehalt selbstbeteiligung prämie"
)
_NOT_MONEY = {"age", "year", "days", "minutes", "code", "zip", "mcc", "score", "lat", "lon", "km"}
_TRAITS = {"is", "has"}
"""Words of a flag that is known on arrival, such as is_new."""
_MOST_VERDICTS = 4
_TIME_OF_DAY = r"(?i)([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d([.,]\d+)?)? ?([ap]\.?m\.?)?"
COMMON_NAMES = (*Columns().names, "id", "amount")

_Test = Callable[[Table, str], bool]


class Roles(NamedTuple):
    columns: dict[str, str]
    """The column of the id, score and, if found, label, date, time, amount, minutes, currency."""
    by_values: frozenset[str]
    """The roles that no name suggested."""
    other_sums: list[str]
    """Columns of money that might be the amount instead."""


def guess_roles(table: Table, given: Columns) -> Roles:
    """Names are trusted first. A file with nothing like an id has its rows numbered."""
    roles = _stated(table, given)
    # A formula has no way to write a name that holds a backtick.
    usable = [name for name in table.cells.columns if "`" not in name]

    def free() -> list[str]:
        return [name for name in usable if name not in roles.values()]

    for role, fits in _FITS.items():
        if role not in roles and (found := _first(table, _suggested(role, free()), fits)):
            roles[role] = found
    named = set(roles)
    for role, search in _SEARCHES.items():
        is_wanted = role != "time" or _has_bare_dates(table, roles.get("date"))
        if is_wanted and role not in roles and (found := search(table, free())):
            roles[role] = found
    if "score" not in roles:
        raise InputError(
            f"{table.source}: no column seems to have the model's score. Add one, or name it with "
            f"{parameter('overrides', {'columns.score': 'NAME'})}. "
            f"{suggest('score', table.cells.columns)}"
        )
    others: list[str] = []
    if (amount := roles.get("amount")) and amount.casefold() != "amount":
        others = _sums(table, free())
        if others and _is_side_sum(table, amount) and not _is_side_sum(table, others[0]):
            roles["amount"], others = others[0], [amount, *others[1:]]
            named.discard("amount")
    if "amount" in roles and (mixed := next(mixed_currency_columns(table.cells[free()]), None)):
        roles["currency"] = mixed.name
    return Roles({"id": ROW} | roles, frozenset(roles.keys() - named), others)


def _stated(table: Table, given: Columns) -> dict[str, str]:
    """The columns that the user named, or that have their standard name."""
    roles = {}
    for role, name in given:
        if name is None:
            continue
        if role == "id" and needs_numbers(table, name):
            roles[role] = ROW
        elif role in given.model_fields_set:
            roles[role] = table.require(name, f"given as columns.{role}")
        elif found := table.find(name):
            roles[role] = found
    return roles


def _undoubted(role: str, names: list[str]) -> list[str]:
    return [name for name in names if name_words(name).isdisjoint(_DOUBTS[role].split())]


def _suggested(role: str, names: list[str]) -> list[str]:
    words = {name: name_words(name) for name in _undoubted(role, names)}
    hints = _HINTS[role].split()
    return list(dict.fromkeys(name for hint in hints for name in words if hint in words[name]))


def _fitting(table: Table, names: list[str], fits: _Test) -> Iterator[str]:
    for name in names:
        with suppress(InputError):
            if fits(table, name):
                yield name


def _first(table: Table, names: list[str], fits: _Test) -> str | None:
    return next(_fitting(table, names, fits), None)


def _head(table: Table) -> Table:
    """Enough rows to rule out most columns, without reading all of them as text."""
    return replace(table, cells=table.cells.head(SAMPLE_ROWS))


def _find_score(table: Table, names: list[str]) -> str | None:
    return _first(table, [*_undoubted("score", names), *names], _is_share)


def _find_date(table: Table, names: list[str]) -> str | None:
    return _first(table, [name for name in names if len(sampled_days(table, name))], _is_date)


def _has_bare_dates(table: Table, name: str | None) -> bool:
    if name is None:
        return False
    texts = _head(table).text(name).str.replace("00:00:00", "")
    return not texts.str.contains(r"\d:\d\d").any()


def _find_time(table: Table, names: list[str]) -> str | None:
    likely = _fitting(_head(table), _undoubted("time", names), _is_time)
    return _first(table, list(likely), _is_time)


def _find_label(table: Table, names: list[str]) -> str | None:
    """Of several columns of yes and no, any might be the outcome, so none is taken."""
    unnamed = [name for name in _undoubted("label", names) if not name_words(name) & _TRAITS]
    head = _head(table)
    unnamed = [name for name in unnamed if head.cells[name].astype(str).nunique() <= MOST_WORDS]
    for fits in (_has_verdicts, _is_label):
        found = [name for name in _fitting(table, unnamed, fits) if _is_mixed(table, name)]
        if len(found) == 1:
            return found[0]
    return _first(table, _suggested("label", names), _has_few_words)


def _find_amount(table: Table, names: list[str]) -> str | None:
    return next(iter(_sums(table, names)), None)


def _sums(table: Table, names: list[str]) -> list[str]:
    """The columns that look like money, the likeliest to be the loss first."""
    names = [name for name in _undoubted("amount", names) if not name_words(name) & _NOT_MONEY]
    found = dict.fromkeys(
        [
            *_fitting(table, _suggested("amount", names), _is_quantity),
            *_fitting(table, names, _has_cents),
            *_fitting(table, names, _is_spread_like_money),
        ]
    )
    return sorted(found, key=lambda name: _is_side_sum(table, name))


def _is_side_sum(table: Table, name: str) -> bool:
    is_flat = len(table) > 1 and table.cells[name].nunique() == 1
    return is_flat or not name_words(name).isdisjoint(_SIDE_SUMS.split())


def _find_id(table: Table, names: list[str]) -> str | None:
    return _first(table, list(_fitting(_head(table), names, _is_id)), _is_id)


def _is_label(table: Table, name: str) -> bool:
    """Flags, or a few words of which one is known to mean a positive."""
    words = unread_words(table.arrow_text(name))
    return not words or (len(words) <= _MOST_VERDICTS and "positive" in map(usual_meaning, words))


def _has_verdicts(table: Table, name: str) -> bool:
    """Words such as fraud and ok, which say more than yes and no."""
    return _is_label(table, name) and any(map(is_verdict, unread_words(table.arrow_text(name))))


def _has_few_words(table: Table, name: str) -> bool:
    return 2 <= len(unread_words(table.arrow_text(name))) <= _MOST_VERDICTS


def _is_mixed(table: Table, name: str) -> bool:
    """Whether a column of labels has both positives and others."""
    words = Labels.model_validate(proposed_labels(unread_words(table.arrow_text(name)), Labels()))
    is_positive = read_labels(table, name, words) == 1
    return bool(is_positive.any() and not is_positive.all())


def _is_score(table: Table, name: str) -> bool:
    return not len(table) or not np.isnan(table.numbers(name)).all()


def _is_share(table: Table, name: str) -> bool:
    values = table.numbers(name).round(9)
    return bool(((values >= 0) & (values <= 1)).all() and (values % 1).any())


def _is_date(table: Table, name: str) -> bool:
    """In any order of day and month. Where both fit, reading the draft asks the user."""
    for order in (table.format.date_order, "day_first", "month_first"):
        ordered = replace(table, format=table.format.model_copy(update={"date_order": order}))
        with suppress(InputError):
            return not np.isnat(ordered.dates(name)).any()
    return False


def _is_time(table: Table, name: str) -> bool:
    return bool(len(table) and table.text(name).str.fullmatch(_TIME_OF_DAY).all())


def _is_quantity(table: Table, name: str) -> bool:
    values = table.numbers(name)
    return not len(values) or bool((np.abs(values) > 1).any())


def _has_cents(table: Table, name: str) -> bool:
    values = table.numbers(name)
    values = values[~np.isnan(values)]
    in_cents = np.allclose(values, values.round(2), rtol=1e-12, atol=0)
    return bool(in_cents and (values % 1).any() and values.max() > 10)


def _is_spread_like_money(table: Table, name: str) -> bool:
    """Codes have much the same length, ages and counts are small, and serial numbers only rise."""
    values = table.numbers(name)
    values = values[values > 0]
    has_leading_zeros = _head(table).text(name).str.match(r"0\d").any()
    if not len(values) or has_leading_zeros or (np.diff(values) == 1).all():
        return False
    is_serial = len(values) > 20 and (np.diff(values) > 0).all()
    return bool(not is_serial and values.max() >= max(200, 10 * values.min()))


def _is_id(table: Table, name: str) -> bool:
    table.ids(name)
    texts = table.text(name)
    return texts.is_unique and not (texts.eq("") | texts.str.fullmatch(r"-?\d*[.,]\d+")).any()


# Both are in the order in which the roles choose.
_FITS: dict[str, _Test] = {
    "label": _is_label,
    "score": _is_score,
    "date": _is_date,
    "minutes": _is_quantity,
    "amount": _is_quantity,
    "id": _is_id,
}
_SEARCHES = {
    "score": _find_score,
    "date": _find_date,
    "time": _find_time,
    "label": _find_label,
    "amount": _find_amount,
    "id": _find_id,
}
