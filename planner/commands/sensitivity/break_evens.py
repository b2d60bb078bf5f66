"""The nearest values to today's at which an answer changes, and how far it holds."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal, NamedTuple, Self

import numpy as np

from planner.commands.plan.study import Run
from planner.commands.sensitivity.design import SweepAxis
from planner.commands.sensitivity.result import BreakEven, BreakEvenKind
from planner.commands.sensitivity.surface import ThresholdSweep
from planner.core.arrays import pick
from planner.core.evaluation import Evaluation
from planner.core.plan import Plan
from planner.policies.modelling import as_model
from planner.policies.simple import thresholds_in_use
from planner.replay.day import Day

_PROBES = 9
_HALVINGS = 40
_PRECISION = 1e-7
"""Relative. It is finer than the six digits to which a break-even is given."""
_ITEMS_AT_ONCE = 4096
_MONEY = (
    ("costs", "classes", "assumptions", "lookups", "probability"),
    ("catch_rate", "false_block_rate", "review_cost"),
)
"""The first or last keys of the paths that change what a given queue saves."""


class _Change(NamedTuple):
    value: float
    past: float
    """A value just past it, at which the answer is the new one."""
    end: float
    """The end of the range towards which it was sought."""


@dataclass(frozen=True)
class _BreakEvenSearch:
    """For the changes of one answer, within an axis's range."""

    axis: SweepAxis
    answer: Callable[[float], int]

    @property
    def start(self) -> float:
        """An axis with no value today is searched from its top down."""
        return self.axis.values[-1] if self.axis.current is None else self.axis.current

    @property
    def ends(self) -> tuple[float, float]:
        return min(self.start, self.axis.values[0]), max(self.start, self.axis.values[-1])

    def nearest(self) -> list[_Change]:
        return [change for end in self.ends if (change := self._first(self.start, end))]

    def holds_until(self, start: float, end: float) -> float:
        change = self._first(start, end)
        return end if change is None else change.value

    def _first(self, start: float, end: float) -> _Change | None:
        probes = np.linspace(self.axis.values[0], self.axis.values[-1], _PROBES).tolist()
        outward = [p for p in probes if start < p <= end or end <= p < start]
        inner = start
        for outer in sorted(outward, reverse=end < start):
            if self.answer(outer) != self.answer(start):
                return _Change(*_bisect(self.answer, inner, outer), end)
            inner = outer
        return None


def of_thresholds(axis: SweepAxis, surface: ThresholdSweep) -> Iterator[BreakEven]:
    if not surface.depends_on(axis.path):
        return

    @cache
    def cutoff(value: float) -> int:
        return int(surface.cheapest({axis.path: np.array([value])}).cutoff[0])

    search = _BreakEvenSearch(axis, cutoff)
    for change in search.nearest():
        threshold = surface.scan.ranking.threshold(cutoff(change.past))
        until = search.holds_until(change.past, change.end)
        below = change.past < search.start
        yield _break_even(axis, "best_threshold_changes", change.value, until, below, threshold)
    yield from _stops(axis, "flagging_stops_paying", lambda value: cutoff(value) > 0)


@dataclass(frozen=True)
class TodaysQueues:
    """Today's plan and the queues of today's rules, on only the cases that any of them acts on."""

    day: Day
    acted_on: Day
    plan: Plan
    rules: Mapping[float, Plan]
    """By threshold."""

    @classmethod
    def of(cls, run: Run) -> Self:
        plan, thresholds = (
            run.evaluation.plan,
            thresholds_in_use(run.day.scenario, run.day.cases.score),
        )
        rules = {threshold: run.baselines[name].plan for name, threshold in thresholds.items()}
        cases = np.flatnonzero(
            np.any([each.is_acted_on for each in (plan, *rules.values())], axis=0)
        )

        def cut(whole: Plan) -> Plan:
            return Plan(whole.analyst_of[cases], whole.blocked[cases])

        acted_on = replace(run.day, cases=run.day.cases.take(cases))
        return cls(run.day, acted_on, cut(plan), {at: cut(rule) for at, rule in rules.items()})

    def break_evens(self, axis: SweepAxis) -> Iterator[BreakEven]:
        keys = axis.path.split(".")
        if keys[0] not in _MONEY[0] and keys[-1] not in _MONEY[1]:
            return

        @cache
        def kept(value: float) -> Evaluation:
            scenario = self.day.scenario.override({axis.path: value})
            return Evaluation(replace(self.acted_on, scenario=scenario).as_given(), self.plan)

        def beats(rule: Plan, value: float) -> bool:
            baseline = Evaluation(kept(value).problem, rule)
            return kept(value).expected_saving > baseline.expected_saving

        def any_pays(value: float) -> bool:
            day = replace(self.day, scenario=kept(value).problem.scenario)
            return _pays(kept(value)) or _any_review_pays(day)

        for threshold, rule in self.rules.items():
            yield from _stops(axis, "plan_stops_beating_rule", partial(beats, rule), threshold)
        yield from _stops(axis, "queue_stops_paying", lambda value: _pays(kept(value)))
        yield from _stops(axis, "reviewing_stops_paying", any_pays)


def _pays(queue: Evaluation) -> bool:
    """Whether its reviews together save more than their cases' best unreviewed actions."""
    reviewed = queue.reviewed
    gains = queue.expected_savings[reviewed] - pick(queue.problem.unreviewed_saving, reviewed)
    return bool(gains.sum() > 0)


def _any_review_pays(day: Day) -> bool:
    model = as_model(day.as_given())
    everyone, items = np.arange(len(model.speed))[:, None], np.flatnonzero(model.ceiling > 0)
    return any(
        (model.gain(everyone, items[start : start + _ITEMS_AT_ONCE]) > 0).any()
        for start in range(0, len(items), _ITEMS_AT_ONCE)
    )


def _stops(
    axis: SweepAxis,
    kind: BreakEvenKind,
    holds: Callable[[float], bool],
    threshold: float | None = None,
) -> Iterator[BreakEven]:
    """The stretches over which `holds` is false: beyond each change, or else around today's."""
    search = _BreakEvenSearch(axis, holds)
    for change in search.nearest():
        below = change.past < search.start
        if holds(search.start):
            until = search.holds_until(change.past, change.end)
        else:
            below = not below
            until = search.holds_until(search.start, search.ends[0 if below else 1])
        yield _break_even(axis, kind, change.value, until, below, threshold)


def _break_even(
    axis: SweepAxis,
    kind: BreakEvenKind,
    value: float,
    until: float,
    below: bool,
    threshold: float | None,
) -> BreakEven:
    side: Literal["below", "above"] = "below" if below else "above"
    return BreakEven(axis.path, kind, value, until, side, axis.current, threshold)


def _bisect(answer: Callable[[float], int], inner: float, outer: float) -> tuple[float, float]:
    """Where the answer stops being that at `inner`, and a value just past there."""
    before, probe = answer(inner), outer
    for _ in range(_HALVINGS):
        if math.isclose(inner, outer, rel_tol=_PRECISION):
            break
        middle = (inner + outer) / 2
        inner, outer = (middle, outer) if answer(middle) == before else (inner, middle)
    return probe if outer == probe else float(f"{(inner + outer) / 2:.6g}"), outer
