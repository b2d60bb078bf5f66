"""Reports as a browser shows them, opened from disk with the network off."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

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

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on PATH.")


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright's event loop would still be running in other tests.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a result's report. An error, an alert or a request then fails the test."""
    page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True)
    report = tmp_path / "run" / "report.html"
    faults = []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    local = (report.as_uri(), "data:", "blob:")
    page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))

    def open_report(result):
        result.save(report.parent)
        page.goto(report.as_uri())
        if page.locator(".plot").count():
            page.wait_for_selector("body.drawn")
        return page

    yield open_report
    page.close()
    assert faults == []


def drawn(page):
    """The names of the charts in which something can be seen."""
    plots = page.locator(".plot").filter(has=page.locator(MARKS))
    return plots.evaluate_all("plots => plots.map(plot => plot.dataset.name)")


def plot(page, name):
    return page.locator(f".plot[data-name={name}]")


def chart_widths(page):
    return page.locator(".plot").evaluate_all("all => all.map(plot => plot.layout.width)")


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
