"""`export`, which writes trades, fills or verdicts to a file, with the daemon up or down."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from tribunal.daemon.cli.account.inspect import Symbol
from tribunal.daemon.cli.history.past import End, Start
from tribunal.daemon.cli.options import Config, Live, Overrides, mode_of
from tribunal.domain.errors import BadInput

app = typer.Typer()


class Exported(StrEnum):
    """What can be exported."""

    TRADES = "trades"
    FILLS = "fills"
    VERDICTS = "verdicts"


@app.command()
def export(
    what: Annotated[Exported, typer.Argument(metavar="WHAT", help="trades, fills or verdicts.")],
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Its name ends in .csv, .parquet or .jsonl.")
    ],
    start: Start = None,
    end: End = None,
    symbol: Symbol = None,
    analyst: Annotated[
        str | None, typer.Option("--analyst", metavar="NAME", help="Only this analyst's.")
    ] = None,
    config: Config = None,
    overrides: Overrides = None,
    live: Live = False,
) -> None:
    """Write trades, fills or verdicts to a file."""
    from tribunal.adapters.history.times import parse_moment
    from tribunal.adapters.history.writing import check_outputs
    from tribunal.adapters.store.exports import Selection
    from tribunal.adapters.store.queries import Queries
    from tribunal.daemon.export import books, formats, verdicts
    from tribunal.daemon.operations.current import in_full
    from tribunal.daemon.reports.wording import count
    from tribunal.daemon.settings.load import load_settings
    from tribunal.daemon.state import read_store

    left_out: list[formats.Row] = []
    verdict_rows: Callable[[Queries, Selection], Iterator[formats.Row]] = partial(
        verdicts.verdict_rows, leave_out=left_out.append
    )
    read, columns, noun = {
        Exported.TRADES: (books.trade_rows, books.TRADE_COLUMNS, "closed trade"),
        Exported.FILLS: (books.fill_rows, books.FILL_COLUMNS, "row"),
        Exported.VERDICTS: (verdict_rows, verdicts.VERDICT_COLUMNS, "verdict"),
    }[what]
    formats.check_name(file)
    check_outputs([file], [])
    since = parse_moment("--from", start) if start else None
    until = parse_moment("--to", end) if end else None
    if since is not None and until is not None and since >= until:
        raise BadInput("Nothing lies between --from and --to. Give a later --to.")
    settings, mode = load_settings(config, overrides), mode_of(live)
    with _unwinding_on_sigterm(), read_store(settings, mode) as store:
        selection = Selection(since, until, symbol and in_full(symbol, store), analyst)
        rows = read(store, selection)
        first = list(islice(rows, 1))
        if not first and (symbol or analyst):  # A misspelt name must not empty an earlier export.
            raise BadInput(
                f"No {what} match, so nothing was written. Check --symbol and --analyst."
            )
        written = formats.write_rows(chain(first, rows), columns, file)
    typer.echo(f"Wrote {count(written, noun)} of the {settings.account(mode)} account to {file}.")
    if left_out:
        typer.echo(
            f"Left out {count(len(left_out), 'verdict')}, as a verdict file holds one for each "
            "analyst, symbol and candle.",
            err=True,
        )


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """Lets the unfinished file be removed, which the default, sudden end would leave behind."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
