"""A day's problem in plain Python, from the cases and the scenario mapping alone.

It shares no code with the package. An *assignment* maps each reviewed id to an analyst's name.
"""

import datetime
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache, cached_property

import pytest

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


@cache
def compiled(formula):
    return compile(formula, "<formula>", "eval")


def holds(use, limit):
    return math.fsum(use) <= limit * (1 + 1e-12)


@dataclass
class Person:
    role: dict
    minutes: float
    cases: float


class Oracle:
    def __init__(self, cases, scenario, date=None, absent=()):
        self.scenario, self.absent = scenario, absent
        self.costs, self.rules = scenario["costs"], scenario.get("rules", [])
        rows = cases.to_dict("records")
        if date is not None and "date" in cases:
            rows = [row for row in rows if str(row["date"]) == date]
        date = date or (rows and rows[0].get("date"))
        self.date = date and datetime.date.fromisoformat(str(date))
        self.cases = dict(sorted((str(row["case_id"]), row) for row in rows))
        self.names = {"log1p": math.log1p} | {
            name: given["value"] if isinstance(given, dict) else given
            for name, given in scenario.get("assumptions", {}).items()
        }

    def value(self, formula, case):
        """Formulas read like Python, so Python is their reference."""
        if isinstance(formula, str):
            return eval(compiled(formula), self.names, self.cases[case])
        return formula

    def today(self, limit):
        if isinstance(limit, dict):
            return limit.get(WEEKDAYS[self.date.weekday()], 0)
        return math.inf if limit is None else limit

    @cached_property
    def people(self):
        """Those on shift."""
        people = {}
        for role in self.scenario.get("analysts") or [{"name": "team"}]:
            name = role["name"]
            names = [f"{name}-{k + 1}" for k in range(role["count"])] if "count" in role else [name]
            person = Person(role, self.today(role.get("minutes")), self.today(role.get("cases")))
            away = name in self.absent or str(self.date) in map(str, role.get("days_off", ()))
            if person.minutes and person.cases and not away:
                people |= {each: person for each in names if each not in self.absent}
        return people

    @cached_property
    def covered(self):
        """Each rule's cases."""
        return [
            {case for case in self.cases if self.value(rule.get("where", True), case)}
            for rule in self.rules
        ]

    @cached_property
    def demands(self):
        """Each rule's cases, with the fewest and the most reviews among them."""
        demands = []
        for rule, cases in zip(self.rules, self.covered, strict=True):
            fewest = len(cases) if rule.get("review") == "all" else rule.get("at_least", 0)
            most = 0 if rule.get("review") == "none" else rule.get("at_most", math.inf)
            demands.append((cases, min(fewest, len(cases)), most))
        return demands

    @cached_property
    def item_of(self):
        """The cases that are reviewed together with each case."""
        by = self.scenario.get("bundle", {}).get("by")
        apart = set().union(*(cases for cases, _, most in self.demands if most == 0))
        groups = defaultdict(list)
        for case, row in self.cases.items():
            groups[("key", row[by]) if by and row[by] and case not in apart else case].append(case)
        return {case: tuple(group) for group in groups.values() for case in group}

    @cached_property
    def items(self):
        return sorted(set(self.item_of.values()))

    def cost(self, case, action, analyst=None):
        """The expected cost, from the table of what an action costs if positive and negative."""
        role = self.people[analyst].role if analyst else {}
        terms = {"review": 0, "false_alarm": 0, "effectiveness": 1, "false_block": 0, **self.costs}
        miss, block = self.value(terms["miss"], case), self.value(terms["false_block"], case)
        if action == "review":
            review = self.value(role.get("review_cost", terms["review"]), case)
            stopped = self.value(terms["effectiveness"], case)
            stopped *= self.value(role.get("catch_rate", 1), case)
            harm = self.value(terms["false_alarm"], case)
            harm += self.value(role.get("false_block_rate", 0), case) * block
            if_positive, if_negative = review + miss * (1 - stopped), review + harm
        else:
            if_positive, if_negative = (miss, 0) if action == "pass" else (0, block)
        probability = self.value(self.scenario["probability"], case)
        return probability * if_positive + (1 - probability) * if_negative

    def saving(self, case, action, analyst=None):
        return self.cost(case, "pass") - self.cost(case, action, analyst)

    def unreviewed(self, case):
        allowed = self.value(self.scenario.get("auto_block", False), case)
        return "block" if allowed and self.saving(case, "block") > 0 else "pass"

    def gain(self, item, analyst):
        return sum(
            self.saving(case, "review", analyst) - self.saving(case, self.unreviewed(case))
            for case in item
        )

    def minutes(self, item, analyst):
        role = self.people[analyst].role
        formula = role.get("handling_minutes", self.scenario.get("handling_minutes", 0))
        *others, longest = sorted(self.value(formula, case) for case in item)
        share = self.scenario.get("bundle", {}).get("extra_minutes", 1)
        return (longest + share * sum(others)) / role.get("speed", 1)

    def able(self, item):
        """Those who handle every case of the item."""
        return [
            name
            for name, person in self.people.items()
            if all(self.value(person.role.get("handles", True), case) for case in item)
        ]

    def fits(self, assignment):
        """Whether no upper limit is broken. The assignment may still fall short of a rule."""
        times = defaultdict(list)
        for item in {self.item_of[case] for case in assignment}:
            analyst = assignment.get(item[0])
            if {assignment.get(case) for case in item} != {analyst}:
                return False
            if analyst not in self.able(item):
                return False
            times[analyst].append(self.minutes(item, analyst))
        reviews, team = Counter(assignment.values()), self.scenario.get("capacity", {})
        return (
            all(holds(times[name], person.minutes) for name, person in self.people.items())
            and all(reviews[name] <= person.cases for name, person in self.people.items())
            and holds([t for each in times.values() for t in each], self.today(team.get("minutes")))
            and len(assignment) <= self.today(team.get("cases"))
            and all(len(cases & assignment.keys()) <= most for cases, _, most in self.demands)
        )

    def shortfall(self, assignment):
        met = ((fewest, len(cases & assignment.keys())) for cases, fewest, _ in self.demands)
        return sum(max(0, fewest - reviews) for fewest, reviews in met)

    def action(self, case, assignment):
        return "review" if case in assignment else self.unreviewed(case)

    def total_saving(self, assignment):
        return math.fsum(
            self.saving(case, self.action(case, assignment), assignment.get(case))
            for case in self.cases
        )

    @cached_property
    def quotas(self):
        """The demands of every rule but `review: all`."""
        both = zip(self.rules, self.demands, strict=True)
        return [demand for rule, demand in both if rule.get("review") != "all"]

    def quota_shortfall(self, assignment):
        return sum(max(0, n - len(cases & assignment.keys())) for cases, n, _ in self.quotas)

    @cached_property
    def work_of(self):
        """The work of each item that `review: all` demands and that someone could take."""
        both = zip(self.rules, self.covered, strict=True)
        required = set().union(*(cases for rule, cases in both if rule.get("review") == "all"))
        limits = [self.scenario.get("capacity", {}), *(p.role for p in self.people.values())]
        timed = any(limit.get("minutes") is not None for limit in limits)

        def work(item):
            if not timed:
                return len(required.intersection(item))
            speeds = {name: self.people[name].role.get("speed", 1) for name in self.able(item)}
            least = min(self.minutes(item, name) * speed for name, speed in speeds.items())
            return max(1, round(600 * least))

        return {
            item: work(item)
            for item in self.items
            if required.intersection(item)
            and any(self.fits(dict.fromkeys(item, name)) for name in self.able(item))
        }

    def work(self, assignment):
        return sum(work for item, work in self.work_of.items() if item[0] in assignment)

    def enough(self, most, possible):
        """The work that a plan must do, given the most that any does and all that could be."""
        return most if most == possible else most * 99 / 100

    @cached_property
    def plans(self):
        """By brute force: every assignment that fits."""

        def extended(items, assignment):
            yield assignment
            for position, (item, analysts) in enumerate(items):
                for analyst in analysts:
                    if self.fits(larger := assignment | dict.fromkeys(item, analyst)):
                        yield from extended(items[position + 1 :], larger)

        return list(extended([(item, self.able(item)) for item in self.items], {}))

    def closest(self, plans, done=()):
        """Of all `plans`, those that do enough open work and then miss `at_least` by least."""
        works = [self.work(plan.keys() - done) for plan in plans]
        possible = self.work(set().union(*plans).difference(done))
        enough = self.enough(max(works), possible)
        plans = [plan for plan, work in zip(plans, works, strict=True) if work >= enough]
        least = min(map(self.quota_shortfall, plans))
        return [plan for plan in plans if self.quota_shortfall(plan) == least]

    def best(self):
        """The shortfall and the saving of the closest plan that saves most."""
        plan = max(self.closest(self.plans), key=self.total_saving)
        return self.shortfall(plan), self.total_saving(plan)

    def check(self, result):
        """Assert that a plan has every case once, keeps every limit, and saves what it states."""
        summary, decisions = result.summary, result.decisions.to_dict("records")
        assert sorted(row["case_id"] for row in decisions) == list(self.cases)
        assignment = assignment_of(result)
        assert self.fits(assignment)
        assert summary["shortfall"] == self.shortfall(assignment)
        assert summary["rules_met"] == (summary["shortfall"] == 0)
        assert (summary["cases"], summary["reviews"]) == (len(self.cases), len(assignment))
        queued = zip(result.queue["case_id"], result.queue["analyst"], strict=True)
        assert sorted(queued) == sorted(assignment.items())

        passing = math.fsum(self.cost(case, "pass") for case in self.cases)
        rounding = 1e-9 * passing + 1e-12
        for row in decisions:
            case = row["case_id"]
            assert row["action"] == self.action(case, assignment)
            saving = self.saving(case, row["action"], assignment.get(case))
            assert math.isclose(row["expected_saving"], saving, abs_tol=rounding)
        minutes = {row["case_id"]: row["minutes"] for row in decisions}
        for item in {self.item_of[case] for case in assignment}:
            stated = sum(minutes[case] for case in item)
            assert math.isclose(stated, self.minutes(item, assignment[item[0]]))
        saving = self.total_saving(assignment)
        assert summary["expected_saving"] == pytest.approx(saving, abs=rounding)
        assert summary["expected_cost"] == pytest.approx(passing - saving, abs=rounding)
        assert summary["saving_bound"] >= summary["expected_saving"]


def assignment_of(result):
    reviews = result.decisions.query("action == 'review'")
    return dict(zip(reviews["case_id"], reviews["analyst"], strict=True))
