"""Holds the code that the Binance spot and USD-M adapters share."""

from abc import abstractmethod
from collections.abc import Iterator
from decimal import Decimal
from typing import ClassVar

import ccxt.async_support as ccxt

from tribunal.adapters.exchange.client import Client
from tribunal.adapters.live.contract import Contract, written
from tribunal.adapters.live.exchange_adapter import ExchangeAdapter, KeyPermissions, StreamedPrice
from tribunal.adapters.live.failures import ErrorCodes
from tribunal.adapters.live.rest_client import Endpoint, Row, rows
from tribunal.adapters.live.windows import by_window
from tribunal.domain.market.instrument import OrderSide
from tribunal.domain.money import ZERO
from tribunal.domain.time import MINUTE, SECOND, Clock, Millis
from tribunal.domain.trading.order import (
    ExecutionReport,
    Fill,
    Order,
    OrderReport,
    OrderRole,
    Status,
    trade_id_of,
)

PAGE = 1000
SIDES = {"BUY": OrderSide.BUY, "SELL": OrderSide.SELL}

_STATUSES = {
    "NEW": Status.OPEN,
    "PENDING_NEW": Status.OPEN,
    "PARTIALLY_FILLED": Status.OPEN,
    "PENDING_CANCEL": Status.OPEN,
    "NEW_INSURANCE": Status.OPEN,
    "NEW_ADL": Status.OPEN,
    "FILLED": Status.FILLED,
    "CANCELED": Status.CANCELED,
    "EXPIRED": Status.CANCELED,
    "EXPIRED_IN_MATCH": Status.CANCELED,
    "REJECTED": Status.REJECTED,
}
_RATE_LIFETIME = 5 * MINUTE


class Binance(ExchangeAdapter):
    """Implements the parts of an exchange adapter that are the same on both Binance APIs."""

    # A request is good for 10 s, and may then take 10 s to process.
    order_visibility_timeout = 25 * SECOND
    error_codes = ErrorCodes(
        {
            # After these four the order may or may not exist.
            "-1000": ccxt.ExchangeNotAvailable,
            "-1001": ccxt.ExchangeNotAvailable,
            "-1006": ccxt.ExchangeNotAvailable,
            "-1007": ccxt.RequestTimeout,
            "-1003": ccxt.RateLimitExceeded,
            "-1015": ccxt.RateLimitExceeded,
            "-1021": ccxt.InvalidNonce,
            "-1022": ccxt.AuthenticationError,
            "-2015": ccxt.AuthenticationError,
            "-4116": ccxt.DuplicateOrderId,
            "Duplicate order sent": ccxt.DuplicateOrderId,
            "would trigger immediately": ccxt.OrderImmediatelyFillable,
            "relationship of the prices": ccxt.OrderImmediatelyFillable,
        },
        refusals=r"-(1013|11\d\d|[245]\d{3})",
    )
    trade_options: ClassVar = {"name": "aggTrade"}

    def __init__(self, client: Client, clock: Clock) -> None:
        super().__init__(client, clock)
        self._bnb: dict[str, tuple[Millis, Decimal]] = {}
        # Or ccxt reads every position when the stream opens, outside our budget.
        client.options["watchPositions"]["fetchPositionsSnapshot"] = False

    @property
    @abstractmethod
    def ticker_route(self) -> Endpoint: ...

    async def prepare(self, contract: Contract) -> None:
        """Refreshes the price of BNB, since fees may be charged in it."""
        now, known = self.rest.clock(), self._bnb.get(contract.quote)
        market = self.contract_named(f"BNB{contract.quote}")
        if market and (known is None or abs(now - known[0]) > _RATE_LIFETIME):
            ticker = await self.rest.read(self.ticker_route, symbol=market.id)
            self._bnb[contract.quote] = now, Decimal(ticker["lastPrice"])

    async def key_permissions(self) -> KeyPermissions:
        rights = await self.rest.read(self.client.sapi_get_account_apirestrictions)
        trading = "enableSpotAndMarginTrading" if self.spot else "enableFutures"
        return KeyPermissions(rights[trading], rights["enableWithdrawals"])

    async def history(
        self, route: Endpoint, since: Millis, longest: Millis, **params: object
    ) -> list[Row]:
        async def fetch(first: Millis, last: Millis) -> list[Row]:
            span = {"startTime": first, "endTime": last, "limit": PAGE}
            return rows(await self.rest.read(route, **params, **span))

        return await by_window(fetch, since, self.rest.now(), longest, PAGE)

    def symbols_with_our_orders(self, listed: list[Row], id_field: str) -> list[str]:
        return self.symbols_named(row["symbol"] for row in listed if trade_id_of(row[id_field]))

    def fill(self, contract: Contract, row: Row, side: OrderSide) -> Fill:
        """Reads a fill from a row of the trade list. Replies and streams are renamed to match."""
        quantity, price = contract.coins(row["qty"]), Decimal(row["price"])
        fee, asset, in_coin = Decimal(row["commission"] or 0), row["commissionAsset"], ZERO
        paid = ZERO if asset == contract.quote else fee
        if asset == contract.base:
            in_coin = fee if self.spot and side is OrderSide.BUY else ZERO
            fee *= price
        elif asset == "BNB" and contract.quote in self._bnb:
            fee *= self._bnb[contract.quote][1]
        elif paid:
            fee = quantity * price * contract.taker_fee  # No market prices it: the list rate.
        return Fill(
            str(row["id"]),
            str(row["orderId"]),
            self.rest.local(row["time"]),
            side,
            quantity,
            price,
            fee,
            in_coin,
            fee_currency=asset if paid else "",
            fee_paid=paid,
        )

    def execution(self, contract: Contract, event: Row, trigger: str | None) -> ExecutionReport:
        """Reads an order's event from the private stream."""
        row = {
            # On spot, a cancellation has an id of its own, and the order's moves to `C`.
            "clientOrderId": event.get("C") or event["c"],
            "orderId": event["i"],
            "status": event["X"],
            "executedQty": event["z"],
            "origQty": event["q"],
            "stopPrice": trigger,
        }
        fills: tuple[Fill, ...] = ()
        if Decimal(event["l"]):
            row |= {"id": event["t"], "time": event["T"], "qty": event["l"], "price": event["L"]}
            row |= {"commission": event.get("n"), "commissionAsset": event.get("N")}
            fills = (self.fill(contract, row, SIDES[event["S"]]),)
        return ExecutionReport(contract.symbol, (report(contract, row),), fills)

    def prints(self, event: Row) -> Iterator[StreamedPrice]:
        symbol = self.client.markets_by_id[event["s"]][0]["symbol"]
        yield StreamedPrice(symbol, int(event["T"]), float(event["p"]))


def report(contract: Contract, row: Row) -> OrderReport:
    return OrderReport(
        row.get("origClientOrderId") or row["clientOrderId"],
        _STATUSES[row["status"]],
        contract.coins(row["executedQty"]),
        str(row["orderId"]),
        contract.coins(row["origQty"]),
        Decimal(row.get("stopPrice") or 0) or None,
    )


def terms(contract: Contract, order: Order) -> Row:
    side = order.side.upper()
    return {"symbol": contract.id, "side": side, "quantity": contract.units(order.quantity)}


def immediate(contract: Contract, order: Order) -> Row:
    """Returns the request parameters of an entry or an exit."""
    kind = {"type": "MARKET"}
    if order.role is OrderRole.ENTRY:
        kind = {"type": "LIMIT", "timeInForce": "IOC", "price": written(order.price)}
    return terms(contract, order) | kind | {"newClientOrderId": order.id}
