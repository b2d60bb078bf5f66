"""Guess what each column of an unfamiliar case file is, from its name and its values."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from planner.core.errors import InputError, suggest
from planner.core.scenario import Columns
from planner.files.tables import Table

# Words that suggest a role, the most telling first.
_HINTS = {
    "label": "label outcome target fraud fraudulent isfraud class truth actual confirmed positive "
    "sar violation chargeback y",
    "score": "score probability proba prob prediction predicted pred likelihood risk p",
    "date": "date day timestamp datetime created received opened time ts dt",
    "minutes": "minutes mins effort handling",
    "amount": "amount amt exposure value loss payout total price sum balance claim",
    "id": "case alert id uuid reference ref transaction txn claim number no nr key",
}
# Words that rule it out. An amount recorded after a review would give the outcome away.
_DOUBTS = {
    "label": "score pred predicted prediction probability prior previous",
    "score": "credit",
    "date": "birth dob due expiry expires closed resolved reviewed policy account",
    "minutes": "since ago age actual spent",
    "amount": "id no nr number count fraud confirmed recovered actual chargeback",
    "id": "customer client account user",
}
COMMON_NAMES = (*Columns().model_dump().values(), "id", "amount")


def guess_roles(table: Table, given: Columns) -> dict[str, str]:
    """From id, score and, where found, label, date, amount and minutes, to the file's column."""
    roles = {}
    for role, name in given:
        if role in given.model_fields_set:
            roles[role] = table.require(name, f"given as columns.{role}")
        elif found := table.find(name):
            roles[role] = found
    for role in _HINTS:
        if role not in roles and (found := _best(table, role, taken=set(roles.values()))):
            roles[role] = found
    wanted = {"id": "a different value in every row", "score": "the model's score"}
    if missing := [role for role in wanted if role not in roles]:
        raise InputError(
            *(
                f"{table.source}: no column seems to have {wanted[role]}. Add one, or name it with "
                f"--set columns.{role}=NAME. {suggest(role, table.cells.columns)}"
                for role in missing
            )
        )
    return roles


def _best(table: Table, role: str, taken: set[str]) -> str | None:
    hints, doubts = _HINTS[role].split(), _DOUBTS.get(role, "").split()
    # A formula has no way to write a name that holds a backtick.
    free = [name for name in table.cells.columns if name not in taken and "`" not in name]
    words = {name: _words(name) for name in free if _words(name).isdisjoint(doubts)}
    named = dict.fromkeys(name for hint in hints for name in words if hint in words[name])
    attempts = [(name, _FITS[role]) for name in named]
    if role in _FITS_WHATEVER_ITS_NAME:
        attempts += [(name, _FITS_WHATEVER_ITS_NAME[role]) for name in free]
    for name, fits in attempts:
        with suppress(InputError):
            if fits(table, name):
                return name
    return None


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _is_label(table: Table, name: str) -> bool:
    table.flags(name)
    return True


def _is_score(table: Table, name: str) -> bool:
    return not len(table) or not np.isnan(table.numbers(name)).all()


def _is_share(table: Table, name: str) -> bool:
    values = table.numbers(name)
    return bool(((values >= 0) & (values <= 1)).all() and (values % 1).any())


def _is_date(table: Table, name: str) -> bool:
    return not np.isnat(table.dates(name)).any()


def _is_quantity(table: Table, name: str) -> bool:
    values = table.numbers(name)
    return not len(values) or bool((np.abs(values) > 1).any())


def _is_id(table: Table, name: str) -> bool:
    texts = table.text(name)
    return texts.is_unique and not (texts.eq("") | texts.str.fullmatch(r"-?\d*[.,]\d+")).any()


_Test = Callable[[Table, str], bool]
_FITS: dict[str, _Test] = {
    "label": _is_label,
    "score": _is_score,
    "date": _is_date,
    "minutes": _is_quantity,
    "amount": _is_quantity,
    "id": _is_id,
}
_FITS_WHATEVER_ITS_NAME: dict[str, _Test] = {"score": _is_share, "id": _is_id}
