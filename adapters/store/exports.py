"""Reads whole tables for export, oldest first and a batch at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Table,
    Text,
    case,
    cast,
    func,
    literal,
    null,
    select,
    true,
    union_all,
)

from tribunal.adapters.store.reader import Reader, storable
from tribunal.adapters.store.tables import DECISIONS, FILLS, FUNDING_PAYMENTS, TRADES
from tribunal.domain.time import Millis


class Selection(NamedTuple):
    """Says which rows are wanted. `until` is left out of the range, and `analyst` is a label."""

    since: Millis | None = None
    until: Millis | None = None
    symbol: str | None = None
    analyst: str | None = None


def closed_trades(store: Reader, selection: Selection) -> Iterator[Any]:
    """Yields each closed trade whose entry filled, by the time that it closed."""
    names = "id symbol side opened_at closed_at quantity entry_price exit_price fees funding"
    query = select(
        *_columns(TRADES, f"{names} net_pnl net_r exit_reason thesis"),
        _label(TRADES),
        TRADES.c.instrument["quote"].as_string().label("quote"),
    ).where(TRADES.c.closed_at.is_not(None), TRADES.c.filled == true())
    query = query.where(*_wanted(selection, TRADES, TRADES.c.closed_at))
    return store.streamed(query.order_by(TRADES.c.closed_at, TRADES.c.id))


def fills_and_funding(store: Reader, selection: Selection) -> Iterator[Any]:
    """Yields the fills and the funding payments of every trade, open ones included.

    A fill's `amount` is its fee. A payment has `funding` as its side.
    """
    of_a_fill = _columns(FILLS, "venue_order_id quantity price fee_in_coin liquidation")
    own: dict[Table, list[Any]] = {
        FILLS: [FILLS.c.side, FILLS.c.fee.label("amount"), *of_a_fill],
        FUNDING_PAYMENTS: [
            literal("funding"),
            FUNDING_PAYMENTS.c.amount,
            *[null()] * len(of_a_fill),
        ],
    }
    both = union_all(
        *(
            select(*_columns(table, "time trade_id number id symbol extra"), *columns)
            .add_columns(_label(TRADES), cast(TRADES.c.instrument, Text).label("instrument"))
            .join_from(table, TRADES, TRADES.c.id == table.c.trade_id)
            .where(*_wanted(selection, TRADES, table.c.time))
            for table, columns in own.items()
        )
    ).subquery()
    return store.streamed(select(both).order_by(both.c.time, both.c.trade_id, both.c.number))


def given_verdicts(store: Reader, selection: Selection) -> Iterator[Any]:
    """Yields each decision that has a verdict, by its candle. `claims` is JSON text."""
    names = "candle_close decided_at symbol side action probability stop_atr target_atr"
    query = select(
        *_columns(DECISIONS, f"{names} invalidation new_stop defended reasoning extra"),
        *_columns(DECISIONS, "analyst_prompt analyst_timeframe"),
        _label(DECISIONS),
        cast(DECISIONS.c.claims, Text).label("claims"),
    ).where(DECISIONS.c.side.is_not(None), *_wanted(selection, DECISIONS, DECISIONS.c.candle_close))
    return store.streamed(query.order_by(*_columns(DECISIONS, "candle_close decided_at id")))


def _columns(table: Table, names: str) -> list[Any]:
    return [table.c[name] for name in names.split()]


def _label(table: Table) -> ColumnElement[str]:
    """Computes `AnalystId.label`: what comes before `:MODEL@PROMPT/TIMEFRAME`, or the model."""
    whole, *parts = _columns(table, "analyst analyst_model analyst_prompt analyst_timeframe")
    length = func.length(whole) - sum(map(func.length, parts)) - len(":@/")
    return case((length > 0, func.substr(whole, 1, length)), else_=parts[0]).label("analyst")


def _wanted(
    selection: Selection, table: Table, time: ColumnElement[int]
) -> Iterator[ColumnElement[bool]]:
    if selection.since is not None:
        yield time >= selection.since
    if selection.until is not None:
        yield time < selection.until
    if selection.symbol:
        yield table.c.symbol == storable(selection.symbol)
    if selection.analyst:
        yield _label(table) == storable(selection.analyst)
