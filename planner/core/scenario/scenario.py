"""The whole scenario: its sections, its overrides, and the formulas that it holds."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    BeforeValidator,
    Field,
    PrivateAttr,
    ValidationError,
    field_validator,
    model_validator,
)

from planner.core.cases import Column
from planner.core.errors import InputError, parameter, quoted, suggest
from planner.core.formula import Formula, Role, lookup_key
from planner.core.scenario import draft
from planner.core.scenario.classes import Classes, sum_of
from planner.core.scenario.conflicts import conflicts_in
from planner.core.scenario.experiment import Experiment
from planner.core.scenario.messages import ConflictError, explain, located
from planner.core.scenario.placeholders import still_in_place
from planner.core.scenario.sections import (
    CONDITIONS,
    MAX_RULES,
    Analyst,
    Assumption,
    Audit,
    Backlog,
    Bundle,
    CalibrationInputs,
    Capacity,
    Columns,
    Costs,
    Deadline,
    InputFormat,
    Labels,
    Rule,
    Section,
    Sweep,
)
from planner.core.scenario.values import (
    NO_SHARE,
    Amount,
    Condition,
    Flag,
    Lookups,
    Name,
    Number,
    Numbers,
    Rate,
    Text,
    Zone,
    plain_name,
    weekday,
)

_Assumption = Annotated[
    Assumption,
    BeforeValidator(
        lambda given: given if isinstance(given, Mapping | Assumption) else {"value": given},
        json_schema_input_type=Assumption | Number,
    ),
]
_Scalar = str | float | bool
_MadeUp = _Scalar | list[_Scalar] | dict[Text, _Scalar]


class Use(NamedTuple):
    """A formula at its place in a scenario."""

    path: str
    formula: Formula
    role: Role


@dataclass(frozen=True)
class Provenance:
    """Where a scenario was read from, which makes no difference to whether two are equal."""

    origins: Mapping[str, str] = field(default_factory=dict, compare=False)
    """From a dotted path to a place, such as "card.yaml, line 7"."""
    digests: Mapping[str, str] = field(default_factory=dict, compare=False)
    """From each file that was read to its SHA-256."""


class Scenario(Section):
    """What cases cost, who can review them, and the rules that a plan must keep."""

    name: Name = "scenario"
    """For reports and comparisons. By default, the file's name."""
    currency: Text = ""
    """The unit of every cost, such as USD."""
    columns: Columns = Columns.model_construct()
    """What the case file calls its standard columns."""
    timezone: Zone | None = None
    """The zone of the shifts, such as Europe/Paris. Times with an offset are converted to it."""
    labels: Labels = Labels.model_construct()
    """What the words of the label column mean, and when a case with no label is negative."""
    lower_is_riskier: Flag = False
    """True if a lower score is more suspicious, as with a credit score."""
    probability: Rate | None = None
    """Your statement that this formula is a calibrated probability that the case is positive."""
    calibration: CalibrationInputs = CalibrationInputs.model_construct()
    """What a calibration may use beside the score."""
    assumptions: dict[Name, _Assumption] = Field(default={})
    """Named numbers for formulas, each a bare number or a value with its provenance."""
    lookups: Lookups = Field(default={})
    """Named tables from a key to a number. A formula reads one as rate[currency]."""
    costs: Costs = Costs.model_construct()
    """What each outcome costs."""
    classes: Classes | None = None
    """Kinds of positive, by name, in place of probability, costs.miss and costs.effectiveness."""
    auto_block: Condition | None = None
    """True, or the cases that may be blocked without a review."""
    handling_minutes: Amount | None = None
    """How long a review takes at speed 1."""
    actual_minutes: Amount | None = None
    """How long a review really took at speed 1, for replays with a deadline. No policy sees it."""
    capacity: Capacity | None = None
    """What the whole team can do in a day."""
    analysts: tuple[Analyst, ...] = ()
    """Who reviews: a list, or the path of a CSV file or workbook with the same columns."""
    rules: tuple[Rule, ...] = ()
    """Demands on which cases are reviewed."""
    thresholds: Numbers | None = None
    """The cut-offs in use today, to compare against. By default 0.5, for scores in 0..1."""
    backlog: Backlog | None = None
    """Lets a case wait for a later day."""
    deadline: Deadline | None = None
    """Has each case decided as it arrives, and reviewed within a set time."""
    bundle: Bundle | None = None
    """Makes one work item of the cases that share a key."""
    audit: Audit | None = None
    """Reviews a random sample of the cases that would pass."""
    experiment: Experiment | None = None
    """Tests two policies on randomised days, or what a review stops by leaving some out."""
    sensitivity: dict[Text, Sweep] = Field(default={})
    """The sweeps that sensitivity runs by default: from a dotted path to its values."""
    input: InputFormat = InputFormat.model_construct()
    """Settles what a file leaves ambiguous."""
    placeholders: dict[Text, _MadeUp] = Field(default={})
    """From a dotted path to a value that init made up. Results say so while it is still there."""

    _provenance: Provenance = PrivateAttr(Provenance())

    @classmethod
    def from_data(
        cls,
        data: Mapping[str, Any],
        overrides: Mapping[str, Any],
        provenance: Provenance,
    ) -> Self:
        """Applies the overrides and checks the result, raising every problem at once."""
        data = draft.with_rule_names(data)
        problems: list[str] = []
        assumed = dict.fromkeys(map(plain_name, draft.names_in(data, "assumptions")))
        tables = draft.names_in(data, "lookups")
        for path, value in overrides.items():
            try:
                data = draft.with_rule_names(draft.with_override(data, str(path), value))
            except InputError as error:
                problems += error.problems
        origins = dict(provenance.origins)
        origins.update((path, origin) for path, origin in draft.walk(data) if origin)
        try:
            scenario = cls.model_validate(data)
        except ValidationError as error:
            problems += explain(error, cls, data, origins)
            raise InputError(*problems) from None
        for name in scenario.assumptions:
            if name not in assumed and not scenario._uses(name):
                problems.append(
                    f"{draft.override_origin(f'assumptions.{name}')}: no formula uses "
                    f"{quoted(name)}. {suggest(name, assumed)}"
                )
        problems += [
            f"{draft.override_origin(f'lookups.{name}')}: no formula uses {quoted(name)}. "
            f"{suggest(name, tables)}"
            for name in scenario.lookups
            if name not in map(plain_name, tables) and not scenario._looks_up(name)
        ]
        problems += [
            f"{located(f'sensitivity.{path}', origins)}: {NO_SHARE}"
            for path, sweep in (data.get("sensitivity") or {}).items()
            if "%" in str(sweep) and scenario._refuses_a_share(path)
        ]
        if problems:
            raise InputError(*problems)
        if scenario.placeholders:
            left = still_in_place(scenario.resolved(), overrides)
            scenario = scenario.model_copy(update={"placeholders": left})
        scenario._provenance = Provenance(origins, provenance.digests)
        return scenario

    @property
    def provenance(self) -> Provenance:
        return self._provenance

    @property
    def service_level(self) -> float | None:
        return None if self.deadline is None else self.deadline.service_level

    @property
    def escalates(self) -> bool:
        """Whether any analyst hands reviews on to another role."""
        return any(analyst.escalates for analyst in self.analysts)

    @property
    def class_names(self) -> tuple[str, ...]:
        """In the order in which arrays hold the classes. Empty without `classes`."""
        return tuple(self.classes or ())

    @property
    def has_costs(self) -> bool:
        """Whether it says what a missed positive costs."""
        return self.costs.miss is not None or self.classes is not None

    @property
    def stated_probability(self) -> Formula | None:
        """That a case is positive: `probability`, or the sum of those of the classes."""
        stated = [each.probability for each in (self.classes or {}).values() if each.probability]
        return sum_of(*stated) if stated else self.probability

    @property
    def label_words(self) -> Labels:
        """`labels`, with each class's name as a word for a positive."""
        positive = (*self.labels.positive, *self.class_names)
        return self.labels.model_copy(update={"positive": positive})

    def resolved(self) -> dict[str, Any]:
        """Plain JSON data, defaults included, that loads back to an equal scenario."""
        # A column that is named must be in the file, so naming the defaults would change things.
        columns = self.columns.model_dump(exclude_unset=True)
        unused = None if self.placeholders else {"placeholders"}
        data = self.model_dump(mode="json", exclude_none=True, exclude=unused)
        if self.classes:
            del data["costs"]["effectiveness"]  # Its default, which classes replace.
        return data | {"columns": columns}

    def override(self, overrides: Mapping[str, Any]) -> Self:
        """The scenario with each path set to its value.

        Args:
            overrides: From paths to values, as in `{"costs.miss": 500}`.
        """
        if not overrides:
            return self
        # Sweeps call this for every point, and a section left as it is needs no second check.
        touched = {"assumptions", *(str(path).partition(".")[0].strip() for path in overrides)}
        changing = {key: value for key, value in self.resolved().items() if key in touched}
        return self.from_data(dict(self) | changing, overrides, self._provenance)

    def number_at(self, path: str) -> float | None:
        """The number at a dotted path. None where it is unset, or is not simply a number."""
        data = self.resolved()
        keys = draft.split_path(path, data)
        if keys[0] == "assumptions" and len(keys) == 2:
            keys.append("value")
        if keys[0] != "lookups" and (day := weekday(keys[-1])):
            limit = draft.value_at(data, keys[:-1])
            value = limit.get(day, 0.0) if isinstance(limit, dict) else limit
        else:
            value = draft.value_at(data, keys)
        if value is None and keys[0] == "analysts" and keys[2:] == ["count"]:
            return 1.0 if keys[1] in draft.names_in(data, "analysts") else None
        if isinstance(value, str):
            return next((use.formula.constant for use in self.formulas() if use.path == path), None)
        return float(value) if type(value) in (int, float) else None

    def lookup(self, name: str) -> Mapping[str, float]:
        """The table that a formula names, in any letter case."""
        return self.lookups[draft.spelling_in(self.lookups, name)]

    def locate(self, path: str) -> str:
        """A path and where it was written, as in "costs.miss (card.yaml, line 7)"."""
        origin = self._provenance.origins.get(path)
        if origin == draft.override_origin(path):
            origin = parameter("overrides")
        return f"{path} ({origin})" if origin else path

    def formulas(self) -> Iterator[Use]:
        """Those that can be worked out when a case arrives."""
        return (use for use in self.all_formulas() if use.path != "actual_minutes")

    def all_formulas(self) -> Iterator[Use]:
        sections: dict[str, Section | None] = {"": self, "costs.": self.costs}
        sections |= {f"analysts.{analyst.name}.": analyst for analyst in self.analysts}
        sections |= {f"analysts.{each.name}.escalates.": each.escalates for each in self.analysts}
        sections |= {f"classes.{name}.": each for name, each in (self.classes or {}).items()}
        sections |= {f"rules.{rule.name}.": rule for rule in self.rules}
        sections |= {"backlog.": self.backlog, "deadline.": self.deadline}
        for prefix, section in sections.items():
            for key, value in section or ():
                if isinstance(value, Formula):
                    yield Use(prefix + key, value, "flag" if key in CONDITIONS else "number")

    def needs(self) -> dict[Column, str]:
        """Each case column that the scenario reads, and the first place that reads it."""
        needs: dict[Column, str] = {}
        for path, formula, role in self.formulas():
            for column in formula.columns(role, self.assumptions):
                needs.setdefault(column, self.locate(path))
        if self.bundle:
            needs.setdefault(Column(self.bundle.by, "key"), self.locate("bundle.by"))
        if by := self.calibration.by:
            needs.setdefault(Column(by, "text"), self.locate("calibration.by"))
        return needs

    def actual_columns(self) -> list[Column]:
        """The further columns that a replay by the clock reads from a history."""
        actual = self.deadline and self.actual_minutes
        return actual.columns("number", self.assumptions) if actual else []

    def _uses(self, name: str) -> bool:
        return any(name in use.formula.names for use in self.all_formulas())

    def _refuses_a_share(self, path: str) -> bool:
        """A sweep reads 80% as 0.8, and only the setting that it turns knows if that is right."""
        try:
            self.override({path: "100%"})
        except InputError as error:
            return NO_SHARE in str(error)
        return False

    def _looks_up(self, name: str) -> bool:
        used = (table for use in self.all_formulas() for table, _ in use.formula.lookups)
        return lookup_key(name) in map(lookup_key, used)

    @field_validator("auto_block")
    @classmethod
    def _false_is_none(cls, condition: Formula | None) -> Formula | None:
        return None if condition is None or condition.constant == 0 else condition

    @field_validator("capacity")
    @classmethod
    def _empty_is_none(cls, capacity: Capacity | None) -> Capacity | None:
        limited = capacity and (capacity.cases is not None or capacity.minutes is not None)
        return capacity if limited else None

    @field_validator("rules")
    @classmethod
    def _name_rules(cls, rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
        if len(rules) > MAX_RULES:
            raise InputError(f"There may be {MAX_RULES:,} at most. Join some with 'or'.")
        return tuple(
            rule if rule.name else rule.model_copy(update={"name": f"rule {number}"})
            for number, rule in enumerate(rules, 1)
        )

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if conflicts := conflicts_in(self):
            raise ConflictError(*conflicts)
        return self
