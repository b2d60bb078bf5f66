"""Cases in order of arrival, each with all that can be known of it at that moment.

Nothing about a case depends on any other, so a stream of one case gives the same `Arrival` as a
stream of a year's. Times are whole seconds, held as floats.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import Bools, Floats, Ints
from planner.core.cases import Cases, Column
from planner.core.classes import Forecast
from planner.core.handover import due_times
from planner.core.rules import matching
from planner.core.scenario import Rule, Scenario
from planner.core.scope import Scope
from planner.core.times import MINUTE, as_seconds, hour_of_week, to_local
from planner.core.timetable import Timetable
from planner.live.reach import Reach
from planner.live.routes import lots
from planner.live.terms import Terms

LEAST_MINUTES = 1 / MINUTE
"""A review that takes no time is priced as if it took a second."""
_NO_ESCALATIONS: Mapping[int, "Escalation"] = {}


class Escalation(NamedTuple):
    """What may follow one kind of analyst's review of a case."""

    share: float
    """The chance that they hand it on."""
    minutes: float
    """That it then takes their senior."""
    gain_alone: float
    """Of their review, if they do not."""


class Arrival(NamedTuple):
    """One case, as a policy meets it. Times are in seconds since 1970."""

    time: float
    id: str
    due: float
    day: int
    """Local, counted from 1970."""
    hour: int
    """Of the local week, from 0 on Monday at midnight."""
    score: float
    risk: float
    """The score, turned so that higher is riskier."""
    probability: float
    gain: float
    """What the best review is expected to save over the best unreviewed action."""
    minutes: float
    """Of the quickest review."""
    loss: float
    """The expected cost of holding it, if it then expires."""
    gains: Sequence[float]
    """By kind of analyst. Minus infinity for those who do not handle it."""
    handling: Sequence[float]
    """Minutes, by kind of analyst. Infinite for those who do not handle it."""
    skills: int
    """A bit for each kind of analyst that handles it."""
    reachable: bool
    """Whether some shift could review it in time, with nothing else to do."""
    room: float
    """The minutes for which those who handle it are in, from its arrival until it is due."""
    opens: float
    """The first of those moments."""
    closes: float
    """The last."""
    required: bool
    forbidden: bool
    blocks: bool
    """Whether blocking is its best unreviewed action."""
    drawn: bool
    """Whether the audit takes it, should the policy let it pass."""
    rules: tuple[int, ...]
    """Those of `counted_rules` that cover it."""
    bundle: str
    position: int
    """In its stream."""
    escalations: Mapping[int, Escalation] = _NO_ESCALATIONS
    """By the kind of analyst who may escalate it."""

    @property
    def auditable(self) -> bool:
        """Whether the audit covers it, should the policy let it pass."""
        return self.reachable and not (self.blocks or self.required or self.forbidden)


def counted_rules(scenario: Scenario) -> list[Rule]:
    """Those with a number of reviews a day."""
    return [rule for rule in scenario.rules if rule.review is None]


def requiring_rules(scenario: Scenario) -> list[Rule]:
    return [rule for rule in scenario.rules if rule.review == "all"]


def forbidding_rules(scenario: Scenario) -> list[Rule]:
    return [rule for rule in scenario.rules if rule.review == "none" or rule.at_most == 0]


@dataclass(frozen=True)
class Stream:
    """Each array is (arrivals,), and means what the field of `Arrival` does."""

    timetable: Timetable
    terms: Terms
    case: Ints
    """Its position in `terms.cases`. Equal times are in order of id."""
    time: Floats
    due: Floats
    day: Ints
    hour: Ints
    gain: Floats
    minutes: Floats
    loss: Floats
    reachable: Bools
    room: Floats
    opens: Floats
    closes: Floats
    required: Bools
    forbidden: Bools
    covered: Bools
    """(arrivals, counted rules)"""
    audit_rate: float = 0.0
    """The chance that the audit draws a case that it covers."""

    @classmethod
    def of(
        cls,
        cases: Cases,
        timetable: Timetable,
        probability: Forecast,
        amend: Callable[[Terms], Terms] | None = None,
    ) -> Self:
        """For the timetable's scenario, which has a deadline. The cases were read for it."""
        scenario = timetable.scenario
        assert scenario.deadline is not None and cases.times is not None
        scope, case = Scope(cases, scenario), np.argsort(cases.times, kind="stable")
        terms, kinds = Terms.of(scope, timetable, probability), range(len(timetable.kinds))
        time, local = as_seconds(cases.times[case]), to_local(cases.times[case], scenario.timezone)
        terms, due = amend(terms) if amend else terms, due_times(scope)[case]
        gain, minutes = np.full(len(case), -np.inf), np.full(len(case), np.inf)
        for kind in kinds:
            gain = np.maximum(gain, terms.gain(kind, case))
            minutes = np.minimum(minutes, terms.minutes(kind, case))
        reach = Reach.of(timetable, time, due, lambda kind: terms.minutes(kind, case))

        def covered(rules: list[Rule]) -> Bools:
            rows = [matching(rule, scope)[case] for rule in rules]
            return np.array(rows, dtype=bool).reshape(len(rows), len(case)).T

        return cls(
            timetable,
            terms,
            case,
            time,
            due,
            day=local.astype("datetime64[D]").astype(np.intp),
            hour=hour_of_week(local),
            gain=gain,
            minutes=np.maximum(minutes, LEAST_MINUTES),
            loss=terms.loss(case),
            **reach._asdict(),
            required=covered(requiring_rules(scenario)).sum(axis=1) > 0,
            forbidden=covered(forbidding_rules(scenario)).sum(axis=1) > 0,
            covered=covered(counted_rules(scenario)),
        )

    def __len__(self) -> int:
        return len(self.case)

    @property
    def scenario(self) -> Scenario:
        return self.timetable.scenario

    def take(self, chosen: Bools | Ints) -> Self:
        """A subset. Positions must ascend."""
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        arrays = {name: of[chosen] for name, of in values if isinstance(of, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    @cached_property
    def risk(self) -> Floats:
        return self.terms.cases.risk[self.case]

    @cached_property
    def blocks(self) -> Bools:
        return self.terms.unreviewed[self.case] > 0

    @property
    def auditable(self) -> Bools:
        """The cases that the audit covers, if the policy would let them pass."""
        return self.reachable & ~(self.blocks | self.required | self.forbidden)

    @cached_property
    def drawn(self) -> Bools:
        """By a hash of the id, so that no draw depends on which other cases arrive."""
        if not (self.audit_rate and (audit := self.scenario.audit)):
            return np.zeros(len(self), dtype=bool)
        return self.auditable & (
            lots(self.terms.cases.ids[self.case], audit.seed) < self.audit_rate
        )

    @property
    def obligatory(self) -> Bools:
        """The cases that a rule or the audit may hold whatever the policy says."""
        floors = [bool(rule.at_least) for rule in counted_rules(self.scenario)]
        return self.required | self.drawn | self.covered[:, floors].any(axis=1)

    def skills(self, positions: Ints) -> list[int]:
        cases, skills = self.case[positions], np.zeros(len(positions), dtype=object)
        for kind in range(len(self.timetable.kinds)):
            skills[self.terms.minutes(kind, cases) < math.inf] += 1 << kind
        return skills.tolist()

    def arrivals(self, positions: Ints) -> list[Arrival]:
        """Each is built once, since tuning replays the same days many times."""
        made = self._arrivals
        wanted = positions.tolist()
        if new := [position for position in wanted if position not in made]:
            made.update(zip(new, self._build(np.array(new)), strict=True))
        return [made[position] for position in wanted]

    @cached_property
    def _arrivals(self) -> dict[int, Arrival]:
        return {}

    def _build(self, positions: Ints) -> list[Arrival]:
        terms, cases, kinds = self.terms, self.case[positions], range(len(self.timetable.kinds))
        bundle = self.scenario.bundle
        keys = bundle and terms.cases.columns[Column(bundle.by, "key")][cases].tolist()
        covers = self.covered.shape[1] and self.covered[positions].tolist()
        special = {
            "id": terms.cases.ids[cases].tolist(),
            "score": terms.cases.score[cases].tolist(),
            "probability": terms.probability[cases].tolist(),
            "gains": zip(*(terms.gain(kind, cases).tolist() for kind in kinds), strict=True),
            "handling": zip(*(terms.minutes(kind, cases).tolist() for kind in kinds), strict=True),
            "skills": self.skills(positions),
            "rules": map(positions_of, covers) if covers else repeat(()),
            "bundle": keys or repeat(""),
            "position": positions.tolist(),
            "escalations": self._escalations(cases) if terms.routes else repeat(_NO_ESCALATIONS),
        }
        columns = (
            special[name] if name in special else getattr(self, name)[positions].tolist()
            for name in Arrival._fields
        )
        return list(map(Arrival._make, zip(*columns, strict=False)))

    def _escalations(self, cases: Ints) -> Iterator[dict[int, Escalation]]:
        kinds = self.terms.routes
        each = (np.transpose(self.terms.escalation(kind, cases)).tolist() for kind in kinds)
        for of_case in zip(*each, strict=True):
            yield dict(zip(kinds, map(Escalation._make, of_case), strict=True))


def positions_of(flags: Sequence[bool]) -> tuple[int, ...]:
    return tuple(position for position, flag in enumerate(flags) if flag)
