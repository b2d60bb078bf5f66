"""Take the manual's pictures again: `python -m docs.take_pictures [PAGE ...]`. It needs Chromium.

A picture's title names what it shows: a report that the page's own examples write or, if it starts
with a slash, a page of the service's demo.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urljoin

from playwright.sync_api import FloatRect, Page, sync_playwright

from docs.manual import PAGES, run_examples

PICTURE = re.compile(r'!\[.*?\]\((\S+) "(.+?)"\)')
UNSETTLED = ".htmx-request, #feasibility:empty, #plan [hx-post]"
OPENING = "main > .blocks > *, figure, .slider"
WIDTH, TALLEST = 1100, 1400


@contextmanager
def demo(folder: str) -> Iterator[str]:
    """Its sign-in link."""
    command = [sys.executable, "-m", "planner", "serve", folder, "--demo", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line.split()[-1] for line in server.stdout or () if "/sign-in" in line)
        finally:
            server.terminate()


def photograph_service(path: str, tab: Page, picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, demo(folder) as link:
        tab.goto(link)
        tab.goto(urljoin(link, path))
        if path == "/what-if":
            tab.get_by_label("Cost of a review").fill("60")
            tab.wait_for_selector(".moves")
        tab.wait_for_selector(UNSETTLED, state="detached")
        tab.wait_for_timeout(1000)  # What was waiting fades back in.
        tab.screenshot(path=picture)
        tab.goto("about:blank")


def photograph_report(guide: Path, report: str, tab: Page, picture: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run_examples(guide, Path(folder))
        tab.goto(Path(folder, report).as_uri())
        if tab.locator(".plot").count():
            tab.wait_for_selector("body.drawn")
        # It ends between two blocks, and before the assumptions.
        ends = tab.locator(OPENING).evaluate_all(
            "all => all.map(e => e.getBoundingClientRect().bottom)"
        )
        height = max(end for end in ends if end <= TALLEST) + 18
        clip: FloatRect = {"x": 0, "y": 0, "width": WIDTH, "height": height}
        tab.screenshot(path=picture, full_page=True, clip=clip)


def photograph(guide: Path, tab: Page) -> None:
    for picture, shown in PICTURE.findall(guide.read_text(encoding="utf-8")):
        if shown.startswith("/"):
            photograph_service(shown, tab, guide.parent / picture)
        else:
            photograph_report(guide, shown, tab, guide.parent / picture)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": WIDTH, "height": 900})
        for page in PAGES:
            if page.stem in (sys.argv[1:] or [page.stem]):
                photograph(page, tab)
