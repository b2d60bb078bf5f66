"""Take in cases: all of a request or none, and each case once."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from pydantic_core import from_json

from planner.core.errors import InputError, quoted
from planner.files.tables import Table
from planner.service.currencies import SAMPLED, Currencies
from planner.service.errors import StateError
from planner.service.reading import REQUEST, Received
from planner.service.records import Case, Fields
from planner.service.replica import Replica


@dataclass
class _Request:
    given: Sequence[Fields] | Table
    result: list[Case] | Exception | None = None


class Receiver:
    """Group commit: requests that wait for the same turn share its decision and its disk write."""

    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._waiting: list[_Request] = []
        self._currencies: Currencies | None = None

    def submit(self, given: Sequence[Fields] | Table) -> list[Case]:
        """In the order given, once they are on disk."""
        self._waiting.append(request := _Request(given))
        with self._replica.lock:
            if request.result is None:
                self._serve([self._waiting.pop(0) for _ in range(len(self._waiting))])
        if isinstance(request.result, Exception):
            raise request.result
        assert request.result is not None
        return request.result

    def _serve(self, requests: list[_Request]) -> None:
        try:
            with self._replica.turn():
                rest = self._together(requests)
                for request in rest:
                    try:
                        request.result = self._alone(request.given)
                    except InputError as error:
                        request.result = error
        except Exception as error:
            for request in requests:
                request.result = error

    def _together(self, requests: list[_Request]) -> list[_Request]:
        """Serve the requests of one plain case each, unless any is at fault. Gives the others."""
        reader, now = self._replica.forecast.reader, self._replica.now
        plain: dict[str, tuple[_Request, Received]] = {}
        for request in requests:
            is_lone = not isinstance(given := request.given, Table) and len(given) == 1
            if is_lone and (read := reader.plain(given, now)):  # type: ignore[arg-type]
                plain.setdefault(read[0].id, (request, read[0]))
        try:
            cases = self._store([case for _, case in plain.values()]) if plain else []
        except InputError:
            return requests
        for (request, _), stored in zip(plain.values(), cases, strict=True):
            request.result = [stored]
        return [request for request in requests if request.result is None]

    def _alone(self, given: Sequence[Fields] | Table) -> list[Case]:
        if not len(given):
            return []
        forecast, now = self._replica.forecast, self._replica.now
        plain = None if isinstance(given, Table) else forecast.reader.plain(given, now)
        try:
            return self._store(plain or forecast.reader.received(given, now)[0])
        except StateError:
            raise
        except InputError:  # The same fault, with its row in the request.
            forecast.check(forecast.reader.received(given, now)[1])
            raise

    def _store(self, received: list[Received]) -> list[Case]:
        replica = self._replica
        assert replica.version is not None
        known = replica.stored([case.id for case in received])
        for row, case in enumerate(received if known else (), 1):
            if case.id in known and not _is_same(case, known[case.id]):
                raise StateError(
                    f"{REQUEST}, row {row}: the case {quoted(case.id)} is stored with other "
                    "values. Send it as it was, or give it an id of its own."
                )
        today = replica.today.day, replica.version.number
        new = [Case(*case, *today) for case in received if case.id not in known]
        if new:
            (currencies := self._seen_currencies()).check(new)
            currencies.note(new := self._answered(sorted(new, key=attrgetter("id"))))
            replica.add(new)
        known.update((case.id, case) for case in new)
        return [known[case.id] for case in received]

    def _seen_currencies(self) -> Currencies:
        reader = self._replica.forecast.reader
        if self._currencies is None or self._currencies.reader is not reader:
            recent = f"closed IS NULL OR closed >= ? LIMIT {SAMPLED}"
            stored = self._replica.tables.cases(recent, self._replica.today.day - 1)
            self._currencies = Currencies(reader, stored)
        return self._currencies

    def _answered(self, cases: list[Case]) -> list[Case]:
        replica = self._replica
        try:
            if desk := replica.working_desk:
                return desk.answer(cases, replica.now)
        except InputError:
            raise
        except Exception as error:
            replica.failed(error)
            replica.forget()
        return replica.forecast.unplanned(cases, replica.now)


def _is_same(case: Received, stored: Case) -> bool:
    """A blank is the same as no column, and the order of the columns does not count."""
    if case.json == stored.json:
        return True
    ours, theirs = (
        {name: value for name, value in from_json(text).items() if value is not None}
        for text in (case.json, stored.json)
    )
    return ours == theirs
