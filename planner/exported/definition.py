"""All that a rule knows, and its form in `rule.json`."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, ValidationError

from planner.calibration import Calibrator
from planner.core.errors import InputError
from planner.core.scenario import Scenario
from planner.core.times import HOURS_IN_A_WEEK
from planner.core.timetable import Timetable
from planner.core.version import __version__
from planner.files.scenario_file import load_scenario
from planner.live.price_rule import PriceRule
from planner.live.stream import counted_rules

RULE_FILE = "rule.json"
RULE_FORMAT = 1
"""Raise it when an older version would decide otherwise from a new file."""

_Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Hourly = Annotated[
    list[_Price | None], Field(min_length=HOURS_IN_A_WEEK, max_length=HOURS_IN_A_WEEK)
]


class _Stored(BaseModel):
    columns: dict[str, str]
    date_columns: list[str]
    per_minute: dict[str, _Hourly]
    """By a role of each kind of analyst. Null where they cannot reach a case in time."""
    per_review: Annotated[list[_Price], Field(min_length=7, max_length=7)]
    surcharges: dict[str, _Price]
    """By the name of a rule."""
    penalty: _Price
    calibration: dict[str, Any] | None
    scenario: dict[str, Any]


@dataclass(frozen=True)
class Definition:
    scenario: Scenario
    calibrator: Calibrator | None
    """None where the scenario states the probability."""
    prices: PriceRule
    columns: Mapping[str, str]
    """From the scenario's name for each column that the history had to the history's spelling."""
    date_columns: frozenset[str]
    """The names of those that held dates, where a formula leaves that open."""

    def to_dict(self) -> dict[str, Any]:
        prices, scenario = self.prices, self.scenario
        hourly = ([each if each < math.inf else None for each in of] for of in prices.per_minute)
        rules = (rule.name for rule in counted_rules(scenario))
        stored = _Stored(
            columns=dict(self.columns),
            date_columns=sorted(self.date_columns),
            per_minute=dict(zip(_kinds(scenario), hourly, strict=True)),
            per_review=list(prices.per_review),
            surcharges=dict(zip(rules, prices.surcharges, strict=True)),
            penalty=prices.penalty,
            calibration=self.calibrator.to_dict() if self.calibrator else None,
            scenario=scenario.resolved(),
        )
        return {"format_version": RULE_FORMAT, "version": __version__, **stored.model_dump()}

    @classmethod
    def from_json(cls, text: bytes, source: str) -> Self:
        try:
            data = json.loads(text)
            if (version := data["format_version"]) > RULE_FORMAT:
                raise InputError(
                    f"{source} has format {version}, and queue-planner {__version__} reads rules "
                    f"up to format {RULE_FORMAT}. Upgrade queue-planner."
                )
            return cls._from_stored(_Stored.model_validate(data), source)
        except InputError:
            raise
        except ValidationError as error:
            first = error.errors()[0]
            fault = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        except KeyError as error:
            fault = f"it lacks {error}"
        except (ValueError, TypeError):
            fault = "it is not a JSON object with a format_version"
        raise InputError(f"{source} is no rule, or is damaged ({fault}). Export it again.")

    @classmethod
    def _from_stored(cls, stored: _Stored, source: str) -> Self:
        try:
            scenario = load_scenario(stored.scenario)
            fitted = stored.calibration and Calibrator.from_dict(stored.calibration, scenario)
        except InputError as error:
            raise InputError(f"{source} is damaged. Export it again.", *error.problems) from None
        if not fitted and scenario.stated_probability is None:
            raise KeyError("calibration")
        hourly = (stored.per_minute[kind] for kind in _kinds(scenario))
        prices = PriceRule(
            [[math.inf if each is None else each for each in of] for of in hourly],
            stored.per_review,
            [stored.surcharges[rule.name] for rule in counted_rules(scenario)],
            stored.penalty,
        )
        return cls(scenario, fitted or None, prices, stored.columns, frozenset(stored.date_columns))


def _kinds(scenario: Scenario) -> list[str]:
    return [role.name for role in Timetable(scenario).kinds]
