"""Implements the `Venue` port with simulated money."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from tribunal.adapters.paper.matching import PaperMarket
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.market.instrument import Instrument, Settlement
from tribunal.domain.money import ZERO
from tribunal.domain.ports import MarketData
from tribunal.domain.records import Document
from tribunal.domain.time import Clock
from tribunal.domain.trading.order import ExecutionReport, Order, OrderRole, StatePart, VenueState
from tribunal.domain.trading.order_history import OrderHistory
from tribunal.domain.trading.trade import Trade

PAPER = "paper"


class PaperAccount(Struct):
    """The paper venue's stored state: its starting capital and each symbol's position."""

    capital: Decimal
    markets: dict[str, PaperMarket] = {}

    @property
    def equity(self) -> Decimal:
        values = [
            m.cash + m.position * m.mark if m.position else m.cash for m in self.markets.values()
        ]
        return self.capital + sum(values, ZERO)

    @property
    def notional(self) -> Decimal:
        return sum([abs(m.position) * m.mark for m in self.markets.values() if m.position], ZERO)


class PaperVenue:
    """Fills orders on a real market's prices, with no real money.

    It catches up with the prices whenever it is called, so downtime loses nothing.

    `save` must commit its books together with the engine's next records: the two then agree after
    any crash. `fee` replaces each market's own. A symbol joins when its state is first read.
    """

    order_visibility_timeout = 0

    def __init__(
        self,
        account: PaperAccount,
        instruments: Sequence[Instrument],
        market: MarketData,
        clock: Clock,
        save: Callable[[Document], None],
        slippage: float,
        leverage: Decimal,
        fee: Decimal | None = None,
    ) -> None:
        self.account = account
        self._market_data = market
        self._clock = clock
        self._save = save
        self._slippage = slippage
        self._leverage = leverage
        self._listed: dict[str, Instrument] = {}
        self._fee = fee
        for instrument in (*(known.instrument for known in account.markets.values()), *instruments):
            self._add(instrument)

    async def place(self, orders: Sequence[Order]) -> ExecutionReport:
        market = self.account.markets[orders[0].symbol]
        for order in orders:
            try:
                await self._place(market, order)
            except Unavailable as trouble:
                market.reject(order, str(trouble))
        return self._save_and_report(market)

    async def cancel(self, order: Order) -> ExecutionReport:
        market = self.account.markets[order.symbol]
        try:
            await self._catch_up(market)
        except Unavailable:
            return ExecutionReport(order.symbol)
        market.cancel(order.id)
        return self._save_and_report(market)

    async def fetch_state(
        self, symbol: str, trade: Trade | None, for_exit: bool = False
    ) -> VenueState:
        if symbol not in self.account.markets:
            try:
                self._add(await self._market_data.instrument(symbol))
            except BadInput as unlisted:
                raise Unavailable(str(unlisted)) from None
        market = self.account.markets[symbol]
        unread = await self._catch_up(market)
        with suppress(Unavailable, BadInput):  # The last terms stand.
            listed = await self._market_data.instrument(symbol)
            if listed is not self._listed.get(symbol):
                self._listed[symbol] = listed
                market.instrument = replace(listed, taker_fee=market.instrument.taker_fee)
        update = ExecutionReport(symbol) if trade is None else self._save_and_report(market)
        power = self._buying_power(market)
        return VenueState(update, market.position, 0, power, market.instrument, unread)

    async def objections(self, symbols: Sequence[str]) -> dict[str, str]:
        return {}

    async def symbols_in_use(self) -> tuple[str, ...]:
        """Returns none: its state is stored with the engine's, so it holds no lost trade."""
        return ()

    async def fetch_order_history(self, symbol: str) -> OrderHistory:
        raise Unavailable("the paper venue keeps no history of its own")

    def _add(self, instrument: Instrument) -> None:
        if self._fee is not None:
            instrument = replace(instrument, taker_fee=self._fee)
        market = self.account.markets.setdefault(instrument.symbol, PaperMarket(instrument))
        market.instrument = instrument

    async def _place(self, market: PaperMarket, order: Order) -> None:
        book, cost = None, order.quantity * order.price
        if order.role in (OrderRole.ENTRY, OrderRole.EXIT):
            await self._catch_up(market)
            book = await self._market_data.book(order.symbol)
        elif order.replaces or market.crosses(order):
            await self._catch_up(market)  # The last price seen may be as old as a debate.
        if objection := market.objection(order):
            market.reject(order, objection)
        elif order.replaces and not market.cancel_pair(order.replaces):
            market.reject(order, "the stop that it replaces no longer rests")
        elif book is None:
            market.rest(order, self._clock())
        elif order.role is OrderRole.ENTRY and cost > self._buying_power(market):
            market.reject(order, "there is not enough cash")
        elif order.role is OrderRole.EXIT and market.last_prices.breaks_to(book.mid, self._clock()):
            market.fill_before_break(order, self._slippage, self._clock())
        else:
            market.take(order, book, self._clock())

    async def _catch_up(self, market: PaperMarket) -> dict[StatePart, str]:
        """Applies the prices since the last call. Returns the parts that could not be read."""
        now, unread = self._clock(), {}
        if market.position and market.seen_until < now:
            symbol = market.instrument.symbol
            path = await self._market_data.path(symbol, market.seen_until)
            settlements: Sequence[Settlement] = ()
            try:
                settlements = await self._market_data.settlements(symbol, market.funded_until)
            except Unavailable as trouble:
                unread[StatePart.PAYMENTS] = str(trouble)
            market.follow(path, settlements, self._slippage, now)
        return unread

    def _buying_power(self, market: PaperMarket) -> Decimal:
        leverage = 1 if market.instrument.spot else self._leverage
        return max(self.account.equity * leverage - self.account.notional, ZERO)

    def _save_and_report(self, market: PaperMarket) -> ExecutionReport:
        self._save(Document(PAPER, self.account))
        return market.report()
