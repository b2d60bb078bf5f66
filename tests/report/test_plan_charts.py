import numpy as np
import pandas as pd
import pytest

import planner
from planner.report.html import report_html
from planner.report.page import Table

CASES = pd.DataFrame(
    {"case_id": list("abcd"), "score": [0.9, 0.8, 0.3, 0.1], "amount": [1000, 10, 900, 5]}
)
SCENARIO = {"probability": "score", "costs": {"miss": "amount"}, "capacity": {"cases": 2}}


def test_the_landscape_sets_reviews_against_the_threshold():
    figure = planner.plan(CASES, SCENARIO).figures["landscape"]
    assert {trace.name: (trace.x, trace.y) for trace in figure.data} == {
        "Reviewed, over the threshold": ((0.9,), (1000,)),
        "Over the threshold, not reviewed": ((0.8,), (10,)),
        "Reviewed, under the threshold": ((0.3,), (900,)),
        "Not reviewed": ((0.1,), (5,)),
    }
    assert [shape.x0 for shape in figure.layout.shapes] == [0.5]


@pytest.mark.parametrize(("probability", "marks"), [("score / 2", [0.4]), ("1 - score", [])])
def test_the_threshold_is_marked_where_it_falls_among_the_probabilities(probability, marks):
    figure = planner.plan(CASES, SCENARIO | {"probability": probability}).figures["landscape"]
    assert [shape.x0 for shape in figure.layout.shapes] == marks


def test_savings_and_load_are_those_worked_out_on_paper():
    figures = planner.plan(CASES, SCENARIO).figures
    savings = dict(zip(figures["savings"].data[0].y, figures["savings"].data[0].x, strict=True))
    assert savings["this plan"] == pytest.approx(900 + 270)
    assert savings["threshold 0.5"] == pytest.approx(900 + 8)
    assert [trace.x for trace in figures["load"].data] == [(2,), (2,)]


def test_the_queue_is_in_working_order():
    evidence = planner.plan(CASES, SCENARIO).page.evidence()
    [queue] = [block for block in evidence if isinstance(block, Table)]
    assert [row[:2] for row in queue.rows] == [("1", "a"), ("2", "c")]


def test_a_large_day_makes_a_small_report_that_holds_only_the_ids_it_shows():
    rng, size = np.random.default_rng(0), 50_000
    ids = [f"secret-{number}" for number in range(size)]
    cases = pd.DataFrame({"case_id": ids, "score": rng.random(size), "amount": rng.random(size)})
    result = planner.plan(cases, SCENARIO | {"capacity": {"cases": 20_000}})
    html = report_html(result.page, [planner.load_scenario(result.summary["scenario"])], {})
    assert "the first 100 of 20,000 reviews" in html
    assert html.count("secret-") == 100
    assert len(html.encode()) < 6_000_000


def test_with_limits_of_both_kinds_the_load_is_that_of_the_tighter():
    both = {"handling_minutes": 10, "capacity": {"cases": 5, "minutes": 400}}
    figure = planner.plan(CASES, SCENARIO | both).figures["load"]
    assert [trace.x for trace in figure.data] == [(4 / 5,), (1,)]


def test_the_queues_of_a_large_team_are_folded():
    cases = pd.DataFrame({"case_id": range(20), "score": 0.5, "amount": 10})
    team = {"capacity": None, "analysts": [{"name": "ana", "count": 20, "cases": 1}]}
    result = planner.plan(cases, SCENARIO | team)
    assert (
        report_html(result.page, [planner.load_scenario(result.summary["scenario"])], {}).count(
            "<summary>Queue of ana-"
        )
        == 20
    )


def test_a_queue_shows_its_bundles_and_which_member_is_only_taken_along():
    cases = CASES.assign(customer=["x", "y", "z", "x"])
    bundled = {"bundle": {"by": "customer"}, "capacity": {"cases": 3}}
    result = planner.plan(cases, SCENARIO | bundled | {"costs": {"miss": "amount", "review": 2}})
    expected = [
        ("a", "worth_reviewing", "x"),
        ("d", "with_bundle", "x"),
        ("c", "worth_reviewing", ""),
    ]
    queue = result.queue[["case_id", "reason", "in_bundle"]].fillna("")
    assert list(queue.itertuples(index=False, name=None)) == expected
    assert result.page.evidence()[-1].rows[1][1:] == ("d", "with bundle", "x", "10.0%", "-1.50")
