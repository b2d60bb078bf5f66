"""What every command's result has in common."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from planner.commands.arguments import as_path
from planner.core.accounting import RowCount
from planner.core.cases import Cases
from planner.core.errors import quoted
from planner.core.scenario import Scenario
from planner.core.sources import PathSource
from planner.core.summary import IF_SET, Summary, summarised
from planner.core.version import FORMAT_VERSION, __version__
from planner.files.folder import SUMMARY, Content, write_folder
from planner.files.scenario_file import scenario_digests
from planner.report.figure import titled
from planner.report.html import notebook_html, report_html
from planner.report.page import Chart, Note, Page
from planner.report.words import accounted_for, count

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class LazyTable(cached_property[pd.DataFrame]):
    """Marks a table that is built when first asked for. A loop over plans may never ask."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result:
    """A command's answer. Its figures are typed fields, and its tables are DataFrames."""

    scenario: Scenario
    """With every override applied."""
    inputs: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each input, by its role."""
    rows: RowCount | None = field(default=None, metadata=IF_SET)
    """What became of each row that was read. None where the command read no cases."""
    skipped_lines: int = 0
    """Lines of its case files that lay outside their tables, such as a title or a footer."""
    warnings: Sequence[str] = ()
    """What a reader must know before relying on the figures."""
    seconds: Mapping[str, float] = field(default_factory=dict)
    """How long the solves, scans and fits took."""

    @property
    def command(self) -> str:
        """The name of the command that made it."""
        return self._package.rpartition(".")[2]

    @property
    def currency(self) -> str:
        """The unit of its money. Empty where the scenario names none."""
        return self.scenario.currency

    @property
    def placeholders_left(self) -> list[str]:
        """The settings that still hold a value which `init` made up."""
        return list(dict.fromkeys(path for each in self._scenarios() for path in each.placeholders))

    @cached_property
    def summary(self) -> Summary:
        """The figures as plain data, as in `summary.json`."""
        stamp = {"command": self.command, "format_version": FORMAT_VERSION, "version": __version__}
        return summarised(self) | {"placeholders_left": self.placeholders_left} | stamp

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """Each table, by the name of its attribute and of its CSV file."""
        return _Tables(self)

    @cached_property
    def page(self) -> Page:
        """What the terminal and the report show."""
        page: Page = import_module(f"{self._package}.page").page(self)
        notes = [Note(warning, warning=True) for warning in self.warnings]
        if self.rows is not None and self.rows.left_out:
            notes.append(Note(accounted_for(self.rows), brief=True))
        if self.skipped_lines:
            skipped = count(self.skipped_lines, "line")
            notes.append(Note(f"Skipped: {skipped} outside the table.", brief=True))
        return self._owning_up(replace(page, blocks=[*page.blocks, *notes]))

    def _owning_up(self, page: Page) -> Page:
        """Made-up costs give figures that look real, so the answer itself opens by saying so."""
        if not (left := self.placeholders_left):
            return page
        remedy = Note(
            f"Still made up: {', '.join(left)}. Put your own values in the scenario. Where one is "
            "right as it is, delete its line under `placeholders`.",
            warning=True,
        )
        blocks = [*page.blocks, remedy]
        if "labels.unknown" in left:
            words = " or ".join(map(quoted, self.scenario.labels.unknown))
            text = (
                f"Cases labelled {words} count as unknown. Move each word that is an outcome from "
                "labels.unknown to labels.negative or labels.positive."
            )
            blocks.insert(0, Note(text, warning=True))
        answer = f"Only a trial, with {count(len(left), 'placeholder')} left. {page.answer}"
        return replace(page, answer=answer, blocks=blocks)

    @cached_property
    def figures(self) -> dict[str, "Figure"]:
        """The report's charts, by name, as Plotly figures."""
        from plotly.graph_objects import Figure

        return {
            block.name: Figure(titled(block.figure, block.title))
            for block in (*self.page.blocks, *self.page.evidence())
            if isinstance(block, Chart)
        }

    def save(self, folder: PathSource, *, report: bool = True) -> None:
        """Write the summary, the tables and the report: all of them, or nothing.

        Args:
            folder: Where to write. An earlier result in it is replaced.
            report: Whether to write `report.html`.
        """
        path = as_path(folder, "folder")
        files: dict[str, Content] = {SUMMARY: self.summary}
        files |= {f"{name}.csv": table for name, table in self.tables.items()}
        if report:
            files["report.html"] = report_html(self.page, self._scenarios(), self.inputs)
        write_folder(path, files | self._attachments())

    def read_from(self, inputs: Mapping[str, str], *read: Cases, rows: RowCount | None) -> Self:
        """With what an auditor needs to repeat it, and what the files' readers had to say."""
        for scenario in self._scenarios():
            inputs = {**inputs, **scenario_digests(scenario)}
        warnings = (*(warning for cases in read for warning in cases.warnings), *self.warnings)
        return replace(
            self,
            inputs=inputs,
            rows=rows,
            skipped_lines=sum(cases.skipped_lines for cases in read),
            warnings=tuple(dict.fromkeys(warnings)),
        )

    def _scenarios(self) -> Sequence[Scenario]:
        """Those whose assumptions the report lists."""
        return [self.scenario]

    def _tables_lacking(self) -> Collection[str]:
        """The lazy tables that this result does not have."""
        return ()

    def _attachments(self) -> dict[str, Content]:
        """Further files to save."""
        return {}

    @property
    def _package(self) -> str:
        return type(self).__module__.rpartition(".")[0]

    # A result that also inherits a record of figures must not be compared by those alone.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getstate__(self) -> dict[str, Any]:
        """A page that has been shown holds closures, which do not pickle."""
        return {name: value for name, value in vars(self).items() if name != "page"}

    def __repr__(self) -> str:
        return f"<{self.page.title}: {self.page.answer} Tables: {', '.join(self.tables)}>"

    def _repr_html_(self) -> str:
        return notebook_html(self.page, list(self.tables))


class _Tables(Mapping[str, pd.DataFrame]):
    """A result's tables. Listing them builds none."""

    def __init__(self, result: Result) -> None:
        kind = type(result)
        lazy = [name for name in dir(kind) if isinstance(getattr(kind, name), LazyTable)]
        lazy = [name for name in lazy if name not in result._tables_lacking()]
        held = [each.name for each in fields(result) if each.metadata.get("table")]
        self._result = result
        self._names = [*lazy, *(name for name in held if getattr(result, name) is not None)]

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._names:
            raise KeyError(name)
        return getattr(self._result, name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
