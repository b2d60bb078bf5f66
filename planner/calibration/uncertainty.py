"""Stop a plan whose forecast would rest on too few labels, or on labels of other cases."""

import math
from collections.abc import Iterator

import numpy as np

from planner.calibration.calibrator import Calibrator
from planner.calibration.curves import expit, logit
from planner.core.arrays import EVERY, Floats
from planner.core.cases import Cases, History
from planner.core.classes import chance_of_any, classes_in
from planner.core.costs import CostTable
from planner.core.errors import InputError, parameter
from planner.core.scenario import Scenario
from planner.core.scope import Scope

_QUEUE_SHARE, _SHORTEST_QUEUE = 0.05, 20
_ROUGH, _HOPELESS = 0.25, 0.5
"""Standard errors, as shares of the forecast."""
_EXTRAPOLATION = 1 / 3
"""The error allowed for below the labelled scores, as a share of the loss forecast there."""
_TRIAL = 1000
"""A history with fewer cases is somebody trying things out. It gets a warning, and a plan."""
_PLENTY = 1000
"""Of positives, in a fully labelled history. There is then nothing to check."""
_NEVER_CERTAIN = 1e-12


def check_forecast(
    calibrator: Calibrator, history: History, cases: Cases, scenario: Scenario
) -> Iterator[str]:
    """Yields a warning if the top of these cases' queue has a rough forecast. Raises if worse.

    `history` is what the calibrator was fitted on.
    """
    known = history.known
    if not scenario.has_costs or (known.is_complete and calibrator.positives >= _PLENTY):
        return
    forecast = calibrator.forecast(cases, scenario)
    probability = chance_of_any(forecast)
    saving = CostTable.of(scenario, Scope(cases, scenario), classes_in(forecast)).of_review(EVERY)
    gain = saving.weighted(probability)
    queue = np.flatnonzero(gain > 0)
    if not len(queue):
        return
    queue = queue[np.argsort(-gain[queue])[: max(_SHORTEST_QUEUE, int(_QUEUE_SHARE * len(cases)))]]
    stake = np.broadcast_to(saving.if_positive - saving.if_negative, len(cases))[queue]
    sample = history.cases.take(np.flatnonzero(known.in_sample))
    error = _fitting_error(calibrator, sample, probability[queue], stake)
    beyond = cases.risk[queue] < sample.risk.min()
    if not known.is_representative:
        error = math.hypot(error, _EXTRAPOLATION * (stake * probability[queue])[beyond].sum())
    share = error / gain[queue].sum()
    if share <= _ROUGH:
        return
    cause = f"it has {calibrator.positives:,} positives to learn from"
    if beyond.any() and not known.is_representative:
        cause += f", and no labels at the scores of {beyond.sum():,} cases at the top of the queue"
    doubt = (
        f"{history.cases.source} cannot support a firm forecast: {cause}. The expected saving has "
        f"a standard error of about {share:.0%}."
    )
    # Labels that are missing may also be missing unevenly, which no standard error shows.
    if len(history.cases) < _TRIAL or (known.is_representative and share <= _HOPELESS):
        yield doubt
        return
    raise InputError(
        f"{doubt} {known.remedy or 'Give a longer history.'} If the score is known to be a "
        f"probability, state `probability: score` and leave out {parameter('history')}."
    )


def _fitting_error(calibrator: Calibrator, sample: Cases, queued: Floats, stake: Floats) -> float:
    """The standard error of the queue's forecast loss, by the delta method.

    The calibrated log-odds are taken to be known but for a level and a slope.
    """
    fitted, queued = (
        p.clip(_NEVER_CERTAIN, 1 - _NEVER_CERTAIN) for p in (calibrator.probability(sample), queued)
    )
    # Positives may have been sampled more thickly than negatives.
    chance = expit(logit(fitted) + logit(calibrator.positives / len(sample)) - logit(fitted.mean()))
    # A flat curve has no slope to be wrong about, and a centred one shows as such to `pinv`.
    centre = logit(fitted).mean()
    design, asked = (np.stack([np.ones(len(p)), logit(p) - centre]) for p in (fitted, queued))
    information = (design * chance * (1 - chance)) @ design.T
    gradient = asked @ (stake * queued * (1 - queued))
    return math.sqrt(gradient @ np.linalg.pinv(information) @ gradient)
