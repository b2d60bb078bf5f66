"""Take the guides' pictures again: `python -m docs.take_pictures [GUIDE ...]`. It needs Chromium.

A picture's title names the report that it shows, which the guide's own examples write.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from docs.manual import PAGES, run_examples

PICTURE = re.compile(r'!\[.*?\]\((\S+) "(.+?)"\)')


def photograph(guide: Path, tab: Page) -> None:
    for picture, report in PICTURE.findall(guide.read_text(encoding="utf-8")):
        with tempfile.TemporaryDirectory() as folder:
            run_examples(guide, Path(folder))
            tab.goto(Path(folder, report).as_uri())
            if tab.locator(".plot").count():
                tab.wait_for_selector("body.drawn")
            tab.screenshot(path=guide.parent / picture)


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1100, "height": 900}, offline=True)
        for page in PAGES:
            if page.stem in (sys.argv[1:] or [page.stem]):
                photograph(page, tab)
