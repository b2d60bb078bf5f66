"""Teams drawn at random: is the solver quick and close on shapes that nobody tuned it to?"""

import math
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.bench import Bench, print_header, print_row
from benchmarks.generator import build, draw_cases, draw_groups, draw_roster
from benchmarks.race import race
from benchmarks.workloads import Workload, floor_seconds
from planner.core import defaults
from planner.core.errors import InputError
from planner.core.evaluation import Evaluation
from planner.policies.overload import comparable_plans

_SHAPES = 200
_NAMED = ("desk", "team", "ruled", "quotas", "centre", "languages", "investigations", "overload")
_FLOORS = 3
_WIDE = 0.005


@dataclass(frozen=True)
class Shape:
    workload: Workload
    traits: str


def draw_shape(seed: int) -> Shape:
    """Sizes are log-uniform, so that small teams are as likely as large ones."""
    rng = np.random.default_rng([seed, 18])
    analysts = round(_between(rng, 2, 400))
    usual_minutes = _between(rng, 3, 120)
    reviews = analysts * 380 / usual_minutes
    count = int(np.clip(reviews * _between(rng, 0.8, 100), 50, 150_000))
    cases = draw_cases(rng, count)
    cases["amount"] = (cases["amount"] * usual_minutes / 3).round(2)
    cases["effort"] = (cases["effort"] * usual_minutes / 10).round(rng.choice([0, 1, 1, 3]))
    cases["effort"] = cases["effort"].clip(lower=1)
    scenario: dict[str, Any] = {
        "probability": "score",
        "costs": {"miss": "amount + 15", "review": 1, "false_alarm": 2, "effectiveness": 0.9},
        "handling_minutes": "effort",
    }
    traits = [f"{count:,} cases of {usual_minutes:.0f} min", f"{analysts} analysts"]
    traits += _add_team(rng, cases, scenario, analysts, usual_minutes)
    traits += _add_rules(rng, cases, scenario, min(reviews, count))
    traits += _add_features(rng, cases, scenario, usual_minutes)
    if "case limits" in traits and rng.random() < 0.5:
        for role in scenario["analysts"]:
            del role["minutes"]
        traits.append("no limit on minutes")
    return Shape(Workload(cases, scenario), ", ".join(traits))


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _add_team(
    rng: np.random.Generator, cases: pd.DataFrame, scenario: dict[str, Any], size: int, usual: float
) -> list[str]:
    traits = []
    roles = int(rng.integers(1, min(size, 6) + 1)) if rng.random() < 0.5 else size
    team = scenario["analysts"] = draw_roster(rng, roles)
    if roles < size:
        counts = 1 + rng.multinomial(size - roles, rng.dirichlet(np.ones(roles)))
        for role, count in zip(team, counts.tolist(), strict=True):
            role["count"] = count
        traits.append(f"{roles} roles")
    skills = rng.choice(["channels", "languages", "none"], p=[0.5, 0.2, 0.3])
    traits.append(f"skills: {skills}")
    languages = int(np.clip(roles // 3, 3, 40))
    cases["language"] = draw_groups(rng, "l", languages, len(cases))
    by_cases, by_cost = rng.random() < 0.25, rng.random() < 0.2
    for role in team:
        if skills == "languages":
            spoken = draw_groups(rng, "l", languages, int(rng.integers(1, 4)), replace=False)
            role["handles"] = f"language in {spoken.tolist()}"
        elif skills == "none":
            del role["handles"]
        if by_cases:
            role["cases"] = math.ceil(role["minutes"] / usual * rng.uniform(0.8, 1.4))
        if by_cost:
            role["review_cost"] = round(20 * (role["catch_rate"] - 0.75), 1)
    return traits + ["case limits"] * by_cases + ["own costs"] * by_cost


def _add_rules(
    rng: np.random.Generator, cases: pd.DataFrame, scenario: dict[str, Any], reviews: float
) -> list[str]:
    """Each kind of rule asks for a share of the reviews that fit. `review: all` may overload."""
    rules: list[dict[str, Any]] = []
    traits = []
    if rng.random() < 0.35:
        load = _between(rng, 0.02, 3)
        least = cases["amount"].quantile(max(0.2, 1 - load * reviews / len(cases)))
        rules.append({"name": "large", "where": f"amount > {least:.2f}", "review": "all"})
        traits.append(f"{load:.0%} required")
    for key, low, high in ("at_least", 0.05, 0.5), ("at_most", 1.5, 6.0):
        if rng.random() < 0.3:
            groups = round(_between(rng, 2, max(2, min(200, reviews / 4))))
            cases[key] = draw_groups(rng, "g", groups, len(cases))
            each = math.ceil(_between(rng, low, high) * reviews / groups)
            rules += [
                {"name": f"{key} {group}", "where": f"{key} == '{group}'", key: each}
                for group in sorted(set(cases[key]))
            ]
            traits.append(f"{groups} {key}")
    scenario["rules"] = rules
    return traits


def _add_features(
    rng: np.random.Generator, cases: pd.DataFrame, scenario: dict[str, Any], usual: float
) -> list[str]:
    ties, bundles, backlog, blocking = rng.random(4) < 0.15
    if ties:
        cases["score"] = (cases["score"] * 20).round() / 20
        cases["amount"] = cases["amount"].round(-2)
        cases["effort"] = cases.groupby("channel")["effort"].transform("mean").round()
    if bundles:
        cases["customer"] = rng.integers(len(cases), size=len(cases))
        scenario["bundle"] = {"by": "customer", "extra_minutes": 0.3}
    if backlog:
        cases["date"] = "2026-01-05"
        scenario["backlog"] = {"days": 2, "decay": 0.05}
    if blocking:
        scenario["costs"]["false_block"] = f"{5 * usual:.0f} + 0.1 * amount"
        scenario["auto_block"] = True
    named = {"ties": ties, "bundles": bundles, "backlog": backlog, "blocking": blocking}
    return [name for name, has in named.items() if has]


@dataclass(frozen=True)
class _Outcome:
    name: str
    gap: float
    floors: float
    open_plan: Evaluation | None
    """None where the gap is met, so that no peer's plan can be ahead by more than that."""


def run(bench: Bench) -> None:
    columns = "shape", "status", "gap", "seconds", "floors"
    print_header("The whole `plan` call, on named workloads", *columns, "seed")
    seeds = range(bench.first_seed, bench.first_seed + (bench.seeds or _SHAPES))
    named = [
        _measure(name, Workload(*build(name, seed)), seed)
        for name in bench.chosen(_NAMED)
        for seed in seeds[:3]
    ]
    drawn = []
    if bench.chosen(["random"]):
        print_header("The same, on random shapes", *columns, "traits")
        for seed in seeds:
            shape = draw_shape(seed)
            drawn.append(_measure(str(seed), shape.workload, shape.traits))
        _summarise(drawn)
    if bench.peers:
        _race(named + drawn, bench.peer_seconds)


def _measure(name: str, workload: Workload, note: object) -> _Outcome:
    started = time.process_time()
    result = workload.result()
    seconds, gap = time.process_time() - started, result.summary["gap"]
    floors, status = seconds / floor_seconds(workload.cases), result.summary["status"]
    print_row(name, status, f"{gap:.3%}", f"{seconds:.2f}", f"{floors:.1f}", note)
    is_met = gap <= defaults.GAP and status != "time_limit"
    return _Outcome(name, gap, floors, None if is_met else result.evaluation)


def _summarise(outcomes: list[_Outcome]) -> None:
    met = [each for each in outcomes if each.open_plan is None]
    quick = [each for each in met if each.floors <= _FLOORS]
    print_header("In all", "measure", "result")
    print_row("meet the gap", f"{len(met) / len(outcomes):.1%}")
    print_row(f"meet it within {_FLOORS} floors", f"{len(quick) / len(outcomes):.1%}")
    print_row(f"end with a gap above {_WIDE:.1%}", sum(each.gap > _WIDE for each in outcomes))
    print_row("widest gap", f"{max(each.gap for each in outcomes):.2%}")
    print_row("median floors", f"{statistics.median(each.floors for each in outcomes):.2f}")
    print_row("most floors", f"{max(each.floors for each in outcomes):.1f}")


def _race(outcomes: list[_Outcome], seconds: float) -> None:
    """After all our timings, as HiGHS then takes both cores, with a shape on each."""

    def lead_of_highs(plan: Evaluation) -> float:
        model, shortfall = comparable_plans(plan)
        try:
            finish = race(model, defaults.GAP, seconds, (("HiGHS",),), shortfall)["HiGHS"]
        except InputError:  # Too many options to give to a general solver.
            return math.nan
        return (finish.saving - plan.objective) / abs(plan.objective)

    print_header(
        f"Where the gap is open: HiGHS after {seconds:g} s", "shape", "its plan, over ours"
    )
    plans = [(each.name, each.open_plan) for each in outcomes if each.open_plan]
    behind = 0
    with ThreadPoolExecutor(2) as pool:
        leads = pool.map(lead_of_highs, [plan for _, plan in plans])
        for (name, _), lead in zip(plans, leads, strict=True):
            without = "too large to try" if math.isnan(lead) else "no plan"
            print_row(name, f"{lead:+.3%}" if math.isfinite(lead) else without)
            behind += lead > defaults.GAP
    print_row("ahead of ours by more than the gap", behind)
