"""Reports as a browser shows them, opened from disk with the network off."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import planner
from tests.report.commands import COMMANDS, HISTORY, SCENARIO
from tests.report.gallery import MARKUP, gallery

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card, for the 3D surfaces.
    "--no-first-run",
]
MARKS = ".js-line, .js-fill, .point, .hm image, .gl-container canvas"
LEGIBILITY = Path(__file__).with_name("legibility.js").read_text(encoding="utf-8")
DESK, PHONE, A4 = 1280, 390, 672
"""In pixels. A4 is the width between the sheet's margins."""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on PATH."),
]


@pytest.fixture(scope="module")
def tab():
    """One tab, which compiles Plotly once, and the list of what has gone wrong in it."""
    faults = []
    # Not for the session: Playwright's event loop would still be running in other tests.
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser,
    ):
        page = browser.new_page(offline=True)
        page.set_default_timeout(120_000)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: is_local(request) or faults.append(request.url))
        yield page, faults


@pytest.fixture
def show(tab, tmp_path, tmp_path_factory):
    """Opens a result's report. An error, an alert or a request then fails the test."""
    page, faults = tab
    faults.clear()
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": DESK, "height": 900})

    def open_report(result):
        result.save(tmp_path / "run")
        report = (tmp_path / "run/report.html").read_text(encoding="utf-8")
        path = tmp_path_factory.getbasetemp() / "report.html"
        path.write_text(with_scripts_on_a_fixed_line(report), encoding="utf-8")
        page.goto(path.as_uri())
        if page.locator(".plot").count():
            page.wait_for_selector("body.drawn")
        return page

    yield open_report
    assert faults == []


def with_scripts_on_a_fixed_line(report):
    """Chromium keeps Plotly compiled only while it stays on the same line of the same file."""
    body, end, scripts = report.partition("</main>")
    return body + "\n" * (20_000 - body.count("\n")) + end + scripts


def is_local(request):
    is_report = request.is_navigation_request() and request.url.startswith("file:")
    return is_report or request.url.startswith(("data:", "blob:"))


def drawn(page):
    """The names of the charts in which something can be seen."""
    plots = page.locator(".plot").filter(has=page.locator(MARKS))
    return plots.evaluate_all("plots => plots.map(plot => plot.dataset.name)")


def plot(page, name):
    return page.locator(f".plot[data-name={name}]")


def chart_widths(page):
    return page.locator(".plot").evaluate_all("all => all.map(plot => plot.layout.width)")


def resize(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")


def illegible(page, margin=16):
    """Small, overlapping or cut text: on a desk, on a phone and on paper, in one loading."""
    resize(page, DESK)
    faults = {"desk": page.evaluate(LEGIBILITY)}
    resize(page, PHONE)
    assert set(chart_widths(page)) <= {PHONE - 2 * margin}
    faults["phone"] = page.evaluate(LEGIBILITY)
    page.emulate_media(media="print")
    resize(page, A4)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    faults["paper"] = page.evaluate(LEGIBILITY)
    page.emulate_media(media="screen")
    resize(page, PHONE)
    return {medium: found for medium, found in faults.items() if found}


def test_each_kind_of_illegible_text_is_noticed(tab):
    page, _ = tab
    page.goto("about:blank")
    page.set_content("""
        <main><svg class="plot" data-name="chart" width="200" height="90">
          <text y="20">one</text><text x="5" y="22">two</text><text x="190" y="50">three</text>
          <text y="160" transform="scale(0.5)">four</text></svg>
        <div class="scroll" aria-label="table" style="width: 9px; overflow: auto">five</div>
        <i class="field">six</i><i class="field" style="margin: -9px">seven</i></main>
    """)
    assert page.evaluate(LEGIBILITY) == [
        "small: four",
        "overlap: one and two, in chart",
        "cut off: three, in chart",
        "overlap: six and seven",
        "columns cut off: table",
    ]


def test_every_kind_of_chart_is_drawn_and_markup_stays_text(show):
    result = gallery(MARKUP)
    page = show(result)
    assert drawn(page) == list(result.figures)
    assert page.locator("h1").text_content() == MARKUP
    assert page.locator("td").first.text_content() == MARKUP
    assert page.locator("main b, main tspan[style*=bold]").count() == 0
    assert plot(page, "lines").locator(".legendtext").first.text_content() == MARKUP
    assert plot(page, "lines").locator(".xtitle").text_content() == f"{MARKUP} ({MARKUP})"
    assert plot(page, "lines").locator(".annotation-text").first.text_content() == MARKUP
    assert set(plot(page, "rows").locator(".ytick").all_text_contents()) == {"007", "1e3", MARKUP}
    plot(page, "scatter").evaluate(
        "plot => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: 2}])"
    )
    assert MARKUP in plot(page, "scatter").locator(".hovertext .nums").text_content()


@pytest.mark.parametrize("command", COMMANDS)
def test_each_report_opens_with_its_answer_and_draws_legible_charts(command, show, tmp_path):
    run, required = COMMANDS[command]
    result = run(tmp_path / "earlier")
    page = show(result)
    assert page.locator("h1").text_content() == result.page.answer.replace("`", "")
    assert drawn(page) == list(result.figures)
    assert required <= set(result.figures)
    assert page.locator("main b, main tspan[style*=bold]").count() == 0
    assert illegible(page) == {}


def test_the_slider_shows_what_counting_the_cases_gives(show):
    page = show(planner.thresholds(HISTORY, SCENARIO))
    slider, positive = page.locator(".slider"), HISTORY["label"] == 1
    scores = sorted(set(HISTORY["score"]))

    def cost(flagged):
        missed = HISTORY["amount"][positive & ~flagged] + 10
        return missed.sum() + 20 * flagged.sum() + 3 * (flagged & ~positive).sum()

    def readings():
        labels, values = (slider.locator(tag).all_text_contents() for tag in ("dt", "dd"))
        return dict(zip(labels, values, strict=True))

    assert readings()["Cost"] == f"{min(cost(HISTORY['score'] >= at) for at in scores):,} USD"
    for stop in ("0.3", "0.3001", "7", "-1", len(scores), 0, 30, 60):
        if isinstance(stop, int):
            slider.get_by_role("slider").fill(str(stop))
            flagged = HISTORY["score"] >= [*scores, 2][stop]
        else:
            slider.get_by_role("textbox").fill(stop)
            flagged = HISTORY["score"] >= float(stop)
        matrix = [
            (truth & side).sum() for truth in (positive, ~positive) for side in (flagged, ~flagged)
        ]
        cells = slider.locator("td.number").all_text_contents()
        assert [int(cell.split()[0]) for cell in cells] == matrix
        shown = readings()
        assert shown["Flagged"] == str(flagged.sum())
        assert shown["Cost"] == f"{cost(flagged):,} USD"
        minutes = 10 * (flagged | (HISTORY["amount"] > 490)).groupby(HISTORY["date"]).sum()
        assert float(shown["Minutes a day"]) == pytest.approx(minutes.mean(), abs=0.01)
        assert shown["Fits the team"] == ("Yes" if minutes.max() <= 80 else "No")
        assert shown["Busiest day"] == f"{minutes.idxmax()}: {minutes.max()} of 80 minutes"
        assert slider.locator("output").text_content() == ""
    threshold = float(slider.get_by_role("textbox").input_value())
    assert scores[59] < threshold <= scores[60]
    cursor = "plot => new Promise(requestAnimationFrame).then(() => plot.layout.shapes.at(-1).x0)"
    assert plot(page, "cost").evaluate(cursor) == threshold
    slider.get_by_role("textbox").fill("high")
    assert slider.locator("output").text_content().startswith("Type a number")
