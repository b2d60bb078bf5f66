"""The generator's workloads, harder shapes of them, and rosters on outside data."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

import planner
from benchmarks.bench import outside_data
from benchmarks.generator import build, draw_roster
from planner.commands.plan.result import PlanResult
from planner.files.case_file import load_cases
from planner.policies.modelling import as_model
from planner.replay.day import Day
from planner.solver.model import Model

Summary = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    cases: pd.DataFrame
    scenario: dict[str, Any]

    def result(self, **settings: Any) -> PlanResult:
        return planner.plan(self.cases, self.scenario, **settings)

    def plan(self, **settings: Any) -> Summary:
        return self.result(**settings).summary

    def typical_plan(self) -> Summary:
        """Of three runs, the one of median solving time. A slow run needs no repeats."""
        runs = [self.plan()]
        if solve_seconds(runs[0]) < 2:
            runs += [self.plan(), self.plan()]
        median = statistics.median(map(solve_seconds, runs))
        return next(run for run in runs if solve_seconds(run) == median)

    def model(self) -> Model:
        scenario = planner.load_scenario(self.scenario)
        return as_model(Day(load_cases(self.cases, scenario)[0], scenario).problem())

    def with_scenario(self, **keys: Any) -> Self:
        return replace(self, scenario=self.scenario | keys)

    def with_columns(self, **columns: Callable[[pd.DataFrame], pd.Series]) -> Self:
        return replace(self, cases=self.cases.assign(**columns))

    def with_each_analyst(self, **keys: Any) -> Self:
        return self.with_scenario(analysts=[one | keys for one in self.scenario["analysts"]])


def floor_seconds(cases: pd.DataFrame) -> float:
    """The processor time of a script that imports pandas and reads these cases."""
    with tempfile.TemporaryDirectory() as folder:
        cases.to_csv(path := Path(folder, "cases.csv"), index=False)
        script = (
            "import pandas, sys, time; pandas.read_csv(sys.argv[1]); print(time.process_time())"
        )
        return float(subprocess.check_output([sys.executable, "-c", script, path]))


def solve_seconds(summary: Summary) -> float:
    return float(summary["seconds"]["solve"])


@dataclass(frozen=True)
class Draw:
    """Makes workloads from one seed."""

    seed: int
    shared: Path | None = None
    """The folder of outside data, which only `busy_day` reads."""

    def generated(self, name: str, cases: int | None = None) -> Workload:
        return Workload(*build(name, self.seed, cases))

    def roster(self, size: int) -> list[dict[str, Any]]:
        return draw_roster(np.random.default_rng(self.seed), size)

    def busy_day(self, name: str) -> pd.DataFrame:
        """The cases of the busiest day in a file, or of the next busiest for each further seed."""
        cases = pd.read_csv(outside_data(self.shared) / "cases" / f"{name}.csv.gz")
        days = cases["date"].value_counts().index
        return cases[cases["date"] == days[self.seed % len(days)]].drop(columns="date")


def _many_analysts(draw: Draw) -> Workload:
    return (
        draw.generated("desk", 600)
        .with_scenario(analysts=draw.roster(50))
        .with_each_analyst(minutes=45)
    )


def _identical_analysts(draw: Draw) -> Workload:
    analysts = [{"name": "analyst", "count": 12, "minutes": 420}]
    return draw.generated("desk").with_scenario(analysts=analysts)


def _heavy_ties(draw: Draw) -> Workload:
    """Scores in steps of 5%, amounts capped and in hundreds, and one handling time a channel."""
    return draw.generated("desk", 20_000).with_columns(
        score=lambda cases: (cases["score"] * 20).round() / 20,
        amount=lambda cases: cases["amount"].round(-2).clip(upper=500),
        effort=lambda cases: cases["channel"].map({"card": 7, "ach": 10, "wire": 15, "crypto": 22}),
    )


def _auto_block(draw: Draw) -> Workload:
    desk = draw.generated("desk", 20_000)
    costs = desk.scenario["costs"] | {"false_block": "20 + 0.1 * amount"}
    return desk.with_scenario(costs=costs, auto_block=True)


def _binding_floors(draw: Draw) -> Workload:
    rules = [
        {"name": "large", "where": "amount > 5000", "review": "all"},
        {"name": "crypto floor", "where": "channel == 'crypto'", "at_least": 40},
        {"name": "small floor", "where": "amount < 50", "at_least": 60},
    ]
    return draw.generated("desk").with_scenario(rules=rules)


def with_escalation(workload: Workload, share: float | str = 0.2) -> Workload:
    """The last fifth of the analysts become one senior role, and the others escalate to it."""
    roster = workload.scenario["analysts"]
    count = max(1, len(roster) // 5)
    senior = {"name": "senior", "count": count, "minutes": 420}
    escalates = {"to": "senior", "share": share, "minutes": "4 + effort / 2"}
    juniors = [one | {"escalates": escalates} for one in roster[:-count]]
    return workload.with_scenario(analysts=[*juniors, senior])


def with_classes(workload: Workload) -> Workload:
    """Each case's chance is split between two classes, in shares that depend on its channel."""
    scenario, costs = workload.scenario, workload.scenario["costs"]
    chance, stolen = scenario["probability"], "(1 / 3 if channel == 'card' else 2 / 3)"
    classes = {
        "stolen": {
            "probability": f"({chance}) * {stolen}",
            "miss": costs["miss"],
            "effectiveness": 0.9,
        },
        "friendly": {
            "probability": f"({chance}) * (1 - {stolen})",
            "miss": "amount / 2",
            "effectiveness": 0.2,
        },
    }
    replaced = costs | {"miss": None, "effectiveness": None}
    return workload.with_scenario(probability=None, costs=replaced, classes=classes)


def _customs(draw: Draw) -> Workload:
    skills = ["transport == 10", "transport != 10", "office in [20, 30]", "office == 40"]
    scenario = {
        "probability": "score",
        "costs": {"miss": "0.1 * amount", "review": 200},
        "handling_minutes": "10 + log1p(amount)",
        "analysts": _with_skills(draw.roster(8), skills),
    }
    return Workload(draw.busy_day("customs"), scenario)


def _handbook_cards(draw: Draw) -> Workload:
    skills = ["amount < 150", "daypart in ['morning', 'night']", "daypart != 'morning'"]
    scenario = {
        "probability": "score",
        "costs": {"miss": "amount + 15", "review": 0.1},
        "handling_minutes": "4 + log1p(amount) / 2",
        "analysts": _with_skills(draw.roster(6), skills),
    }
    return Workload(draw.busy_day("handbook_cards"), scenario)


def _with_skills(roster: list[dict[str, Any]], skills: list[str]) -> list[dict[str, Any]]:
    return [analyst | {"handles": skills[k % len(skills)]} for k, analyst in enumerate(roster)]


ON_OUTSIDE_DATA = {"customs": _customs, "handbook_cards": _handbook_cards}

SHAPES: dict[str, Callable[[Draw], Workload]] = {
    "many_analysts": _many_analysts,
    "tight": lambda draw: draw.generated("desk", 20_000).with_each_analyst(minutes=180),
    "loose": lambda draw: draw.generated("desk").with_each_analyst(minutes=1200),
    "identical": _identical_analysts,
    "ties": _heavy_ties,
    "whole_minutes": lambda draw: draw.generated("desk").with_columns(
        effort=lambda cases: cases["effort"].round()
    ),
    "one_hour": lambda draw: draw.generated("desk").with_each_analyst(minutes=60),
    "both_limits": lambda draw: draw.generated("desk").with_each_analyst(cases=40),
    "auto_block": _auto_block,
    "floors": _binding_floors,
    "team_escalating": lambda draw: with_escalation(draw.generated("team")),
    "team_classes": lambda draw: with_classes(draw.generated("team")),
}
