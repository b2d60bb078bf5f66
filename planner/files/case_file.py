"""A table and the scenarios that will use it, to checked cases with their labels kept apart."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from planner.core.arrays import ROUNDING, Dates, Floats, Ints
from planner.core.cases import Cases, Column, History, Kind
from planner.core.classes import NO_CLASS
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.sources import TableSource
from planner.core.times import in_zone, to_local
from planner.files.arrival_times import FROM_THE_TIME, from_the_time, no_times, read_arrivals
from planner.files.currency_column import check_one_currency
from planner.files.date_columns import check_one_day
from planner.files.formula_columns import date_cells, kind_in, read_times
from planner.files.id_column import NUMBERING_HINT, needs_numbers, sorting_order, with_row_numbers
from planner.files.labels import read_classes, read_labels, read_timing
from planner.files.parsing.header import name_key
from planner.files.parsing.keys import without_markers
from planner.files.tables import Table, read_table
from planner.files.text_values import check_text_values

INCLUSION = "inclusion_probability"
_AFTER_THE_FACT = ("outcome", INCLUSION)

Data = TypeVar("Data")


class Loaded(NamedTuple, Generic[Data]):
    data: Data
    digest: str
    """The SHA-256 of the file, or of the columns of a DataFrame that were used."""


def load_cases(
    source: TableSource | Table, *scenarios: Scenario, extra: Iterable[Column] = ()
) -> Loaded[Cases]:
    """The cases in order of id, with every column that any of the scenarios uses."""
    reader = _Reader.of(source, scenarios, extra, hidden=())
    cases = reader.cases(ordered=True)
    return Loaded(cases, reader.digest())


def load_stored(source: TableSource | Table, scenario: Scenario) -> Cases:
    """Cases from their `stored_cells`. They are not vetted again, so any saved run still opens."""
    reader = _Reader.of(source, [scenario], extra=(), hidden=())
    # It holds no labels, but may be older than the default name of their dates.
    hidden = frozenset([name_key(scenario.columns.label)])
    return replace(reader, is_stored=True, hidden=hidden).cases(ordered=True)


def load_history(
    source: TableSource | Table,
    *scenarios: Scenario,
    extra: Iterable[Column] = (),
    need_labels: bool = True,
    ordered: bool = True,
) -> Loaded[History]:
    """Cases and their labels. Unless `ordered`, they keep the file's order and need no ids."""
    reader = _Reader.of(source, scenarios, extra, hidden=_AFTER_THE_FACT)
    table, label = reader.table, reader.scenario.columns.label
    if need_labels:
        table.require(
            label,
            f"the outcomes; to use another, {parameter('overrides', {'columns.label': 'NAME'})}",
        )
    cases = reader.cases(ordered)
    labels, timing = np.full(len(table), np.nan), None
    reading = _with_classes(reader.scenarios)
    classes = np.full(len(cases), NO_CLASS) if reading.classes else None
    if table.find(label):
        if reading.classes:
            classes = read_classes(table, label, reading.labels, reading.class_names)
            classes = classes[cases.positions]
        labels = read_labels(table, label, reading.label_words)
    if need_labels or not np.isnan(labels).all():
        timing = read_timing(table, reader.scenario, cases)
    weights = _weights(table, labels)[cases.positions] if table.find(INCLUSION) else None
    if weights is not None and (weights == 1).all():
        weights = None  # Nothing was sampled.
    history = History(cases, labels[cases.positions], weights, timing, classes)
    return Loaded(history, reader.digest(label, reader.scenario.columns.label_date, INCLUSION))


@dataclass(frozen=True)
class _Reader:
    table: Table
    scenarios: Sequence[Scenario]
    needs: Mapping[Column, str]
    """Each column to read, and where it is used."""
    hidden: frozenset[str]
    """The keys of the columns that give the outcome away."""
    numbered: bool
    is_stored: bool = False

    @classmethod
    def of(
        cls,
        source: TableSource | Table,
        scenarios: Sequence[Scenario],
        extra: Iterable[Column],
        hidden: Iterable[str],
    ) -> "_Reader":
        scenarios = scenarios or [Scenario()]
        _check_same_columns(scenarios)
        needs = dict.fromkeys(extra, "an option")
        for scenario in reversed(scenarios):
            needs |= scenario.needs()
            asked_for = needs.keys() & scenario.actual_columns()
            needs |= dict.fromkeys(asked_for, scenario.locate("actual_minutes"))
        names = scenarios[0].columns
        if not isinstance(source, Table):
            expect = [*names.names, *(need.name for need in needs)]
            source = read_table(source, scenarios[0].input, expect)
        numbered = needs_numbers(source, names.id)
        table = with_row_numbers(source) if numbered else source
        keys = frozenset(map(name_key, [names.label, names.label_date, *hidden]))
        return cls(table, scenarios, needs, keys, numbered)

    @property
    def scenario(self) -> Scenario:
        """Any one of them, for what they agree on."""
        return self.scenarios[0]

    def cases(self, ordered: bool) -> Cases:
        table, names = self.table, self.scenario.columns
        self._check_names(need_ids=ordered)
        ids, order = self._ids(ordered)
        scored = table.find(names.score) is not None
        score_column = Column(names.score, "number")
        wanted = dict.fromkeys([*self.needs, score_column] if scored else self.needs)
        settled = {
            column: Column(column.name, kind_in(table, self._named(column.name), column))
            for column in wanted
            if not self._is_from_the_time(column.name)
        }
        parsed = self._parsed(settled.values())
        values = {column: self._read(how, parsed) for column, how in settled.items()}
        values |= {need: from_the_time(need, self._local) for need in wanted if need not in settled}
        score = values[score_column] if scored else np.zeros(len(table))
        table.refuse(np.isnan(score), names.score, "is no score. Fill it in, or remove the row.")
        cases = Cases(
            source=table.source,
            id_column=table.find(names.id) or names.id,
            ids=pd.Index(pd.array(ids, dtype="str")),
            score=score,
            dates=self._days(parsed),
            columns={column: values[column] for column in self.needs},
            cells=parsed.cells,
            positions=np.arange(len(table)),
            # Without a score, the probability stands in for one, and that always rises with risk.
            lower_is_riskier=scored and self.scenario.lower_is_riskier,
            skipped_lines=table.skipped_lines,
            numbered=self.numbered,
            times=self._times,
        )
        if not self.is_stored:
            cases = replace(cases, warnings=self._vet(cases))
        if not scored and (stated := Scope(cases, self.scenario).probability()) is not None:
            cases = replace(cases, score=stated)
        return cases if order is None else cases.take(order)

    def digest(self, *others: str) -> str:
        names = self.scenario.columns
        used = [names.id, names.score, names.date, *(need.name for need in self.needs), *others]
        used += [*self.scenario.calibration.uses, *filter(None, [names.time])]
        return self.table.digest_of(filter(None, map(self.table.find, used)))

    @cached_property
    def _times_needed_by(self) -> str | None:
        users = [each.locate("deadline") for each in self.scenarios if each.deadline]
        users += [where for need, where in self.needs.items() if self._is_from_the_time(need.name)]
        return next(iter(users), None)

    @cached_property
    def _times(self) -> Dates | None:
        table, scenario, needed_by = self.table, self.scenario, self._times_needed_by
        if not table.find(scenario.columns.date):
            if needed_by or scenario.columns.time:
                raise no_times(table.source, needed_by or "columns.time")
            return None
        if not (needed_by or scenario.timezone or scenario.columns.time):
            return None
        _dates(table, scenario.columns.date)
        # A date is enough to tell the weekday.
        by_day = all(need.name != "hour" or table.find("hour") for need in self.needs)
        is_lenient = self.is_stored or (by_day and not any(s.deadline for s in self.scenarios))
        return read_arrivals(table, scenario, None if is_lenient else needed_by)

    @cached_property
    def _local(self) -> Dates:
        assert self._times is not None
        return to_local(self._times, self.scenario.timezone)

    def _days(self, parsed: Table) -> Dates | None:
        if self._times is not None:
            return self._local.astype("datetime64[D]")
        name = self.scenario.columns.date
        return parsed.dates(name) if parsed.find(name) else None

    def _is_from_the_time(self, name: str) -> bool:
        return name in FROM_THE_TIME and not self.table.find(name)

    def _vet(self, cases: Cases) -> tuple[str, ...]:
        """Raise where the file reads well but would mislead, and warn where it might."""
        warnings = list(check_text_values(cases, self.scenarios, self.table.assumed_code_page))
        for scenario in self.scenarios:
            warnings += check_one_currency(cases, scenario)
        if cases.dates is None and not self.scenario.input.one_day:
            used = {self.table.find(self._named(need.name)) for need in self.needs}
            warnings += check_one_day(self.table, {cases.id_column, *used})
        return tuple(dict.fromkeys(warnings))

    def _ids(self, ordered: bool) -> tuple[pa.Array, Ints | None]:
        """The ids, and the order that sorts them, if they are to be sorted and are not yet."""
        table, name = self.table, self.scenario.columns.id
        if not table.find(name):
            return pa.array(table.cells.index.to_numpy()).cast(pa.large_string()), None
        ids = table.arrow_text(name) if self.is_stored else table.ids(name)
        return ids, sorting_order(table, name, ids, ordered)

    def _check_names(self, need_ids: bool) -> None:
        """Raise with every name that is missing, unclear or forbidden."""
        table, names = self.table, self.scenario.columns
        required = {
            "id": need_ids,
            "score": self.scenario.stated_probability is None,
            "date": False,
        }
        required |= {"time": True} if names.time else {}
        uses = {
            getattr(names, role): f"the {role}; to use another, set columns.{role}"
            for role, always in required.items()
            if always or role in names.model_fields_set
        }
        if names.id in uses:
            uses[names.id] += f"; {NUMBERING_HINT}"
        uses |= {self._named(need.name): f"used by {where}" for need, where in self.needs.items()}
        for each in self.scenarios:
            where = each.locate("calibration.uses")
            uses |= {self._named(name): f"used by {where}" for name in each.calibration.uses}
        assumptions = dict.fromkeys(name for each in self.scenarios for name in each.assumptions)
        visible = [name for name in table.cells.columns.tolist() if not self._is_hidden(name)]
        problems = [
            f"{table.source}: {quoted(name)} is both a column and an assumption. Rename one of "
            "them."
            for name in assumptions
            if table.find(name)
        ]
        for name, why in uses.items():
            if self._is_hidden(name):
                problems.append(
                    f"{table.source}: {quoted(name)} ({why}) is known only after a review, so no "
                    "plan may depend on it. Use columns that are known when a case arrives."
                )
            elif not (table.find(name) or name in FROM_THE_TIME):
                offer = suggest(name, [*visible, *assumptions])
                problems.append(f"{table.source} has no column {quoted(name)} ({why}). {offer}")
        if problems:
            raise InputError(*problems)

    def _named(self, name: str) -> str:
        """A formula may say `score`, `date` or `case_id`, whatever the file calls that column."""
        names = self.scenario.columns
        standard = {"case_id": names.id, "score": names.score, "date": names.date}
        return name if self.table.find(name) else standard.get(name, name)

    def _is_hidden(self, name: str) -> bool:
        return name_key(name) in self.hidden

    def _read(self, column: Column, table: Table) -> Any:
        name = self._named(column.name)
        if column.kind == "key":
            # A released run may hold rounded keys, and must still open.
            stored = self.is_stored
            return categorical(
                without_markers(table.arrow_text(name)) if stored else table.keys(name)
            )
        if column.kind == "text":
            return categorical(table.arrow_text(name))
        is_arrival = table.find(name) == table.find(self.scenario.columns.date)
        if column.kind in ("date", "time") and is_arrival and self._times is not None:
            return self._local if column.kind == "time" else self._days(table)
        if column.kind == "date":
            return table.dates(name)
        if column.kind == "time":
            return read_times(table, name)
        return table.numbers(name) if column.kind == "number" else table.flags(name)

    def _parsed(self, columns: Collection[Column]) -> Table:
        """The table without its labels, and with numbers and dates in place of their spellings.

        Cases are read from this, so any of its rows read again, alone, give the same cases.
        """
        table, names = self.table, self.scenario.columns
        kinds: dict[str | None, set[Kind]] = {}
        for column in columns:
            kinds.setdefault(table.find(self._named(column.name)), set()).add(column.kind)
        cells = table.cells.copy(deep=False)
        for name in cells.columns.tolist():
            read_as = kinds.get(name, set())
            if self._is_hidden(name):
                del cells[name]
            elif name == table.find(names.date) and self._times is not None and not names.time:
                cells[name] = in_zone(self._times, self.scenario.timezone)
            elif name == table.find(names.date):
                days = _dates(table, name).astype("datetime64[s]")
                cells[name] = read_times(table, name) if "time" in read_as else days
            elif name == table.find(names.id):
                continue
            elif read_as & {"date", "time"}:
                cells[name] = date_cells(table, name, read_as)
            elif "number" in read_as and not self._stays_as_typed(name, read_as):
                cells[name] = table.numbers(name)
        return replace(table, cells=cells)

    def _stays_as_typed(self, name: str, read_as: set[Kind]) -> bool:
        """True numbers do, and so do codes such as 007 that also serve as text."""
        table = self.table
        stored = table.cells[name].dtype
        # A float32 does not: its 0.7 would become 0.699999988 when joined to a wider column.
        is_exact = stored.kind in "iub" or (stored.kind == "f" and stored.itemsize == 8)
        if is_exact:
            return True
        return bool(read_as & {"text", "key"}) and not table.text(name).str.contains("[.,]").any()


def _check_same_columns(scenarios: Sequence[Scenario]) -> None:
    first = scenarios[0]
    for other in scenarios[1:]:
        if _reading(other) != _reading(first):
            raise InputError(
                f"The scenarios {quoted(first.name)} and {quoted(other.name)} read the same file, "
                "so they need the same `columns` and `input`, `labels`, `timezone` and "
                "`lower_is_riskier`. Put those in a scenario that both extend."
            )


def _with_classes(scenarios: Sequence[Scenario]) -> Scenario:
    """One whose classes the labels name. To a scenario without classes, each is just a positive."""
    first, *others = [each for each in scenarios if each.classes] or scenarios
    for other in others:
        if other.class_names != first.class_names:
            raise InputError(
                f"The scenarios {quoted(first.name)} and {quoted(other.name)} read the same "
                "labels, so their `classes` need the same names."
            )
    return first


def _reading(scenario: Scenario) -> list[object]:
    sections = scenario.columns, scenario.input, scenario.labels
    return [*map(dict, sections), scenario.timezone, scenario.lower_is_riskier]


def _dates(table: Table, name: str) -> Dates:
    dates = table.dates(name)
    table.refuse(np.isnat(dates), name, "is no date. Fill it in, or remove the row.")
    is_stand_in = (dates < np.datetime64("1900")) | (dates >= np.datetime64("3000"))
    table.refuse(is_stand_in, name, "is not a day on which a case can arrive. Correct it.")
    return dates


def categorical(texts: pa.Array) -> pd.Categorical:
    """With sorted categories, so that nothing can depend on the order of the rows."""
    encoded = texts.dictionary_encode()
    spellings = encoded.dictionary
    if not pc.all(pc.string_is_ascii(spellings), min_count=0).as_py():
        # Some systems store an accent apart from its letter. It is still the same word.
        spellings = pa.array(unicodedata.normalize("NFC", text) for text in spellings.to_pylist())
    distinct = pc.unique(spellings).sort()
    codes = pc.index_in(spellings, distinct).take(encoded.indices).to_numpy()
    return pd.Categorical.from_codes(codes, pd.array(distinct, dtype="str"), validate=False)


def _weights(table: Table, labels: Floats) -> Floats:
    chance = table.numbers(INCLUSION)
    table.refuse(
        (chance < 0) | (chance > 1 + ROUNDING) | (np.isnan(chance) & ~np.isnan(labels)),
        INCLUSION,
        "is no probability. Give each labelled case its chance of review, from 0 to 1.",
    )
    return np.divide(1, np.minimum(chance, 1), out=np.zeros(len(chance)), where=chance > 0)
