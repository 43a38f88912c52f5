"""`tribunal run`: the daemon."""

from contextlib import ExitStack
from typing import Annotated

import typer

from daemon.cli.options import Config, Overrides, mode_of
from domain.errors import TribunalError

app = typer.Typer()


@app.command()
def run(
    once: Annotated[bool, typer.Option("--once", help="One cycle now, then exit.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Place real orders.")] = False,
    config: Config = None,
    overrides: Overrides = None,
) -> None:
    """Run the daemon: on paper, unless --live."""
    import asyncio

    from daemon.logs.setup import configure_logging, logging_in_background
    from daemon.operations.refusal import alerting_refusal
    from daemon.settings.load import load_settings
    from daemon.state import keeping_owner, open_store
    from domain.analysis.decision import Outcome

    settings, mode = load_settings(config, overrides), mode_of(live)
    configure_logging(settings)
    with ExitStack() as starting:
        starting.enter_context(alerting_refusal(settings, mode))
        if live:
            from daemon.startup.live import check_live

            check_live(settings)
        with keeping_owner(settings, mode), open_store(settings, mode) as store:
            configure_logging(settings, mode)
            from daemon.operations.operate import check_operations
            from daemon.startup.process import run_daemon

            check_operations(settings)
            with logging_in_background():
                decisions = asyncio.run(run_daemon(settings, mode, store, once, starting.close))
    if once:
        from daemon.reports.wording import describe_decision

        for decision in decisions:
            typer.echo(describe_decision(decision))
        if not decisions:
            typer.echo(
                "Nothing new was decided: each candle is decided once. "
                f"`tribunal why{' --live' * live}` shows the latest decision."
            )
        if failed := [decision for decision in decisions if decision.outcome is Outcome.ERROR]:
            raise TribunalError(f"The cycle failed for {failed[0].symbol}: {failed[0].detail}")
