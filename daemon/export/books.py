"""Lays out trades, and fills with their fees and funding, as the rows of an export."""

from collections.abc import Iterator
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache
from typing import Any

import msgspec

from tribunal.adapters.store.exports import Selection, closed_trades, fills_and_funding
from tribunal.adapters.store.queries import Queries
from tribunal.daemon.export.formats import Columns, Kind, Row
from tribunal.domain.market.instrument import Instrument
from tribunal.domain.trading.order import trade_id_of

TRADE_COLUMNS: Columns = {
    **dict.fromkeys(("id", "account", "exchange", "analyst", "symbol", "side"), Kind.TEXT),
    **dict.fromkeys(("opened_at", "closed_at"), Kind.TIME),
    **dict.fromkeys(("quantity", "entry_price", "exit_price"), Kind.MONEY),
    **dict.fromkeys(("fees", "funding", "net_pnl"), Kind.MONEY),
    "quote": Kind.TEXT,
    "net_r": Kind.FLOAT,
    **dict.fromkeys(("exit_reason", "thesis"), Kind.TEXT),
}
FILL_COLUMNS: Columns = {
    "time": Kind.TIME,
    **dict.fromkeys(("type", "symbol", "market", "base", "quote"), Kind.TEXT),
    **dict.fromkeys(("quantity", "price", "value", "fee"), Kind.MONEY),
    "fee_currency": Kind.TEXT,
    **dict.fromkeys(("fee_in_quote", "funding"), Kind.MONEY),
    **dict.fromkeys(("liquidation", "estimated"), Kind.FLAG),
    **dict.fromkeys(("id", "order_id", "trade_id", "account", "exchange", "analyst"), Kind.TEXT),
}

_UNROUNDED = Context(prec=MAX_PREC)
_instrument = lru_cache(maxsize=1000)(msgspec.json.Decoder(Instrument).decode)


def trade_rows(store: Queries, selection: Selection) -> Iterator[Row]:
    account = _account(store)
    return (trade._asdict() | account for trade in closed_trades(store, selection))


def fill_rows(store: Queries, selection: Selection) -> Iterator[Row]:
    account = _account(store)
    for item in fills_and_funding(store, selection):
        instrument = _instrument(item.instrument)
        row = {
            **item._asdict(),
            **account,
            "type": item.side,
            "market": "spot" if instrument.spot else "perpetual",
            "base": instrument.base,
            "quote": instrument.quote,
        }
        yield row | ({"funding": item.amount} if item.side == "funding" else _of(item, instrument))


def _of(fill: Any, instrument: Instrument) -> dict[str, object]:
    """Returns the columns that only a fill has."""
    extra = fill.extra or {}
    if currency := extra.get("fee_currency"):
        fee = extra.get("fee_paid", 0)
    elif Decimal(fill.fee_in_coin):
        fee, currency = fill.fee_in_coin, instrument.base
    else:
        fee, currency = fill.amount, instrument.quote
    return {
        "value": _UNROUNDED.multiply(Decimal(fill.quantity), Decimal(fill.price)),
        "fee": fee,
        "fee_currency": currency,
        "fee_in_quote": fill.amount,
        "order_id": fill.venue_order_id,
        # The daemon gives these ids to fills that it had to make up, as for a write-off.
        "estimated": fill.id.startswith("assumed-") or trade_id_of(fill.id) is not None,
    }


def _account(store: Queries) -> dict[str, object]:
    """Each row says whose it is, so that paper's can never pass for real money."""
    stamp = store.stamp()
    return msgspec.structs.asdict(stamp) if stamp else {}
