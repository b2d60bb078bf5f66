"""A file of what proved true, in its own columns and words, which the lead can explain."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.core.errors import InputError, quoted
from planner.core.scenario import Labels, Scenario
from planner.files.labels import MOST_WORDS, read_labels, unread_words, usual_meaning
from planner.files.tables import Table
from planner.service.pages.fields.field import Field, Typed, chosen
from planner.service.pages.uploads import is_stored
from planner.service.service import Service

_MEANINGS = {"": "Choose", "positive": "Positive", "negative": "Negative", "unknown": "Not known"}
_OWN_WORDS = {"positive": "positive", "negative": "negative", "escalated": "unknown"}
"""The analysts' page gives these outcomes, so nobody needs to explain them."""


@dataclass(frozen=True)
class OutcomeFile:
    table: Table
    scenario: Scenario
    typed: Typed

    @cached_property
    def id_column(self) -> Field:
        return self._column("id", "Case id", self.scenario.columns.id, "case_id", "id")

    @cached_property
    def label_column(self) -> Field:
        usual = self.scenario.columns.label, "label", "outcome", "result"
        return self._column("label", "Outcome", *usual)

    @cached_property
    def meanings(self) -> dict[str, Field]:
        """Of each word that the scenario does not explain, with a guess to confirm."""
        if not (column := self.label_column.value):
            return {}
        words = unread_words(self.table.arrow_text(column), self.scenario.label_words)
        if len(words) > MOST_WORDS:
            return {}
        return {
            word: Field(f"means.{word}", f"“{word}” means", _guess(word), choices=_MEANINGS)
            for word in words
        }

    def of_stored_cases(self, service: Service) -> Table:
        """An export also has cases that are still undecided, or that are older than the queue."""
        table, (ids, column) = self.table, map(self._needed, (self.id_column, self.label_column))
        labels = read_labels(table, column, self._words())
        counts = ~np.isnan(labels) & is_stored(table, ids, service)
        if not counts.any():
            raise InputError(
                f"{table.source} has no outcome of any case that came through this queue. Check "
                f"that {quoted(ids)} holds their ids."
            )
        positive = table.text(column) if self.scenario.classes else "1"
        read = {"case_id": table.cells[ids], "label": np.where(labels == 1, positive, "0")}
        others = table.cells.drop(columns=list(filter(None, map(table.find, read))))
        return replace(table, cells=others.assign(**read)[counts])

    def _column(self, role: str, label: str, *usual: str) -> Field:
        """A choice that was made for another file is dropped."""
        name = f"column.{role}"
        candidates = filter(None, (self.typed.get(name), *usual))
        found = next(filter(None, map(self.table.find, candidates)), "")
        choices = {"": "Choose a column"} | {each: each for each in self.table.cells.columns}
        return Field(name, label, found, choices=choices)

    def _needed(self, column: Field) -> str:
        if not column.value:
            raise InputError(f"Choose the column of {self.table.source} for “{column.label}”.")
        return column.value

    def _words(self) -> Labels:
        """A guess counts only once the form has sent it back."""
        words, column = self.scenario.label_words.model_dump(), self.label_column.value
        for word, field in self.meanings.items():
            is_settled = field.name in self.typed or word.lower() in _OWN_WORDS
            if not (is_settled and (meaning := chosen(field, self.typed))):
                raise InputError(f"Choose what “{word}” means.")
            words[meaning] = (*words[meaning], word)
        labels = Labels.model_validate(words)
        if unread_words(self.table.arrow_text(column), labels):
            raise InputError(
                f"The column {quoted(column)} has over {MOST_WORDS} different values. For "
                "“Outcome”, choose one with a few words, or with 1 and 0."
            )
        return labels


def _guess(word: str) -> str:
    return _OWN_WORDS.get(word.lower()) or usual_meaning(word) or ""
