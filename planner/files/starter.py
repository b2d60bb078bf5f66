"""A first scenario for a case file, as commented YAML."""

import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import yaml

from planner.core.formula import quote_name
from planner.core.scenario import Scenario
from planner.files.tables import Table
from planner.files.yaml_text import NULLS

MARK = "REPLACE"

_TEMPLATE = """\
# A first scenario, drafted from the columns of your file. Save it as scenario.yaml, and it runs:
#
#   {command}
#
# Every line marked {mark} is a placeholder, not an estimate.
# Until you have replaced them all, the savings that a plan shows mean nothing.

name: {name}
currency: {currency}  # Such as USD. It is only printed.

columns:  # Check these. A label is the known outcome, and no plan ever sees it.
{columns}
{input}
# Plans multiply money by this, so it must be a real probability: of the cases at 0.2, one in five
# proves positive. Most scores are not, and then a plan can be worse than a plain threshold.
# Delete the line and give `--history FILE` with labelled earlier cases, or keep it only once
# `planner calibrate` has confirmed it.
probability: {probability}  # {mark}: {probability_doubt}

assumptions:  # Each may also have a range, a unit and an owner.
{assumptions}

costs:
  miss: {miss}  # {miss_note}
  review: 1  # {mark}: the extra cost of one more review, leaving out wages.
  false_alarm: 2  # {mark}: the further cost of holding up a good case.
  effectiveness: 1  # {mark}: the share of the loss that catching a case prevents.

handling_minutes: {minutes}

analysts:
  - name: analyst
    count: 2  # {mark}: how many people work this queue.
    minutes: 420  # {mark}: each one's minutes a day.

thresholds: [{threshold}]  # {mark}: the cut-off that you use today, to compare against.

# rules:  # Reviews that must be made, whatever they save.
#   - {{name: highest scores, where: score >= {threshold}, at_least: 10}}
"""


@dataclass(frozen=True)
class Starter:
    table: Table
    path: str | None
    """None for a DataFrame or standard input."""
    roles: Mapping[str, str]
    """From a role, such as "amount", to its column."""
    settings: Scenario
    """Gives the name, the currency and how to read the file."""

    def text(self) -> str:
        scores = self.table.numbers(self.roles["score"])
        low, high = float(np.nanmin(scores, initial=0)), float(np.nanmax(scores, initial=1))
        is_share = (low, high) == (0, 1)
        shifted = f"(score + {-low:.6g})" if low else "score"
        rescaled = f"clip({shifted} / {high - low:.6g}, 0, 1)"
        standard = {
            role: self.roles[role] for role, _ in self.settings.columns if role in self.roles
        }
        loss = self._unused_name("loss_per_case")
        miss = f"{self._quantity('amount')} + {loss}" if "amount" in self.roles else loss
        return _TEMPLATE.format(
            mark=MARK,
            command=self.command(),
            name=_scalar(self.settings.name),
            currency=_scalar(self.settings.currency),
            columns=_indented(standard),
            input=self._input(),
            probability="score" if is_share else rescaled,
            probability_doubt="nothing has checked this." if is_share else "only a rescaled score.",
            assumptions=self._loss(loss),
            miss=_scalar(miss),
            miss_note=self._note("amount", "The loss when a positive case is not stopped."),
            minutes=self._minutes(),
            threshold="0.5" if is_share else f"{np.quantile(scores, 0.9):.6g}",
        )

    def command(self) -> str:
        """How to plan the file's latest day."""
        file = shlex.quote(self.path) if self.path and self.path.isprintable() else "CASES"
        command = f"planner plan {file} -s scenario.yaml"
        if "date" not in self.roles:
            return command
        days = np.unique(self.table.dates(self.roles["date"]))
        return f"{command} --date {days[-1]}" if len(days) > 1 else command

    def _input(self) -> str:
        settings = self.settings.input.model_dump(exclude_none=True)
        return f"\ninput:\n{_indented(settings)}\n" if settings else ""

    def _loss(self, name: str) -> str:
        if "amount" in self.roles:
            value, meaning = 15, "what a missed case costs beyond its amount"
        else:
            value, meaning = 100, "what a missed case costs"
        return f"  {name}:\n    value: {value}  # {MARK}: {meaning}.\n    source: a placeholder"

    def _minutes(self) -> str:
        if "minutes" in self.roles:
            note = self._note("minutes", "Check that this is in minutes.")
            return f"{_scalar(self._quantity('minutes'))}  # {note}"
        return f"10  # {MARK}: how long a review takes. A formula will do."

    def _quantity(self, role: str) -> str:
        """A formula for a column that holds for every row, whatever its signs and blanks."""
        column = self.roles[role]
        values, name = self.table.numbers(column), quote_name(column)
        formula = f"abs({name})" if (values < 0).any() else name
        if not np.isnan(values).any():
            return formula
        return f"({np.nanmedian(np.abs(values)):.6g} if blank({name}) else {formula})"

    def _note(self, role: str, usual: str) -> str:
        has_blanks = role in self.roles and np.isnan(self.table.numbers(self.roles[role])).any()
        return f"{MARK}: the median stands in for a blank {role} cell." if has_blanks else usual

    def _unused_name(self, name: str) -> str:
        return self._unused_name(f"assumed_{name}") if self.table.find(name) else name


def placeholders(text: str) -> list[tuple[int, str, str]]:
    """Each marked line's number, its setting, and what to put there."""
    marked = re.compile(rf"\s*(\w+: .*?)  # {MARK}: (.*)")
    lines = enumerate(map(marked.fullmatch, text.split("\n")), 1)
    return [(number, match[1], match[2]) for number, match in lines if match]


def _indented(settings: Mapping[str, str]) -> str:
    return "\n".join(f"  {key}: {_scalar(value)}" for key, value in settings.items())


def _scalar(text: str) -> str:
    if re.fullmatch(r"[\w(]([\w ()+.-]*[\w)])?", text) and text not in NULLS:
        return text
    quoted = yaml.dump(text, default_style='"', allow_unicode=text.isprintable(), width=math.inf)
    return quoted.strip()
