"""The figures that a team reports on its work. Each field's text is its definition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from planner.core.summary import INLINE
from planner.replay.intervals import Interval, Verdict


@dataclass(frozen=True, kw_only=True, eq=False)
class Work:
    """What became of the reviews that were planned."""

    planned: int
    """Reviews in the plans. One that is queued again counts again."""
    done: int
    """Reviews that were reported as made, whether or not they were planned."""
    unfinished: int
    """Planned reviews that are known not to have been made that day."""
    escalated: int
    """Reviews that ended with the case handed on to a senior role. They are not among `done`."""
    unreported: int
    """Planned reviews of which nobody said whether they were made."""
    unknown: int
    """Blocks, and done or unreported reviews, with no outcome."""
    blocked: int
    expired: int
    """Cases whose time ran out, though a review was expected to pay or a rule required one."""
    positives_caught: int
    """Among the done reviews and the blocks."""
    planned_saving: float
    """What the plans expected to save."""
    timed: int
    """Done reviews whose time was reported."""
    real_minutes: float
    """What the timed reviews took."""
    planned_minutes: float
    """What the plans allowed for the timed reviews."""
    speed: float | None
    """The `speed` at which the plans would have allowed just the real minutes."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Savings:
    """What some reviews and blocks saved, beside their forecast."""

    known: int
    """How many of them have an outcome."""
    realised_saving: float
    """What those saved, by the cost table."""
    forecast_saving: float | None
    """What those were expected to save. None if any came to light by being positive, since the
    two figures would then not be comparable."""
    forecast_low: float | None
    """The realised saving falls from here to `forecast_high` 95 times in 100, if the
    probabilities are right."""
    forecast_high: float | None
    within_range: bool | None
    least_saving: float
    """If every unknown outcome goes the worse way."""
    most_saving: float
    """If every unknown outcome goes the better way."""


@dataclass(frozen=True)
class DayRow:
    day: str
    work: Work = field(metadata=INLINE)
    savings: Savings = field(metadata=INLINE)


@dataclass(frozen=True)
class AnalystRow:
    """It has no realised money, which is the luck of the cases that each was given."""

    analyst: str
    work: Work = field(metadata=INLINE)


@dataclass(frozen=True)
class Versus:
    """How much more the plans saved than a baseline that did no more work than the team."""

    known_difference: float
    """On the cases with an outcome."""
    unknown_cases: int
    """Those that the two treated differently, and that have no outcome."""
    low: float
    """If every unknown outcome goes against the plans."""
    high: float
    """If every unknown outcome goes their way."""
    verdict: Verdict
    """On these days alone: `better` or `worse` where `low` and `high` agree."""
    expected: Interval
    """The 95% interval for the lead without the luck of these days, and its verdict."""
    more_days: int | None
    """About how many more such days would give `expected` a verdict, if any would."""


@dataclass(frozen=True)
class AuditEstimate:
    """The positives among the passed cases that the audit covers."""

    sampled: int
    unknown: int
    """Sampled cases with no outcome."""
    positives: int
    """In the sample."""
    covered: int
    """The cases that the sample stands for."""
    estimated_positives: float
    """Each positive in the sample counts for one over its chance of being drawn."""
    low: float
    """Of the 95% interval, whichever way the sample's unknown outcomes turn out."""
    high: float


@dataclass(frozen=True)
class Losses:
    """What the cases with a known outcome cost."""

    at_stake: float
    """The loss if every positive had been passed."""
    missed: float
    """The part of that on positives with no reported review and no block."""
    total: float
    """`at_stake` less the measured saving, or else the realised one: every loss, with the cost of
    reviews and of errors."""
    unknown_cases: int
    """Cases with no outcome, which may add to each figure."""
    expected_on_unknown: float
    """What those were forecast to put at stake."""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Statement(Work, Savings):
    """The whole period. Its savings are those of the done reviews and the blocks."""

    measured_saving: float | None
    """`realised_saving`, with the `loss` in the labels in place of what the scenario assumes a
    review or a block to stop. None where no positive that was acted on has one."""
    cases: int
    still_open: int
    positives_missed: int
    """Known positives that were passed or expired."""
    unreported_saving: float
    """What the unreported reviews with an outcome saved, if they were made."""
    with_unreported: Savings
    """The savings if every unreported review was made."""
    final: Savings
    """The part on mature cases."""
    provisional: Savings
    """The part that later labels may change."""
    fair_sample: Savings
    """The part on cases that would have had an outcome whichever way they turned out."""
    losses: Losses
    audit: AuditEstimate | None
    versus: Mapping[str, Versus]
    """By the baseline's name."""
    by_day: Sequence[DayRow]
    by_analyst: Sequence[AnalystRow]
