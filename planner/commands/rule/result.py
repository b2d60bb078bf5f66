"""What `rule` exports, and what it is expected to save."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from planner.commands.result import Result
from planner.core.summary import HIDDEN, TABLE
from planner.exported.definition import RULE_FILE
from planner.exported.rule import ExportedRule
from planner.files.folder import Content
from planner.replay.holdout import Split


@dataclass(frozen=True)
class Replayed:
    """What became of the test days, with held cases worked by priority."""

    expected_saving: float
    """In all, by the probabilities. `backtest` gives what the labels say."""
    held: int
    expired: int
    """Held, and not reviewed by the deadline or, with none, on the same day."""
    blocked: int
    """On arrival."""
    in_time: float | None
    """The share of held cases that were reviewed."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RuleResult(Result):
    """A rule for production, with its figures on days that it was not tuned on."""

    rule: ExportedRule = field(metadata=HIDDEN)
    """It is saved as `rule.json`."""
    sql: str = field(metadata=HIDDEN)
    """It is saved as `rule.sql`."""
    dialect: str
    split: Split | None
    """None for a history of one day, which is both tuned on and tested on."""
    probabilities: Literal["calibration", "scenario"]
    """Where they come from."""
    tested: Replayed
    """Under the rule."""
    banded: Replayed
    """Under the bands."""
    bands_give_up: float
    """The rule's expected saving, less that of the bands."""
    amount_column: str | None
    """What the bands call the amount. None where `costs.miss` reads no number."""
    not_kept: Sequence[str]
    """What the scenario asks for that a rule with no state cannot do."""
    bands: pd.DataFrame = field(metadata=TABLE)
    """Steps of score and amount, each with its action. A step has its `from` and not its `to`."""

    def _attachments(self) -> dict[str, Content]:
        return {RULE_FILE: self.rule.to_dict(), "rule.sql": self.sql}
