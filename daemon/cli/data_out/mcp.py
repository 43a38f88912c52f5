"""`mcp`, which serves an agent on standard input and output."""

from typing import Annotated

import typer

from tribunal.daemon.cli.options import Config, Live, Overrides, mode_of
from tribunal.domain.errors import BadInput

app = typer.Typer()


@app.command()
def mcp(
    analyst: Annotated[
        str | None,
        typer.Option(
            "--analyst",
            metavar="NAME",
            help="Let the agent submit verdicts as this analyst, with its token from the settings.",
        ),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url",
            metavar="URL",
            help="Ask the dashboard at this address, with dashboard.monitor_token if it is set.",
        ),
    ] = None,
    config: Config = None,
    overrides: Overrides = None,
    live: Live = False,
) -> None:
    """Serve Claude Desktop or another agent over MCP."""
    from tribunal.daemon.mcp.source import Source, analyst_token
    from tribunal.daemon.settings.load import load_settings

    settings = load_settings(config, overrides)
    signer = (analyst, analyst_token(settings, analyst)) if analyst else None
    source: Source
    if url is None:
        from tribunal.daemon.mcp.local import LocalSource

        source = LocalSource(settings, mode_of(live))
    elif live:
        raise BadInput("With --url, the address says which account is meant. Leave out --live.")
    else:
        from tribunal.daemon.mcp.remote import RemoteSource

        source = RemoteSource(url, settings.dashboard.monitor_token)
    from tribunal.daemon.mcp.server import build_server

    build_server(source, signer).run()
