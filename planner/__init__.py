"""Plan who reviews which flagged case, with a proof of how close to best the plan is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from planner.core.errors import InputError
from planner.core.version import __version__

if TYPE_CHECKING:
    from planner.api.backtest import backtest
    from planner.api.calibrate import calibrate
    from planner.api.check import check
    from planner.api.compare import compare
    from planner.api.demo import demo
    from planner.api.explain import explain
    from planner.api.feasibility import feasibility
    from planner.api.init import init
    from planner.api.plan import plan
    from planner.api.replan import replan
    from planner.api.result import Result
    from planner.api.results import results
    from planner.api.sensitivity import sensitivity
    from planner.api.staffing import staffing
    from planner.api.thresholds import thresholds
    from planner.core.scenario import Scenario
    from planner.files.scenario_file import load_scenario

__all__ = [
    "InputError",
    "Result",
    "Scenario",
    "__version__",
    "backtest",
    "calibrate",
    "check",
    "compare",
    "demo",
    "explain",
    "feasibility",
    "init",
    "load_scenario",
    "plan",
    "replan",
    "results",
    "sensitivity",
    "staffing",
    "thresholds",
]

_HOMES = {
    "Result": "api.result",
    "Scenario": "core.scenario",
    "load_scenario": "files.scenario_file",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'planner' has no attribute {name!r}")
    return getattr(import_module(f"planner.{_HOMES.get(name, f'api.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
