"""The paper venue's side of the `Venue` port."""

from collections.abc import Callable, Sequence
from decimal import Decimal

from msgspec import Struct

from adapters.paper.matching import PaperMarket
from domain.errors import Unavailable
from domain.market.instrument import Instrument
from domain.money import ZERO
from domain.ports import Market
from domain.records import Document
from domain.time import Clock
from domain.trading.order import Order, Purpose, Statement, Update
from domain.trading.trade import Trade

PAPER = "paper"


class PaperAccount(Struct):
    capital: Decimal
    markets: dict[str, PaperMarket] = {}

    @property
    def equity(self) -> Decimal:
        return self.capital + sum(m.cash + m.position * m.mark for m in self.markets.values())

    @property
    def notional(self) -> Decimal:
        return sum((abs(m.position) * m.mark for m in self.markets.values()), ZERO)


class PaperVenue:
    """Prices are followed when it is asked something, so downtime costs it nothing.

    `save` must commit its books together with the engine's next records: the two then agree
    after any crash.
    """

    patience = 0

    def __init__(
        self,
        account: PaperAccount,
        instruments: Sequence[Instrument],
        market: Market,
        clock: Clock,
        save: Callable[[Document], None],
        slippage: float,
        leverage: Decimal,
    ) -> None:
        self.account = account
        self._market = market
        self._clock = clock
        self._save = save
        self._slippage = slippage
        self._leverage = leverage
        for instrument in instruments:
            account.markets.setdefault(instrument.symbol, PaperMarket(instrument))
            account.markets[instrument.symbol].instrument = instrument

    async def place(self, orders: Sequence[Order]) -> Update:
        books = self.account.markets[orders[0].symbol]
        for order in orders:
            try:
                await self._place(books, order)
            except Unavailable as trouble:
                books.reject(order, str(trouble))
        return self._answer(books)

    async def cancel(self, order: Order) -> Update:
        books = self.account.markets[order.symbol]
        try:
            await self._catch_up(books)
        except Unavailable:
            return Update(order.symbol)
        books.cancel(order.id)
        return self._answer(books)

    async def statement(self, symbol: str, trade: Trade | None) -> Statement:
        books = self.account.markets[symbol]
        await self._catch_up(books)
        update = Update(symbol) if trade is None else self._answer(books)
        return Statement(update, books.position, 0, self._buying_power(books))

    async def _place(self, books: PaperMarket, order: Order) -> None:
        book = None
        if order.purpose in (Purpose.ENTRY, Purpose.EXIT):
            await self._catch_up(books)
            book = await self._market.book(order.symbol)
        elif books.crosses(order):
            await self._catch_up(books)  # The last price seen may be as old as a debate.
        if objection := books.objection(order):
            books.reject(order, objection)
        elif book is None:
            books.rest(order, self._clock())
        elif order.purpose is Purpose.ENTRY and order.quantity * order.price > self._buying_power(
            books
        ):
            books.reject(order, "there is not enough cash")
        else:
            books.take(order, book, self._clock())

    async def _catch_up(self, books: PaperMarket) -> None:
        now = self._clock()
        if books.position and books.seen_until < now:
            symbol = books.instrument.symbol
            path = await self._market.path(symbol, books.seen_until)
            settlements = await self._market.settlements(symbol, books.funded_until)
            books.follow(path, settlements, self._slippage, now)

    def _buying_power(self, books: PaperMarket) -> Decimal:
        leverage = 1 if books.instrument.spot else self._leverage
        return max(self.account.equity * leverage - self.account.notional, ZERO)

    def _answer(self, books: PaperMarket) -> Update:
        self._save(Document(PAPER, self.account))
        return books.everything()
