"""The pages without a browser. With the small team, a review saves half its amount, less 1."""

import html
import io
import re
from contextlib import closing

import pandas as pd
import pytest
from fastapi.routing import iter_route_contexts

import planner
from planner.examples import CARD_HISTORY
from planner.files.scenario_file import load_scenario
from planner.service.errors import UnavailableError
from planner.service.service import Service
from tests.service.support import DAILY, LIVE, case, cases, client, work_all

TEAM = DAILY | {"thresholds": [0.5]}
COLUMNS = {"column.id": "ref", "column.score": "risk", "column.amount": "value"}


@pytest.fixture
def new(sqlite, clock):
    with closing(Service(sqlite, clock)) as service:
        yield service


@pytest.fixture
def service(new):
    new.change_scenario(TEAM, "kim", "To begin with.")
    new.intake(cases(100, 80, 60, 40))
    return new


@pytest.fixture
def lead(new):
    return browser(new, "kim", "lead")


def browser(service, name, role):
    made = client(service, None)
    made.headers["origin"] = "http://testserver"
    made.get("/sign-in", params={"code": service.issue("link", name, role, "kim")[1]})
    made.follow_redirects = True
    return made


def words(response, status=200):
    text = " ".join(html.unescape(re.sub("<.*?>", " ", response.text, flags=re.S)).split())
    assert response.status_code == status, text
    return text


def file(text):
    return {"file": ("export.csv", text.encode())}


def joining(names):
    return {"new-people.0.names": names, "new-people.0.minutes": "10"}


@pytest.mark.slow
def test_each_page_is_for_one_role_and_each_form_for_this_site(service):
    people = {role: browser(service, "ana", role) for role in ("lead", "analyst", "system")}
    routes = [
        (method, route.path.replace("{name}", "results"))
        for route in iter_route_contexts(people["lead"].app.routes)
        for method in route.methods or ()
        if ".pages." in route.endpoint.__module__ and route.path != "/"
    ]
    assert len(routes) > 20
    for method, path in routes:
        statuses = {role: each.request(method, path).status_code for role, each in people.items()}
        owner = "analyst" if path.startswith("/work") else "lead"
        assert {role for role in statuses if statuses[role] != 403} == {owner}, path
        if method == "POST":
            elsewhere = people[owner].post(path, headers={"origin": "http://other.test"})
            assert elsewhere.status_code == 403


def test_only_listed_files_are_served_and_pages_run_no_other_script(service, lead):
    assert lead.get("/static/report.css").headers["cache-control"] == "no-cache"
    assert lead.get("/static/blocks.html").status_code == 404
    for path in "/today", "/case?id=none":
        policy = lead.get(path).headers["content-security-policy"]
        assert "default-src 'none'; script-src 'self';" in policy and "unsafe" not in policy


def test_set_up_learns_from_earlier_days_only(new, lead):
    history = pd.read_csv(CARD_HISTORY).tail(3000)
    days = pd.to_datetime(history["date"]).dt.date
    history["label"] = history["label"].map({1: "fraud", 0: "let go"})
    form = {f"column.{role}": role for role in ("score", "date", "label", "amount")}
    form |= {"column.id": "case_id", "probability": "learn", "queue": "on", "base": 0}
    export = file(history.to_csv(index=False))
    asked = lead.post("/set-up/costs", data=form, files=export)
    assert 'name="labels.unknown" value="let go"' in asked.text
    form |= {"labels.negative": "let go", "labels.unknown": ""}
    page = lead.post("/set-up", data=form, files=export)
    assert f"{(days == days.max()).sum():,} cases taken in" in words(page)
    kept = pd.read_csv(io.BytesIO(new.history_file()[1]))
    pd.testing.assert_frame_equal(kept, history[days < days.max()].reset_index(drop=True))
    assert new.scenario().probability is None


def test_set_up_reads_a_european_export_and_the_figures_that_were_typed(new, lead):
    export = file("ref;risk;value\nA1;0,5;1.000,50\nA2;0,25;40,00\nA3;0,01;10,00\n")
    assert "has 3 cases" in words(lead.post("/set-up/columns", files=export))
    form = COLUMNS | {"probability": "stated", "queue": "on", "base": 0, "currency": "EUR"}
    form |= {"assumptions.loss_per_case": "0", "costs.false_alarm": "0"}
    form |= {
        "analysts.analyst.count": "0",
    } | joining("Zoë, Li")
    assert "Expected saving 508.25 EUR" in words(lead.post("/set-up", data=form, files=export))
    assert [load.analyst for load in new.today().loads if load.queued] == ["Zoë", "Li"]
    assert "changed by kim" in words(lead.post("/set-up", data=form, files=export), 409)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"column.score": ""}, "Choose a column for “Score”"),
        ({"column.score": "value", "column.amount": ""}, "probability"),
        ({"probability": ""}, "Say how likely"),
        ({"probability": "learn"}, "no earlier day"),
        ({"costs.review": ""}, "“Cost of a review” is empty"),
        ({"analysts.analyst.count": "2.5"}, "“analyst, people”"),
        ({"timezone": "Mars"}, "Mars"),
        ({"costs.miss": "valu"}, "valu"),
    ],
)
def test_a_set_up_that_is_refused_stores_nothing(new, lead, change, message):
    form = COLUMNS | {"probability": "stated", "queue": "on", "base": 0} | change
    page = lead.post("/set-up", data=form, files=file("ref,risk,value\nA1,0.5,100\n"))
    assert message in words(page, 422)
    assert new.scenario() is None


def test_made_up_settings_mark_every_result_until_they_are_changed_or_confirmed(new, lead):
    form = COLUMNS | {"probability": "stated", "queue": "on", "base": 0, "costs.review": "3"}
    today = words(lead.post("/set-up", data=form, files=file("ref,risk,value\nA1,0.5,100\n")))
    assert "Only a trial" in today and "Loss per case: 15" in today
    assert "analyst, people: 2" in today and "Cost of a review" not in today
    assert "a catch prevents: 100%" in today
    for page in lead.post("/what-if/plan", data={"base": 1}), lead.get("/reports/staffing"):
        assert "Only a trial" in words(page) and "confirm them on Today" in words(page)
    assert "Only a trial" not in words(lead.post("/today/confirm", data={"base": 1}))
    assert "Only a trial" not in words(lead.post("/what-if/plan", data={"base": 2}))
    assert "Loss per case: 15" in new.versions()[0].reason


def test_an_export_with_no_ids_gets_its_own_and_no_case_comes_twice(new, lead):
    morning = "date,risk,value,label\n" + "2027-01-11 08:00,0.5,100,\n" * 2
    form = {"column.score": "risk", "column.amount": "value", "column.date": "date"}
    form |= {"column.label": "label", "probability": "stated", "queue": "on", "base": 0}
    assert "2 cases taken in" in words(lead.post("/set-up", data=form, files=file(morning)))
    noon = morning + "2027-01-11 08:30,0.5,100,\n"
    assert "1 case taken in. 2 more had" in words(lead.post("/today/cases", files=file(noon)))
    assert len(new.history()) == 3
    proved = lead.post(
        "/today/labels", files=file(noon.replace("08:30,0.5,100,", "08:30,0.5,100,1"))
    )
    assert "1 new outcome stored" in words(proved)
    assert new.history()["label"].notna().tolist() == [False, False, True]


def test_equal_rows_of_two_files_with_no_dates_are_two_cases(new, lead):
    form = {"column.score": "risk", "probability": "stated", "queue": "on", "base": 0}
    lead.post("/set-up", data=form, files=file("risk,kind\n0.5,a\n0.6,a\n"))
    for _ in range(2):
        lead.post("/today/cases", files=file("risk,kind\n0.5,a\n0.7,a\n"))
    assert len(new.history()) == 4


def test_cases_that_are_past_their_deadline_are_not_passed_in_silence(new, lead):
    old = "ref,risk,value,date\nA1,0.5,100,2026-03-02 08:00\n"
    form = COLUMNS | {"column.date": "date", "probability": "stated", "queue": "on", "base": 0}
    form |= {"wait": "deadline", "deadline.minutes": "60"}
    assert "Type the “Hours”" in words(lead.post("/set-up", data=form, files=file(old)), 422)
    form |= {"analysts.analyst.shift": "00:00-24:00"}
    assert "Open 1" in words(lead.post("/set-up", data=form, files=file(old)))
    late = old.replace("A1", "A2")
    assert "none was taken in" in words(lead.post("/today/cases", files=file(late)), 422)
    assert "Open 2" in words(lead.post("/today/cases", data={"arrive_now": "on"}, files=file(late)))
    some = old.replace("A1", "A3") + "A4,0.5,100,2027-01-11 08:50\n"
    assert "1 of them came too late" in words(lead.post("/today/cases", files=file(some)))


def test_a_lead_has_the_chances_learnt_from_an_upload(service, lead):
    form = {"base": 1, "from": "upload"}
    assert "no earlier cases" in words(lead.post("/reports/scores", data={"base": 1}), 422)
    rows = (f"h{n},{0.2 if n % 2 else 0.5},100,{int(n % 10 == 0)}\n" for n in range(1000))
    export = file("case_id,score,amount,label\n" + "".join(rows))
    assert "Version 2 is in use" in words(lead.post("/reports/scores", data=form, files=export))
    [answer] = service.intake([case(9)])
    assert service.case(answer.case_id).probability == pytest.approx(0.2, abs=0.02)
    assert "`planner" not in words(lead.get("/reports/scores"))


def test_today_shows_the_plan_and_follows_absences_and_uploads(service, lead):
    assert "Expected saving 117 Open 3" in words(lead.get("/"))
    listed = re.findall(r"\bc\d", words(lead.get("/today?analyst=bo")))
    assert listed == [each.case_id for each in service.queue() if each.analyst == "bo"] != []
    absent = words(lead.post("/today/absent", data={"analyst": "ana", "absent": "yes"}))
    assert "Absent today" in absent
    assert "marked you absent" in words(browser(service, "ana", "analyst").post("/work/next"))
    added = lead.post("/today/cases", files=file("case_id,score,amount\n=c5,0.5,900\n"))
    assert "1 case taken in" in words(added)
    service.upkeep.run()
    assert lead.get("/today/queue.csv").text.splitlines()[1].startswith("'=c5,open,bo,")
    refused = lead.post("/today/cases", files=file("case_id,score,amount\nc6,0.5,much\n"))
    assert "export.csv, row 2" in words(refused, 422)
    labelled = lead.post("/today/labels", files=file("case_id,outcome\nc1,Positive\nc2,\nold,0\n"))
    assert "1 new outcome stored. Left out: 2 rows" in words(labelled)


def test_today_lists_everyones_next_case_first_with_what_is_at_stake(service, lead):
    service.change_scenario(TEAM | {"handling_minutes": 5}, "kim", "Quicker.")
    service.intake([case(number, amount=10 * number) for number in (5, 6)])
    service.upkeep.run()
    rows = re.findall(r"(c\d) Open (\w+) 50.0% (\d+)", words(lead.get("/today")))
    assert [analyst for _, analyst, _ in rows[:4]] == ["ana", "bo", "ana", "bo"]
    stakes = {case_id: int(amount) for case_id, _, amount in rows}
    assert stakes == {"c1": 100, "c2": 80, "c3": 60, "c4": 40, "c5": 50, "c6": 60}


def test_a_lead_reassigns_a_case_and_its_holder_is_told(service, lead):
    ana, held = browser(service, "ana", "analyst"), service.next("ana").case_id
    assert "Yours until" in words(ana.post("/work/keep", data={"case": held}))
    assert "In review bo" in words(lead.post("/case", data={"case": held, "analyst": "bo"}))
    assert "gone back" in words(ana.post("/work/keep", data={"case": held}), 409)
    late = ana.post("/work/outcome", data={"case": held, "outcome": "positive"})
    assert "Your answer was not saved" in words(late) and service.case(held).outcome is None
    assert service.holding("ana") is None
    service.mark_absent("ana", True, "kim")
    assert "A lead has marked you absent" in words(ana.get("/work"))


def test_outcomes_come_in_their_own_columns_and_words(service, lead):
    export = file("Order,Finding\nc1,Fraud\nc2,let go\nc3,FRAUD \nc4,open\n")
    assert "Choose the column" in words(lead.post("/today/labels", files=export), 422)
    form = {"column.id": "Order", "column.label": "Finding"}
    asked = lead.post("/today/labels/columns", data=form, files=export).text
    guesses = re.findall(r'name="means\.(.*?)".*?value="(\w*)" selected', asked, re.S)
    assert guesses == [("Fraud", "positive"), ("let go", ""), ("open", "unknown")]
    assert "what “Fraud” means" in words(lead.post("/today/labels", data=form, files=export), 422)
    form |= {f"means.{word}": guess or "negative" for word, guess in guesses}
    assert "3 new outcomes stored" in words(lead.post("/today/labels", data=form, files=export))
    assert service.history()["label"].fillna(-1).tolist() == [1, 0, 1, -1]


def test_outcomes_that_come_with_new_cases_are_said_to_be_left_out(service, lead):
    for case_id, label in ("c5", "1"), ("c6", ""):
        export = file(f"case_id,score,amount,label\n{case_id},0.5,9,{label}\n")
        page = words(lead.post("/today/cases", files=export))
        assert ("Their outcomes were left out" in page) == bool(label)


def test_an_analyst_keeps_their_case_when_others_join_and_is_told_on_leaving(service, lead):
    ana, held = browser(service, "ana", "analyst"), service.next("ana").case_id
    lead.post("/what-if", data={"base": 1, "analysts.ana.count": "3", "reason": "New hires."})
    assert len(service.today().loads) == 4 and f"Case {held}" in words(ana.get("/"))
    lead.post("/what-if", data={"base": 2, "analysts.ana.count": "0", "reason": "She has left."})
    assert "The team has no ana now" in words(ana.get("/"))


def test_a_case_under_a_deadline_shows_when_it_is_due(new, lead):
    new.change_scenario(LIVE, "kim", "By the clock.")
    new.intake([case(1)])
    assert "Due 10:00" in words(browser(new, "ana", "analyst").post("/work/next"))


def test_what_if_under_a_deadline_counts_only_the_reviews_that_fit_in_time(new, lead, clock):
    new.change_scenario(LIVE | {"analysts": [{"name": "ana"}]}, "kim", "By the clock.")
    new.intake(cases(*[100] * 6))
    clock.wait(minutes=20)
    new.next("ana")
    # From 09:20, reviews of ten minutes: four end by 10:00, and two by 09:40.
    assert "Review 4 of 6 cases" in words(lead.post("/what-if/plan", data={"base": 1}))
    sooner = lead.post("/what-if/plan", data={"base": 1, "deadline.minutes": "40 min"})
    assert "Expected saving 98 -98, from 196" in words(sooner)
    assert new.what_if_totals({"deadline.minutes": 40}, 0.01).reviews == 2
    assert "may expire unreviewed" in words(lead.get("/today"))


def test_today_names_a_rule_that_overloads_the_team(service, lead):
    service.change_scenario(TEAM | {"rules": [{"name": "all", "review": "all"}]}, "kim", "Audit.")
    assert "The rule “all” asks for 1 more review than" in words(lead.get("/today"))


def test_a_threshold_is_checked_against_those_who_are_in(service, lead):
    form = {"base": 1, "analysts.ana.minutes": "30"}
    assert "Fits" in words(lead.post("/what-if/feasibility", data=form))
    service.mark_absent("bo", True, "kim")
    assert "Does not fit" in words(lead.post("/what-if/feasibility", data=form))


def test_an_analyst_sees_what_is_at_stake_and_where_an_escalation_goes(service):
    page = words(browser(service, "ana", "analyst").post("/work/next"))
    amount = service.holding("ana").columns["amount"]
    assert f"lose {amount // 2} on average: a chance of 50.0% that {amount} is lost" in page
    assert "Escalate sends it to nobody" in page


def test_an_escalation_that_nobody_can_take_is_told_to_both_sides(service, lead):
    junior = {"name": "ana", "minutes": 20, "escalates": {"to": "bo", "share": 0, "minutes": 5}}
    team = TEAM | {"analysts": [junior, {"name": "bo", "minutes": 10}]}
    service.change_scenario(team, "kim", "A senior.")
    ana = browser(service, "ana", "analyst")
    assert "Escalate hands it to bo." in words(ana.post("/work/next"))
    service.mark_absent("bo", True, "kim")
    assert "to bo, who is not in today" in words(ana.get("/work"))
    service.outcome(service.holding("ana").case_id, "ana", "escalated")
    service.upkeep.run()
    assert "Nobody has time today for 1 escalated case" in words(lead.get("/today"))


def test_what_if_moves_the_queue_the_saving_and_feasibility(service, lead):
    costly = words(lead.post("/what-if/plan", data={"base": 1, "costs.review": "35"}))
    assert "Expected saving 20 -97, from 117" in costly and "1 case leaves the queue: c3" in costly
    assert "Over threshold 0.5" in costly.partition("Each analyst's day")[0]
    larger = {"base": 1} | joining("cy, J. di")
    assert "1 case joins the queue: c4" in words(lead.post("/what-if/plan", data=larger))
    assert "Does not fit" in words(lead.post("/what-if/feasibility", data={"base": 1}))
    assert "Fits" in words(lead.post("/what-if/feasibility", data=larger))
    assert len(service.versions()) == 1


def test_two_leads_do_not_overwrite_each_other_and_a_change_can_be_undone(service, lead):
    lee, change = browser(service, "lee", "lead"), {"base": 1, "costs.review": "3"}
    assert "needs a reason" in words(lee.post("/what-if", data=change), 422)
    assert "Cost of a review 1 → 3" in words(
        lee.post("/what-if", data=change | {"reason": "Fees."})
    )
    late = lead.post("/what-if", data={"base": 1, "costs.review": "1", "reason": "Mine."})
    assert "lee has changed the settings" in words(late, 409)
    words(lead.post("/changes", data={"base": 1, "version": 1, "reason": "No."}), 409)
    words(lead.post("/changes", data={"base": 2, "version": 1, "reason": "No."}))
    assert service.scenario() == load_scenario(TEAM)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["thresholds", "feasibility", "staffing", "backtest"])
def test_a_report_gives_the_commands_answer(new, lead, name):
    history = pd.read_csv(CARD_HISTORY).iloc[::40]
    new.change_scenario(TEAM, "kim", "A file.", history=("a.csv", history.to_csv().encode()))
    assert getattr(planner, name)(history, TEAM).page.answer in words(lead.get(f"/reports/{name}"))
    assert "No cases have been stored" in words(lead.get(f"/reports/{name}?source=stored"))


def test_a_change_is_tried_on_earlier_days_beside_the_settings_in_use(new, lead):
    history = pd.read_csv(CARD_HISTORY).iloc[::40]
    new.change_scenario(TEAM, "kim", "A file.", history=("a.csv", history.to_csv().encode()))
    form = {"base": 1, "report": "feasibility", "thresholds": "0.01"}
    page = words(lead.post("/what-if/earlier", data=form))
    for label, threshold in ("With the settings in use", 0.5), ("With your changes", 0.01):
        result = planner.feasibility(history, TEAM, threshold=threshold)
        assert f"{label} {result.page.answer}" in page


def test_results_are_of_the_work_that_was_done(service, lead):
    work_all(service, "ana", "positive")
    assert service.results().page.answer in words(lead.get("/reports/results"))
    saved = lead.get("/reports/results?save=1")
    assert "attachment" in saved.headers["content-disposition"] and "SHA-256" in saved.text


def test_a_token_is_shown_once_and_can_be_revoked(service, lead):
    page = lead.post("/access", data={"name": "shop", "role": "system", "kind": "token"})
    token = re.search('id="secret".*?value="(.*?)"', page.text)[1]
    assert token not in lead.get("/access").text
    lead.post("/access/revoke", data={"id": service.access.identify("token", token).id})
    assert client(service, token).get("/api/events").status_code == 401


def test_a_database_that_is_away_and_a_planning_error_are_explained(service, lead, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("The solver broke.")

    monkeypatch.setattr("planner.service.desks.day_plan.Snapshot.plan", fail)
    service.change_scenario(TEAM | {"handling_minutes": 5}, "kim", "Quicker.")
    assert "Cases are being kept, but cannot be planned" in words(lead.get("/today"))

    def away(*_):
        raise UnavailableError("The database is away.")

    monkeypatch.setattr(service, "today", away)
    assert "The database is away. Try again" in words(lead.get("/today"), 503)


def test_chances_are_learnt_from_stored_cases_whose_exports_have_decimal_commas(new, lead):
    new.change_scenario(TEAM | {"input": {"decimal": ","}}, "kim", "To begin with.")
    rows = (f"h{n};0,{125 if n % 2 else 625};1,125;{int(n % 10 == 0)}\n" for n in range(400))
    export = file("case_id;score;amount;label\n" + "".join(rows))
    for path in "/today/cases", "/today/labels":
        words(lead.post(path, files=export))
    words(lead.post("/reports/scores", data={"base": 1, "from": "stored"}))
    assert set(new.read_upload(*new.history_file()).numbers("amount")) == {1.125}
    lead.post("/today/cases", files=file("case_id;score;amount\nnew;0,625;100\n"))
    assert new.case("new").probability == pytest.approx(0.2, abs=0.03)
