"""Random chains of plan, replan and carry, against books kept with plain sets."""

import datetime
import random
from collections import Counter

import pytest

import planner
from tests.small_days import PLAIN, listing

START = datetime.date(2027, 1, 11)
LARGE = 5000


class Chain:
    """Every day is a working day, so a case lasts `days` calendar days."""

    def __init__(self, seed, saved):
        self.random, self.saved = random.Random(seed), saved
        self.days = self.random.choice([None, 0, 1, 3])
        self.scenario = PLAIN | {
            "capacity": {"cases": 3},
            "rules": [{"name": "large", "where": f"amount > {LARGE}", "review": "all"}],
            "backlog": None if self.days is None else {"days": self.days},
        }
        self.date, self.amount = {}, {}
        self.seen, self.open, self.done = set(), set(), set()
        self.today = START

    def export(self, ahead):
        """New rows, of which some are late or dated ahead, and all, some or none of the old."""
        old = [each for each in self.date if ahead or self.date[each] <= self.today]
        rows = self.random.sample(old, self.random.choice([0, len(old) // 2, len(old)]))
        for shift in [0, *self.random.choices([0, 0, -1, -2, -365, ahead, 200 * ahead], k=5)]:
            rows.append(new := f"c{len(self.date)}")
            self.date[new] = self.today + datetime.timedelta(shift)
            self.amount[new] = self.random.choice([10, 200, 900, 9000])
        dates, amounts = ([of[each] for each in rows] for of in (self.date, self.amount))
        return set(rows), listing(rows, date=dates, score=0.5, amount=amounts)

    def later(self, ids):
        return {each for each in ids if self.date[each] > self.today}

    def too_old(self, ids):
        return {each for each in ids if (self.today - self.date[each]).days > (self.days or 0)}

    def required(self, ids):
        return {each for each in ids if self.amount[each] > LARGE}

    def finish_some(self):
        queued = sorted(self.queued)
        chosen = self.random.sample(queued, self.random.randint(0, len(queued)))
        self.done |= set(chosen)
        if len(chosen) == len(queued):
            return "all"
        outcomes = [1 if each in chosen else "pending" for each in queued]
        return self.random.choice([chosen, listing(queued, outcome=outcomes)])

    def plan(self):
        ids, rows = self.export(ahead=1)
        later, old = self.later(ids), self.too_old(ids)
        self.seen, self.open = ids - later, ids - later - old
        result = planner.plan(rows, self.scenario, date=self.today)
        reason = "earlier_day" if self.days is None else "expired"
        self.check(result, len(ids), {"later_day": later, reason: old})

    def replan(self):
        done, (ids, rows) = self.finish_some(), self.export(ahead=0)
        read, repeats = len(self.open) + len(ids), ids & self.seen
        self.open |= ids - repeats
        self.seen |= ids
        result = planner.replan(self.folder, done=done, cases=rows)
        self.check(result, read, {"already_seen": repeats})

    def carry(self):
        done = self.finish_some()
        self.today += datetime.timedelta(self.random.choice([1, 1, 3]))
        ids, rows = self.export(ahead=1)
        read, waiting = len(self.open) + len(ids), self.open - self.done
        left_out = {"done": self.open & self.done, "already_seen": ids & self.seen}
        if self.days is None:
            left_out["passed"] = gone = waiting - self.queued - self.required(waiting)
        else:
            left_out["expired"] = gone = self.too_old(waiting)
        left_out["later_day"] = self.later(ids)
        new = ids - self.seen - self.later(ids)
        self.seen, self.open = self.seen | new, (waiting - gone) | new
        result = planner.plan(rows, carry=self.folder, done=done, date=self.today)
        self.check(result, read, left_out)

    def check(self, result, read, left_out):
        summary = result.summary
        assert Counter(result.decisions["case_id"]) == Counter(self.open)
        assert summary["rows"] == {
            "read": read,
            "decided": len(self.open),
            "left_out": {reason: len(ids) for reason, ids in left_out.items() if ids},
        }
        owed = {
            reason: self.required(ids) - self.done
            for reason, ids in left_out.items()
            if reason != "already_seen" and self.required(ids) - self.done
        }
        assert {reason: set(ids) for reason, ids in summary["required_left_out"].items()} == owed
        warnings = [each for each in summary["warnings"] if each.startswith("Mandatory")]
        assert all(any(repr(min(ids)) in each for each in warnings) for ids in owed.values())
        self.queued, self.folder = set(result.queue["case_id"]), self.saved(result)
        assert not self.queued & self.done


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_every_case_is_taken_in_once_and_accounted_for(seed, saved):
    chain = Chain(seed, saved)
    chain.plan()
    for _ in range(5):
        chain.random.choice([chain.carry, chain.carry, chain.replan])()
