"""Plan who reviews which flagged case, with a proof of how close to best the plan is."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from planner.core.errors import InputError
from planner.core.version import __version__

if TYPE_CHECKING:
    from planner.commands.backtest import backtest
    from planner.commands.calibrate import calibrate
    from planner.commands.check import check
    from planner.commands.compare import compare
    from planner.commands.demo import demo
    from planner.commands.explain import explain
    from planner.commands.feasibility import feasibility
    from planner.commands.init import init
    from planner.commands.plan import plan
    from planner.commands.replan import replan
    from planner.commands.results import results
    from planner.commands.sensitivity import sensitivity
    from planner.commands.staffing import staffing
    from planner.commands.thresholds import thresholds
    from planner.commands.untyped import Result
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
    "Result": "commands.untyped",
    "Scenario": "core.scenario",
    "load_scenario": "files.scenario_file",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'planner' has no attribute {name!r}")
    return getattr(import_module(f"planner.{_HOMES.get(name, f'commands.{name}')}"), name)


def __dir__() -> list[str]:
    return __all__
