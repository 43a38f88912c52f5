"""Holds the public clients for one kind of market, and the data that its symbols share."""

import asyncio
from contextlib import suppress
from typing import Any

import ccxt.async_support as ccxt

from tribunal.adapters.exchange.client import open_client
from tribunal.adapters.exchange.errors import translated
from tribunal.adapters.exchange.hosts import host_of
from tribunal.adapters.exchange.limiter import Priority, at_priority
from tribunal.adapters.exchange.limits import PRINTS
from tribunal.adapters.exchange.settings import ExchangeSettings
from tribunal.adapters.exchange.terms import LIFETIME, RETRY
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.time import MINUTE, Millis

CACHE_LIFETIME = 15 * MINUTE
"""The greatest age of a figure that changes slowly."""
_PRINTS_AT_ONCE = 8
"""A reply of recent trades takes about a megabyte until it has been parsed."""


class Clients:
    """Holds two clients for one kind of market: `bulk` for cycles, and `urgent` for exits."""

    def __init__(self, settings: ExchangeSettings, spot: bool, demo: bool) -> None:
        self.bulk = open_client(settings, spot=spot, demo=demo, priority=Priority.BULK)
        self.urgent = open_client(settings, spot=spot, demo=demo)
        self.host = host_of(settings.id, self.bulk.rateLimit, perpetual=not spot)
        self._asked_at = self._lifetime = 0
        self._intervals: tuple[Millis, dict[str, Any]] | None = None
        self._reading_intervals = asyncio.Lock()
        self._reading_prints = asyncio.Semaphore(_PRINTS_AT_ONCE)
        self._prints_timeouts = 0
        self._loading = asyncio.Lock()
        if not self.bulk.has.get("fetchOHLCV"):
            raise BadInput(f"{settings.id} publishes no candles. Choose another exchange.id.")

    async def load(self, now: Millis) -> None:
        """Loads the terms, unless that has been done."""
        async with self._loading:
            if not self._lifetime:
                await self._reload(now)

    async def renew(self, now: Millis) -> None:
        """Loads the terms again if they are old. Until new ones can be had, the old stand."""
        if not 0 <= now - self._asked_at < self._lifetime:
            self._asked_at, self._lifetime = now, RETRY
            with suppress(Unavailable):
                await self._reload(now)

    async def recent_trades(self, symbol: str) -> list[dict[str, Any]]:
        """Fetches them for a few symbols at a time. A timeout also fails those that wait behind."""
        timeouts = self._prints_timeouts
        async with self._reading_prints:
            if self._prints_timeouts > timeouts:
                raise ccxt.RequestTimeout("another symbol's recent trades timed out")
            try:
                return list((await self.bulk.fetch_trades(symbol, None, PRINTS))[-PRINTS:])
            except ccxt.RequestTimeout:
                self._prints_timeouts += 1
                raise

    async def funding_interval(self, symbol: str, now: Millis) -> str | None:
        """Returns the symbol's funding interval, from a cached list for all symbols."""
        async with self._reading_intervals:
            if self._intervals is None or abs(now - self._intervals[0]) > CACHE_LIFETIME:
                self._intervals = now, await self.bulk.fetch_funding_intervals()
        interval: str | None = self._intervals[1].get(symbol, {}).get("interval")
        return interval

    async def _reload(self, now: Millis) -> None:
        with translated(self.bulk), at_priority(Priority.POSITION):
            if not await self.bulk.load_markets(reload=True):
                raise ValueError("no markets are listed")
        self.urgent.set_markets_from_exchange(self.bulk)
        # Or the first exit would wait 30 ms for the same certificates to be read again.
        self.urgent.ssl_context = self.bulk.ssl_context
        self._asked_at, self._lifetime = now, LIFETIME
