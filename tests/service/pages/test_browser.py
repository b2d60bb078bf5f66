"""The pages in Chromium, against one server. The tests follow one team through its first day."""

import re
import socket
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from planner.service.app import create_app, sign_in_link
from planner.service.service import Service
from tests.report.test_browser import CHROMIUM, FLAGS, illegible
from tests.service.support import Clock

MARKUP = "<img src=x onerror=alert(1)>"
EXPORT = f"ref,risk,value,{MARKUP}\n" + "".join(
    f"A{number}{MARKUP},0.5,{amount},{MARKUP}\n" for number, amount in enumerate([100, 80, 60, 40])
)
PHONE = {"width": 390, "height": 800}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on PATH."),
]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Set up in the browser, so that a review saves half its amount less 1, and three fit."""
    database, faults = f"sqlite:///{tmp_path_factory.mktemp('site')}/db", []
    with (
        closing(Service(database, Clock())) as service,
        socket.create_server(("127.0.0.1", 0)) as listener,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser,
    ):
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(create_app(service), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()

        def tab(link):
            page = browser.new_page(base_url=url, viewport=PHONE, timezone_id="Europe/Paris")
            page.on("console", lambda note: "Policy" in note.text and faults.append(note.text))
            page.on("pageerror", lambda error: faults.append(error))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
            page.goto(link)
            return page

        try:
            expect.set_options(timeout=30_000)
            lead = tab(sign_in_link(url, service.issue("link", MARKUP, "lead", "test")[1]))
            set_up(lead)
            yield SimpleNamespace(service=service, lead=lead, tab=tab, faults=faults)
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@pytest.fixture
def lead(site):
    yield site.lead
    assert site.faults == []


def set_up(page):
    export = {"name": "export.csv", "mimeType": "text/csv", "buffer": EXPORT.encode()}
    page.get_by_label("Your cases").set_input_files(export)
    typed = {"Loss per case": "0", "Cost of a false alarm": "0", "People": "1"}
    for label, text in typed.items():
        page.get_by_role("textbox", name=label).fill(text)
    page.get_by_label("Take it as it stands").check()
    page.get_by_role("textbox", name="Minutes a day").fill("half")
    page.get_by_role("button", name="Make the first plan").click()
    expect(page.locator("#costs .problem")).to_contain_text("“analyst, minutes a day”")
    page.get_by_role("textbox", name="Minutes a day").fill("30")
    check_layout(page)
    page.get_by_role("button", name="Make the first plan").click()
    page.wait_for_url("**/today*")


def check_layout(page):
    assert illegible(page, margin=33) == {}, page.url
    assert page.locator("main img").count() == 0


def test_set_up_ends_in_the_first_plan(site, lead):
    expect(lead.locator(".tiles .first dd")).to_have_text("117")
    assert site.service.scenario().timezone == "Europe/Paris"
    check_layout(lead)
    lead.get_by_role("link", name="A0<img").click()
    expect(lead.get_by_role("heading", level=1)).to_have_text(f"Case A0{MARKUP}")
    check_layout(lead)


def test_a_cost_and_a_threshold_are_tried_while_typing_and_then_applied(site, lead):
    lead.goto("/what-if")
    expect(lead.locator("#feasibility")).to_contain_text("Does not fit")
    lead.get_by_label("Cost of a review").fill("2 +")
    expect(lead.locator("#plan")).to_contain_class("stale")
    expect(lead.locator("[aria-invalid]")).to_have_value("2 +")
    lead.get_by_label("Cost of a review").fill("2")
    lead.get_by_role("textbox", name="Threshold").fill("0.6")
    expect(lead.locator(".headline")).to_contain_text("-3, from 117")
    expect(lead.locator("#feasibility .tag")).to_have_text("Fits")
    expect(lead.locator(".stale, .problem:visible, [aria-invalid]")).to_have_count(0)
    check_layout(lead)
    lead.get_by_label("Reason").fill(MARKUP)
    lead.keyboard.press("Enter")
    expect(lead.get_by_text("Version 2 is in use")).to_be_visible()
    assert site.service.scenario().number_at("costs.review") == 2
    check_layout(lead)


def test_a_rule_shows_only_the_fields_that_its_choices_call_for(lead):
    lead.goto("/what-if")
    lead.get_by_text("Add a rule").click()
    unasked = lead.get_by_role("textbox", name=re.compile("^(Value|At most|Deadline)"))
    expect(unasked).to_have_count(0)
    lead.get_by_role("combobox", name="For cases where").select_option("value")
    lead.get_by_role("textbox", name="Value").fill("80")
    lead.get_by_role("combobox", name=re.compile("^Review")).select_option("counted")
    lead.get_by_role("textbox", name="At most").fill("1")
    expect(lead.locator(".moves")).to_contain_text("1 case leaves the queue: A1")
    check_layout(lead)


def test_an_analyst_works_by_keyboard(site, lead):
    lead.goto("/access")
    lead.get_by_label("Name").fill("analyst-1")
    lead.get_by_role("button", name="Make a sign-in link").click()
    page = site.tab(lead.locator("#secret").input_value())
    check_layout(lead)
    expect(page.get_by_role("button", name="Start a case")).to_be_focused()
    for keys, heading in (["Enter"], "A0"), (["p"], "A1"), (["Control+e", "b", "n"], "Ready"):
        for key in keys:
            page.keyboard.press(key)
        expect(page.get_by_role("heading")).to_contain_text(heading)
        check_layout(page)
    outcomes = [site.service.case(f"A{number}{MARKUP}").outcome for number in range(3)]
    assert outcomes == ["positive", "negative", None]


def test_outcomes_are_uploaded_once_their_words_are_explained(site, lead):
    lead.goto("/today")
    proved = f"ref,result\nA0{MARKUP},fraud\nA1{MARKUP},{MARKUP}\n".encode()
    export = {"name": "proved.csv", "mimeType": "text/csv", "buffer": proved}
    lead.get_by_label("What proved true").set_input_files(export)
    expect(lead.get_by_label("“fraud” means")).to_have_value("positive")
    check_layout(lead)
    lead.get_by_label(f"“{MARKUP}” means").select_option("negative")
    lead.get_by_role("button", name="Upload outcomes").click()
    expect(lead.locator("p.done")).to_contain_text("2 new outcomes stored")
    assert site.service.history()["label"].tolist()[:2] == [1, 0]


@pytest.mark.parametrize(
    ("path", "heading"), [("/case?id=none", "Not found"), ("/reports/scores", "cannot be made yet")]
)
def test_a_page_with_nothing_to_show_says_why(lead, path, heading):
    lead.goto(path)
    expect(lead.get_by_role("heading", name=heading)).to_be_visible()
    check_layout(lead)


def test_today_says_when_it_is_out_of_date_and_recovers(lead):
    lead.clock.install()
    lead.goto("/today")
    lead.context.set_offline(True)
    lead.clock.run_for(5000)
    expect(lead.locator(".problem:visible")).to_contain_text("out of date")
    lead.context.set_offline(False)
    lead.clock.run_for(5000)
    expect(lead.locator(".stale, .problem:visible")).to_have_count(0)


def test_a_file_over_the_stated_limit_is_not_sent(lead, tmp_path):
    with (path := tmp_path / "large.csv").open("wb") as large:
        large.truncate(50_000_001)
    lead.goto("/today")
    lead.get_by_label("New cases").set_input_files(path)
    lead.get_by_role("button", name="Upload cases").click()
    expect(lead.locator(".problem:visible")).to_contain_text("over 50 MB")


@pytest.mark.parametrize("name", ["queue", "history"])
def test_a_download_is_saved_and_not_shown_as_a_page(lead, name):
    lead.goto("/today")
    with lead.expect_download() as download:
        lead.get_by_role("link", name=f"Download the {name}").click()
    assert f"A2{MARKUP}" in download.value.path().read_text(encoding="utf-8")


def test_a_report_draws_its_charts(lead):
    lead.goto("/reports/staffing")
    lead.wait_for_selector("body.drawn .plot svg")
    check_layout(lead)
