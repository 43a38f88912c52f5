"""Builds the `tribunal` command from its modules, and turns a failure into one message."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

from tribunal.daemon.cli.options import mode_of
from tribunal.daemon.logs.redaction import redact
from tribunal.domain.commands import with_options
from tribunal.domain.errors import TribunalError
from tribunal.domain.text import printable

COMMANDS = (
    "running.demo",
    "running.init",
    "running.doctor",
    "history.audition",
    "running.drill",
    "running.run",
    "account.inspect",
    "account.logs",
    "account.control",
    "data_out.export",
    "data_out.mcp",
    "running.unit",
    "history.replay",
    "history.compare",
    "history.data",
    "history.indicators",
    "history.chart",
)


class CliCommand(TyperCommand):
    """Runs one subcommand, and formats its help."""

    def invoke(self, ctx: Any) -> Any:
        """Runs the command, and adds its account's options to commands that an error suggests."""
        try:
            return super().invoke(ctx)
        except TribunalError as error:
            if "config" in ctx.params and "`tribunal " in str(error):
                with suppress(TribunalError):
                    error.args = (with_options(str(error), _account_options(ctx.params)),)
            raise

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Lists arguments and options, without the Python types that Typer would print."""
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                if isinstance(parameter, TyperArgument):
                    sections["Arguments"].append((parameter.metavar or record[0], record[1]))
                else:
                    sections["Options"].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


class CliGroup(TyperGroup):
    """Runs the chosen subcommand, and prints an expected failure without a traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()  # Here, Typer still ends quietly on a broken pipe.
        except MemoryError:
            typer.echo("Error: Out of memory. Allow it more, or give it smaller files.", err=True)
            raise typer.Exit(1) from None
        except (TribunalError, OSError, ExceptionGroup) as error:
            cause = _first(error)
            if isinstance(cause, BrokenPipeError):
                raise cause from None
            if not isinstance(cause, TribunalError | OSError):
                raise
            typer.echo(f"Error: {printable(redact(str(cause)), lines=True)}", err=True)
            raise typer.Exit(getattr(cause, "exit_status", 1)) from None
        return result


def _account_options(given: dict[str, Any]) -> tuple[str, ...]:
    from tribunal.daemon.settings.load import load_settings

    settings = load_settings(given["config"] and Path(given["config"]), given.get("overrides"))
    return settings.options(mode_of(given.get("live", False)))


def _first(error: Exception) -> Exception:
    """Returns the first failure inside a task group's error, or the error itself."""
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"tribunal {version('tribunal-trader')}")
        raise typer.Exit


app = typer.Typer(
    cls=CliGroup,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Its Rich help prints `<bool>` after flags, which take no value.
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def tribunal(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A trading daemon that believes its model only as far as its record has earned.

    Start with `tribunal demo`, which needs no key and no network.
    """


for name in COMMANDS:
    group = import_module(f"tribunal.daemon.cli.{name}").app
    for command in group.registered_commands:
        command.cls = CliCommand
    app.add_typer(group)
