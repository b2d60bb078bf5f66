"""The stored cases as a `Log`. Each counts at the costs that were in force when it was decided."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

import numpy as np
import pandas as pd

from planner.calibration import Calibrator
from planner.core.arrays import NOBODY, Floats, Ints, pick
from planner.core.backlog import Aging
from planner.core.costs import CostTable, Saving
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.times import DAY, as_times
from planner.core.timetable import Timetable
from planner.files.scenario_file import load_scenario
from planner.live.terms import Terms
from planner.replay import log as events
from planner.replay.day import probability_of
from planner.replay.scoring import Stops
from planner.service.forecast import QueueForecast
from planner.service.history import StoredOutcomes
from planner.service.reading import Reader
from planner.service.records import Case, Version


def midnights(days: Ints) -> events.Times:
    return as_times(days * float(DAY))


class Ledger(StoredOutcomes):
    """Each array is (cases,), in order of id."""

    def __init__(
        self,
        stored: Sequence[Case],
        versions: Sequence[Version],
        forecast: QueueForecast,
        today: int,
    ) -> None:
        super().__init__(cases := sorted(stored, key=attrgetter("id")), forecast.reader, today)
        self._forecast, self._versions = forecast, sorted(versions)
        self._scenarios: dict[int, Scenario] = {}
        steps = {step.analyst for case in cases for step in case.escalations}
        self.analysts = sorted(steps | {c.analyst or "" for c in cases if c.state == "done"})
        saved, finished = [each.time for each in self._versions], self.numbers("finished", np.nan)
        at_its_review = np.searchsorted(saved, finished, side="right") - 1
        in_force = np.where(np.isnan(finished), [c.version - 1 for c in cases], at_its_review)
        self._parts = [
            _Valued(self, np.flatnonzero(in_force == version), self._scenario(version))
            for version in np.unique(in_force).tolist()
        ]

    @cached_property
    def days(self) -> list[int]:
        """Those on which a case came or ended."""
        return np.union1d(self.received, self.ended).tolist()

    @cached_property
    def log(self) -> events.Log:
        batches = tuple(batch for part in self._parts for batch in part.batches())
        ids = pd.Index([case.id for case in self.cases])
        return events.Log("service", ids, self.analysts, batches, classes=self.classes)

    def scenario_on(self, day: int) -> Scenario:
        """As the day left it."""
        midnight = Timetable(self._forecast.scenario).instant(day + 1)
        return self._scenario(max(bisect_left(self._versions, midnight, key=_time) - 1, 0))

    def calibration(self, scenario: Scenario) -> Calibrator | None:
        return self._forecast.calibration if scenario.stated_probability is None else None

    def valued(self, cases: Ints, names: Sequence[str | None], days: Ints) -> events.Action:
        """Another policy's reviews, and its blocks where the name is None, at the team's costs."""
        by, parts = np.array(names, dtype=object), []
        for part in self._parts:
            own = np.isin(cases, part.positions)
            at = part.positions.searchsorted(cases[own])
            parts.append(part.actions(at, by[own].tolist(), days[own]))
        return events.Action.joined(parts)

    def held_in_vain(self, cases: Ints) -> events.Held:
        """What it would have cost another policy that these cases expired."""
        lost = (p.held_in_vain(np.flatnonzero(np.isin(p.positions, cases))) for p in self._parts)
        return events.Held.joined(list(lost))

    @cached_property
    def stops(self) -> Stops:
        """Once any loss is stated, a negative has none, nor has a mature case that got no label."""
        reach, assumed_loss = np.zeros(len(self.cases)), np.full(len(self.cases), np.nan)
        for part in self._parts:
            done = part.positions[part.done]
            reach[done], assumed_loss[done] = part.reviews()
        loss = self.numbers("loss", np.nan)
        if not np.isnan(loss).all():
            nothing = (self.labels == 0) | (self.mature & np.isnan(self.proved))
            loss[np.isnan(loss) & nothing] = 0
        return Stops(reach, assumed_loss, loss)

    def _scenario(self, position: int) -> Scenario:
        if position not in self._scenarios:
            saved = load_scenario(self._versions[position].data)
            self._scenarios[position] = Reader(saved).scenario
        return self._scenarios[position]


_time: Callable[[Version], int] = attrgetter("time")


class _Valued:
    """The cases that count under one scenario. `positions` has each one's in the ledger."""

    def __init__(self, ledger: Ledger, positions: Ints, scenario: Scenario) -> None:
        self._ledger, self.positions, self._scenario = ledger, positions, scenario
        self._cases = [ledger.cases[at] for at in positions.tolist()]
        self._state, self._ended = ledger.state[positions], ledger.ended[positions]
        self.done = np.flatnonzero(self._state == "done")
        self._reviewers = [self._cases[at].analyst or "" for at in self.done.tolist()]
        self._timetable = Timetable(scenario)
        self._scope = Scope(Reader(scenario).cases(self._cases), scenario)
        forecast = self._probability = self._numbers("probability")
        if scenario.classes:  # Only the chance of any class is stored.
            forecast = probability_of(self._scope.cases, scenario, ledger.calibration(scenario))
        self._terms = Terms.of(self._scope, self._timetable, forecast)
        self._miss = np.broadcast_to(self._terms.costs.miss, len(positions))

    def batches(self) -> Iterator[events.Events]:
        ledger, terms, state, where = self._ledger, self._terms, self._state, self._where
        every = np.arange(len(state))
        drawn = ledger.chances.drawn[self.positions]
        audit = ledger.chances.audit_chance[self.positions]
        chance = np.where(drawn, audit, 1.0)
        yield events.Arrived(self.positions, midnights(ledger.received[self.positions]))
        yield events.Assessed(
            *where(every),
            self._probability,
            self._miss,
            audit,
            drawn,
            by_class=self._costs.by_class(every),
        )
        yield events.Passed(*where(np.flatnonzero(state == "passed")))
        lost = np.flatnonzero(state == "expired")
        yield events.Expired(*where(lost), self._numbers("worthwhile")[lost] > 0)

        blocks = state == "blocked"
        if self._scenario.deadline:
            blocks |= (state == "expired") & (terms.unreviewed > 0)
            yield replace(self.held_in_vain(lost), chance=chance[lost])
        at = np.append(blocked := np.flatnonzero(blocks), self.done)
        made = self.actions(at, [*[None] * len(blocked), *self._reviewers], self._ended[at])
        made = replace(made, minutes=self._numbers("minutes")[at], chance=chance[at])
        yield events.Decided(**vars(made))
        yield events.Finished(**vars(made.where(made.is_review)))
        steps = [(at, step) for at, case in enumerate(self._cases) for step in case.escalations]
        yield events.Escalated(
            *where(np.array([at for at, _ in steps], dtype=np.intp)),
            pd.Index(ledger.analysts).get_indexer([step.analyst for _, step in steps]),
            np.array([step.minutes for _, step in steps]),
        )
        yield self._labels()

    def actions(self, at: Ints, names: Sequence[str | None], days: Ints) -> events.Action:
        """Reviews by these analysts on these days, and blocks where the name is None."""
        is_review = np.array([name is not None for name in names], dtype=bool)
        reviewer = self._terms.team.reviewer(self._kinds(names), at)
        kept, juniors = self._share_left(at, days), self._juniors(at)

        def saving(costs: CostTable) -> Saving:
            review, block = costs.decayed(kept).of_review(at, reviewer), costs.of_block(at)
            pairs = zip(review, block, strict=True)
            return Saving(*(np.where(is_review, made - juniors, rest) for made, rest in pairs))

        analysts = pd.Index(self._ledger.analysts).get_indexer([name or "" for name in names])
        return events.Action(
            self.positions[at],
            midnights(days),
            np.where(is_review, np.maximum(analysts, 0), NOBODY),
            np.zeros(len(at)),
            np.ones(len(at)),
            self._probability[at],
            self._miss[at],
            *saving(self._terms.costs),
            by_class=self._costs.by_class(at, lambda costs: saving(costs).if_positive),
        )

    def held_in_vain(self, at: Ints) -> events.Held:
        costs = (each - self._juniors(at) for each in self._terms.expiring(at))
        case, time = self._where(at)
        return events.Held(case, time, time, np.ones(len(at)), self._probability[at], *costs)

    def reviews(self) -> tuple[Floats, Floats]:
        at = self.done
        caught = self._terms.team.reviewer(self._kinds(self._reviewers), at).catch_rate
        reach = caught * self._share_left(at, self._ended[at])[at]
        costs = self._costs.knowing(self._ledger.label_classes[self.positions])
        return reach, pick(costs.miss, at) * (1 - reach * pick(costs.effectiveness, at))

    @property
    def _costs(self) -> CostTable:
        """Labels name today's classes. Under any others, a positive counts as their mixture."""
        costs, is_same = self._terms.costs, self._scenario.class_names == self._ledger.classes
        return costs if is_same else replace(costs, classes=())

    def _share_left(self, at: Ints, days: Ints) -> Floats:
        """(cases,) Of a review's benefit, after a backlog's decay."""
        backlog, dates = self._scenario.backlog, self._scope.cases.dates
        if backlog is None or dates is None:
            return np.ones(len(self._cases))
        aging = Aging.of(backlog, self._scope, None)
        aging.age[at] = days - dates[at].astype(int)
        return aging.share_left()

    def _labels(self) -> events.Labelled:
        ledger, own = self._ledger, self.positions
        label, fair = ledger.labels[own], ledger.chances.of_each[own]
        final = np.array([case.label is not None for case in self._cases])
        final |= ledger.mature[own] | (self._scenario.labels.mature_after is None)
        known = np.flatnonzero(~np.isnan(label))
        classes = ledger.label_classes[own[known]]
        return events.Labelled(
            *self._where(known), label[known], fair[known], final[known], classes
        )

    def _juniors(self, at: Ints) -> Floats:
        """A case also bears the cost of each review that handed it on."""
        spent = np.zeros(len(at))
        for row, case in enumerate(at.tolist()):
            if steps := self._cases[case].escalations:
                kinds = self._kinds([step.analyst for step in steps])
                spent[row] = sum(self._terms.team.review_cost.at(kind, case) for kind in kinds)
        return spent

    def _kinds(self, names: Sequence[str | None]) -> Ints:
        kind_of = dict(zip(self._timetable.names, self._timetable.kind_of, strict=True))
        return np.array([kind_of.get(name or "", 0) for name in names], dtype=np.intp)

    def _where(self, at: Ints) -> tuple[Ints, events.Times]:
        return self.positions[at], midnights(self._ended[at])

    def _numbers(self, field: str) -> Floats:
        return np.nan_to_num(np.array(list(map(attrgetter(field), self._cases)), dtype=float))
