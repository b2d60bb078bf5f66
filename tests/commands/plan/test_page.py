"""What the page of a plan says where rules are not met."""

import pandas as pd

import planner
from planner.report.page import Facts, Note, Table

COSTS = {"probability": "score", "costs": {"miss": "amount"}}


def test_many_unmet_rules_make_one_warning_and_a_table_of_them_all():
    groups = [group for group in range(1, 7) for _ in range(group)]
    cases = pd.DataFrame({"case_id": range(21), "score": 0.5, "amount": groups})
    rules = [{"name": f"g{n}", "where": f"amount == {n}", "at_least": n} for n in range(1, 7)]
    page = planner.plan(cases, COSTS | {"capacity": {"cases": 6}, "rules": rules}).page
    # The six reviews go to the dearest group, and leave 5 + 4 + 3 + 2 + 1.
    [warning] = [each.text for each in page.brief if isinstance(each, Note) and each.warning]
    assert warning.startswith("5 rules are short by 15 reviews in all.")
    assert [f"g{n}" in warning for n in range(1, 6)] == [False, False, True, True, True]
    [table] = [each for each in page.blocks if isinstance(each, Table) and "Short" in each.headers]
    assert table.rows == [(f"g{n}", str(n), str(n)) for n in range(5, 0, -1)]
    assert table not in page.brief


def test_a_simple_rule_that_saves_more_but_misses_a_rule_is_named_with_its_figure():
    # Only case 0 meets both rules in the one review. Case 1 saves 500 where it saves 9.
    cases = pd.DataFrame({"case_id": range(3), "score": [0.9, 0.5, 0.1], "amount": [10, 1000, 5]})
    rules = [
        {"name": "likely", "where": "score > 0.2", "at_least": 1},
        {"name": "small", "where": "amount < 100", "at_least": 1},
    ]
    result = planner.plan(cases, COSTS | {"capacity": {"cases": 1}, "rules": rules})
    facts = dict(next(each for each in result.page.brief if isinstance(each, Facts)).items)
    richest, closest = facts["Over the best simple rule"].split("; ")
    assert richest.startswith("-491")
    assert richest.endswith("which saves most but is further from the rules")
    assert closest.startswith("0")
    assert result.versus[result.best_baseline].shortfall == 0
