"""What a comparison of scenarios finds."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.figures import DayFacts, LiveTotals, ProvenTotals
from planner.commands.result import LazyTable, Result
from planner.core.scenario import Scenario
from planner.core.summary import IF_SET, INLINE, TABLE, frame, keyed

RobustStatus = Literal["optimal", "within_gap", "stalled", "time_limit", "none_fits", "none_found"]


@dataclass(frozen=True)
class AssumptionSource:
    """One scenario's assumption, and who vouches for it."""

    scenario: str
    name: str
    value: float
    unit: str | None
    source: str | None
    owner: str | None
    effective: str | None
    """The day from which it holds."""
    causal: bool | None
    """Whether it needs evidence that labels cannot give."""


@dataclass(frozen=True, kw_only=True)
class ScenarioPlan(ProvenTotals):
    """The best plan under one scenario."""

    expected_cost: float
    max_regret: float | None
    """The most that it gives up under any scenario. None where it does not fit them all."""


@dataclass(frozen=True, kw_only=True)
class PlanComparison(DayFacts):
    """Each scenario's own plan for the day."""

    cases: int
    objective: Literal["expected_saving", "saving_today_and_later"]
    """What regret is measured in. A backlog counts later days too."""
    plans: Mapping[str, ScenarioPlan]
    """By scenario."""
    misfits: Mapping[str, Mapping[str, str | None]]
    """By plan and then by true scenario, why the plan does not fit. None where it does."""
    reviewed_by_all: int
    depend_on_scenario: int
    """The cases on whose action the plans disagree."""


@dataclass(frozen=True, kw_only=True)
class ScenarioReplay(LiveTotals):
    """`live` under one scenario."""

    max_regret: float
    """The most that going by its costs gives up, if another scenario is true."""


@dataclass(frozen=True, kw_only=True)
class LiveComparison(DayFacts):
    """Under a deadline, the arrivals as `live` decides them. `date` is the first day."""

    days: int
    cases: int
    plans: Mapping[str, ScenarioReplay]
    """By scenario."""
    safest: str
    """The scenario whose costs give up least at worst."""
    regret_margin: Mapping[str, Mapping[str, float]]
    """As `regret`. A regret below this may be chance."""
    reviewed_by_all: int
    depend_on_scenario: int
    """The cases that are not told the same under every scenario."""


@dataclass(frozen=True)
class RobustQueue:
    """The queue whose worst regret is least. Where none was found, all but `status` is None."""

    status: RobustStatus
    max_regret: float | None = None
    regret_bound: float | None = field(default=None, metadata=IF_SET)
    """Proven: no queue's worst regret is lower."""
    gap: float | None = field(default=None, metadata=IF_SET)
    reviews: int | None = field(default=None, metadata=IF_SET)
    blocked: int | None = field(default=None, metadata=IF_SET)
    regret: Mapping[str, float | None] | None = field(default=None, metadata=IF_SET)
    """By true scenario."""
    expected_saving: Mapping[str, float] | None = field(default=None, metadata=IF_SET)
    """By true scenario."""
    written_under: str | None = field(default=None, metadata=IF_SET)
    """The scenario whose analysts and savings its tables show."""


@dataclass(frozen=True)
class ScenarioThreshold:
    """One scenario's cheapest threshold over the whole file. None flags nothing."""

    threshold: float | None
    flagged: int
    cost: float
    feasible: bool
    """Whether it fits capacity on every day."""
    feasible_threshold: float | None
    """The cheapest that does."""
    feasible_flagged: int | None
    feasible_cost: float | None
    """None where no threshold fits."""


@dataclass(frozen=True)
class SafestThreshold:
    """Of the thresholds that fit every scenario, the one that loses least at worst."""

    threshold: float | None
    flagged: int
    loss: Mapping[str, float]
    """By scenario, against its own best that fits."""
    max_loss: float


@dataclass(frozen=True)
class ThresholdComparison:
    """Whether one threshold is cheapest, and fits capacity, under every scenario."""

    thresholds: Mapping[str, ScenarioThreshold]
    """By scenario."""
    best_threshold: Mapping[str, float | None]
    same_threshold: bool
    same_threshold_is_feasible: bool
    same_feasible_threshold: bool
    """Whether the cheapest that fits is the same under each."""
    threshold_loss: Mapping[str, Mapping[str, float]]
    """By the scenario that chose the threshold, and then by the true one."""
    safest_threshold: SafestThreshold | None
    """None where a scenario's rules alone overload its team."""
    labelled: int
    positives: int


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class CompareResult(Result):
    """How scenarios differ. Plans and their tables need probabilities, and thresholds labels."""

    scenarios: Mapping[str, Scenario]
    """By name. `scenario` is the first."""
    settings: Mapping[str, Mapping[str, object]] = field(metadata=keyed("differences"))
    """From each path on which they differ, to its value in each. None where it is unset."""
    sources: Sequence[AssumptionSource] = field(metadata=keyed("assumptions"))
    causal_assumptions: Mapping[str, Mapping[str, str]]
    """By scenario, what its savings rest on that no label can confirm."""
    plans_skipped: bool = True
    """Whether there were no probabilities to plan with."""
    rules_met: bool | None = field(default=None, metadata=IF_SET)
    """By every scenario's own plan."""
    planned: PlanComparison | None = field(default=None, metadata=INLINE)
    replayed: LiveComparison | None = field(default=None, metadata=INLINE)
    regrets: Mapping[str, Mapping[str, float | None]] | None = field(
        default=None, metadata=keyed("regret")
    )
    """By plan and then by true scenario, the saving given up. None where the plan does not fit."""
    robust: RobustQueue | None = None
    scanned: ThresholdComparison | None = field(default=None, metadata=INLINE)
    plans: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Each scenario's own plan."""
    regret: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """`regrets`, as a table."""
    cases: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Each plan's action on the cases that any of them reviews or blocks."""
    queue: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """The safest queue."""
    decisions: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Its action on every case."""
    analysts: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Its load on each analyst."""
    thresholds: pd.DataFrame | None = field(default=None, metadata=TABLE)
    """Each scenario's cheapest threshold."""

    @property
    def currency(self) -> str:
        # Scenarios that are compared never name two, but some may name none.
        return max(scenario.currency for scenario in self.scenarios.values())

    @LazyTable
    def differences(self) -> pd.DataFrame:
        """`settings`, as a table."""
        rows = [
            (path, name, value if isinstance(value, str | None) else json.dumps(value))
            for path, values in self.settings.items()
            for name, value in values.items()
        ]
        return pd.DataFrame(rows, columns=["path", "scenario", "value"])

    @LazyTable
    def assumptions(self) -> pd.DataFrame:
        """`sources`, as a table."""
        return frame(self.sources, AssumptionSource)

    def _scenarios(self) -> Sequence[Scenario]:
        return list(self.scenarios.values())
