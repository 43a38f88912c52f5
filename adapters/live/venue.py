"""Implements the `Venue` port on a real exchange, through its `ExchangeAdapter`."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import partial

import ccxt.async_support as ccxt
from msgspec.structs import replace

from tribunal.adapters.exchange.errors import FAILURES, explain, translated
from tribunal.adapters.exchange.limiter import Priority, at_priority
from tribunal.adapters.live.admission import symbol_objections
from tribunal.adapters.live.checks import key_objection, margin_objection
from tribunal.adapters.live.contract import Contract
from tribunal.adapters.live.exchange_adapter import ExchangeAdapter, OrderRef
from tribunal.adapters.live.failures import failure_report
from tribunal.adapters.live.order_history import read_order_history
from tribunal.adapters.live.partial_reads import PartialReads
from tribunal.adapters.live.read_queue import ReadQueue
from tribunal.adapters.live.trade_reader import TradeReader
from tribunal.domain.money import ZERO
from tribunal.domain.time import Millis
from tribunal.domain.trading.order import (
    FINAL,
    ExecutionReport,
    Order,
    StatePart,
    Status,
    VenueState,
)
from tribunal.domain.trading.order_history import OrderHistory
from tribunal.domain.trading.trade import Trade

_ACCOUNT_PARTS = frozenset({StatePart.OPEN_ORDERS, StatePart.HOLDINGS})
_TRADE_PARTS = _ACCOUNT_PARTS | {StatePart.FILLS, StatePart.PAST_ORDERS}


class LiveVenue:
    """Places and cancels real orders, and reads the account's state one symbol at a time.

    `leverage` is the most that the risk rules allow. If it is None, the venue only serves exits.
    """

    def __init__(self, adapter: ExchangeAdapter, leverage: int | None) -> None:
        self.last_accepted: Millis | None = None
        """When the newest order that the venue took was sent. The stream must echo it."""
        self._adapter = adapter
        self._leverage = leverage
        self._leverages: dict[str, Decimal] = {}
        self._readers: dict[str, TradeReader] = {}
        self._queues = defaultdict[tuple[str, bool, bool], ReadQueue[VenueState | Exception]](
            ReadQueue
        )

    @property
    def order_visibility_timeout(self) -> Millis:
        return self._adapter.order_visibility_timeout

    async def place(self, orders: Sequence[Order]) -> ExecutionReport:
        symbol, sent_at = orders[0].symbol, self._adapter.rest.clock()
        try:
            update = await self._adapter.place(self._adapter.contract(symbol), orders)
        except FAILURES as error:
            client = self._adapter.client
            update = ExecutionReport(
                symbol, tuple(failure_report(client, each, error) for each in orders)
            )
        statuses = {report.status for report in update.reports if report.id == orders[0].id}
        if statuses & {Status.REJECTED, Status.UNKNOWN}:
            self._adapter.terms.expire(symbol)  # They may be why, and a lost reply may hide that.
        if Status.REJECTED in statuses:
            return replace(update, instrument=self._adapter.terms.known(symbol))
        if statuses - {Status.UNKNOWN}:
            self.last_accepted = sent_at
        return update

    async def cancel(self, order: Order) -> ExecutionReport:
        adapter = self._adapter
        try:
            contract = adapter.contract(order.symbol)
            try:
                reports = tuple(await adapter.cancel(contract, order))
            except (ccxt.InvalidOrder, ccxt.OperationRejected):
                reports = ()  # It has just filled, or gone some other way.
            if not any(report.status in FINAL for report in reports):
                reports = (await adapter.look_up(contract, OrderRef.of(order), urgent=True),)
                if adapter.spot and reports[0].status is Status.CANCELED:
                    reports = ()  # Not by us, so the owner may have sold these coins.
        except FAILURES:
            return ExecutionReport(order.symbol)
        return ExecutionReport(order.symbol, reports)

    async def fetch_state(
        self, symbol: str, trade: Trade | None, for_exit: bool = False
    ) -> VenueState:
        is_open = trade is not None and trade.closed_at is None
        priority = Priority.POSITION if is_open else Priority.ENTRY
        with translated(self._adapter.client), at_priority(priority):
            # Outside the queue: an order that the terms refused must not wait for an earlier read.
            terms = self._adapter.terms.current
            await PartialReads(trade, for_exit).read(StatePart.TERMS, terms, symbol)
            reads = PartialReads(trade, for_exit)
            # A read that an order waits for does not queue behind a more patient one.
            answer = await self._queues[symbol, reads.urgent, for_exit].read(
                (trade and trade.id, is_open), partial(self._fetch_state, symbol, trade, reads)
            )
            if isinstance(answer, Exception):
                raise answer
        return answer

    async def objections(self, symbols: Sequence[str]) -> dict[str, str]:
        return await symbol_objections(self._adapter, symbols, self._leverage or 1)

    async def symbols_in_use(self) -> tuple[str, ...]:
        with translated(self._adapter.client):
            return tuple(await self._adapter.symbols_in_use())

    async def fetch_order_history(self, symbol: str) -> OrderHistory:
        return await read_order_history(self._adapter, symbol)

    async def _fetch_state(
        self, symbol: str, trade: Trade | None, reads: PartialReads
    ) -> VenueState | Exception:
        """Reads every part, or returns why none could be read.

        The position comes last, so that it is no older than the fills.
        """
        adapter = self._adapter
        contract = adapter.contract(symbol)
        await asyncio.gather(
            reads.read(StatePart.CLOCK, adapter.rest.keep_time),
            reads.read(StatePart.FEE_RATE, adapter.prepare, contract),
        )
        objection, others = None, set[str]()
        if trade is None or trade.closed_at is not None:
            objection = await reads.read(StatePart.MARGIN, self._read_margin, contract)
        if trade is None:
            listed = await reads.read(StatePart.OPEN_ORDERS, adapter.open_orders, contract)
            update, foreign_orders = ExecutionReport(symbol), len(listed or ())
        else:
            reader = self._readers.get(symbol)
            if reader is None or reader.trade_id != trade.id:
                reader = self._readers[symbol] = TradeReader(adapter, contract, trade)
            update, foreign_orders = await reader.read(trade.orders, reads)
            others = reader.other_trades_orders
        holdings, wallet = await asyncio.gather(
            reads.read(StatePart.HOLDINGS, adapter.holdings, contract),
            reads.read(StatePart.WALLET, adapter.wallet, contract),
        )
        if (_ACCOUNT_PARTS if trade is None else _TRADE_PARTS) <= reads.errors.keys():
            return reads.errors[StatePart.HOLDINGS]
        position, free = holdings or (None, None)
        buying_power = max(free or wallet or ZERO, ZERO) * self._leverages.get(symbol, 1)
        unread = {part: explain(adapter.client, error) for part, error in reads.errors.items()}
        if objection:
            unread[StatePart.MARGIN] = objection
        instrument = adapter.terms.known(symbol)
        return VenueState(
            update, position, foreign_orders, buying_power, instrument, unread, (*sorted(others),)
        )

    async def _read_margin(self, contract: Contract) -> str | None:
        """Returns what bars an entry. The owner can change the leverage at any time."""
        if self._leverage is None:
            return None
        margin = await self._adapter.margin(contract)
        self._leverages[contract.symbol] = min(margin.leverage, Decimal(self._leverage))
        return margin_objection(contract, margin, self._leverage) or key_objection(self._adapter)
