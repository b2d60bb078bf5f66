"""Run one subcommand: call the API, save, print, and choose the exit status."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import planner
from planner.cli.output import discard_output
from planner.cli.progress import showing_progress
from planner.cli.spelling import as_typed
from planner.commands.init.result import InitResult
from planner.core.errors import InputError, printable, spelling_parameters
from planner.files.folder import to_json
from planner.files.scenario_file import DRAFT_FILE, parse_overrides

DONE, BAD_INPUT, RULES_UNMET = 0, 2, 3


@runtime_checkable
class _HasRules(Protocol):
    """The result of a command that may have planned a day."""

    rules_met: bool | None


def run(
    function: Callable[..., Any],
    *,
    folder: str | None,
    no_report: bool,
    details: bool,
    json: bool,
    **arguments: Any,
) -> int:
    try:
        with spelling_parameters(partial(as_typed, function)):
            if "overrides" in arguments:
                arguments["overrides"] = parse_overrides(arguments["overrides"] or ())
            if "scenario" in arguments:
                arguments["scenario"] = _only_scenario(function.__name__, arguments["scenario"])
            with showing_progress(), _holding_export(arguments) as held:
                result = function(**held)
                if isinstance(result, InitResult):
                    result = result.kept_at(_draft_path(folder))
                if folder is not None:
                    result.save(folder, report=not no_report)
            if json:
                _write(to_json(result.summary) + "\n", folder)
            else:
                _show(result, folder, details)
    except InputError as error:
        return refused(error)
    return RULES_UNMET if isinstance(result, _HasRules) and result.rules_met is False else DONE


def refused(error: InputError) -> int:
    for problem in error.problems:
        print(f"Error: {printable(problem)}", file=sys.stderr)
    return BAD_INPUT


def _only_scenario(name: str, given: list[str] | None) -> str | None:
    if given and len(given) > 1:
        raise InputError(
            f"{name} takes one scenario, and -s names {len(given)}. To combine two, put "
            "`extends:` in one of them. To set them side by side, use `planner compare`."
        )
    return given[0] if given else None


@contextmanager
def _holding_export(arguments: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A run whose folder cannot be saved must leave no model file either."""
    if arguments.get("export") is None:
        yield arguments
        return
    from planner.files.model_file import held_back

    with held_back(Path(arguments["export"])) as draft:
        yield arguments | {"export": draft}


def _show(result: "planner.Result", folder: str | None, details: bool) -> None:
    from planner.cli.terminal import rendered

    if isinstance(result, InitResult) and folder is None:
        _write(_portable(result.draft), None)  # Bare, so that it can be redirected to a file.
        print(rendered(result.page, None, details=details, stderr=True), end="", file=sys.stderr)
    else:
        _write(rendered(result.page, folder, details=details), folder)


def _draft_path(folder: str | None) -> str:
    """Where a draft will be: in the folder, or in the file here that standard output goes to."""
    if folder is not None:
        return str(Path(folder, DRAFT_FILE))
    with suppress(OSError, ValueError):
        output = os.fstat(sys.stdout.fileno())
        for file in Path().glob("*.y*ml"):
            if os.path.samestat(output, file.stat()):
                return str(file)
    return DRAFT_FILE


def _portable(draft: str) -> str:
    """A shell may recode what it redirects, so a console that is not UTF-8 gets ASCII.

    The draft quotes all other text, and within quotes YAML reads Python's escapes.
    """
    is_utf8 = codecs.lookup(_console_encoding()).name == "utf-8"
    return draft if is_utf8 else draft.encode("ascii", "backslashreplace").decode()


def _console_encoding() -> str:
    return getattr(sys.stdout, "encoding", None) or "utf-8"


def _write(text: str, saved_in: str | None) -> None:
    """The work is done, so neither a narrow encoding nor a reader who has left is an error."""
    encoding = _console_encoding()
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), end="", flush=True)
    except BrokenPipeError:
        discard_output()
    except OSError as error:
        discard_output()
        saved = "" if saved_in is None else f" The results are saved in {saved_in}."
        raise InputError(
            f"Standard output cannot be written: {error.strerror or error}. "
            f"Free some space, or send it elsewhere.{saved}"
        ) from None
