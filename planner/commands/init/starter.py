"""A first scenario for a case file, as commented YAML."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from planner.commands.init.column_roles import Roles
from planner.commands.init.result import Placeholder
from planner.core.formula import quote_name
from planner.core.scenario import Scenario
from planner.files.currency_column import is_currency
from planner.files.date_columns import name_words
from planner.files.id_column import needs_numbers
from planner.files.labels import MOST_WORDS, proposed_labels, unread_words, usual_meaning
from planner.files.tables import Table
from planner.files.yaml_scalars import flow_list, scalar

MARK = "REPLACE"
_BY_VALUES = "CHECK: a guess from the column's values."

_HEADING = """\
# A first scenario, drafted from the columns of your file. Once it is saved, this runs:
#
#   {command}
#
# Every line marked {mark} is a placeholder, not an estimate. Until you have replaced them all,
# the figures mean nothing, and every result says so.

"""

_PLACEHOLDERS = """
# What was made up above. Each stops counting once you change its value there.
# Where one is right as it is, delete its line here.
placeholders:
"""

_TEMPLATE = """\
name: {name}
currency: {currency}  # Such as USD. It is only printed.

columns:  # Check these. A label is the known outcome, and no plan ever sees it.
{columns}
{unused}
{reading}
# Plans multiply money by a probability: of the cases at 0.2, one in five proves positive.
# Most scores are not one, and then a plan can be worse than a plain threshold. To learn it from
# labelled earlier cases, plan with `--history FILE`. `planner calibrate FILE` checks the score.
{probability}
assumptions:  # Each may also have a range, a unit and an owner.
{assumptions}
{lookups}
costs:
  miss: {miss}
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
#   - {{name: riskiest, where: score {beyond} {threshold}, at_least: 10}}
"""


@dataclass(frozen=True)
class StarterScenario:
    table: Table
    path: str | None
    """None for a DataFrame or standard input."""
    guess: Roles
    settings: Scenario
    """Gives the name, the currency and how to read the file."""

    @property
    def roles(self) -> Mapping[str, str]:
        return self.guess.columns

    @property
    def unused_columns(self) -> list[str]:
        return [name for name in self.table.cells.columns if name not in self.roles.values()]

    def text(self) -> str:
        scores = self.table.numbers(self.roles["score"]).round(9)
        is_share, falls = not ((scores < 0) | (scores > 1)).any(), self.settings.lower_is_riskier
        loss = self._unused_name("loss_per_case")
        return _TEMPLATE.format(
            mark=MARK,
            name=scalar(self.settings.name),
            currency=scalar(self.settings.currency),
            columns=self._columns(),
            unused=self._unused(),
            reading=self._labels() + self._input() + "\nlower_is_riskier: true\n" * falls,
            probability=self._probability() if is_share else "",
            assumptions=self._loss(loss),
            lookups=self._rates(),
            miss=self._miss(loss),
            minutes=self._minutes(),
            threshold="0.5" if is_share else f"{np.quantile(scores, 0.1 if falls else 0.9):.6g}",
            beyond="<=" if falls else ">=",
        )

    def _probability(self) -> str:
        """Where labels can settle it, it is not assumed."""
        line = f"probability: {'1 - score' if self.settings.lower_is_riskier else 'score'}"
        if "label" in self.roles and self.table.text(self.roles["label"]).ne("").any():
            return f"# {line}  # Only once `planner calibrate` has confirmed it.\n"
        return f"{line}  # {MARK}: nothing has checked this.\n"

    def _columns(self) -> str:
        doubts = dict.fromkeys(self.guess.by_values - {"id"}, _BY_VALUES)
        if needs_numbers(self.table, self.roles["id"]):
            doubts["id"] = "This numbers the rows. To carry cases over, they need their own ids."
        return "\n".join(
            _line(role, scalar(self.roles[role]))
            + (f"  # {doubts[role]}" if role in doubts else "")
            for role, _ in self.settings.columns
            if role in self.roles and (role != "time" or "date" in self.roles)
        )

    def _unused(self) -> str:
        listed = ", ".join(map(scalar, self.unused_columns)) or "none"
        lines = textwrap.wrap(
            f"Columns left unused: {listed}.", 98, break_long_words=False, break_on_hyphens=False
        )
        return "\n".join(f"# {line}" for line in lines)

    def _labels(self) -> str:
        given, label = self.settings.labels, self.roles.get("label")
        unread = unread_words(self.table.arrow_text(label), given) if label else []
        if len(unread) > MOST_WORDS:
            unread = []
        proposal = proposed_labels(unread, given)
        if all(map(usual_meaning, unread)):
            lines = [_line(key, flow_list(words)) for key, words in proposal.items() if words]
        else:
            marks = {"unknown": "move each word that is an outcome to positive or negative."}
            lines = [
                _line(key, flow_list(words), marks.get(key)) for key, words in proposal.items()
            ]
        return _section("labels", lines)

    def _input(self) -> str:
        given = self.settings.input.model_dump(exclude_defaults=True)
        lines = [
            _line(key, "true" if value is True else scalar(value)) for key, value in given.items()
        ]
        if "currency" in self.roles and not self._converts and "one_currency" not in given:
            lines.append(_line("one_currency", "true", "delete it unless all amounts are in one."))
        return _section("input", lines)

    @property
    def _converts(self) -> bool:
        """Amounts in several currencies need rates, unless a name like amount_usd says not."""
        if "currency" not in self.roles or self.settings.input.one_currency:
            return False
        return not any(map(is_currency, name_words(self.roles["amount"])))

    def _rates(self) -> str:
        if not self._converts:
            return ""
        keys = {text.casefold(): text for text in self.table.names(self.roles["currency"]).unique()}
        rates = ", ".join(f"{scalar(key)}: 1" for key in keys.values() if key)
        mark = "what one unit of each currency is worth in that of your costs."
        return _section("lookups", [_line(self._unused_name("rate"), f"{{{rates}}}", mark)])

    def _miss(self, loss: str) -> str:
        usual = "The loss when a positive case is not stopped."
        if "amount" not in self.roles:
            return f"{loss}  # {usual}"
        amount = self._quantity("amount")
        if self._converts:
            name = quote_name(self.roles["currency"])
            rate = f"{self._unused_name('rate')}[{name}]"
            has_blanks = self.table.text(self.roles["currency"]).eq("").any()
            amount += f" * (1 if {name} == '' else {rate})" if has_blanks else f" * {rate}"
        if "amount" in self.guess.by_values:
            usual = _BY_VALUES
        if others := ", ".join(map(scalar, self.guess.other_sums)):
            chosen = scalar(self.roles["amount"])
            note = f"{MARK}: check that {chosen} is what a missed case loses, and not {others}."
        else:
            note = self._note("amount", usual)
        return f"{scalar(f'{amount} + {loss}')}  # {note}"

    def _loss(self, name: str) -> str:
        if "amount" in self.roles:
            value, meaning = 15, "what a missed case costs beyond its amount"
        else:
            value, meaning = 100, "what a missed case costs"
        return f"  {name}:\n    value: {value}  # {MARK}: {meaning}."

    def _minutes(self) -> str:
        if "minutes" in self.roles:
            note = self._note("minutes", "Check that this is in minutes.")
            return f"{scalar(self._quantity('minutes'))}  # {note}"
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


def completed(body: str, origins: Mapping[str, str | None], command: str) -> str:
    """With its first command, and a record of its placeholders that outlasts the comments.

    `origins` gives the number of the line of `body` on which each dotted path is set.
    """
    paths = {line: path for path, line in reversed(list(origins.items()))}
    record = (
        _line(scalar(paths[str(each.line)]), each.setting.partition(": ")[2]) + "\n"
        for each in placeholders(body)
    )
    return _HEADING.format(command=command, mark=MARK) + body + _PLACEHOLDERS + "".join(record)


def placeholders(text: str) -> list[Placeholder]:
    marked = re.compile(rf"\s*(\w+: .*?)  # {MARK}: (.*)")
    lines = enumerate(map(marked.fullmatch, text.split("\n")), 1)
    return [Placeholder(number, match[1], match[2]) for number, match in lines if match]


def _line(key: str, value: str, mark: str | None = None) -> str:
    return f"  {key}: {value}" + (f"  # {MARK}: {mark}" if mark else "")


def _section(name: str, lines: list[str]) -> str:
    return "\n".join(["", f"{name}:", *lines, ""]) if lines else ""
