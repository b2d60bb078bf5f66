"""The API as an order system, an analyst and a lead meet it."""

import io

import numpy as np
import pandas as pd
import pytest

import planner
from tests.service.support import DAILY, LIVE, bearer, case, cases, client, logged

either = pytest.mark.parametrize("scenario", [DAILY, LIVE], ids=["daily", "deadline"])


@either
def test_a_case_from_arrival_to_label(start, scenario):
    service = start(scenario)
    api, ana, bo = client(service), bearer(service, "ana"), bearer(service, "BO")
    worth, cheap = api.post("/api/cases", json=[case("/1", 201, label=1), case(2, 1)]).json()
    due = "2027-01-11T10:00:00Z" if scenario is LIVE else "2027-01-12T00:00:00Z"
    assert (worth["action"], worth["priority"], worth["due"]) == ("review", 9.95, due)
    assert (cheap["action"], api.get("/api/cases/c2").json()["state"]) == ("pass", "passed")

    given = api.post("/api/next", headers=ana).json()
    assert (given["case_id"], given["amount"], given["state"]) == ("c/1", 201, "in_review")
    assert "label" not in given and api.post("/api/next", headers=ana).json() == given
    assert api.post("/api/next", headers=bo).status_code == 204
    assert api.get("/api/cases/c/1", headers=bo).status_code == 404

    def report(outcome, who):
        return api.post(
            "/api/cases/c/1/outcome", json={"outcome": outcome}, headers=who
        ).status_code

    assert report("positive", bo) == 403
    assert [report(each, ana) for each in ("positive", "positive", "negative")] == [200, 200, 409]
    assert api.get("/api/cases/c/1", headers=ana).json()["state"] == "done"

    labels = [{"case_id": "c2", "label": "yes"}, {"case_id": "c9", "label": 0}]
    assert "row 2" in api.post("/api/labels", json=labels).json()["detail"]
    assert api.post("/api/labels", json=labels[:1]).json() == {"changed": 1}
    page = api.get("/api/events?after=1&limit=4").json()
    assert [(each["seq"], each["event"]) for each in page] == [
        *[(2, "arrived"), (3, "arrived"), (4, "started"), (5, "finished")]
    ]
    history = pd.read_csv(io.BytesIO(api.get("/api/history").content))
    assert history[["case_id", "label"]].to_numpy().tolist() == [["c/1", 1], ["c2", 1]]
    assert 'planner_cases{state="done"} 1' in api.get("/metrics").text


@either
def test_all_or_none_and_each_once(start, clock, scenario):
    api = client(service := start(scenario))
    for fault, words in [
        ({"amount": "lots"}, "row 2, column 'amount'"),
        ({"amount": -5}, "row 2 (case 'c2')"),
        ({"score": None}, "row 2, column 'score'"),
        ({"case_id": "c1"}, "row 2, column 'case_id'"),
        ({"case_id": "c\0"}, "row 2, column 'case_id'"),
        ({"date": "soon"}, "row 2, column 'date'"),
    ]:
        refusal = api.post("/api/cases", json=[case(1), case(2) | fault])
        assert refusal.status_code == 422 and words in refusal.json()["detail"]
    assert logged(service, "arrived") == []

    first = api.post("/api/cases", json=[case(1)]).json()
    clock.wait(minutes=90)
    assert api.post("/api/cases", json=[case(1, "100.0"), case(2)]).json()[:1] == first
    assert api.post("/api/cases", json=[case(3), case(1, 101)]).status_code == 409
    assert logged(service, "arrived") == ["c1", "c2"]


@either
def test_a_skipped_or_abandoned_case_goes_to_someone_else(start, clock, scenario):
    service = start(scenario)
    service.intake(cases(100))
    service.reassign("c1", "ana", "lead")
    service.skip("c1", "ana")
    assert service.next("ana") is None
    assert start().next("bo").case_id == "c1"
    clock.wait(minutes=31)
    assert service.case("c1").state == "open" and logged(service, "lapsed") == ["c1"]
    with pytest.raises(planner.InputError, match="no longer"):
        service.outcome("c1", "bo", "negative")


@either
def test_cases_that_come_one_at_a_time_may_not_mix_currencies(start, scenario):
    service = start(scenario)
    service.intake([case(1, currency="EUR")])
    service.intake([case(2, currency="eur")])
    for server in service, start():
        with pytest.raises(planner.InputError, match="several currencies"):
            server.intake([case(3, 16_000, currency="JPY")])
    rates = {"lookups": {"rate": {"EUR": 1, "JPY": 0.005}}}
    converted = scenario | rates | {"costs": {"miss": "amount * rate[currency]", "review": 1}}
    service.change_scenario(converted, "lead", "We sell in Japan.")
    assert service.intake([case(3, 16_000, currency="JPY")])[0].priority == (40 - 1) / 10


def test_two_leads_do_not_overwrite_each_other(start):
    api = client(service := start(DAILY))
    kim, lee = bearer(service, "kim", "lead"), bearer(service, "lee", "lead")
    read = [api.get("/api/scenario", headers=who).json() for who in (kim, lee)]

    def put(who, review, **more):
        scenario = read[0]["scenario"] | {"costs": {"miss": "amount", "review": review}}
        change = {"scenario": scenario, "reason": "A new fee."} | more
        return api.put("/api/scenario", json=change, headers=who)

    assert put(kim, 2, reason=" ").status_code == 422
    assert put(kim, 2).json()["author"] == "kim"
    assert put(lee, 3).status_code == put(lee, 3, version=read[1]["version"]).status_code == 409
    assert put(lee, 3, version=2).status_code == 200
    assert [(each.number, each.author) for each in start().versions(2)] == [(3, "lee"), (2, "kim")]


def test_a_scenario_must_suit_the_open_cases_and_name_no_file(start, tmp_path):
    api = client(service := start(DAILY))
    service.intake(cases(100))
    (tmp_path / "other.yaml").write_text("currency: EUR")
    (tmp_path / "team.csv").write_text("name,minutes\nzed,10\n")
    for change, words in [
        ({"extends": str(tmp_path / "other.yaml")}, "names no file"),
        ({"analysts": str(tmp_path / "team.csv")}, "names no file"),
        ({"costs": {"miss": "price"}}, "no column 'price'"),
        ({"probability": None}, "needs probabilities"),
    ]:
        refusal = api.put("/api/scenario", json={"scenario": DAILY | change, "reason": "Why not."})
        assert refusal.status_code == 422 and words in refusal.json()["detail"]
    for overrides in {"analysts": str(tmp_path / "team.csv")}, {"extends": "other.yaml"}:
        refusal = api.post("/api/what-if", json={"overrides": overrides})
        assert refusal.status_code == 422 and "zed" not in refusal.text
    tried = api.post("/api/what-if", json={"overrides": {"costs.review": 20}}).json()
    assert (tried["expected_saving"], len(service.versions())) == (30, 1)


def test_open_cases_survive_a_change_of_kind(start, clock):
    service = start(DAILY)
    service.intake(cases(100, 200, 1))
    clock.wait(minutes=300)
    service.change_scenario(LIVE, "lead", "We now hold orders.")
    assert service.next("ana").due.isoformat() == "2027-01-11T15:00:00+00:00"
    service.change_scenario(DAILY | {"analysts": [{"name": "cy"}]}, "lead", "A new team.")
    assert [(each.case_id, each.analyst) for each in service.queue()] == [
        ("c2", "cy"),
        ("c1", "cy"),
    ]


@either
def test_a_refused_reassignment_changes_nothing(start, scenario):
    here, there = start(scenario), start()
    here.intake(cases(100))
    here.mark_absent("bo", True, "lead")
    here.next("ana")
    with pytest.raises(planner.InputError, match="bo cannot take"):
        here.reassign("c1", "bo", "lead")
    assert there.case("c1").analyst == here.case("c1").analyst == "ana"
    there.mark_absent("ana", True, "lead")
    assert here.case("c1").state == "open"


def test_a_label_outlasts_the_end_of_the_day(start, clock):
    service = start(DAILY)
    service.intake(cases(1))
    service.label([{"case_id": "c1", "label": 1}], "shop")
    clock.wait(days=1)
    assert service.history()["label"].tolist() == [1]


@either
def test_the_commands_read_the_downloaded_history(start, clock, tmp_path, scenario):
    service, random = start(scenario | {"timezone": "Asia/Tokyo"}), np.random.default_rng(0)
    scores = random.random((4, 30)).round(3)
    positive = random.random((4, 30)) < scores
    for day in range(4):
        rows = [case(f"{day}-{n}", score=score) for n, score in enumerate(scores[day].tolist())]
        service.intake(rows)
        labels = zip(rows, positive[day].tolist(), strict=True)
        service.label([{"case_id": row["case_id"], "label": of} for row, of in labels], "shop")
        clock.wait(days=1)
    (file := tmp_path / "history.csv").write_bytes(client(service).get("/api/history").content)
    in_use = service.scenario()
    (cutoff,) = planner.thresholds(file, in_use, at=[0.5]).at
    assert cutoff.tp == (positive & (scores >= 0.5)).sum()
    backtest = planner.backtest(file, in_use, start="2027-01-13")
    assert (backtest.test_positives, backtest.unknown_labels) == (positive[2:].sum(), 0)
    last_day = planner.plan(file, in_use, date="2027-01-14").decisions
    assert set(last_day["case_id"]) >= {row["case_id"] for row in rows}


def test_days_turn_and_leases_lapse_with_no_request(start, clock):
    service = start(DAILY)
    service.intake(cases(100))
    service.next("ana")
    clock.wait(days=1)
    service.upkeep.run()
    with service._store.reading() as tables:
        assert [each.event for each in tables.events(3, 10)] == ["lapsed", "day"]


def test_a_case_that_comes_too_late_is_told_so_unless_a_rule_requires_it(start, clock):
    rules = [{"where": "amount > 500", "review": "all"}]
    service = start(LIVE | {"rules": rules})
    dated = [(100, "07:00"), (100, "08:09"), (100, "08:10"), (900, "07:00"), (900, "08:09")]
    rows = [case(n, amount, date=f"2027-01-11T{at}:00Z") for n, (amount, at) in enumerate(dated)]
    answers = [service.intake([row])[0] for row in rows]
    assert [(each.action, each.reason) for each in answers[:2]] == [("pass", "too_late")] * 2
    assert answers[2].reason == "policy"  # Its ten minutes would just have fitted.
    assert [each.due.timestamp() - clock.now for each in answers[3:]] == [3600] * 2
    clock.wait(minutes=50)
    assert {service.next("ana").case_id, start().next("bo").case_id} == {"c3", "c4"}


def test_a_case_that_nobody_could_review_is_told_why(start):
    evening = {"name": "ana", "shift": "18:00-20:00", "handles": "amount > 9"}
    answers = start(LIVE | {"analysts": [evening]}).intake(cases(100, 9))
    assert [each.reason for each in answers] == ["unreachable", "no_analyst"]


def test_a_label_on_a_new_case_is_left_out_and_the_sender_is_told(start):
    api = client(service := start(DAILY))
    rows = [case(1, label=0, Outcome="negative"), case(2, label=None)]
    told, plain = api.post("/api/cases", json=rows).json()
    assert "'Outcome', 'label'" in told["warning"] and "/api/labels" in told["warning"]
    assert list(plain) == ["case_id", "action", "priority", "reason", "due"]
    assert service.history()["label"].isna().all()


def test_no_refusal_suggests_row_numbers_for_ids(start):
    api = client(start(DAILY))
    for rows in [{"score": 0.5, "amount": 1}], [case(1, case_id=None)], [case(1), case(1)]:
        detail = api.post("/api/cases", json=rows).json()["detail"]
        assert "'case_id'" in detail and "columns.id" not in detail


def test_results_and_today_count_the_same_cases_as_open(start):
    service = start(DAILY)
    service.intake(cases(100, 90, 80, 70, 1, 1))
    service.outcome(service.next("ana").case_id, "ana", "negative")
    assert service.results().still_open == service.today().open == 2
    service.change_scenario(DAILY | {"handling_minutes": 1}, "lead", "We are quicker.")
    assert service.results().still_open == service.today().open == 3


def test_a_labels_other_columns_are_left_out_and_the_sender_is_told(start):
    api = client(service := start(DAILY))
    service.intake(cases(100))
    label = {"case_id": "c1", "label": 1, "loss": 40, "note": None}
    assert api.post("/api/labels", json=[label]).json() == {"changed": 1}
    told = api.post("/api/labels", json=[label | {"lost": 50}]).json()
    assert told == {"changed": 0, "warning": "The labels are stored without 'lost'."}


def test_an_outcome_that_comes_after_the_deadline_is_refused_with_the_cause(start, clock):
    service = start(LIVE)
    service.intake(cases(100))
    clock.wait(minutes=45)
    assert service.next("ana").case_id == "c1"
    clock.wait(minutes=16)
    with pytest.raises(planner.InputError, match="expired before its review ended"):
        service.outcome("c1", "ana", "positive")


def test_refusals_speak_of_what_was_sent(start):
    api = client(start(LIVE))

    def refusal(path, body):
        return api.post(path, json=body).json()["detail"]

    for unfit in True, [1], {"id": 1}:
        assert "is no id" in refusal("/api/cases", [case(1, case_id=unfit)])
    assert "like 2027-01-31T17:30" in refusal("/api/cases", [case(1, date="2027-01-11")])
    assert "the scenario's `input.date" in refusal("/api/cases", [case(1, date="3/4/2026 10:00")])
    api.post("/api/cases", json=cases(100))
    unknown = refusal("/api/what-if", {"overrides": {"costs.miss": "fee"}})
    assert unknown.startswith("the stored history has no column 'fee'")
