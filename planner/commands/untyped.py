"""What every API function returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from planner.commands.arguments import as_path
from planner.core.findings import Findings
from planner.core.scenario import Scenario
from planner.core.summary import Summary
from planner.core.version import FORMAT_VERSION, __version__
from planner.files.folder import write_folder
from planner.files.scenario_file import scenario_digests
from planner.report.figure import titled
from planner.report.html import notebook_html, report_html
from planner.report.page import Chart, Page

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Attachments = Callable[[], Mapping[str, pd.DataFrame | dict[str, Any] | str | bytes]]


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A command's summary and tables. Each table is an attribute, named as its CSV file."""

    findings: Findings
    describe: Callable[[Findings], Page]
    attachments: Attachments = field(default=dict)
    """Further files to save, made only when they are saved."""

    @property
    def summary(self) -> Summary:
        return self.findings.summary

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        return self.findings.tables

    @cached_property
    def page(self) -> Page:
        return self.describe(self.findings)

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, by name."""
        from plotly.graph_objects import Figure

        return {
            block.name: Figure(titled(block.figure, block.title))
            for block in (*self.page.blocks, *self.page.evidence())
            if isinstance(block, Chart)
        }

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> None:
        """Write the summary, the tables and the report: all of them, or nothing."""
        folder = as_path(folder, "folder")
        tables = {f"{name}.csv": table for name, table in self.tables.items()}
        resolved = self.summary.get("scenarios") or {"": self.summary["scenario"]}
        scenarios = [Scenario.model_validate(each) for each in resolved.values()]
        html = report and report_html(self.page, scenarios, self.summary["inputs"])
        pages = {"report.html": html} if html else {}
        write_folder(
            folder, {"summary.json": self.summary, **tables, **pages, **self.attachments()}
        )

    def __getattr__(self, name: str) -> pd.DataFrame:
        # Unpickling looks up attributes before there are any findings.
        if name != "findings" and name in self.findings.tables:
            return self.findings.tables[name]
        raise AttributeError(f"This result has no attribute or table called {name!r}.")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<{self.page.title}: {self.page.answer} Tables: {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        return notebook_html(self.page, list(self.tables))


def stamped(
    findings: Findings, command: str, scenario: Scenario, inputs: Mapping[str, str]
) -> Findings:
    """Add what an auditor needs to repeat the run. `inputs` has the hash of each, by its role."""
    stamp = {
        "command": command,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "scenario": scenario.resolved(),
        "inputs": {**inputs, **scenario_digests(scenario)},
    }
    return Findings(findings.summary | stamp, findings.tables, findings.exhibits)
