"""Makes the example data: `python -m planner.examples.generate`.

Each label is drawn with its case's `score` as the probability, so `score` is calibrated by
construction. `RandomState` is used because numpy promises never to change its streams.
"""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import RandomState
from scipy.special import expit

from planner import examples
from planner.core.arrays import Floats

TODAY = pd.Timestamp("2027-01-11")
_ARRIVALS_BY_WEEKDAY = np.array([520, 420, 390, 400, 480, 330, 270])


def card_cases() -> pd.DataFrame:
    """One very busy day, whose outcomes are not yet known."""
    cases = _card_payments(RandomState(1), pd.DatetimeIndex([TODAY] * 2000), first_id=200_001)
    return cases.drop(columns="label")


def card_history() -> pd.DataFrame:
    """The six weeks before that day, with outcomes."""
    random = RandomState(2)
    days = pd.date_range(end=TODAY, periods=43)[:-1]
    surges = random.lognormal(0, 0.2, len(days))
    arrivals = random.poisson(_ARRIVALS_BY_WEEKDAY[days.day_of_week] * surges)
    return _card_payments(random, days.repeat(arrivals), first_id=100_001)


def card_week() -> dict[str, pd.DataFrame]:
    """The arrivals of a working week and of the next Monday, and what they turned out to be."""
    volumes = {"mon": 330, "mon_noon": 40, "tue": 150, "wed": 260, "thu": 110, "fri": 220}
    days = TODAY + pd.to_timedelta([0, 0, 1, 2, 3, 4, 7], unit="D")
    files = np.repeat([*volumes, "next_mon"], counts := [*volumes.values(), 300])
    cases = _card_payments(RandomState(5), days.repeat(counts), first_id=300_001)
    arrivals = {str(name): part for name, part in cases.drop(columns="label").groupby(files)}
    monday = arrivals["mon"].assign(stake=lambda day: day["score"] * day["amount"])
    first = monday.nlargest(18, "stake")
    in_turn = np.resize(["senior", "associate-1", "associate-2"], len(first))
    done = first[["case_id"]].assign(analyst=np.where(first["amount"] > 2000, "senior", in_turn))
    outcomes = cases.loc[files != "next_mon", ["case_id", "label"]]
    return arrivals | {"mon_done": done, "outcomes": outcomes}


def _card_payments(random: RandomState, dates: pd.DatetimeIndex, first_id: int) -> pd.DataFrame:
    count = len(dates)
    channel = random.choice(["online", "in_store", "atm"], count, p=[0.6, 0.3, 0.1])
    log_odds = random.normal(-3.2, 1.7, count) + 0.6 * (channel == "online")
    score = _probability(log_odds)
    return pd.DataFrame(
        {
            "case_id": [f"TX-{first_id + number}" for number in range(count)],
            "date": dates,
            "score": score,
            # Ranks as score does, but overstates the odds as a class-weighted model would.
            "raw_score": _probability(0.8 * log_odds + 2),
            "amount": (1 + random.lognormal(4.6, 1.3, count)).round(2),
            "channel": channel,
            "customer_id": [f"C{key:05}" for key in (6000 * random.rand(count) ** 3).astype(int)],
            "label": (random.rand(count) < score).astype(int),
        }
    )


def orders() -> pd.DataFrame:
    """Four weeks of a shop's orders, to the second, with bursts in which a stolen card is tried."""
    random, days, usual, bursts = RandomState(6), 28, 7000, 45
    hours = 24 * random.randint(days, size=usual) + random.normal(15, 4.5, usual) % 24
    burst = np.arange(bursts).repeat(3 + random.geometric(0.12, bursts))
    starts = 24 * random.randint(days - 1, size=bursts) + random.normal(15, 6, bursts) % 24
    hours = np.append(hours, starts[burst] + random.exponential(0.2, len(burst)))
    log_odds = np.append(random.normal(-4, 1.3, usual), random.normal(-0.7, 0.8, len(burst)))
    amounts = np.append(random.normal(4.4, 1, usual), random.normal(5, 0.6, bursts)[burst])
    order, count = np.argsort(hours, kind="stable"), len(hours)
    midnight = (TODAY - pd.Timedelta(days=days)).tz_localize("America/New_York").tz_convert("UTC")
    times = midnight + pd.to_timedelta((3600 * hours[order]).astype(int), unit="s")
    score = _probability(log_odds[order])
    return pd.DataFrame(
        {
            "case_id": [f"OR-{10_001 + number}" for number in range(count)],
            "paid_at": times.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "score": score,
            "amount": np.exp(amounts[order]).round(2),
            "shipping": random.choice(["standard", "express"], count, p=[0.8, 0.2]),
            "label": (random.rand(count) < score).astype(int),
        }
    )


def claims() -> pd.DataFrame:
    """A day's motor claims."""
    random, count = RandomState(3), 320
    grade = random.choice(4, count, p=[0.25, 0.4, 0.25, 0.1])
    severities = np.array(["Trivial Damage", "Minor Damage", "Major Damage", "Total Loss"])
    return pd.DataFrame(
        {
            "case_id": [f"CL-{70_001 + number}" for number in range(count)],
            "date": TODAY,
            "score": _probability(random.normal(-2.7, 1.4, count) + 0.15 * grade),
            "amount": random.lognormal(6.8 + 0.95 * grade, 0.55).round(2),
            "severity": severities[grade],
        }
    )


def aml_alerts() -> pd.DataFrame:
    """A day's alerts from transaction monitoring."""
    random, count = RandomState(4), 600
    channel = random.choice(["wire", "cash", "card", "crypto"], count, p=[0.35, 0.25, 0.3, 0.1])
    exposed = random.rand(count) < 0.04
    return pd.DataFrame(
        {
            "case_id": [f"AL-{5001 + number}" for number in range(count)],
            "date": TODAY,
            "score": _probability(random.normal(-3.3, 1.4, count) + 0.7 * exposed),
            "amount": random.lognormal(np.where(channel == "wire", 9.8, 8.4), 1.1).round(2),
            "channel": channel,
            "transactions": 1 + random.poisson(random.gamma(1.5, 4, count)),
            "politically_exposed": np.where(exposed, "yes", "no"),
            "sanctions_match": np.where(random.rand(count) < 0.015, "yes", "no"),
            "segment": random.choice(["retail", "business", "staff"], count, p=[0.7, 0.29, 0.01]),
        }
    )


def _probability(log_odds: Floats) -> Floats:
    return expit(log_odds).round(4).clip(0.0001, 0.9999)


def contents() -> dict[Path, str]:
    """Each example file's CSV text."""
    tables = {
        examples.CARD_CASES: card_cases(),
        examples.CARD_HISTORY: card_history(),
        examples.ORDERS: orders(),
        examples.CLAIMS: claims(),
        examples.AML_ALERTS: aml_alerts(),
        **{examples.CARD_WEEK / f"{name}.csv": table for name, table in card_week().items()},
    }
    return {path: table.to_csv(index=False, lineterminator="\n") for path, table in tables.items()}


if __name__ == "__main__":
    for path, text in contents().items():
        data = text.encode()
        path.write_bytes(gzip.compress(data, mtime=0) if path.suffix == ".gz" else data)
