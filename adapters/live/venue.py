"""`domain.ports.Venue`, for any dialect."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

import ccxt.async_support as ccxt

from adapters.exchange.errors import FAILURES, explain, translated
from adapters.live.checks import margin_objection
from adapters.live.contract import Contract
from adapters.live.dialect import Dialect, Sought
from adapters.live.failures import was_refused
from adapters.live.history import History
from domain.errors import Unavailable
from domain.money import ZERO
from domain.time import Millis
from domain.trading.order import FINAL, Order, OrderReport, Statement, Status, Update
from domain.trading.trade import Trade


class LiveVenue:
    """`leverage` is the most that the risk rules allow for. With none, it only serves exits."""

    def __init__(self, dialect: Dialect, leverage: int | None) -> None:
        self.last_accepted: Millis | None = None
        """When the newest order that the venue took was sent. The stream must echo it."""
        self._dialect = dialect
        self._leverage = leverage
        self._multiples: dict[str, Decimal] = {}
        self._histories: dict[str, History] = {}
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def patience(self) -> Millis:
        return self._dialect.patience

    async def place(self, orders: Sequence[Order]) -> Update:
        symbol, sent_at = orders[0].symbol, self._dialect.line.clock()
        try:
            update = await self._dialect.place(self._dialect.contract(symbol), orders)
        except FAILURES as error:
            return Update(symbol, tuple(self._failed(order, error) for order in orders))
        if any(report.status is not Status.REJECTED for report in update.reports):
            self.last_accepted = sent_at
        return update

    def _failed(self, order: Order, error: Exception) -> OrderReport:
        return OrderReport(
            order.id,
            Status.REJECTED if was_refused(error) else Status.UNKNOWN,
            reason=explain(self._dialect.client, error),
            crossed=isinstance(error, ccxt.OrderImmediatelyFillable),
        )

    async def cancel(self, order: Order) -> Update:
        dialect = self._dialect
        try:
            contract = dialect.contract(order.symbol)
            try:
                reports = tuple(await dialect.cancel(contract, order))
            except (ccxt.InvalidOrder, ccxt.OperationRejected):
                reports = ()  # It has just filled, or gone some other way.
            if not any(report.status in FINAL for report in reports):
                reports = (await dialect.look_up(contract, Sought.of(order), urgent=True),)
                if dialect.spot and reports[0].status is Status.CANCELED:
                    reports = ()  # Not by us, so the owner may have sold these coins.
        except FAILURES:
            return Update(order.symbol)
        return Update(order.symbol, reports)

    async def statement(self, symbol: str, trade: Trade | None) -> Statement:
        with translated(self._dialect.client):
            async with self._turns[symbol]:
                try:
                    return await self._statement(symbol, trade)
                except ccxt.InvalidNonce:
                    return await self._statement(symbol, trade)  # With the clock measured anew.

    async def _statement(self, symbol: str, trade: Trade | None) -> Statement:
        dialect = self._dialect
        contract = dialect.contract(symbol)
        await dialect.line.keep_time()
        await dialect.prepare(contract)
        if trade is None or trade.closed_at is not None:
            await self._read_margin(contract)
        if trade is None:
            update, foreign_orders = Update(symbol), len(await dialect.open_orders(contract))
        else:
            history = self._histories.get(symbol)
            if history is None or history.trade_id != trade.id:
                history = self._histories[symbol] = History(dialect, contract, trade)
            update, foreign_orders = await history.read(trade.orders)
        position, free = await dialect.holdings(contract)
        buying_power = max(free, ZERO) * self._multiples.get(symbol, 1)
        return Statement(update, position, foreign_orders, buying_power)

    async def _read_margin(self, contract: Contract) -> None:
        """The owner can change leverage at any time, so it is checked before every entry."""
        if self._leverage is None:
            return
        margin = await self._dialect.margin(contract)
        if objection := margin_objection(contract, margin, self._leverage):
            raise Unavailable(objection)
        self._multiples[contract.symbol] = min(margin.leverage, Decimal(self._leverage))
