"""`status`, `analysts`, `trades`, `why` and `report`, which work with the daemon up or down."""

from typing import Annotated

import typer

from tribunal.daemon.cli.options import Config, Json, Live, Overrides, mode_of, print_json
from tribunal.domain.errors import TribunalError

app = typer.Typer()

Symbol = Annotated[
    str | None,
    typer.Option("--symbol", metavar="SYMBOL", help="Only this one: BTC/USDT:USDT, or BTC."),
]


@app.command()
def status(
    config: Config = None, overrides: Overrides = None, live: Live = False, as_json: Json = False
) -> None:
    """Show the daemon's state, equity, positions and health."""
    from tribunal.daemon.operations.current import current_overview
    from tribunal.daemon.reports.answers import status_answer
    from tribunal.daemon.reports.layout import print_parts
    from tribunal.daemon.reports.status import status_parts
    from tribunal.daemon.settings.load import load_settings

    settings, mode = load_settings(config, overrides), mode_of(live)
    overview, state = current_overview(settings, mode)
    if as_json:
        print_json(status_answer(overview, state))
    else:
        print_parts(status_parts(overview, settings.account(mode), state))


@app.command()
def analysts(
    config: Config = None, overrides: Overrides = None, live: Live = False, as_json: Json = False
) -> None:
    """Show the leaderboard: each edge, result and bill."""
    from tribunal.daemon.operations.current import current_overview
    from tribunal.daemon.reports.answers import analysts_answer
    from tribunal.daemon.reports.standings import print_leaderboard
    from tribunal.daemon.reports.status import describe_account
    from tribunal.daemon.settings.load import load_settings

    settings, mode = load_settings(config, overrides), mode_of(live)
    overview, _ = current_overview(settings, mode)
    if as_json:
        print_json(analysts_answer(overview))
    else:
        print_leaderboard(overview, describe_account(overview, settings.account(mode)))


@app.command()
def trades(
    limit: Annotated[
        int,
        typer.Option(
            "--limit", "-n", metavar="N", min=0, max=10**9, help="Closed trades shown; 0 for all."
        ),
    ] = 50,
    symbol: Symbol = None,
    config: Config = None,
    overrides: Overrides = None,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """List open positions, then closed trades, newest first."""
    from tribunal.daemon.operations.current import in_full
    from tribunal.daemon.reports.trades import print_trades
    from tribunal.daemon.reports.views import trade_view
    from tribunal.daemon.settings.load import load_settings
    from tribunal.daemon.state import read_store

    settings, mode = load_settings(config, overrides), mode_of(live)
    with read_store(settings, mode) as store:
        symbol = symbol and in_full(symbol, store)
        held = [trade for trade in store.open_trades() if symbol in (None, trade.symbol)]
        closed = store.trades(limit + 1 if limit else None, symbol=symbol)
    shown = [*held, *closed[: limit or None]]
    if as_json:
        print_json([{"mode": mode} | trade_view(trade) for trade in shown])
    else:
        print_trades(shown, settings.account(mode))
    if limit and len(closed) > limit:
        typer.echo(f"These are the latest {limit} closed trades. --limit 0 lists all.", err=True)


@app.command()
def why(
    decision_id: Annotated[
        str | None, typer.Argument(metavar="ID", help="An id, or its start. Default: the latest.")
    ] = None,
    symbol: Symbol = None,
    with_papers: Annotated[
        bool, typer.Option("--papers", help="Add the facts, the prompts and the replies.")
    ] = False,
    config: Config = None,
    overrides: Overrides = None,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """Explain a decision: argument, arithmetic, rules and outcome."""
    from tribunal.daemon.operations.current import in_full
    from tribunal.daemon.reports.answers import papers_answer, why_answer
    from tribunal.daemon.reports.layout import print_parts
    from tribunal.daemon.reports.why import explain, transcript_parts
    from tribunal.daemon.settings.load import load_settings
    from tribunal.daemon.state import read_store

    settings, mode = load_settings(config, overrides), mode_of(live)
    with read_store(settings, mode) as store:
        symbol = symbol and in_full(symbol, store)
        if decision_id:
            decision = store.decision(store.resolve(decision_id))
        else:
            decision = next(iter(store.decisions(1, symbol=symbol)), None)
        if decision is None:
            about = f" on {symbol}" if symbol else ""
            raise TribunalError(f"The {settings.account(mode)} account has no decision{about} yet.")
        forecast, trade = store.forecast(decision.id), store.trade(decision.id)
        others = store.decisions_beside(decision)
        transcript = store.transcript(decision.id) if with_papers else None
    if not as_json:
        first, *rest = explain(decision, forecast, trade, others)
        first = first._replace(text=f"In the {settings.account(mode)} account.")
        print_parts([first, *rest, *(transcript_parts(transcript) if with_papers else ())])
        return
    print_json(
        {"mode": mode}
        | why_answer(decision, forecast, trade, others)
        | (papers_answer(transcript) if with_papers else {})
    )


@app.command()
def report(
    config: Config = None, overrides: Overrides = None, live: Live = False, as_json: Json = False
) -> None:
    """Show profit, refusals, the record, and any evidence of an edge."""
    from tribunal.daemon.operations.current import last_overview
    from tribunal.daemon.reports.status import describe_account
    from tribunal.daemon.reports.summary import print_summary
    from tribunal.daemon.reports.views import summary_view
    from tribunal.daemon.settings.load import load_settings
    from tribunal.daemon.state import read_store
    from tribunal.risk.summary import summarise_results

    settings, mode = load_settings(config, overrides), mode_of(live)
    with read_store(settings, mode) as store:
        overview = last_overview(store)
        standings = sorted(overview.standings, key=lambda s: s.analyst != overview.analyst)
        summary = summarise_results(overview.account, standings, store.trade_results())
    if as_json:
        market = {"simulated": overview.simulated, "exchange": overview.exchange}
        print_json({"mode": mode} | market | summary_view(summary))
    else:
        print_summary(summary, describe_account(overview, settings.account(mode)), overview.forced)
