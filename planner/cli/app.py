"""The `planner` command, and what all of its subcommands share."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

import planner

app = typer.Typer(
    help="Plan who reviews which flagged case, with a proof of how close to best the plan is.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    # Both load rich, which would double the time that --help takes.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(planner.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None: ...


def _shared_options(
    scenario: Annotated[
        list[str] | None,
        typer.Option("--scenario", "-s", metavar="FILE", help="The scenario file."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PATH=VALUE", help="Change one scenario value. Repeatable."),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write the results to this folder."),
    ] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Leave out report.html.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None: ...


def command(declaration: Callable[..., None]) -> Callable[..., None]:
    """Add a subcommand that calls the API function of the same name with the same arguments.

    The declaration gives only the subcommand's own arguments and its help.
    """
    own = inspect.signature(declaration).parameters
    shared = dict(inspect.signature(_shared_options).parameters)
    if "scenarios" in own:
        del shared["scenario"]

    def call(**arguments: Any) -> None:
        from planner.cli.run import run

        raise typer.Exit(run(declaration.__name__, arguments))

    parameters = [*own.values(), *shared.values()]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app.command(declaration.__name__, help=declaration.__doc__)(call)
    return declaration
