"""The assumptions that say what a review or a block changes, which no label can confirm."""

from planner.core.formula import Formula
from planner.core.scenario import Scenario


def effectiveness_in(scenario: Scenario) -> dict[str, Formula]:
    """By dotted path: the one for every positive, or each class's."""
    if (classes := scenario.classes) is None:
        return {"costs.effectiveness": scenario.costs.effectiveness}
    return {f"classes.{name}.effectiveness": each.effectiveness for name, each in classes.items()}


def causal_assumptions(scenario: Scenario) -> dict[str, str]:
    """From each one's dotted path to what it is taken to be. Defaults are assumptions too."""
    causal = {path: formula.text for path, formula in effectiveness_in(scenario).items()}
    causal |= {
        f"analysts.{analyst.name}.catch_rate": analyst.catch_rate.text
        for analyst in scenario.analysts
    }
    if scenario.backlog is not None:
        causal["backlog.decay"] = scenario.backlog.decay.text
    if scenario.auto_block is not None:
        causal["auto_block"] = "a block prevents the whole loss"
    return causal | {
        f"assumptions.{name}": f"{assumption.value:.15g}"
        for name, assumption in scenario.assumptions.items()
        if assumption.causal
    }
