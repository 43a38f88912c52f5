"""Reads one trade's orders, fills and funding from the venue."""

import asyncio
from collections.abc import Iterable

import ccxt.async_support as ccxt
from msgspec.structs import replace

from tribunal.adapters.live.contract import Contract
from tribunal.adapters.live.exchange_adapter import CONDITIONAL, ExchangeAdapter, OrderRef
from tribunal.adapters.live.partial_reads import PartialReads
from tribunal.domain.time import HOUR, MINUTE, Millis
from tribunal.domain.trading.order import (
    FINAL,
    ExecutionReport,
    Fill,
    FundingPayment,
    Order,
    OrderReport,
    StatePart,
    client_id_prefix,
    role_of,
    trade_id_of,
)
from tribunal.domain.trading.trade import Trade

_OVERLAP = HOUR
"""Each read goes this far back into the last, for rows that reached the venue's lists late."""
_SLACK = MINUTE
"""For the skew between our clock and the venue's."""


class TradeReader:
    """Remembers what the venue has reported on one trade, so that a poll asks only for the new."""

    def __init__(self, adapter: ExchangeAdapter, contract: Contract, trade: Trade) -> None:
        self.trade_id = trade.id
        self.other_trades_orders: set[str] = set()
        self._adapter = adapter
        self._contract = contract
        self._prefix = client_id_prefix(trade.id)
        self._opened = trade.opened_at
        self._start = trade.opened_at - adapter.rest.skew - _SLACK
        if self._start > (now := adapter.rest.now()):  # The clock has been set back since.
            self._start = now - _OVERLAP
        self._fills_read_at = self._orders_read_at = self._payments_read_at = self._start
        self._fills: dict[str, Fill] = {}
        self._payments: dict[str, FundingPayment] = {}
        self._finished: dict[str, OrderReport] = {}
        self._unfinished: set[str] = set()
        self._liquidations: set[str] = set()
        self._fills_at_payments_read = 0

    async def read(
        self, orders: Iterable[Order], reads: PartialReads
    ) -> tuple[ExecutionReport, int]:
        """Reads fills, then orders. Returns the report, and how many open orders are not ours."""
        contract, now = self._contract, self._adapter.rest.now()
        await reads.read(StatePart.FILLS, self._read_fills, now)
        listed, _, _ = await asyncio.gather(
            reads.read(StatePart.OPEN_ORDERS, self._adapter.open_orders, contract),
            reads.read(StatePart.PAST_ORDERS, self._read_past_orders, now),
            reads.read(StatePart.PAYMENTS, self._read_payments, now),
        )
        listed = listed or []
        resting = {r.id: r for r in listed if r.id.startswith(self._prefix)}
        self._remember(listed)
        found = await self._look_up_missing(orders, resting, reads)
        reports = tuple((resting | found | self._finished).values())
        update = ExecutionReport(
            contract.symbol, reports, self._fills_since_open(reports), self._payments_since_open()
        )
        return update, sum(not r.id.startswith(self._prefix) for r in listed)

    def _overlapping(self, last_read: Millis) -> Millis:
        return max(min(last_read, self._adapter.rest.now()) - _OVERLAP, self._start)

    async def _read_fills(self, now: Millis) -> None:
        fills = await self._adapter.fills(self._contract, self._overlapping(self._fills_read_at))
        self._fills |= {fill.id: fill for fill in fills}
        self._fills_read_at = now

    async def _read_past_orders(self, now: Millis) -> None:
        adapter = self._adapter
        past = await adapter.past_orders(self._contract, self._overlapping(self._orders_read_at))
        self._liquidations |= {r.venue_id for r in past if r.id.startswith(adapter.forced_prefixes)}
        self._remember(past)
        self._orders_read_at = now

    async def _read_payments(self, now: Millis) -> None:
        """Reads funding once a minute and after each fill, since it costs the most rate limit."""
        fills = len(self._fills)
        if 0 <= now - self._payments_read_at < MINUTE and fills == self._fills_at_payments_read:
            return
        since = self._overlapping(self._payments_read_at)
        self._payments |= {p.id: p for p in await self._adapter.payments(self._contract, since)}
        self._payments_read_at, self._fills_at_payments_read = now, fills

    def _remember(self, reports: Iterable[OrderReport]) -> None:
        for report in reports:
            if not report.id.startswith(self._prefix):
                if report.filled and trade_id_of(report.id):
                    self.other_trades_orders.add(report.venue_id)
            elif report.status in FINAL:
                self._finished[report.id] = report
            else:
                self._unfinished.add(report.id)

    async def _look_up_missing(
        self, orders: Iterable[Order], resting: dict[str, OrderReport], reads: PartialReads
    ) -> dict[str, OrderReport]:
        """Looks up each order that was last known to be working, and that no list shows."""
        wanted = {
            order_id: OrderRef(order_id, "", role_of(order_id, self.trade_id) in CONDITIONAL)
            for order_id in self._unfinished
        } | {order.id: OrderRef.of(order) for order in orders if order.working}
        missing = sorted(wanted.keys() - resting.keys() - self._finished.keys())
        answers = await asyncio.gather(
            *(
                reads.read(StatePart.LOOK_UPS, self._look_up, wanted[order_id])
                for order_id in missing
            )
        )
        found = {report.id: report for report in answers if report}
        self._remember(found.values())
        return found

    async def _look_up(self, order: OrderRef) -> OrderReport | None:
        try:
            return await self._adapter.look_up(self._contract, order, urgent=False)
        except ccxt.OrderNotFound:
            return None

    def _fills_since_open(self, reports: Iterable[OrderReport]) -> tuple[Fill, ...]:
        """Returns the fills since the trade opened, and ours that clock skew dated earlier."""
        ours = {report.venue_id for report in reports}
        return tuple(
            replace(fill, liquidation=True) if fill.venue_order_id in self._liquidations else fill
            for fill in sorted(self._fills.values(), key=lambda fill: fill.time)
            if fill.time >= self._opened or fill.venue_order_id in ours
        )

    def _payments_since_open(self) -> tuple[FundingPayment, ...]:
        return tuple(p for p in self._payments.values() if p.time >= self._opened)
