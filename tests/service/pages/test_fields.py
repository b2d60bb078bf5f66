"""A scenario's form, read as a browser would send it."""

import random
from html.parser import HTMLParser

import pandas as pd
import pytest

import planner
from planner.core.errors import InputError
from planner.examples import SCENARIOS
from planner.files.scenario_file import load_scenario
from planner.service.pages.fields import Fields
from planner.service.pages.fields.names import changes_between, in_form_words
from planner.service.pages.responses import render
from tests.service.support import DAILY

WORKING_WEEK = dict.fromkeys(["mon", "tue", "wed", "thu", "fri"], "09:00-17:00")
AWKWARD = DAILY | {
    "deadline": {"minutes": "30 if amount > 100\nelse 60", "service_level": 0.935},
    "analysts": [
        {"name": "J. <b>", "shift": WORKING_WEEK, "handles": "amount>5 or score>0.1"},
        {"name": "bo", "minutes": {"mon": 20, "fri": 5}, "catch_rate": "min(1, score * 2)"},
        {"name": "cy", "count": 2, "cases": 3, "handles": False, "days_off": ["2027-01-12"]},
    ],
    "rules": [
        {"name": "a.b", "where": "kind in ['a, b', 'c']", "at_most": 4},
        {"where": 'amount>=1e3 and `the kind`=="o\'k"', "review": "all"},
        {"at_least": 1},
    ],
}


class Sent(HTMLParser):
    def __init__(self, scenario):
        super().__init__()
        self.fields = {}
        page = render("what_if.html", None, base=1, fields=Fields(scenario), typed={})
        self.feed(page.body.decode())

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "select":
            self._select = given["name"]
        elif tag == "option" and ("selected" in given or self._select not in self.fields):
            self.fields[self._select] = given["value"]
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.fields[given["name"]] = given.get("value", "on")


def edited(scenario, typed):
    scenario = load_scenario(scenario)
    sent = Sent(scenario).fields
    assert typed.keys() <= sent.keys()
    return scenario.override(Fields(scenario).overrides(sent | typed))


def clause(prefix, column, sign, value):
    return {f"{prefix}.column": column, f"{prefix}.sign": sign, f"{prefix}.value": value}


@pytest.mark.parametrize("given", [AWKWARD, *sorted(SCENARIOS.glob("*.yaml"))])
def test_an_edit_changes_nothing_else(given):
    scenario = load_scenario(given)
    assert Fields(scenario).overrides(Sent(scenario).fields) == {}
    assert edited(given, {"costs.review": "77"}) == scenario.override({"costs.review": 77})


def test_formulas_survive_an_edit_of_their_own_role_or_rule():
    typed = {"analysts.J. <b>.speed": "2", "analysts.bo.minutes.tue": "7", "rules.a.b.at_most": "9"}
    assert edited(AWKWARD, typed) == load_scenario(AWKWARD, typed)


def test_the_forms_say_what_a_file_would():
    typed = {"wait": "deadline", "deadline.minutes": "2 hours", "deadline.service_level": "95%"}
    typed |= {"timezone": "Asia/Tokyo", "analysts.ana.minutes": "", "analysts.ana.shift": "9-17"}
    typed |= {"analysts.ana.works.sat": "", "analysts.ana.works.sun": "", "analysts.bo.count": "0"}
    typed |= {"new-people.1.names": "Li", "new-people.1.cases": "4", "new-people.1.speed": "2"}
    typed |= {"analysts.ana.shift.fri": "9-12", "new-people.1.days_off": "2027-12-24, 2027-12-31"}
    typed |= clause("new-people.1.handles.0", "kind", "in", "card, wire")
    typed |= clause("new-people.1.handles.1", "amount", "<", "500")
    typed |= clause("new-rule.0.where.0", "amount", ">=", "$900") | {"new-rule.0.review": "all"}
    typed |= {"new-rule.1.name": "cap", "new-rule.1.review": "counted", "new-rule.1.at_most": "8"}
    li = {"name": "Li", "cases": 4, "speed": 2, "days_off": ["2027-12-24", "2027-12-31"]}
    written = DAILY | {
        "timezone": "Asia/Tokyo",
        "deadline": {"minutes": 120, "service_level": 0.95},
        "analysts": [
            {"name": "ana", "shift": WORKING_WEEK | {"fri": "9-12", "sat": "off", "sun": "off"}},
            li | {"handles": "kind in ['card', 'wire'] and amount < 500"},
        ],
        "rules": [{"where": "amount >= 900", "review": "all"}, {"name": "cap", "at_most": 8}],
    }
    assert edited(DAILY, typed) == load_scenario(written)
    listed = changes_between(load_scenario(DAILY), load_scenario(written))
    assert ("ana, hours", "-", "09:00-17:00 Mon to Thu, 09:00-12:00 Fri") in listed
    assert ("bo", "people 1; minutes a day 10", "-") in listed

    typed = {
        "labels.mature_after": "60",
        "wait": "backlog",
        "backlog.days": "2",
        "rules.cap.remove": "on",
    }
    typed |= {"rules.rule 1.review": "counted", "rules.rule 1.at_least": "3"}
    rules = [{"where": "amount >= 900", "at_least": 3}]
    later = (
        written
        | {"labels": {"mature_after": 60}}
        | {"deadline": None, "backlog": {"days": 2}, "rules": rules}
    )
    assert edited(written, typed) == load_scenario(later)


@pytest.mark.parametrize("typed", ["$1,000", "1000 €", "£ 1,000.00", "1.000,00 EUR", "1 000"])
def test_money_may_have_its_sign(typed):
    assert edited(DAILY, {"costs.review": typed}).number_at("costs.review") == 1000


@pytest.mark.parametrize(
    "typed", ["1h30", "1,5 hours", "1 hour 30 minutes", "5400 s", "90 min", "90,0"]
)
def test_a_time_may_have_its_units(typed):
    assert edited(DAILY, {"handling_minutes": typed}).number_at("handling_minutes") == 90


def test_taking_everyone_away_leaves_no_capacity_and_not_an_unlimited_one():
    nobody = edited(DAILY, {"analysts.ana.count": "0", "analysts.bo.count": "0"})
    cases = pd.DataFrame({"case_id": ["a"], "score": 0.5, "amount": 100})
    assert planner.plan(cases, nobody).reviews == 0


def test_a_typed_value_matches_itself_and_nothing_else():
    draw = random.Random(0)
    pieces = ["' or true or '", "`", "\\", " and ", "amount", "(", "é", "#", "1", "=="]
    texts = sorted({"x" + "".join(draw.choices(pieces, k=3)) + "x" for _ in range(8)})
    cases = pd.DataFrame({"case_id": texts, "the kind": texts, "score": 0, "amount": 1})
    for text in texts:
        typed = clause("new-rule.0.where.0", "the kind", "==", text) | {"new-rule.0.review": "all"}
        scenario = load_scenario(DAILY)
        ruled = scenario.override(Fields(scenario).overrides(typed))
        assert planner.plan(cases, ruled).queue["case_id"].tolist() == [text]


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"wait": "deadline"}, "“Deadline in minutes” is empty"),
        ({"analysts.ana.minutes": ""}, "minutes a day or the hours of ana"),
        ({"new-people.0.names": "ANA", "new-people.0.minutes": "5"}, "already has 'ANA'"),
        ({"new-people.0.minutes": "5"}, "Type the names"),
        ({"new-people.0.names": "cy"}, "hours of cy"),
        ({"analysts.bo.shift.sat": "9-12"}, "usual hours of bo"),
        (
            {
                "analysts.bo.shift": "9-17",
                "analysts.bo.works.sat": "",
                "analysts.bo.shift.sat": "9-12",
            },
            "Tick Sat",
        ),
        ({"new-rule.0.name": "big"}, "under “Review”"),
        ({"new-rule.0.review": "counted"}, "Give the rule a number"),
        (clause("analysts.bo.handles.0", "amount", ">", "1 or true"), "needs a number"),
        (clause("analysts.bo.handles.0", "amount", "> 0 or", "1"), "no such choice"),
        (clause("analysts.bo.handles.0", "a` or `b", ">", "1"), "Rename it"),
        (clause("analysts.bo.handles.0", "kind", "==", "a'\"b"), "both kinds"),
        ({"costs.review": "1,000"}, "read in two ways"),
        ({"costs.review": "1.000 €"}, "read in two ways"),
        ({"handling_minutes": "1,500 s"}, "read in two ways"),
        ({"timezone": "Paris"}, r"or UTC\.$"),
    ],
)
def test_a_form_that_is_half_filled_in_is_refused(typed, message):
    with pytest.raises(InputError, match=message):
        edited(DAILY, typed)


def test_a_message_names_fields_but_leaves_what_was_typed():
    said = in_form_words("It needs handling_minutes. There is no column 'costs.miss'.")
    assert said == "It needs “Minutes for one review”. There is no column 'costs.miss'."
