"""This module prints the table of trades."""

from collections.abc import Sequence

import typer

from tribunal.daemon.reports.layout import print_table
from tribunal.daemon.reports.wording import count, moment, number, quantity, signed
from tribunal.domain.trading.trade import Trade

_HEADER = (
    "Id",
    "Opened, UTC",
    "Symbol",
    "Side",
    "Size",
    "Entry",
    "Exit",
    "Net",
    "R",
    "Ended by",
    "Analyst",
)


def print_trades(trades: Sequence[Trade], account: str) -> None:
    held = sum(trade.closed_at is None for trade in trades)
    closed = count(len(trades) - held, "closed trade")
    typer.echo(f"{account.capitalize()} account: {count(held, 'open position')}, {closed}.")
    if trades:
        print_table(_HEADER, map(_row, trades), numeric=range(4, 9))


def _row(trade: Trade) -> tuple[str, ...]:
    is_open = trade.closed_at is None
    return (
        trade.id,
        moment(trade.opened_at),
        trade.symbol,
        trade.side,
        quantity(trade.size if is_open else trade.entered),
        number(trade.entry_price) if trade.fills else "",
        "" if is_open else number(trade.exit_price),
        signed(trade.net_pnl),
        signed(trade.net_r),
        "(closing)" if trade.closing else "(open)" if is_open else trade.exit_reason,
        trade.analyst.label,
    )
