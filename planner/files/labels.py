"""Labels in the words that a team uses for them, and the days on which they came."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import Dates, Floats, Ints
from planner.core.cases import Cases
from planner.core.classes import NO_CLASS
from planner.core.errors import InputError, quoted
from planner.core.labelling import Timing
from planner.core.labelling.maturity import stray_label_dates
from planner.core.scenario import Labels, Scenario
from planner.files.parsing.cells import BadCellError, map_distinct
from planner.files.parsing.numbers import read_flags
from planner.files.tables import Table
from planner.files.yaml_scalars import flow_list

MOST_WORDS = 12
"""A column with more distinct words than this is free text."""

_VALUES = {"positive": 1.0, "negative": 0.0, "unknown": math.nan}

# These serve only to propose a `labels` setting, and never to read a file. Words such as
# "approved" are left out, since they may speak of the payment or of the alert.
_YES = "sim s si sí sì oui ja j tak ano evet igen kyllä ya да так ναι نعم כן 是 はい 예"  # noqa: RUF001
_NO = "não nao n non nein nee nej nei nie ne hayır nem ei tidak нет ні όχι لا לא 否 いいえ 아니요"  # noqa: RUF001
_BAD = (
    "fraud fraudulent fraude fraudulento frauduleux frode betrug oszustwo мошенничество фрод 欺诈 "
    "不正 不正あり 不正有り 사기 estafa truffa betrugsfall chargeback bad positive pos tp "
    "truepositive confirmedfraud fraudconfirmed violation sar illicit scam spam abuse anomaly "
    "fail failed"
)
_GOOD = (
    "ok good legit legitimate legítimo legítima legitimo légitime genuine valid normal clean "
    "benign licit negative neg fp falsepositive falsealarm pass passed ham 正常"
)
_OPEN = (
    "unknown unkn unk pending open unreviewed notreviewed inreview inprogress inconclusive tbd "
    "pendente pendiente offen unbekannt inconnu desconocido desconhecido"
)
_NEGATIONS = (
    "no{} not{} non{} noes{} sin{} sem{} não{} nao{} nãoé{} pasde{} kein{} keine{} nicht{} "
    "geen{} nie{} не{} 非{} 无{} {}なし {}無し"
)
_USUAL_MEANINGS = {
    word: meaning
    for meaning, words in zip(_VALUES, (f"{_YES} {_BAD}", f"{_NO} {_GOOD}", _OPEN), strict=True)
    for word in words.split()
} | {form.format(word): "negative" for form in _NEGATIONS.split() for word in _BAD.split()}


def read_labels(table: Table, name: str, words: Labels) -> Floats:
    """1 positive, 0 negative, NaN unknown. A listed word wins over its usual meaning."""
    listed = _listed(words)
    if not listed and table.cells[table.require(name, "the labels")].dtype.kind in "fiub":
        numbers = table.numbers(name)
        if ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all():
            return numbers
    texts = table.arrow_text(name)
    try:
        return map_distinct(texts, lambda cells: [_label(cell, listed) for cell in cells], float)
    except BadCellError as bad:
        remedy = _remedy(unread_words(texts, words), words)
        raise InputError(
            f"{_place(table, name, bad.text)}: the scenario does not say what "
            f"{quoted(bad.text[:80])} means. {remedy}"
        ) from None


def read_classes(table: Table, name: str, words: Labels, names: Sequence[str]) -> Ints:
    """The position of the class that each label names, or NO_CLASS.

    A bare 1 is refused, since no one class's loss would be true of it, unless there is only one.
    """
    listed, positions = _listed(words), {_key(each): at for at, each in enumerate(names)}

    def position(text: str) -> int:
        if _key(text) in positions:
            return positions[_key(text)]
        if _label(text, listed) != 1:
            return NO_CLASS
        if len(names) > 1:
            raise BadCellError(text, "")
        return 0

    texts = table.arrow_text(name)
    try:
        return map_distinct(texts, lambda cells: list(map(position, cells)), np.intp)
    except BadCellError as bad:
        raise InputError(
            f"{_place(table, name, bad.text)}: {quoted(bad.text[:80])} names no class. Write one "
            f"of {flow_list(names)} for a positive, 0 for a negative, or a blank. Other words for "
            "the last two go under labels.negative and labels.unknown."
        ) from None


def _place(table: Table, name: str, text: str) -> str:
    row = table.cells.index[pc.index(table.arrow_text(name), text).as_py()]
    return f"{table.source}, row {row}, column {quoted(table.find(name))}"


def read_label_dates(table: Table, name: str) -> Dates | None:
    """NaT for a blank. None where the file has no such column, or no date in it."""
    if not table.find(name):
        return None
    dates = table.dates(name)
    # Some systems write a far day in place of a blank, which would make every case mature.
    is_stand_in = (dates <= np.datetime64("1900-01-01")) | (dates >= np.datetime64("2200"))
    table.refuse(is_stand_in, name, "is not a day on which a label can arrive. Leave it blank.")
    return None if np.isnat(dates).all() else dates


def read_timing(table: Table, scenario: Scenario, cases: Cases) -> Timing | None:
    """When a history's labels arrive. `cases` are all the rows of the table, in any order."""
    name, mature_after = scenario.columns.label_date, scenario.labels.mature_after
    is_named = "label_date" in scenario.columns.model_fields_set
    if is_named:
        table.require(name, "the labels' dates; to use another, --set columns.label_date=NAME")
    if cases.dates is None and (is_named or mature_after is not None):
        key = "columns.label_date" if is_named else "labels.mature_after"
        raise InputError(
            f"{table.source} has no column {quoted(scenario.columns.date)}, and {key} needs the "
            f"day of each case. Name it with --set columns.date=NAME, or --set {key}=null."
        )
    if cases.dates is None or not len(cases):
        return None
    if (arrived := read_label_dates(table, name)) is not None:
        early = np.zeros(len(table), dtype=bool)
        early[cases.positions] = arrived[cases.positions] < cases.dates
        table.refuse(early, name, "is before the day of its case. Correct it, or leave it blank.")
        if mature_after is not None:
            table.refuse(
                stray_label_dates(arrived, cases.dates.max(), mature_after),
                name,
                "is long after every other date, and would make recent cases count as negative. "
                "Correct it, or leave it blank.",
            )
        arrived = arrived[cases.positions]
    elif mature_after is None:
        return None
    return Timing.of(cases.dates, arrived, mature_after)


def unread_words(texts: pa.Array, given: Labels | None = None) -> list[str]:
    """Those that are no label as they stand, each once. It stops counting above `MOST_WORDS`."""
    listed = _listed(given) if given else {}
    unread: dict[str, str] = {}
    for text in pc.unique(texts).to_pylist():
        try:
            _label(text, listed)
        except BadCellError:
            unread.setdefault(_key(text), text)
            if len(unread) > MOST_WORDS:
                break
    return list(unread.values())


def usual_meaning(word: str) -> str | None:
    """The key of `labels` under which a word most likely belongs, if it is a common one."""
    return _USUAL_MEANINGS.get(_letters(word))


def is_verdict(word: str) -> bool:
    """Whether it says that a case is bad, which a plain yes need not."""
    return _letters(word) in _BAD.split()


def proposed_labels(unread: Iterable[str], given: Labels) -> dict[str, list[str]]:
    """A `labels` setting under which the words can be read. An unfamiliar one counts as unknown."""
    proposal = {meaning: list(getattr(given, meaning)) for meaning in _VALUES}
    for word in unread:
        proposal[usual_meaning(word) or "unknown"].append(word)
    return proposal


def _listed(words: Labels) -> dict[str, float]:
    return {_key(word): value for key, value in _VALUES.items() for word in getattr(words, key)}


def _label(text: str, listed: Mapping[str, float]) -> float:
    value = listed.get(_key(text))
    return float(read_flags(pa.array([text]))[0]) if value is None else value


def _key(word: str) -> str:
    """Letter case and spacing do not count, nor does the .0 that a column with blanks gains."""
    plain = " ".join(unicodedata.normalize("NFC", word.casefold()).split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", plain)


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", _key(word))


def _remedy(unread: list[str], given: Labels) -> str:
    if len(unread) > MOST_WORDS or max(map(len, unread)) > 80:
        return "List the words under `labels`, or write 1 or 0."
    proposal = proposed_labels(unread, given)
    line = ", ".join(f"{meaning}: {flow_list(words)}" for meaning, words in proposal.items())
    return (
        "Add this line to it, and check that each word stands under its meaning: "
        f"labels: {{{line}}}"
    )
