"""The application: one method for each thing that the API or a page does.

Methods block, and any thread may call them. They raise `InputError` or one of its kinds in
`errors`, or `UnavailableError`. Who may call which is for the routes to say.
"""

import datetime
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

import pandas as pd

from planner.commands.figures import ProvenTotals
from planner.commands.plan.result import PlanResult
from planner.commands.results.result import ResultsResult
from planner.core.defaults import GAP
from planner.core.errors import quoted
from planner.core.roster import check_absent, roster_on
from planner.core.scenario import Scenario
from planner.core.timetable import as_date
from planner.files.tables import Table
from planner.files.writers import csv_bytes, with_decimal_mark
from planner.service import overview, versions, work
from planner.service.access import Access
from planner.service.errors import NotFoundError, TooLargeError
from planner.service.history import StoredOutcomes
from planner.service.intake import Receiver
from planner.service.labels import add_labels
from planner.service.reading import read_upload
from planner.service.records import Case, Credential, Event, Fields, Outcome, Role, Version
from planner.service.replica import Replica
from planner.service.results import results
from planner.service.store import Store
from planner.service.upkeep import Upkeep
from planner.service.views import CaseView, FirstAnswer, StoredLabels, Today
from planner.service.what_if import WhatIf

ALL = 2**31 - 1
MOST_UPLOADED_CASES = 200_000
_CASES_SAMPLED = 20


class Service:
    def __init__(
        self, database: str, clock: Callable[[], float] = time.time, token: str | None = None
    ) -> None:
        """`clock` gives seconds since 1970, and `token` is a lead's."""
        self.clock, self._store = clock, Store(database)
        self.access = Access(self._store, clock, token)
        self._replica = Replica(self._store, clock)
        self._receiver = Receiver(self._replica)
        self._what_if = WhatIf(self._replica)
        self.upkeep = Upkeep(self._replica, self._store)

    def close(self) -> None:
        self._store.close()

    def check_health(self) -> None:
        with self._store.reading() as tables:
            tables.last_seq()

    def time(self, seconds: int) -> datetime.datetime:
        """A stored time, in the team's zone."""
        if self._replica.learned is None:
            return datetime.datetime.fromtimestamp(seconds, datetime.UTC)
        return self._replica.forecast.reader.time(seconds)

    # Cases

    def intake(self, cases: Sequence[Fields] | Table) -> list[FirstAnswer]:
        """Store all of them or none. A case that is stored already gets its first answer."""
        if len(cases) > MOST_UPLOADED_CASES:
            raise TooLargeError(f"Send up to {MOST_UPLOADED_CASES:,} cases at a time.")
        stored, reader = self._receiver.submit(cases), self._replica.forecast.reader
        dues = {due: None if due is None else reader.time(due) for due in {c.due for c in stored}}
        answers = [FirstAnswer(c.id, c.action, c.priority, c.reason, dues[c.due]) for c in stored]
        for position, names in () if isinstance(cases, Table) else reader.left_out(cases):
            answers[position].warning = (
                f"The case is stored without {', '.join(map(quoted, names))}, which no policy or "
                "analyst may see. Send what proved true to /api/labels."
            )
        return answers

    def read_upload(self, name: str, contents: bytes) -> Table:
        """For `intake` or `label`, or for a command. It works before there is a scenario."""
        return read_upload(name, contents, self.scenario() or Scenario())

    def case(self, case_id: str, analyst: str | None = None) -> CaseView:
        """For an analyst, nobody else's case exists."""
        with self._replica.turn() as replica:
            seen = overview.view(replica, work.found(replica, case_id))
        if analyst not in (None, seen.analyst):
            raise NotFoundError(f"There is no case {quoted(case_id)}.")
        return seen

    def stakes(self, ids: Sequence[str]) -> dict[str, float]:
        """What each case loses if it is positive and passed."""
        with self._replica.turn() as replica:
            return overview.stakes(replica, ids)

    def known(self, ids: Sequence[str]) -> set[str]:
        """Those of these cases that are stored."""
        with self._store.reading() as tables:
            return set(tables.find([each for each in ids if "\0" not in each]))

    def next(self, analyst: str) -> CaseView | None:
        """Lease them a case. Asking again gives the same one, and keeps the lease alive."""
        with self._replica.turn() as replica:
            case = work.next_case(replica, analyst)
            return case and overview.view(replica, case)

    def holding(self, analyst: str) -> CaseView | None:
        """The case that `next` would give again, without starting one."""
        with self._replica.turn() as replica:
            case = replica.in_hand(analyst)
            return case and overview.view(replica, case)

    def outcome(self, case_id: str, analyst: str, outcome: Outcome) -> CaseView:
        with self._replica.turn() as replica:
            return overview.view(replica, work.finish(replica, case_id, analyst, outcome))

    def skip(self, case_id: str, analyst: str) -> None:
        with self._replica.turn() as replica:
            work.skip(replica, case_id, analyst)

    def reassign(self, case_id: str, analyst: str, author: str) -> CaseView:
        """Lease a case to an analyst, after any that they hold, if the limits allow."""
        with self._replica.turn() as replica:
            analyst = _on_roster(analyst, replica.forecast.scenario)
            return overview.view(replica, work.reassign(replica, case_id, analyst, author))

    def label(self, labels: Sequence[Fields] | Table, author: str) -> StoredLabels:
        """Store what proved true, all or none."""
        with self._replica.turn() as replica:
            return add_labels(replica, labels, author)

    # The day

    def today(self) -> Today:
        with self._replica.turn() as replica:
            return overview.today(replica)

    def queue(self, most: int | None = None) -> list[CaseView]:
        """The cases under review, and then the open ones in working order."""
        with self._replica.turn() as replica:
            return overview.queue(replica, most)

    def mark_absent(self, analyst: str, absent: bool, author: str) -> None:
        """For today. What they hold goes back."""
        with self._replica.turn() as replica:
            check_absent([analyst], replica.forecast.scenario)
            away = set(replica.today.absent) - {analyst} | ({analyst} if absent else set())
            today = replica.today._replace(absent=tuple(sorted(away)))
            replica.save_day(
                today, "absent" if absent else "present", analyst=analyst, author=author
            )
            work.release_the_absent(replica, author)

    def what_if(self, overrides: Mapping[str, Any]) -> PlanResult:
        """Today's plan around the work that is done, under a changed scenario. Nothing is stored.

        Under a deadline, it is a timed plan, from now, of the cases that are held.
        """
        return self._what_if.result(overrides)

    def compare(
        self, overrides: Mapping[str, Any], gap: float = GAP
    ) -> tuple[PlanResult, PlanResult]:
        """`what_if` with no change and with this one, on the very same cases."""
        return self._what_if.compared(overrides, gap)

    def what_if_totals(self, overrides: Mapping[str, Any], gap: float) -> ProvenTotals:
        """With no simple policy to set beside the plan, it takes half the time."""
        return self._what_if.totals(overrides, gap)

    # The log

    def events(self, after: int = 0, most: int = 1000) -> list[Event]:
        with self._replica.turn():
            pass  # What time has done to the cases is logged first.
        with self._store.reading() as tables:
            return tables.events(after, most)

    def history(self, days: int | None = None) -> pd.DataFrame:
        """The stored cases of all days, or of the last so many, as the commands read a history."""
        cases = self._stored(days)
        return StoredOutcomes(cases, self._replica.forecast.reader, self._replica.today.day).table()

    def history_csv(self, days: int | None = None) -> bytes:
        history, decimal = self.history(days), self._replica.forecast.scenario.input.decimal
        return csv_bytes(with_decimal_mark(history, decimal))

    def results(self, days: int | None = None) -> ResultsResult:
        """What was done and saved on the cases of all days, or of the last so many."""
        # A case that was told `pass` is open only while the day's plan has a place for it.
        waiting, replica = {case.case_id for case in self.queue()}, self._replica
        stored = [
            case._replace(state="open") if case.state == "passed" and case.id in waiting else case
            for case in self._stored(days)
        ]
        return results(stored, self.versions(ALL), replica.forecast, replica.today.day)

    def _stored(self, days: int | None) -> list[Case]:
        with self._replica.turn() as replica:
            first = replica.today.day - days + 1 if days else 0
        with self._store.reading() as tables:
            recent = "(closed IS NULL OR closed >= ?) AND day >= ? ORDER BY arrived, id"
            return tables.cases(recent, first, first)

    def case_columns(self) -> list[str]:
        """Those of some of the cases in hand or, with none, of any stored case."""
        with self._replica.turn() as replica:
            cases = list(islice(reversed(replica.cases.values()), _CASES_SAMPLED))
            cases = cases or replica.tables.cases("1 = 1 LIMIT 1")
        return list(dict.fromkeys(name for case in cases for name in case.fields))

    def history_file(self) -> tuple[str, bytes] | None:
        """The name and contents of the one that the service was last given."""
        with self._store.reading() as tables:
            return tables.history(tables.last_history())

    # The scenario

    def versions(self, most: int = 100) -> list[Version]:
        """The latest first."""
        with self._store.reading() as tables:
            return tables.versions(most)

    def scenario(self) -> Scenario | None:
        with self._replica.turn() as replica:
            return replica.version and replica.forecast.saved

    def change_scenario(
        self,
        scenario: Scenario | Mapping[str, Any],
        author: str,
        reason: str,
        base: int | None = None,
        history: tuple[str, bytes] | None = None,
    ) -> Version:
        """Save a new version.

        Args:
            scenario: It may name no file.
            author: Who makes the change.
            reason: Why.
            base: The version that they changed, or 0 for none. A later one is not overwritten.
            history: A file's name and contents, to calibrate and tune on from now on.
        """
        checked = versions.without_files(scenario)
        return versions.save(self._replica, self._store, checked, history, author, reason, base)

    # Access

    def issue(
        self, kind: Literal["token", "link"], name: str, role: Role, author: str
    ) -> tuple[Credential, str]:
        """With its secret, which cannot be had again."""
        if role == "analyst" and (scenario := self.scenario()):
            name = _on_roster(name, scenario)
        return self.access.issue(kind, name, role, author)


def _on_roster(name: str, scenario: Scenario) -> str:
    """As the roster spells it. Where that names nobody, any name will do."""
    if not scenario.analysts:
        return name
    roster = roster_on(as_date(0), scenario)
    return roster.names[roster.position(name.strip(), "name")]
