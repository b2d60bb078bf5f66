"""Tune the rule on earlier days, as a backtest does, and replay it on the later ones."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from planner.calibration import Calibrator, HistoryWindow
from planner.commands.rule import daily
from planner.commands.rule.bands import Bands
from planner.commands.rule.result import Replayed, RuleResult
from planner.core.accounting import RowCount
from planner.core.arrays import Ints
from planner.core.cases import History, holds_dates
from planner.core.errors import InputError, parameter
from planner.core.progress import Seconds, timed
from planner.core.scenario import Scenario
from planner.core.scope import Scope
from planner.core.timetable import Timetable
from planner.exported.definition import Definition
from planner.exported.rule import ExportedRule
from planner.files.tables import Table
from planner.live.price_rule import PriceRule
from planner.live.stream import Stream
from planner.replay.clock import Worked, work
from planner.replay.holdout import Holdout
from planner.replay.tuning import Tuner, audit_rate


@dataclass(frozen=True)
class Export:
    history: History
    scenario: Scenario
    window: HistoryWindow
    start: datetime.date | None

    def run(self, table: str, dialect: str) -> RuleResult:
        self._check()
        cases, holdout = self.history.cases, self._holdout
        seconds: Seconds = {}
        with timed(seconds, "fit"):
            earlier = self._stream(self._earlier)
            prices = self._prices(earlier)
            bands = Bands.of(earlier, prices)
        with timed(seconds, "solve"):
            later = earlier if holdout is None else self._stream(holdout.test_cases)
            replayed, banded = _replayed(work(later, prices)), _replayed(bands.worked(later))
        rule = ExportedRule(self._definition(prices))
        return RuleResult(
            scenario=self.scenario,
            seconds=seconds,
            warnings=tuple(self._warnings(replayed, banded)),
            rule=rule,
            sql=rule.sql(table, dialect),
            dialect=dialect,
            split=holdout.split if holdout else None,
            probabilities="calibration" if self._calibrator else "scenario",
            tested=replayed,
            banded=banded,
            bands_give_up=replayed.expected_saving - banded.expected_saving,
            amount_column=bands.amount and bands.amount.name,
            not_kept=tuple(_not_kept(self.scenario)),
            bands=bands.table(cases),
        )

    @property
    def rows(self) -> RowCount:
        read = len(self.history.cases)
        return RowCount(read, read, {}) if self._holdout is None else self._holdout.rows

    def _check(self) -> None:
        given, cases = self.window.calibrator, self.history.cases
        if given is not None and (not isinstance(given, Calibrator) or given.estimator is not None):
            raise InputError(
                f"{parameter('calibrator')}: your own estimator cannot be exported, since a rule "
                "holds formulas and no code. Write its output to a column, and name that in "
                f"{parameter('overrides', {'probability': 'COLUMN'})}, or leave it out."
            )
        if self.window.base_rate is not None and not self.window.calibrates(self.scenario):
            raise InputError(
                f"{parameter('base_rate')} adjusts a calibration, and the scenario states its own "
                "`probability`. Leave the option out."
            )
        if not len(cases):
            raise InputError(f"{cases.source} has no cases to tune a rule on. Give a history.")

    @cached_property
    def _holdout(self) -> Holdout | None:
        """None for a single day, whose halves would each meet a whole day's capacity."""
        cases = self.history.cases
        if len(cases.by_day) == 1 and self.start is None:
            return None
        return Holdout.by_date(cases, self.start, self.window)

    @cached_property
    def _earlier(self) -> Ints:
        cases, holdout = self.history.cases, self._holdout
        if holdout is None:
            self.window.known_on(None, cases.dates, cases.source)
            return np.arange(len(cases))
        return holdout.cases_of(holdout.known_days(holdout.first_test, cases, self.window))

    @cached_property
    def _calibrator(self) -> Calibrator | None:
        if not self.window.calibrates(self.scenario):
            return None
        known = self.history.take(self._earlier)
        if self._holdout and (date := self._holdout.test_days[0].date):
            known = known.on(date)
        return self.window.calibrate(known, self.scenario)

    @cached_property
    def _timetable(self) -> Timetable:
        return Timetable(self.scenario if self.scenario.deadline else daily.as_timed(self.scenario))

    def _stream(self, positions: Ints) -> Stream:
        cases, fitted = self.history.cases.take(positions), self._calibrator
        stated = None if fitted else Scope(cases, self.scenario).forecast()
        probability = fitted.forecast(cases, self.scenario) if fitted else stated
        assert probability is not None
        cases = cases if self.scenario.deadline else daily.arriving_together(cases)
        return Stream.of(cases, self._timetable, probability)

    def _prices(self, earlier: Stream) -> PriceRule:
        tuner = Tuner(replace(earlier, audit_rate=audit_rate(earlier)))
        if self.scenario.deadline:
            return tuner.rule()
        dated = self.history.cases.dates is not None
        return daily.for_whole_days(tuner.fixed_price(), self._timetable, dated)

    def _definition(self, prices: PriceRule) -> Definition:
        cases, scenario = self.history.cases, self.scenario
        table, own = Table(cases.source, cases.cells, scenario.input), scenario.columns
        standard = {"case_id": own.id, "score": own.score, "date": own.date}
        names = [*standard.values(), *filter(None, [own.time]), *(c.name for c in scenario.needs())]
        found = {name: table.find(name) or table.find(standard.get(name, name)) for name in names}
        dates = (column.name for column, values in cases.columns.items() if holds_dates(values))
        columns = {name: header for name, header in found.items() if header}
        return Definition(scenario, self._calibrator, prices, columns, frozenset(dates))

    def _warnings(self, tested: Replayed, banded: Replayed) -> Iterator[str]:
        if self._holdout is None:
            yield (
                f"{self.history.cases.source} counts as one day, so the rule is tested on the "
                "cases that it was tuned on, which flatters it. Give several days, with dates."
            )
        level = self.scenario.service_level
        for name, in_time in ("rule", tested.in_time), ("bands", banded.in_time):
            if level is not None and in_time is not None and in_time < level:
                yield (
                    f"Under the {name}, {in_time:.1%} of held cases were reviewed in time on the "
                    f"test days, short of the service level of {level:.1%}. Only the policy `live` "
                    "can see the queue."
                )


def _replayed(worked: Worked) -> Replayed:
    return Replayed(
        expected_saving=worked.expected_saving,
        held=int(worked.held.sum()),
        expired=int(worked.expired.sum()),
        blocked=int(worked.blocked.sum()),
        in_time=worked.in_time,
    )


def _not_kept(scenario: Scenario) -> Iterator[str]:
    """What the scenario asks for that takes a memory of other cases."""
    if Timetable(scenario).has_limits:
        yield (
            "Daily limits and `at_most` rules are priced, not counted, so a busy day holds more. "
            "The saving assumes that reviews stop at each limit."
        )
    if any(rule.at_least for rule in scenario.rules):
        yield "`at_least` rules are not kept. The saving assumes that your queue fills them."
    if scenario.bundle:
        yield "Bundles are not formed. The saving assumes that your queue works them together."
    if scenario.audit:
        yield "The audit sample is not drawn, and its cost is not in the saving."
    if scenario.backlog:
        yield "The backlog is not used: the saving counts only reviews on a case's own day."
