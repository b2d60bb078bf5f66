"""The sections of a scenario. Each field's docstring is also its help in an editor."""

import codecs
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    field_validator,
    model_validator,
)

from planner.core.errors import InputError, quoted
from planner.core.formula import Formula
from planner.core.scenario.values import (
    Amount,
    Condition,
    Count,
    DailyLimit,
    Day,
    Days,
    Flag,
    Hours,
    Name,
    NonNegative,
    Number,
    Positive,
    Rate,
    Share,
    Text,
    Words,
)

CONDITIONS = ("auto_block", "handles", "where")
"""The keys whose formulas are true or false."""

MAX_PEOPLE = 1000
MAX_RULES = 1000
MAX_SWEEP_POINTS = 10_000
LONGEST_WAIT = 36_500

_LowerCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


def _is_a_wait(days: int) -> int:
    if days > LONGEST_WAIT:
        raise InputError(f"Give it in days, up to {LONGEST_WAIT:,}.")
    return days


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_unset(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        known = cls.__pydantic_fields__
        return {key: value for key, value in given.items() if value is not None or key not in known}


class Columns(Section):
    """What the case file calls its standard columns."""

    id: Name = "case_id"
    """Identifies a case."""
    score: Name = "score"
    """The model's score. Higher is more suspicious, unless lower_is_riskier."""
    label: Name = "label"
    """The outcome, where known. No formula may use it."""
    date: Name = "date"
    """The day on which a case arrived, or the day and the time."""
    time: Name | None = None
    """The time of day at which it arrived, where that is a column of its own."""
    label_date: Name = "label_date"
    """The day on which the label came to be known, if the file says. No formula may use it."""

    @property
    def names(self) -> list[str]:
        return [name for _, name in self if name is not None]


class Labels(Section):
    """The words of the label column, in any letter case, and how long a label can take."""

    positive: Words = ()
    """Words for a positive case, beside 1, yes and true."""
    negative: Words = ()
    """Words for a negative case, beside 0, no and false."""
    unknown: Words = ()
    """Words for a case whose outcome is not known, beside a blank."""
    mature_after: Annotated[Count, AfterValidator(_is_a_wait)] | None = None
    """Days after its date. With no positive label by then, a case is negative."""

    @model_validator(mode="after")
    def _one_meaning_each(self) -> Self:
        meanings: dict[str, str] = {}
        for meaning in ("positive", "negative", "unknown"):
            for word in getattr(self, meaning):
                if (first := meanings.setdefault(word.casefold(), meaning)) != meaning:
                    raise InputError(f"{quoted(word)} is both {first} and {meaning}. Keep one.")
        return self


class CalibrationInputs(Section):
    """What a calibration may use beside the score."""

    by: Name | None = None
    """A column, such as the model that gave the score. Each of its values gets its own curve."""
    uses: Words = ()
    """The further columns that your own calibrator is given."""


class Assumption(Section):
    """A named number that formulas use and finance can dispute."""

    value: Number
    """The number."""
    range: tuple[Number, Number] | None = None
    """The lowest and highest plausible values, for sensitivity."""
    unit: Text | None = None
    """What it is measured in."""
    source: Text | None = None
    """Where it comes from."""
    owner: Text | None = None
    """Who answers for it."""
    effective: Day | None = None
    """The date from which it holds."""
    causal: Flag = False
    """True if it says what a review or a block changes, which labels alone cannot confirm."""

    @field_validator("range")
    @classmethod
    def _ascends(cls, span: tuple[float, float] | None) -> tuple[float, float] | None:
        if span and span[0] > span[1]:
            raise InputError("Put the lower end first.")
        return span


class Costs(Section):
    """What each outcome costs, as a number or a formula."""

    miss: Amount | None = None
    """The loss when a positive case is not stopped."""
    review: Amount = Formula(0)
    """The extra cost of one more review. Wages that are paid anyway go in daily_cost."""
    false_alarm: Amount = Formula(0)
    """The further cost of reviewing a case that proves negative."""
    effectiveness: Rate = Formula(1)
    """The share of the loss that catching a case prevents."""
    false_block: Amount | None = None
    """The cost of blocking a negative case."""
    expiry: Amount | None = None
    """With a deadline, the cost of a held case that nobody reviews in time. By default, 0."""


class Capacity(Section):
    """What the whole team can do in a day."""

    cases: DailyLimit | None = None
    """Reviews a day: one number, or one for each weekday."""
    minutes: DailyLimit | None = None
    """Minutes a day: one number, or one for each weekday."""


class Escalation(Section):
    """The reviews that an analyst hands on to another role."""

    to: Name
    """The name of the role, among the analysts."""
    share: Rate
    """The share of their reviews that they hand on."""
    minutes: Amount
    """How long each one takes that role, whatever its speed."""


class Analyst(Section):
    """One person, or several who are alike."""

    name: Name
    """With a count, the people are name-1, name-2 and so on."""
    count: Count | None = None
    """How many such people there are, each with their own limits and queue."""
    minutes: DailyLimit | None = None
    """Minutes a day for each person: one number, or one for each weekday."""
    cases: DailyLimit | None = None
    """Reviews a day for each person: one number, or one for each weekday."""
    shift: Hours | None = None
    """When they are in, as in "08:00-12:00, 13:00-17:00": every day, or by weekday."""
    days_off: Days = ()
    """Dates on which they do not work."""
    daily_cost: NonNegative | None = None
    """What each person costs a day. It prices a larger team, and never changes a plan."""
    speed: Positive = 1.0
    """A review takes handling_minutes divided by this."""
    handles: Condition | None = None
    """The cases that they may review. By default, all."""
    catch_rate: Rate = Formula(1)
    """The share of positive cases that their review catches."""
    false_block_rate: Rate = Formula(0)
    """The share of negative cases that their review wrongly blocks."""
    handling_minutes: Amount | None = None
    """Replaces the top-level handling_minutes."""
    review_cost: Amount | None = None
    """Replaces costs.review."""
    escalates: Escalation | None = None
    """The reviews that they hand on. A plan keeps time free for those."""

    @property
    def names(self) -> tuple[str, ...]:
        """The people."""
        if self.count is None:
            return (self.name,)
        return tuple(f"{self.name}-{number}" for number in range(1, self.count + 1))


class Rule(Section):
    """A demand on how many of some cases are reviewed."""

    name: Name = ""
    """For messages, extends and overrides. By default, 'rule 1', 'rule 2' and so on."""
    where: Condition | None = None
    """The cases that it covers. By default, all."""
    review: Annotated[Literal["all", "none"], _LowerCase] | None = None
    """Review all of them, or none."""
    at_least: Count | None = None
    """Review this many a day, or all of them when fewer exist."""
    at_most: Count | None = None
    """Review no more than this many a day."""

    def for_sample(self, scale: float) -> Self:
        """The same demand on a sample in which each case stands for `scale` cases."""
        counts = {"at_least": self.at_least, "at_most": self.at_most}
        return self.model_copy(update={key: n and round(n / scale) for key, n in counts.items()})

    @model_validator(mode="after")
    def _makes_one_demand(self) -> Self:
        counted = self.at_least is not None or self.at_most is not None
        if counted == (self.review is not None):
            raise InputError("Give either review (all or none), or at_least, at_most or both.")
        if self.at_most is not None and (self.at_least or 0) > self.at_most:
            raise InputError(f"at_least, {self.at_least}, is above at_most, {self.at_most}.")
        return self


class Backlog(Section):
    """Lets a case wait for a later day."""

    days: Amount
    """A case stays open this many working days after its date."""
    decay: Rate = Formula(0)
    """The share of a review's benefit that is lost with each day of waiting."""


class Deadline(Section):
    """Has each case decided as it arrives, and reviewed within a set time."""

    minutes: Amount
    """A review must end this long after the case arrives."""
    service_level: Share | None = None
    """The share of held cases that must be reviewed in time."""


class Bundle(Section):
    """Makes one work item of the cases that share a key."""

    by: Name
    """The column that holds the key."""
    extra_minutes: Share = 1.0
    """Each case but the longest takes this share of its minutes."""


class Audit(Section):
    """Reviews a random sample of the cases that would pass."""

    share: Share
    """The share of capacity that goes to the sample."""
    seed: Count = 0
    """Fixes the draw, together with the date."""


class Sweep(Section):
    """Evenly spaced values, also written low:high:points or [low, high, points]."""

    low: Number
    """The first value."""
    high: Number
    """The last value."""
    points: Count
    """How many values."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, value: Any) -> Any:
        if isinstance(value, Mapping | Sweep):
            return value
        parts = value.split(":") if isinstance(value, str) else value
        if not isinstance(parts, list | tuple) or len(parts) != 3:
            raise InputError("Write low:high:points, such as 10:40:7.")
        return dict(zip(cls.model_fields, parts, strict=True))

    @model_validator(mode="after")
    def _spans(self) -> Self:
        if self.low > self.high:
            raise InputError("Put the lower end first.")
        if not (1 if self.low == self.high else 2) <= self.points <= MAX_SWEEP_POINTS:
            raise InputError(f"A sweep has from 2 to {MAX_SWEEP_POINTS:,} points.")
        return self


class InputFormat(Section):
    """Settles what a file leaves ambiguous."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark, which decides whether 1,234 is above a thousand."""
    date_order: Literal["day_first", "month_first", "year_first"] | None = None
    """Decides what 03/04/2027 means."""
    sheet: Name | None = None
    """The workbook sheet that holds the cases."""
    encoding: Name | None = None
    """The text encoding, such as cp1252."""
    one_currency: Flag = False
    """True if all amounts are in one currency, whatever a currency column says."""
    one_day: Flag = False
    """True if a file without `columns.date` is one day's cases, whatever dates it holds."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            "".encode(codecs.lookup(encoding or "utf-8").name)
        except (LookupError, ValueError):
            raise InputError("Name a text encoding, such as utf-8, utf-16 or cp1252.") from None
        return encoding
