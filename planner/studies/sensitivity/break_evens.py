"""The nearest values, either side of today's, at which an answer changes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple, Self

import numpy as np

from planner.core.arrays import pick
from planner.core.evaluation import Evaluation
from planner.core.findings import Summary
from planner.core.plan import Plan
from planner.policies.modelling import as_model
from planner.policies.simple import thresholds_in_use
from planner.studies.day import Day
from planner.studies.plan import Run
from planner.studies.sensitivity.design import Dial
from planner.studies.sensitivity.surface import Surface

COLUMNS = ["path", "kind", "value", "side", "current", "threshold"]
_PROBES = 9
_HALVINGS = 22
_ITEMS_AT_ONCE = 4096
_MONEY = ("costs", "assumptions", "probability"), ("catch_rate", "false_block_rate", "review_cost")
"""The first or last keys of the paths that change what a given queue saves."""


class _Change(NamedTuple):
    value: float
    beyond: int
    """The answer just past it."""
    falling: bool
    """Whether that is below it."""


def of_thresholds(dial: Dial, surface: Surface) -> Iterator[Summary]:
    if not surface.depends_on(dial.path):
        return

    @cache
    def cutoff(value: float) -> int:
        return int(surface.cheapest({dial.path: np.array([value])}).cutoff[0])

    for change in _changes(dial, cutoff):
        threshold = surface.scan.ranking.threshold(change.beyond)
        yield _row(dial, "best_threshold_changes", change.value, change.falling, threshold)
    yield from _stops(dial, "flagging_stops_paying", lambda value: cutoff(value) > 0)


@dataclass(frozen=True)
class Queues:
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

    def break_evens(self, dial: Dial) -> Iterator[Summary]:
        keys = dial.path.split(".")
        if keys[0] not in _MONEY[0] and keys[-1] not in _MONEY[1]:
            return

        @cache
        def kept(value: float) -> Evaluation:
            scenario = self.day.scenario.override({dial.path: value})
            return Evaluation(replace(self.acted_on, scenario=scenario).as_given(), self.plan)

        def beats(rule: Plan, value: float) -> bool:
            rival = Evaluation(kept(value).problem, rule)
            return kept(value).expected_saving > rival.expected_saving

        def any_pays(value: float) -> bool:
            day = replace(self.day, scenario=kept(value).problem.scenario)
            return _pays(kept(value)) or _any_review_pays(day)

        for threshold, rule in self.rules.items():
            yield from _stops(dial, "plan_stops_beating_rule", partial(beats, rule), threshold)
        yield from _stops(dial, "queue_stops_paying", lambda value: _pays(kept(value)))
        yield from _stops(dial, "reviewing_stops_paying", any_pays)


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
    dial: Dial, kind: str, holds: Callable[[float], bool], threshold: float | None = None
) -> Iterator[Summary]:
    for change in _changes(dial, holds):
        yield _row(dial, kind, change.value, change.falling != bool(change.beyond), threshold)


def _row(dial: Dial, kind: str, value: float, below: bool, threshold: float | None) -> Summary:
    cells = dial.path, kind, value, "below" if below else "above", dial.current, threshold
    return dict(zip(COLUMNS, cells, strict=True))


def _changes(dial: Dial, answer: Callable[[float], int]) -> Iterator[_Change]:
    """Within the dial's range. A dial with no value today is turned down from its top."""
    start = dial.values[-1] if dial.current is None else dial.current
    probes = np.linspace(dial.values[0], dial.values[-1], _PROBES)
    for outward in probes[probes < start][::-1], probes[probes > start]:
        inner = start
        for outer in outward.tolist():
            if answer(outer) != answer(start):
                yield _bisect(answer, inner, outer)
                break
            inner = outer


def _bisect(answer: Callable[[float], int], inner: float, outer: float) -> _Change:
    before, probe = answer(inner), outer
    for _ in range(_HALVINGS):
        middle = (inner + outer) / 2
        inner, outer = (middle, outer) if answer(middle) == before else (inner, middle)
    value = probe if outer == probe else float(f"{(inner + outer) / 2:.6g}")
    return _Change(value, answer(outer), falling=outer < inner)
