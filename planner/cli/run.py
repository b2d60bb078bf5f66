"""Run one subcommand: call the API, save, print, and choose the exit status."""

import sys
from typing import Any

import planner
from planner.cli.progress import showing_progress
from planner.core.errors import InputError
from planner.files.folder import to_json
from planner.files.scenario_file import parse_overrides
from planner.report.words import printable

DONE, BAD_INPUT, RULES_UNMET = 0, 2, 3


def run(name: str, arguments: dict[str, Any]) -> int:
    output, no_report, as_json = (arguments.pop(key) for key in ("output", "no_report", "as_json"))
    try:
        arguments["overrides"] = parse_overrides(arguments["overrides"] or ())
        with showing_progress():
            result = getattr(planner, name)(**arguments)
            if output is not None:
                result.save(output, report=not no_report)
    except InputError as error:
        for problem in error.problems:
            print(f"Error: {printable(problem)}", file=sys.stderr)
        return BAD_INPUT
    if as_json:
        print(to_json(result.summary))
    elif "draft" in result.summary and output is None:
        print(result.summary["draft"], end="")  # Bare, so that it can be redirected to a file.
    else:
        from planner.cli.terminal import show

        show(result.page, saved_in=output)
    return RULES_UNMET if result.summary.get("rules_met") is False else DONE
