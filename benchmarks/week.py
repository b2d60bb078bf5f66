"""A working week: is a replan steady, does a backlog pay, and does the audit see what is missed?"""

import datetime
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

import planner
from benchmarks.bench import Bench, print_header, print_row
from benchmarks.workloads import Draw, Workload, solve_seconds
from planner.core.evaluation import Evaluation
from planner.files.case_file import load_cases
from planner.policies.backlog import with_mandates_that_fit
from planner.policies.optimal import optimal
from planner.policies.recommended import recommended
from planner.policies.simple import baselines_on
from planner.replay.day import Day, open_on
from planner.solver.model import Settings


def run(bench: Bench) -> None:
    _replan_table(bench)
    _backlog_table(bench)
    _audit_table(bench)


class Noon(NamedTuple):
    moved: float
    """As a share of the open reviews."""
    moved_of_present: float
    """As a share of those whose analyst is still there."""
    loss: float
    """Against the proven bound of a separate plan of the open work, as a share."""
    time: float
    """In first solves."""


def noons(morning: Workload, arrivals: pd.DataFrame) -> Iterator[Noon]:
    """With the first third of each queue done, and each analyst absent in turn."""
    first = planner.plan(morning.cases, morning.scenario)
    seconds = solve_seconds(morning.typical_plan())
    queue = first.queue
    done = queue[queue["position"] <= queue.groupby("analyst")["position"].transform("size") // 3]
    used = done.groupby("analyst")["minutes"].sum()
    team = [
        analyst | {"minutes": analyst["minutes"] - used.get(analyst["name"], 0.0)}
        for analyst in morning.scenario["analysts"]
    ]
    open_cases = morning.cases[~morning.cases["case_id"].isin(done["case_id"])]
    afresh = Workload(pd.concat([open_cases, arrivals]), morning.scenario | {"analysts": team})
    with tempfile.TemporaryDirectory() as folder:
        first.save(folder, report=False)
        for absent in (analyst["name"] for analyst in team):
            noon = planner.replan(folder, done=done[["case_id"]], cases=arrivals, absent=[absent])
            staying = (queue.drop(done.index)["analyst"] != absent).sum()
            yield Noon(
                moved=noon.summary["moved"] / noon.summary["open_before"],
                moved_of_present=noon.summary["moved"] / staying,
                loss=1 - noon.summary["open_saving"] / afresh.plan(absent=[absent])["saving_bound"],
                time=solve_seconds(noon.summary) / seconds,
            )


def _replan_table(bench: Bench) -> None:
    columns = ("moved", "of those still there", "time", "moved, most", "loss, most", "time, most")
    print_header("Replanning: medians over who is absent", "workload", "seed", *columns)
    for name in bench.chosen(["desk", "team"]):
        for seed in range(bench.seeds or 3):
            morning = Draw(seed).generated(name)
            new = Draw(seed + 1000).generated(name, len(morning.cases) // 20).cases
            arrivals = new.assign(case_id="new " + new["case_id"])
            found = list(noons(morning, arrivals))
            usual, most = Noon(*np.median(found, axis=0)), Noon(*np.max(found, axis=0))
            cells = f"{usual.moved:.1%}", f"{usual.moved_of_present:.1%}", f"{usual.time:.1f}x"
            print_row(
                name, seed, *cells, f"{most.moved:.1%}", f"{most.loss:.2%}", f"{most.time:.1f}x"
            )


_FIRST_DAY = pd.Timestamp("2027-02-01")
_BY_WEEKDAY = np.array([1.7, 1.1, 0.9, 0.8, 1.3, 0.7, 0.5])
_COSTS = {"miss": "amount", "review": 1}
TEAMS: dict[str, list[dict[str, Any]]] = {
    "pooled": [{"name": "pool", "minutes": 420}],
    "skills": [
        {"name": "senior", "minutes": 150, "speed": 1.2},
        {"name": "cards", "minutes": 150, "handles": "channel == 'card'"},
        {"name": "small", "minutes": 120, "handles": "amount < 300"},
    ],
}


def arrivals_on(dates: pd.DatetimeIndex, seed: int) -> pd.DataFrame:
    """One case for each date given. A score is the exact probability of its label."""
    random, count = np.random.default_rng(seed), len(dates)
    score = random.beta(0.6, 5, count)
    columns = {
        "case_id": np.char.mod("C%06d", np.arange(count)),
        "date": dates,
        "score": score,
        "amount": random.lognormal(5, 1, count).round(2),
        "channel": random.choice(["card", "wire"], count, p=[0.6, 0.4]),
        "effort": random.integers(4, 16, count),
        "due": random.choice([0, 1, 3, 5], count),
        "label": (random.random(count) < score).astype(int),
    }
    return pd.DataFrame(columns)


def _backlog_aware(day: Day) -> Evaluation:
    return recommended(day.problem(), Settings()).evaluation


def _each_day_alone(day: Day) -> Evaluation:
    return optimal(with_mandates_that_fit(day.as_given()), Settings()).evaluation


def _simple(name: str) -> Callable[[Day], Evaluation]:
    return lambda day: baselines_on(with_mandates_that_fit(day.as_given()))[name]


RIVALS = {
    "each day alone": _each_day_alone,
    "earliest_due": _simple("earliest_due"),
    "oldest_first": _simple("oldest_first"),
}


@dataclass(frozen=True)
class Month:
    """Uneven arrivals with mixed deadlines, after three weeks that serve only as history."""

    cases: pd.DataFrame
    team: list[dict[str, Any]]
    decay: float
    days: list[datetime.date]

    @classmethod
    def drawn(cls, seed: int, team: str, decay: float, length: int = 30) -> Self:
        random = np.random.default_rng([seed, 1])
        days = pd.date_range(_FIRST_DAY - pd.Timedelta(days=21), periods=21 + length)
        volume = 150 * _BY_WEEKDAY[days.day_of_week] * random.lognormal(0, 0.4, len(days))
        cases = arrivals_on(days.repeat(random.poisson(volume)), seed)
        return cls(cases, TEAMS[team], decay, list(days[21:].date))

    def saving(
        self, policy: Callable[[Day], Evaluation] = _backlog_aware, history: bool = False
    ) -> float:
        """Expected, over the month. What is still open after its last day counts for nothing.

        Without `history`, a day knows the arrivals of the month so far, as under `plan --carry`.
        """
        backlog = {"days": "due", "decay": self.decay}
        scenario = planner.load_scenario(self._scenario(self.team) | {"backlog": backlog})
        cases = load_cases(self.cases, scenario).data
        assert cases.dates is not None
        this_month = cases.dates >= np.datetime64(self.days[0])
        unreviewed, total = this_month.copy(), 0.0
        for date in self.days:
            today = open_on(date, cases, scenario)
            today = today[unreviewed[today]]
            seen = (cases.dates < np.datetime64(date)) & (history | this_month)
            earlier = cases.take(np.flatnonzero(seen))
            made = policy(Day(cases.take(today), scenario, date, earlier=earlier))
            unreviewed[today[made.reviewed]] = False
            total += made.expected_saving
        return total

    def best_knowing_all(self) -> float:
        """A proven bound. The month is one plan, with an analyst for each person and day."""
        cases = self.cases[self.cases["date"] >= _FIRST_DAY]
        cases = cases.assign(day=(cases["date"] - _FIRST_DAY).dt.days).drop(columns="date")
        shifts = [
            analyst
            | {
                "name": f"{analyst['name']} {day}",
                "handles": f"0 <= {day} - day <= due and ({analyst.get('handles', 'day >= 0')})",
                "catch_rate": f"{1 - self.decay} ** max({day} - day, 0)",
            }
            for day in range(len(self.days))
            for analyst in self.team
        ]
        return Workload(cases, self._scenario(shifts)).plan(gap=0.005)["saving_bound"]

    def _scenario(self, team: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            "probability": "score",
            "costs": _COSTS,
            "handling_minutes": "effort",
            "analysts": team,
        }


def _backlog_table(bench: Bench) -> None:
    columns = ("backlog-aware", "the same, without history", *RIVALS)
    print_header("A month: short of the plan that knows all arrivals", "team", "decay", *columns)
    for team in bench.chosen(TEAMS):
        for decay in (0.0, 0.03, 0.1):
            months = [Month.drawn(seed, team, decay) for seed in range(bench.seeds or 5)]
            savings = np.sum(
                [
                    [
                        month.saving(history=True),
                        month.saving(),
                        *map(month.saving, RIVALS.values()),
                    ]
                    for month in months
                ],
                axis=0,
            )
            best = sum(month.best_knowing_all() for month in months)
            print_row(team, decay, *(f"{1 - saving / best:.2%}" for saving in savings))


class Missed(NamedTuple):
    """Positives that no planned review reaches."""

    true: int
    weighted: float
    naive: int
    """Those that were seen."""


def missed_positives(day: Workload, seed: int, share: float) -> Missed:
    """Estimated from the history that `results` writes, which has labels for reviews only."""
    plan = planner.plan(day.cases, day.scenario | {"audit": {"share": share, "seed": seed}})
    reviewed = day.cases["case_id"].isin(plan.queue["case_id"])
    with tempfile.TemporaryDirectory() as folder:
        plan.save(folder, report=False)
        history = planner.results(folder, outcomes=day.cases[reviewed]).history
    seen = history[history["label"].eq(1).fillna(False) & (history["inclusion_probability"] < 1)]
    planned = plan.queue.loc[plan.queue["reason"] != "audit", "case_id"]
    return Missed(
        true=int(day.cases.loc[~day.cases["case_id"].isin(planned), "label"].sum()),
        weighted=float((1 / seen["inclusion_probability"]).sum()),
        naive=len(seen),
    )


_AUDITED: dict[str, dict[str, Any]] = {
    "audit of cases": {"capacity": {"cases": 5_000}},
    "audit of minutes and skills": {
        "analysts": [analyst | {"minutes": 100 * analyst["minutes"]} for analyst in TEAMS["skills"]]
    },
}


def _audit_table(bench: Bench) -> None:
    """The day and the share are large, so that a bias of a few percent would stand out."""
    columns = ("repeats", "true", "weighted", "its standard error", "naive")
    print_header("Missed positives in 10,000 cases, with a 40% audit", "limits", *columns)
    cases, repeats = arrivals_on(pd.DatetimeIndex([_FIRST_DAY] * 10_000), 0), bench.seeds or 30
    scenario = {"probability": "score", "costs": _COSTS, "handling_minutes": "effort"}
    for name in bench.chosen(_AUDITED):
        day = Workload(cases, scenario | _AUDITED[name])
        found = np.array([missed_positives(day, seed, share=0.4) for seed in range(repeats)])
        true, weighted, naive = found.mean(axis=0)
        error = (found[:, 1] - found[:, 0]).std(ddof=1) / repeats**0.5
        print_row(name, repeats, *(f"{figure:.1f}" for figure in (true, weighted, error, naive)))
