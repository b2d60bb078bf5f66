"""A team's files at two sizes, on shapes that the solver and the readers were not tuned to."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import yaml

import planner
from planner.commands.plan.result import PlanResult


class Size(NamedTuple):
    today: int
    """Cases in the file of one day."""
    history: int
    days: int
    """Over which the history is spread."""


SIZES = {
    "usual": Size(2_000, 20_000, 20),
    "ten times": Size(20_000, 200_000, 20),
}
TODAY = "2027-03-15"
_REGIONS = ["Köln", "Genève", "Málaga", "Århus", "Leeds"]
_ROLES: list[dict[str, Any]] = [
    {"name": "senior", "count": 2, "speed": 1.3, "catch_rate": 0.96, "daily_cost": 0.9},
    {"name": "cards", "count": 3, "handles": "channel == 'card'", "daily_cost": 0.55},
    {"name": "junior", "count": 2, "handles": "amount < 900", "speed": 0.8, "daily_cost": 0.4},
]
"""Here `daily_cost` is for each minute of the shift."""


def draw_cases(count: int, days: int, seed: int) -> pd.DataFrame:
    """Labelled cases of the days up to today. A score is the exact probability of its label."""
    random = np.random.default_rng([seed, count, days])
    score = random.beta(0.45, 7, count).round(5)
    ago = np.sort(random.integers(0, days, count))[::-1]
    columns = {
        "case_id": [f"K{seed}-{number:07}" for number in range(count)],
        "date": pd.Timestamp(TODAY) - pd.to_timedelta(ago, "D"),
        "score": score,
        "amount": (5 + random.gamma(0.7, 600, count)).round(2),
        "channel": random.choice(["card", "wire", "cheque"], count, p=[0.55, 0.3, 0.15]),
        "region": random.choice(_REGIONS, count),
        "customer": random.integers(0, 2 * count // days + 1, count),
        "label": (random.random(count) < score).astype(int),
    }
    return pd.DataFrame(columns)


def scenario_for(daily_cases: int) -> dict[str, Any]:
    """Seven analysts with skills and time for a tenth of the cases, or two hours if more."""
    minutes = max(120, daily_cases // 8)
    return {
        "name": "as written",
        "probability": "score",
        "assumptions": {
            "fee": {"value": 20, "range": [5, 60]},
            "recovery": {"value": 0.85, "range": [0.5, 1]},
        },
        "costs": {
            "miss": "amount + fee",
            "review": 2,
            "false_alarm": 3,
            "effectiveness": "recovery",
        },
        "handling_minutes": "3 + sqrt(amount) / 5",
        "analysts": [
            role | {"minutes": minutes, "daily_cost": minutes * role["daily_cost"]}
            for role in _ROLES
        ],
        "rules": [{"name": "large", "where": "amount > 3500 and score > 0.1", "review": "all"}],
    }


def _in_shifts(daily_cases: int) -> dict[str, Any]:
    """The same roles under a deadline, with a person for each 300 cases of a day."""
    hours = "08:00-16:00", "10:00-18:00", "13:00-21:00"
    roles = [
        role
        | {"shift": shift, "daily_cost": 480 * role["daily_cost"]}
        | {"count": max(1, role["count"] * daily_cases // 2_100)}
        for role, shift in zip(_ROLES, hours, strict=True)
    ]
    return scenario_for(daily_cases) | {"analysts": roles, "deadline": {"minutes": 120}}


def _with_times(cases: pd.DataFrame) -> pd.DataFrame:
    """Busiest at two in the afternoon."""
    hours = np.random.default_rng(len(cases)).normal(14, 4, len(cases)) % 24
    return cases.assign(date=cases["date"] + pd.to_timedelta(np.floor(3600 * hours), "s"))


@dataclass(frozen=True)
class Office:
    """Each file is written when it is first asked for."""

    folder: Path
    size: Size
    seed: int
    policy: dict[str, Any]
    """Further keys for each scenario."""

    @classmethod
    def opened(
        cls, parent: Path, size: Size, seed: int, policy: dict[str, Any] | None = None
    ) -> Self:
        return cls(Path(tempfile.mkdtemp(dir=parent)), size, seed, policy or {})

    @cached_property
    def today(self) -> Path:
        return self._csv("today", self._today.drop(columns="label"))

    @cached_property
    def messy(self) -> Path:
        """As a German spreadsheet exports it: a title, semicolons, 1.234,50 € and cp1252."""
        european = str.maketrans(",.", ".,")
        cells = self._today.drop(columns="label").assign(
            amount=self._today["amount"].map(lambda amount: f"{amount:,.2f} €".translate(european))
        )
        rows = cells.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
        path = self.folder / "messy.csv"
        path.write_text(f"Prüffälle März\n\n{rows}", "cp1252", newline="\r\n")
        return path

    @cached_property
    def workbook(self) -> Path:
        path = self.folder / "today.xlsx"
        self._today.drop(columns="label").to_excel(path, index=False)
        return path

    @cached_property
    def history(self) -> Path:
        return self._csv("history", self._history)

    @cached_property
    def outcomes(self) -> Path:
        return self._csv("outcomes", self._today[["case_id", "label"]])

    @cached_property
    def scenario(self) -> Path:
        return self._yaml("scenario", scenario_for(self.size.today))

    @cached_property
    def rival(self) -> Path:
        """Finance doubts that large amounts are ever lost in full."""
        scenario = scenario_for(self.size.today)
        costs = scenario["costs"] | {"miss": "min(amount, 700) + 4 * fee"}
        return self._yaml("rival", scenario | {"name": "rival", "costs": costs})

    @cached_property
    def past_scenario(self) -> Path:
        return self._yaml("past", scenario_for(self.size.history // self.size.days))

    @cached_property
    def timed_today(self) -> Path:
        return self._csv("timed today", _with_times(self._today).drop(columns="label"))

    @cached_property
    def timed_history(self) -> Path:
        return self._csv("timed history", _with_times(self._history))

    @cached_property
    def timed_scenario(self) -> Path:
        return self._yaml("timed", _in_shifts(self.size.today))

    @cached_property
    def timed_past_scenario(self) -> Path:
        return self._yaml("timed past", _in_shifts(self.size.history // self.size.days))

    @cached_property
    def with_classes(self) -> Path:
        scenario = scenario_for(self.size.today)
        kinds = {"stolen": ("2 / 3", "amount + fee", 0.9), "friendly": ("1 / 3", "amount / 2", 0.2)}
        classes = {
            name: {"probability": f"score * {share}", "miss": miss, "effectiveness": stopped}
            for name, (share, miss, stopped) in kinds.items()
        }
        del scenario["probability"], scenario["assumptions"]["recovery"]
        costs = {"review": 2, "false_alarm": 3}
        return self._yaml("classes", scenario | {"costs": costs, "classes": classes})

    @cached_property
    def with_escalation(self) -> Path:
        scenario = scenario_for(self.size.today)
        for role in scenario["analysts"][1:]:
            role["escalates"] = {"to": "senior", "share": 0.2, "minutes": 6}
        return self._yaml("escalation", scenario)

    @cached_property
    def with_experiment(self) -> Path:
        first = self._history["date"].min().date()
        design = {"arms": ["optimal", "threshold_0.2"], "start": first, "holdout": 0.05}
        scenario = scenario_for(self.size.history // self.size.days)
        return self._yaml("experiment", scenario | {"thresholds": [0.2], "experiment": design})

    @cached_property
    def experiment_runs(self) -> list[Path]:
        """One for each day of the history. The fee is changed halfway."""
        runs = []
        for day, (_, cases) in enumerate(self._history.groupby("date")):
            fee = {"assumptions.fee": 20 if 2 * day < self.size.days else 25}
            plan = planner.plan(cases.drop(columns="label"), self.with_experiment, overrides=fee)
            plan.save(folder := self.folder / f"day {day}", report=False)
            runs.append(folder)
        return runs

    @cached_property
    def labels(self) -> Path:
        return self._csv("labels", self._history[["case_id", "label"]])

    @cached_property
    def some_labels(self) -> Path:
        """Of today's reviews, and of the positives that came to light without one."""
        known = self._today["case_id"].isin(self._plan.queue["case_id"])
        known |= (self._today["label"] == 1) & (self._today["customer"] % 2 == 0)
        return self._csv("some labels", self._today.loc[known, ["case_id", "label"]])

    @cached_property
    def run(self) -> Path:
        self._plan.save(self.folder / "run", report=False)
        return self.folder / "run"

    @cached_property
    def done(self) -> Path:
        queue = self._plan.queue
        length = queue.groupby("analyst")["position"].transform("size")
        return self._csv("done", queue.loc[queue["position"] <= length // 3, ["case_id"]])

    @property
    def some_id(self) -> str:
        return str(self._today["case_id"].iloc[7])

    @cached_property
    def _today(self) -> pd.DataFrame:
        return draw_cases(self.size.today, 1, self.seed)

    @cached_property
    def _history(self) -> pd.DataFrame:
        return draw_cases(self.size.history, self.size.days, self.seed + 1)

    @cached_property
    def _plan(self) -> PlanResult:
        return planner.plan(self.today, self.scenario)

    def _csv(self, name: str, table: pd.DataFrame) -> Path:
        table.to_csv(path := self.folder / f"{name}.csv", index=False)
        return path

    def _yaml(self, name: str, scenario: dict[str, Any]) -> Path:
        (path := self.folder / f"{name}.yaml").write_text(yaml.safe_dump(scenario | self.policy))
        return path
