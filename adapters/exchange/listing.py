"""Fetches one symbol's public data, and converts it to the domain's types and to coins."""

from collections import deque
from collections.abc import Awaitable, Callable
from math import isfinite
from typing import Any, TypeVar
from zlib import crc32

from tribunal.adapters.exchange.candles import CandleSource
from tribunal.adapters.exchange.client import Client
from tribunal.adapters.exchange.clients import CACHE_LIFETIME, Clients
from tribunal.adapters.exchange.limits import BOOK_LEVELS, PageLimits
from tribunal.adapters.exchange.terms import contract_size, instrument_of
from tribunal.domain.market.book import Book, Level
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Funding, OrderSide, Settlement
from tribunal.domain.market.snapshot import Change, Print
from tribunal.domain.money import exact
from tribunal.domain.time import DAY, HOUR, MINUTE, Clock, Millis, duration

Part = TypeVar("Part")

_SIDES = {"buy": OrderSide.BUY, "sell": OrderSide.SELL}
_CONTEXT_DAYS = 251 * 7
_SHORTEST_FUNDING = HOUR
_CYCLE_DELAY = 3 * MINUTE


class Listing:
    """Fetches one symbol's public data. What exits need goes first, by the `urgent` client."""

    def __init__(self, clients: Clients, symbol: str, clock: Clock) -> None:
        bulk, urgent = self.bulk, self.urgent = clients.bulk, clients.urgent
        self._clients, self._symbol, self._clock = clients, symbol, clock
        self.instrument = instrument_of(bulk, symbol)
        self.candles = CandleSource(bulk, urgent, symbol, clock)
        self._market = bulk.markets[symbol]
        self._size = contract_size(self._market)
        self._book_request = PageLimits.of(bulk, symbol).book_request
        self._days: Candles | None = None
        self._interest: deque[tuple[Millis, float]] = deque()
        self._cache: dict[object, tuple[int, Any]] = {}

    async def cached(self, fetch: Callable[[], Awaitable[Part]]) -> Part:
        """Returns what `fetch` gave within `CACHE_LIFETIME`. Symbols renew at different times."""
        period = (self._clock() + crc32(self._symbol.encode())) // CACHE_LIFETIME
        if fetch not in self._cache or self._cache[fetch][0] != period:
            self._cache[fetch] = period, await fetch()
        part: Part = self._cache[fetch][1]
        return part

    async def days(self) -> Candles:
        """Returns daily candles for 250 weeks, fetching them again only once a day closes."""
        if not self._days or not 0 <= self._clock() - self._days.closed_at < DAY:
            self._days = await self.candles.newest("1d", _CONTEXT_DAYS)
        return self._days

    async def book(self, client: Client) -> Book:
        reply = await client.fetch_order_book(self._symbol, self._book_request)
        bids, asks = self._levels(reply["bids"]), self._levels(reply["asks"])
        if not bids or not asks or bids[0][0] > asks[0][0]:
            raise ValueError("the order book is empty or crossed")
        now = self._clock()
        return Book(min(reply["timestamp"] or now, now), bids, asks)

    async def prints(self) -> tuple[Print, ...]:
        return tuple(
            Print(
                int(trade["timestamp"]),
                _finite(trade["price"]),
                self._coins(trade["amount"]),
                _SIDES.get(trade["side"]),
            )
            for trade in await self._clients.recent_trades(self._symbol)
        )

    async def quote_volume(self) -> float:
        return quote_volume_of(await self.bulk.fetch_ticker(self._symbol), self._market)

    async def open_interest(self) -> float:
        """Returns the open interest in coins."""
        reply = await self.bulk.fetch_open_interest(self._symbol)
        now, coins = self._clock(), self._coins(reply["openInterestAmount"])
        self._interest.append((now, coins))
        while len(self._interest) > 2 and now - self._interest[1][0] >= DAY - _CYCLE_DELAY:
            self._interest.popleft()
        return coins

    def open_interest_change(self) -> Change | None:
        """Returns the change over a day or, until then, since the first reading.

        It compares our own readings, as some exchanges publish no history.
        """
        if not self._interest:
            return None
        (then, before), (now, after) = self._interest[0], self._interest[-1]
        return Change(after / before - 1, now - then) if before and now - then >= MINUTE else None

    async def funding(self) -> Funding:
        reply = await self.bulk.fetch_funding_rate(self._symbol)
        rate, interval = _finite(reply["fundingRate"]), reply["interval"]
        if not interval and self.bulk.has.get("fetchFundingIntervals"):
            # Binance lists only the symbols that it has moved off eight hours.
            interval = await self._clients.funding_interval(self._symbol, self._clock())
        return Funding(rate, duration(interval)) if interval else Funding(rate)

    async def settlements(self, since: Millis) -> list[Settlement]:
        if self.instrument.spot or not self.urgent.has.get("fetchFundingRateHistory"):
            return []
        now, found = self._clock(), list[Settlement]()
        after = max(since, (self._market.get("created") or 0) - 1)
        while not found or after + _SHORTEST_FUNDING <= now:
            page = await self.urgent.fetch_funding_rate_history(self._symbol, after + 1)
            rates = {row["timestamp"]: row["fundingRate"] for row in page}
            times = sorted(time for time in rates if after < time <= now)
            if not times:
                break
            found += (Settlement(time, _finite(rates[time])) for time in times)
            after = times[-1]
        return found

    def _levels(self, levels: list[list[Any]]) -> tuple[Level, ...]:
        return tuple(
            (_finite(price), self._coins(amount))
            for price, amount, *_ in levels[:BOOK_LEVELS]
            if price > 0 and amount > 0
        )

    def _coins(self, amount: float | str | None) -> float:
        amount = _finite(amount)
        return amount if self._size == 1 else float(exact(amount) * self._size)


def quote_volume_of(ticker: dict[str, Any], market: dict[str, Any]) -> float:
    """Returns a ticker's 24-hour turnover. Raises `ValueError` if it states none."""
    if ticker["quoteVolume"] is not None:
        return _finite(ticker["quoteVolume"])
    coins = exact(_finite(ticker["baseVolume"])) * contract_size(market)
    return float(coins) * _finite(ticker["last"])


def _finite(number: float | str | None) -> float:
    if number is None or not isfinite(float(number)):
        raise ValueError("a number is missing")
    return float(number)
