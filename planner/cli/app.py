"""The `planner` command. Each subcommand follows from the signature of its function."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import planner
from planner import commands
from planner.cli.serve import serve
from planner.cli.spelling import flags, is_positional
from planner.commands.declaration import Job, Option, options_of

_PLAIN: dict[str, Any] = {
    "add_completion": False,
    # Both load rich, which would double the time that --help takes.
    "rich_markup_mode": None,
    "pretty_exceptions_enable": False,
}


class _QuickGroup(TyperGroup):
    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        """Only the one that is asked for gets its options, as all of them would slow the start."""
        if cmd_name not in commands.names():
            return super().get_command(ctx, cmd_name)
        own = typer.Typer(**_PLAIN)
        own.command(cmd_name, help=self.commands[cmd_name].help)(_subcommand(cmd_name))
        return typer.main.get_command(own)

    def get_help_option(self, ctx: Any) -> Any:
        # Typer loads pydantic to check a flag that is None, as this is in `planner plan --help`.
        if option := super().get_help_option(ctx):
            option.default = False
        return option

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Under a heading for each job."""
        jobs = {name: commands.job(name) for name in commands.names()} | {"serve": Job.DAILY}
        width = max(map(len, jobs))  # The same in every group, so that the groups line up.
        for job in Job:
            names = [name for name in jobs if jobs[name] is job]
            if rows := [(name.ljust(width), self.commands[name].help or "") for name in names]:
                with formatter.section(job.value):
                    formatter.write_dl(rows)


app = typer.Typer(
    cls=_QuickGroup,
    help=planner.__doc__,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
    **_PLAIN,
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


def _output_options(
    *,
    folder: Annotated[str | None, Option("Write the results to this folder.", "DIR")] = None,
    no_report: Annotated[bool, Option("Leave out report.html.")] = False,
    details: Annotated[bool, Option("Print every table and note, not just the answer.")] = False,
    json: Annotated[bool, Option("Print the summary as JSON.")] = False,
) -> None:
    """What to do with a result. Every subcommand takes these beside its function's own."""


def _subcommand(name: str) -> Callable[..., None]:
    function = commands.function(name)

    def call(**arguments: Any) -> None:
        from planner.cli.run import run

        raise typer.Exit(run(function, **arguments))

    parameters = [
        _for_typer(parameter, option)
        for parameter, option in (*options_of(function), *options_of(_output_options))
        if option.metavar is not None
    ]
    call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call


def _for_typer(parameter: inspect.Parameter, option: Option) -> inspect.Parameter:
    """Values stay text, so that the function checks them the same way for both kinds of caller."""
    # A second scenario is taken in, so that it can be refused and not silently replace the first.
    kind: Any = list[str] if option.many or parameter.name == "scenario" else str
    if isinstance(parameter.default, bool):
        kind = bool
    if is_positional(parameter):
        metavar = f"{option.metavar}{'...' * option.many}"
        is_optional = parameter.default is None
        info = typer.Argument(metavar=f"[{metavar}]" if is_optional else metavar, help=option.help)
    else:
        text = option.help + " Repeatable." * option.many
        info = typer.Option(*flags(parameter.name), metavar=option.metavar or None, help=text)
    return parameter.replace(kind=parameter.KEYWORD_ONLY, annotation=Annotated[kind, info])


for _name in commands.names():
    _question = (commands.function(_name).__doc__ or "").partition("\n")[0]
    app.command(_name, help=_question)(lambda: None)
app.command()(serve)
