"""Random scenarios with a deadline, and a plain-Python check that a replay could have happened.

The check shares no code with the planner. It reads only the cases and `decisions.csv`.
"""

import datetime as dt
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
SHIFTS = {
    None: None,
    "08:00-16:00": [(8, 16)],
    "09:00-12:00, 13:00-17:30": [(9, 12), (13, 17.5)],
    "22:00-06:00": [(22, 30)],
    "20:00-01:00, 03:00-05:00": [(20, 25), (27, 29)],
}
# London's clocks change on the fourth day after each.
FIRST_DAYS = ("2027-03-24", "2027-10-27")


@dataclass
class World:
    cases: pd.DataFrame
    scenario: dict

    @classmethod
    def random(cls, seed, count=260):
        rng = np.random.default_rng(seed)

        def sometimes(chance=0.4):
            return rng.random() < chance

        # Whole ten minutes give equal timestamps.
        minutes = 10 * rng.integers(0, 6 * 144, count // 2)
        minutes = np.append(minutes, rng.choice(minutes[:12], count // 2) + rng.integers(0, 9))
        times = pd.Timestamp(FIRST_DAYS[seed % 2], tz="UTC") + pd.to_timedelta(minutes, "min")
        score = rng.beta(1, 3, count).round(3)
        cases = pd.DataFrame(
            {
                "case_id": [f"c{number:04}" for number in range(count)],
                "date": times.strftime("%Y-%m-%dT%H:%M:%SZ"),
                "score": score,
                "label": 1 * (rng.random(count) < score),
                "amount": rng.lognormal(4, 1, count).round(),
                "effort": rng.uniform(5, 50, count).round(2),
                "taken": np.where(rng.random(count) < 0.3, np.nan, rng.uniform(5, 70, count)),
                "wait": rng.choice([30, 90, 240, 1500] if sometimes() else [120], count),
                "channel": rng.choice(["card", "wire", "cash"], count),
                "customer": rng.choice([*"abcde", ""], count),
            }
        )
        analysts = []
        for name in ("ana", "bo", "cy")[: rng.integers(0, 4)]:
            shift = list(SHIFTS)[rng.integers(len(SHIFTS))]
            options = {
                "count": 2,
                "speed": 1.5,
                "catch_rate": 0.8,
                "minutes": 150,
                "cases": 5,
                "handles": "channel != 'wire'",
                "days_off": [str(times.min().date() + dt.timedelta(days=4))],
            }
            analyst = {key: value for key, value in options.items() if sometimes(0.25)}
            if shift and sometimes():
                shift = dict.fromkeys(("mon", "thu", "fri", "sat"), shift)
            analysts.append(analyst | {"name": name, "shift": shift})
        rules = [
            {"name": "large", "where": "amount > 250", "review": "all"},
            {"name": "small", "where": "amount < 20", "review": "none"},
            {"name": "cap", "where": "channel == 'card'", "at_most": 3},
            {"name": "floor", "where": "channel == 'cash'", "at_least": 2},
        ]
        options = {
            "timezone": "Europe/London",
            "capacity": [{"cases": 8}, {"minutes": 200}][seed // 2 % 2],
            "auto_block": "channel != 'cash'",
            "actual_minutes": "taken",
            "bundle": {"by": "customer", "extra_minutes": 0.25},
            "audit": {"share": 0.2},
        }
        scenario = {
            "probability": "score",
            "costs": {
                "miss": "amount",
                "review": 1,
                "false_alarm": 2,
                "expiry": 3,
                "false_block": 40,
            },
            "handling_minutes": "effort",
            "deadline": {"minutes": "wait", "service_level": 0.9 if sometimes() else None},
            "analysts": analysts,
            "rules": [rule for rule in rules if sometimes()],
            "thresholds": [0.1],
            **{key: value for key, value in options.items() if sometimes()},
        }
        return cls(cases, scenario)

    @property
    def zone(self):
        return ZoneInfo(self.scenario.get("timezone", "UTC"))

    def check(self, decisions, first_day):
        """For one policy's rows. Gives what they are expected to save."""
        cases = {row.case_id: row for row in self.cases.itertuples()}
        rules = {rule["name"] for rule in self.scenario["rules"]}
        assert decisions["case_id"].is_unique
        actions = dict(zip(decisions["case_id"], decisions["action"], strict=True))
        for case in cases.values():
            if self._arrival(case).astimezone(self.zone).date() >= first_day:
                held = actions.get(case.case_id) in ("review", "expired")
                assert held or not ("large" in rules and case.amount > 250)
                assert not (held and "small" in rules and case.amount < 20)
        rows = [(row, cases[row.case_id]) for row in decisions.itertuples()]
        self._check_reviews([each for each in rows if each[0].action == "review"], rules)
        return sum(self._saving(row, case) for row, case in rows)

    def _check_reviews(self, reviews, rules):
        spans, counts, minutes = defaultdict(list), Counter(), Counter()
        is_exact = not {"actual_minutes", "bundle"} & set(self.scenario)
        for row, case in reviews:
            role, arrival = self._role(row.analyst), self._arrival(case)
            start, end = _utc(row.start), _utc(row.end)
            assert arrival <= start <= end <= arrival + dt.timedelta(minutes=case.wait)
            assert not ("handles" in role and case.channel == "wire")
            real = "actual_minutes" in self.scenario and not math.isnan(case.taken)
            needed = (case.taken if real else case.effort) / role.get("speed", 1)
            least = needed / 4 if "bundle" in self.scenario and case.customer else needed
            assert 60 * least - 1e-5 <= (end - start).total_seconds() < 60 * needed + 1
            day = self._day_of_shift(role, start, end)
            spans[row.analyst].append((start, end))
            for owner in (row.analyst, "everyone", *["cap"] * (case.channel == "card")):
                counts[owner, day] += 1
                minutes[owner, day] += needed if is_exact else least * (not real)
        if self.scenario["analysts"]:
            for own in spans.values():
                assert all(first[1] <= second[0] for first, second in pairwise(sorted(own)))
        limits = {name: self._role(name) for name in spans}
        limits["everyone"] = self.scenario.get("capacity", {})
        limits["cap"] = {"cases": 3} if "cap" in rules else {}
        for owner, day in counts:
            assert counts[owner, day] <= limits[owner].get("cases", math.inf)
            assert minutes[owner, day] <= limits[owner].get("minutes", math.inf) + 1e-6

    def _day_of_shift(self, role, start, end):
        today, off = start.astimezone(self.zone).date(), role.get("days_off", [])
        if role.get("shift") is None:
            last = (end - dt.timedelta(seconds=1)).astimezone(self.zone).date()
            assert str(today) not in off and str(last) not in off
            return today
        for day in (today, today - dt.timedelta(days=1)):
            shift = role["shift"]
            shift = shift.get(DAYS[day.weekday()]) if isinstance(shift, dict) else shift
            midnight = dt.datetime.combine(day, dt.time(), self.zone)
            for hours in SHIFTS[shift] if shift and str(day) not in off else ():
                first, last = ((midnight + dt.timedelta(hours=h)).astimezone(dt.UTC) for h in hours)
                if first <= start and end <= last:
                    return day
        raise AssertionError(f"{role['name']} is not in from {start} to {end}")

    def _saving(self, row, case):
        chance, may_block = case.score, "auto_block" in self.scenario and case.channel != "cash"
        block = chance * case.amount - (1 - chance) * 40
        if row.action == "review":
            caught = self._role(row.analyst).get("catch_rate", 1)
            return chance * case.amount * caught - 1 - 2 * (1 - chance)
        if row.action == "block":
            assert may_block and block > 0
            return block
        return may_block * max(block, 0) - 3 - 2 * (1 - chance)

    def _role(self, analyst):
        roles = {role["name"]: role for role in self.scenario["analysts"]}
        return roles[analyst.partition("-")[0]] if roles else {}

    @staticmethod
    def _arrival(case):
        return dt.datetime.fromisoformat(case.date)


def _utc(time):
    return (time if time.tzinfo else time.tz_localize("UTC")).to_pydatetime().astimezone(dt.UTC)
