"""The `tribunal` command: gathers the command modules, and turns failures into one message."""

import gc
import sys
import traceback
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from daemon.logs.redaction import printable, redact
from domain.errors import TribunalError

COMMANDS: list[str] = [
    "demo",
    "init",
    "doctor",
    "run",
    "inspect",
    "logs",
    "control",
    "unit",
    "replay",
    "compare",
    "data",
    "indicators",
    "chart",
]


class Commands(TyperGroup):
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


def _first(error: Exception) -> Exception:
    """A task group wraps the failure that ended it."""
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"tribunal {version('tribunal-trader')}")
        raise typer.Exit


app = typer.Typer(
    cls=Commands,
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
    app.add_typer(import_module(f"daemon.cli.{name}").app)


def main() -> None:
    if sys.argv[1:2] in (["status"], ["trades"], ["why"], ["report"]):
        gc.disable()  # They are over in a moment, and collecting would be a fifth of it.
    try:
        app(prog_name="tribunal")
    except Exception:  # noqa: BLE001 - The outermost supervisor: a traceback may quote a key.
        sys.exit(redact(traceback.format_exc()))
    finally:
        gc.freeze()  # Spares the interpreter a last collection over every library.
