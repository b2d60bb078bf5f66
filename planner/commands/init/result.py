"""What `init` drafts."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from planner.commands.result import Result
from planner.core.summary import keyed
from planner.files.folder import Content
from planner.files.scenario_file import DRAFT_FILE
from planner.report.page import Page


@dataclass(frozen=True)
class Placeholder:
    """A line of the draft that holds no estimate."""

    line: int
    """Counted from 1."""
    setting: str
    """The line as drafted."""
    needs: str = field(metadata=keyed("with"))
    """What to put there."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class InitResult(Result):
    """A first scenario for a case file."""

    draft: str
    """Commented YAML, which runs as written. It is saved as `scenario.yaml`."""
    roles: Mapping[str, str]
    """The column that was taken for each role, such as `score`."""
    unused_columns: Sequence[str]
    plan_with: str
    """The command that gives a first answer: a plan of the file's latest day, where one can be
    made."""
    placeholders: Sequence[Placeholder] = field(metadata=keyed("replace"))
    """The lines to replace before any saving is believed."""

    def kept_at(self, path: str) -> Self:
        """With a command that names the draft by this path."""
        if not path.isprintable():
            return self
        command = self.plan_with.replace(f" -s {DRAFT_FILE}", f" -s {shlex.quote(path)}")
        return replace(self, plan_with=command, draft=self.draft.replace(self.plan_with, command))

    def _owning_up(self, page: Page) -> Page:
        """Its own answer already counts the placeholders."""
        return page

    def _attachments(self) -> dict[str, Content]:
        return {DRAFT_FILE: self.draft}
