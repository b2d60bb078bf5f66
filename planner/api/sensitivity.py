"""Which assumptions change the decision, and at what value?"""

from collections.abc import Iterable, Mapping, Sequence

from pydantic import ValidationError

from planner.api.arguments import DateLike, Figure, Overrides, listed, solver_settings
from planner.api.loading.day import history_window
from planner.api.loading.evidence import load_evidence
from planner.api.result import Result, stamped
from planner.core import defaults
from planner.core.errors import InputError
from planner.core.scenario import Sweep
from planner.files.scenario_file import ScenarioSource, load_scenario
from planner.files.tables import Source
from planner.report.pages.sensitivity import sensitivity_page
from planner.studies import sensitivity as study
from planner.studies.parallel import Workers

Vary = Mapping[str, Sequence[float] | str] | Iterable[str] | None
"""From a path to (low, high, points), or texts such as "costs.miss=100:2000:40"."""


def sensitivity(
    cases: Source,
    scenario: ScenarioSource = None,
    *,
    vary: Vary = None,
    overrides: Overrides = None,
    date: DateLike = None,
    absent: Iterable[str] | None = None,
    history: Source | None = None,
    label_delay: int = 0,
    history_from: DateLike = None,
    base_rate: Figure | None = None,
    gap: float = defaults.GAP,
    time_limit: float | None = None,
    jobs: int = 1,
    cluster: str | None = None,
) -> Result:
    """Sweep the scenario's numbers. The tables are `runs`, `tornado` and `break_evens`."""
    settings, workers = solver_settings(gap, time_limit), Workers(jobs, cluster)
    window = history_window(label_delay, history_from, base_rate)
    design = study.Design.of(load_scenario(scenario, overrides), _sweeps(vary))
    evidence = load_evidence(cases, [design.scenario], date, absent, history, window)
    findings = study.sensitivity(
        design, evidence.cases, evidence.day, evidence.history, settings, workers
    )
    return Result(
        stamped(findings, "sensitivity", design.scenario, evidence.inputs), sensitivity_page
    )


def _sweeps(vary: Vary) -> dict[str, Sweep]:
    given = vary.items() if isinstance(vary, Mapping) else map(_split, listed(vary))
    sweeps = {}
    for path, span in given:
        if path in sweeps:
            raise InputError(f"--vary {path} is given twice. Keep one.")
        try:
            sweeps[str(path)] = Sweep.model_validate(span)
        except ValidationError as error:
            why = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"--vary {path}={span}: {why}") from None
    return sweeps


def _split(text: object) -> tuple[str, str]:
    path, _, span = (part.strip() for part in str(text).partition("="))
    if not path or not span:
        raise InputError(
            f"--vary {text!r}: write path=low:high:points, as in costs.miss=100:900:5."
        )
    return path, span
