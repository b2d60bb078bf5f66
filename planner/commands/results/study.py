"""The figures that finance asks for: forecast against realised, and against the rule in use."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from planner.commands.results.history import history_table
from planner.commands.results.ledger import Ledger
from planner.commands.results.rivals import rules_in_use
from planner.core.arrays import Floats
from planner.core.cases import History
from planner.core.costs import Saving
from planner.core.findings import Findings
from planner.core.summary import Summary
from planner.replay.intervals import Interval

_COUNTS = ["planned", "done", "unfinished", "unknown", "blocked", "expired", "positives_caught"]
_PAYOFFS = ["if_positive", "if_negative"]

_DRAWS = 4_000
_SIMULATED_CASES = 300
"""Those with the widest spread. The many others add up to a normal distribution."""


@dataclass(frozen=True)
class Results:
    ledger: Ledger
    earlier: History | None = None
    """A history for these days to be added to."""

    def findings(self) -> Findings:
        rows, rules = self.ledger.rows, rules_in_use(self.ledger.runs)
        summary = {
            "days": int(rows["day"].nunique()),
            "cases": int(rows["ends"].sum()),
            **_totals(rows),
            "still_open": int(rows["still_open"].sum()),
            "positives_missed": int(rows["positives_missed"].sum()),
            "audit": self._audit(),
            **self._unmatched(),
            "run_missing_before": [
                run.day.date and run.day.date.isoformat() for run in self.ledger.after_gaps
            ],
            "by_day": _totals_by("day", rows),
            "by_analyst": _totals_by("analyst", rows.sort_values("analyst", kind="stable")),
            "versus": {name: self._versus(acts) for name, acts in rules.items()},
        }
        columns = list(_totals(rows.iloc[:0]))
        tables = {
            "days": pd.DataFrame(summary["by_day"], columns=["day", *columns]),
            "analysts": pd.DataFrame(summary["by_analyst"], columns=["analyst", *columns]),
            "history": history_table(self.ledger, self.earlier),
        }
        return Findings(summary, tables, _exhibits(tables["days"]))

    def _unmatched(self) -> Summary:
        """Outcomes of cases that are in neither the runs nor the earlier history."""
        strays = self.ledger.reports.index[~self.ledger.reports["matched"]]
        if self.earlier is not None:
            strays = strays.difference(self.earlier.cases.ids)
        return {"unmatched_outcomes": len(strays), "unmatched_examples": strays[:3].tolist()}

    def _audit(self) -> Summary | None:
        """Each positive in the sample stands for one over its chance of being drawn."""
        if all(run.evaluation.plan.sample is None for run in self.ledger.runs):
            return None
        sample = self.ledger.rows[self.ledger.rows["chance"] > 0]
        positives = sample[sample["label"] == 1]
        return {
            "sampled": len(sample),
            "unknown": int(sample["label"].isna().sum()),
            "positives": len(positives),
            "estimated_positives": float((1 / positives["chance"]).sum()),
        }

    def _versus(self, rule: pd.DataFrame) -> Summary:
        """The plans less a rule: exact where outcomes are known, and bounded where they are not."""
        rows = self.ledger.rows
        gain = rows.loc[rows["acted"], _PAYOFFS].sub(rule, fill_value=0.0)
        gain = gain[(gain != 0).any(axis=1)]
        label = self.ledger.reports["label"].reindex(gain.index).to_numpy()
        unknown = gain[np.isnan(label)]
        certain = math.fsum([*gain["if_positive"][label == 1], *gain["if_negative"][label == 0]])
        low = certain + float(unknown.min(axis=1).sum())
        high = certain + float(unknown.max(axis=1).sum())
        return {
            "known_difference": certain,
            "unknown_cases": len(unknown),
            "low": low,
            "high": high,
            "verdict": Interval(low, high).verdict,
        }


def _exhibits(days: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The savings so far, from nothing, and each day's saving less its forecast."""
    savings = days.set_index("day")[["realised_saving", "forecast_saving"]]
    start = pd.DataFrame(0.0, ["start"], savings.columns)
    forecasts = days.set_index("day")[["forecast_saving", "forecast_high", "forecast_low"]]
    surprises = forecasts.rsub(savings["realised_saving"], axis=0)
    return {
        "cumulative": pd.concat([start, savings]).cumsum(),
        "surprises": surprises.set_axis(["middle", "low", "high"], axis=1),
    }


def _totals_by(key: str, rows: pd.DataFrame) -> list[Summary]:
    return [{key: name, **_totals(group)} for name, group in rows.groupby(key, sort=False)]


def _totals(rows: pd.DataFrame) -> Summary:
    """Realised saving stands beside the forecast for the same cases: those with an outcome."""
    known = rows[rows["acted"] & rows["label"].notna()]
    chance, label = known["probability"].to_numpy(), known["label"].to_numpy()
    saving = Saving(*known[_PAYOFFS].to_numpy().T)
    stake, forecast = saving.if_positive - saving.if_negative, float(saving.weighted(chance).sum())
    below, above = _surprises(chance, stake)
    surprise, rounding = float((label - chance) @ stake), 1e-9 * np.abs(stake).sum()
    return {
        **{name: int(rows[name].sum()) for name in _COUNTS},
        "planned_saving": float(rows["planned_saving"].sum()),
        "forecast_saving": forecast,
        "forecast_low": forecast + below,
        "forecast_high": forecast + above,
        "realised_saving": math.fsum(saving.weighted(label)),
        "within_range": bool(below - rounding <= surprise <= above + rounding),
    }


def _surprises(chance: Floats, stake: Floats) -> list[float]:
    """How far below and above its forecast a total falls in 95% of draws, if `chance` is right."""
    variance = chance * (1 - chance) * stake**2
    widest, rest = np.split(np.argsort(-variance, kind="stable"), [_SIMULATED_CASES])
    random = np.random.default_rng(0)
    surprise = (random.random((_DRAWS, len(widest))) < chance[widest]) - chance[widest]
    totals = surprise @ stake[widest] + random.normal(0, np.sqrt(variance[rest].sum()), _DRAWS)
    return np.quantile(totals, [0.025, 0.975], method="inverted_cdf").tolist()
