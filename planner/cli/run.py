"""Run one subcommand: call the API, save, print, and choose the exit status."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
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
        if "scenario" in arguments:
            arguments["scenario"] = _only_scenario(name, arguments["scenario"] or [None])
        with showing_progress(), _holding_export(arguments) as held:
            result = getattr(planner, name)(**held)
            if output is not None:
                result.save(output, report=not no_report)
    except InputError as error:
        for problem in error.problems:
            print(f"Error: {printable(problem)}", file=sys.stderr)
        return BAD_INPUT
    _write(to_json(result.summary) + "\n" if as_json else _for_people(result, output))
    return RULES_UNMET if result.summary.get("rules_met") is False else DONE


def _only_scenario(name: str, given: list[str | None]) -> str | None:
    if len(given) > 1:
        raise InputError(
            f"{name} takes one scenario, and -s names {len(given)}. To combine two, put "
            "`extends:` in one of them. To set them side by side, use `planner compare`."
        )
    return given[0]


@contextmanager
def _holding_export(arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A run whose folder cannot be saved must leave no model file either."""
    if arguments.get("export") is None:
        yield arguments
        return
    from planner.files.model_file import held_back

    with held_back(Path(arguments["export"])) as draft:
        yield arguments | {"export": draft}


def _for_people(result: "planner.Result", output: str | None) -> str:
    if "draft" in result.summary and output is None:
        return result.summary["draft"]  # Bare, so that it can be redirected to a file.
    from planner.cli.terminal import rendered

    return rendered(result.page, saved_in=output)


def _write(text: str) -> None:
    """The work is done, so neither a narrow encoding nor a reader who has left is an error."""
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
