"""How long do the studies take that plan, or replay, many times over?"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.generator import build, draw_roster

Study = Callable[[], planner.Result]
_BACKLOG: dict[str, Any] = {"backlog": {"days": 3, "decay": 0.1}}
_TWO_YEARS = 730


def _roles(people: int) -> list[dict[str, Any]]:
    """Those of `centre`, with wages."""
    roles = build("centre", n=1)[1]["analysts"]
    return [
        role | {"count": role["count"] * people // 1000, "daily_cost": wage}
        for role, wage in zip(roles, (200, 280, 380), strict=True)
    ]


def _history(
    cases: int, days: int, name: str = "desk", **changes: Any
) -> tuple[pd.DataFrame, dict[str, Any]]:
    table, scenario = build(name, n=cases, days=days)
    return table, scenario | changes


def _people(count: int, **each: Any) -> list[dict[str, Any]]:
    """No two of them alike."""
    return [person | each for person in draw_roster(np.random.default_rng(0), count)]


def _staffing(cases: int, days: int, analysts: list[dict[str, Any]]) -> Study:
    return partial(planner.staffing, *_history(cases, days, analysts=analysts))


def _feasibility(threshold: float, *history: Any) -> Study:
    return partial(planner.feasibility, *history, threshold=threshold)


def _shifts() -> tuple[pd.DataFrame, dict[str, Any]]:
    cases, scenario = build("stream", days=12)
    roles = [role | {"daily_cost": 250} for role in scenario["analysts"]]
    return cases, scenario | {"analysts": roles}


def _million(*, pooled: bool) -> tuple[pd.DataFrame, dict[str, Any]]:
    team = {"analysts": [], "capacity": {"minutes": 3000}} if pooled else {"analysts": _roles(10)}
    return _history(4000, 250, **team, **_BACKLOG)


STUDIES: dict[str, Callable[[], Study]] = {
    "staffing, 50 in three roles": lambda: _staffing(20_000, 1, _roles(50)),
    "staffing, 50 all different": lambda: _staffing(5_000, 1, _people(50, daily_cost=250)),
    "staffing, 30 days": lambda: _staffing(2_000, 30, _roles(10)),
    "staffing, shifts": lambda: partial(planner.staffing, *_shifts()),
    "feasibility, 200 all different": lambda: _feasibility(
        0.01, *_history(10_000, 30, analysts=_people(200, minutes=120))
    ),
    "feasibility, 200 in three roles": lambda: _feasibility(
        0.002, *_history(30_000, 10, analysts=_roles(200))
    ),
    "feasibility, shifts": lambda: _feasibility(0.1, *_shifts()),
    "feasibility, a million, pooled": lambda: _feasibility(0.1, *_million(pooled=True)),
    "feasibility, a million, roles": lambda: _feasibility(0.05, *_million(pooled=False)),
    "thresholds, a million": lambda: partial(planner.thresholds, *_million(pooled=True)),
    "backtest, investigations": lambda: partial(
        planner.backtest, *_history(100, _TWO_YEARS, "investigations")
    ),
    "backtest, backlog": lambda: partial(planner.backtest, *_history(2050, _TWO_YEARS, **_BACKLOG)),
}


def run(bench: Bench) -> None:
    print_header("Studies, from a table in memory", "study", "CPU seconds")
    for name in bench.chosen(STUDIES):
        study, started = STUDIES[name](), time.process_time()
        study()
        print_row(name, f"{time.process_time() - started:.1f}")
