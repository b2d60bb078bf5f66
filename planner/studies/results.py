"""What was planned, finished and really saved over some days."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from planner.core.arrays import Floats
from planner.core.findings import Findings, Summary
from planner.studies.ledger import Ledger

_COUNTS = ["planned", "done", "unfinished", "unknown", "blocked", "expired", "positives_caught"]

_DRAWS = 4_000
_SIMULATED_CASES = 300
"""Those with the widest spread. The many others add up to a normal distribution."""


@dataclass(frozen=True)
class Results:
    ledger: Ledger

    def findings(self) -> Findings:
        by_day = self._totals_by("day", self.rows)
        by_analyst = self._totals_by("analyst", self.rows[self.rows["analyst"] != ""])
        history = self.ledger.history()
        summary = {
            "days": len(self.ledger.runs),
            "cases": len(history),
            **_totals(self.rows),
            "still_open": int(self.rows["still_open"].sum()),
            "positives_missed": int(self.rows["missed"].sum()),
            "unmatched_outcomes": self.ledger.unmatched,
            "by_day": by_day,
            "by_analyst": by_analyst,
            "versus": {name: self._versus(saving) for name, saving in self.ledger.rivals().items()},
        }
        tables = {
            "days": pd.DataFrame(by_day),
            "analysts": pd.DataFrame(by_analyst),
            "history": history,
        }
        return Findings(summary, tables)

    @cached_property
    def rows(self) -> pd.DataFrame:
        return self.ledger.rows

    def _totals_by(self, key: str, rows: pd.DataFrame) -> list[Summary]:
        return [{key: name, **_totals(group)} for name, group in rows.groupby(key, sort=True)]

    def _versus(self, rival: pd.DataFrame) -> Summary:
        """The plans less a rule: exact where outcomes are known, and bounded where they are not."""
        acted = self.rows[self.rows["acted"]].set_index("id")
        payoffs = ["if_positive", "if_negative"]
        gain = acted[payoffs].sub(rival[payoffs], fill_value=0.0)
        gain = gain[(gain != 0).any(axis=1)]
        label = self.ledger.labels.reindex(gain.index).to_numpy()
        known = ~np.isnan(label)
        certain = float(np.where(label == 1, gain["if_positive"], gain["if_negative"])[known].sum())
        low = certain + float(gain[~known].min(axis=1).sum())
        high = certain + float(gain[~known].max(axis=1).sum())
        return {
            "known_difference": certain,
            "unknown_cases": int((~known).sum()),
            "low": low,
            "high": high,
            "verdict": "better" if low > 0 else "worse" if high < 0 else "not_proven",
        }


def _totals(rows: pd.DataFrame) -> Summary:
    """Realised saving stands beside the forecast for the same cases: those with an outcome."""
    known = rows[rows["acted"] & rows["label"].notna()]
    chance, if_positive, if_negative = (
        known[column].to_numpy() for column in ("probability", "if_positive", "if_negative")
    )
    forecast = float((chance * if_positive + (1 - chance) * if_negative).sum())
    low, high = forecast + _spread(chance, if_positive - if_negative)
    return {
        **{name: int(rows[name].sum()) for name in _COUNTS},
        "planned_saving": float(rows["planned_saving"].sum()),
        "forecast_saving": forecast,
        "forecast_low": float(low),
        "forecast_high": float(high),
        "realised_saving": float(np.where(known["label"] == 1, if_positive, if_negative).sum()),
    }


def _spread(chance: Floats, stake: Floats) -> Floats:
    """How far below and above its forecast a total falls in 95% of draws, if `chance` is right."""
    variance = chance * (1 - chance) * stake**2
    widest, rest = np.split(np.argsort(-variance, kind="stable"), [_SIMULATED_CASES])
    random = np.random.default_rng(0)
    surprise = (random.random((_DRAWS, len(widest))) < chance[widest]) - chance[widest]
    totals = surprise @ stake[widest] + random.normal(0, np.sqrt(variance[rest].sum()), _DRAWS)
    return np.quantile(totals, [0.025, 0.975], method="inverted_cdf")
