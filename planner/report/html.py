"""A page as HTML: one self-contained report, or a short view for a notebook."""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from planner.core.scenario import Scenario
from planner.core.version import __version__
from planner.report import columns, words
from planner.report.assumptions import assumptions
from planner.report.glossary import glossary
from planner.report.page import Chart, Page, joined

if TYPE_CHECKING:
    from jinja2 import Environment

MOST_ROWS = 200
"""A longer table is cut, and says so."""
_CODE = re.compile(r"(?<![^\s(])`([^`]+)`(?![\w`])")


def report_html(page: Page, scenarios: Sequence[Scenario], inputs: Mapping[str, str]) -> str:
    evidence = page.evidence()
    drawn = any(isinstance(block, Chart) for block in (*page.blocks, *evidence))
    scripts = [_plotly(), _asset("report.js")] if drawn else []
    template = environment().get_template("report.html")
    return template.render(
        page=page,
        evidence=evidence,
        scenarios=[each.name for each in scenarios],
        assumed=assumptions(scenarios),
        inputs=inputs,
        version=__version__,
        style=_asset("report.css"),
        scripts=scripts,
        policy=_content_policy(scripts),
    )


def notebook_html(page: Page, tables: Sequence[str]) -> str:
    """What the terminal shows. Charts would add five megabytes to the notebook for each result."""
    figures = [block.name for block in page.evidence() if isinstance(block, Chart)]
    template = environment().get_template("notebook.html")
    return template.render(page=page, tables=tables, figures=figures)


def _content_policy(scripts: Sequence[str]) -> str:
    """Tells the browser to fetch nothing, and to run no script but these."""
    digests = (base64.b64encode(hashlib.sha256(script.encode()).digest()) for script in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests) or "'none'"
    return (
        f"default-src 'none'; script-src {allowed}; style-src 'unsafe-inline'; "
        "img-src data: blob:; base-uri 'none'; form-action 'none'"
    )


@cache
def environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(_asset),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"allow_nan": False, "separators": (",", ":")}
    environment.filters |= {"kind": lambda block: type(block).__name__, "number": words.number}
    environment.filters |= {"split_at_code": _CODE.split, "joined": joined}
    environment.globals |= {"most_rows": MOST_ROWS, "columns": columns, "glossary": glossary}
    return environment


def _asset(name: str) -> str:
    return (files("planner.report") / "templates" / name).read_text(encoding="utf-8")


def _plotly() -> str:
    from plotly.offline import get_plotlyjs

    # A browser hashes a script after it has made its line ends uniform.
    return get_plotlyjs().replace("\r\n", "\n")


def without_code(text: str) -> str:
    """For a place that cannot set a name as code."""
    return _CODE.sub(r"“\1”", text)
