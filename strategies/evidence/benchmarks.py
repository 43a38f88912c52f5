"""This module fetches the candles of the coins that stand for the whole market."""

import asyncio
from contextlib import suppress

from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.market.breaks import since_break
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.ports import MarketData
from tribunal.domain.time import duration
from tribunal.strategies.evidence.facts.strength import PERIODS

COINS = ("BTC", "ETH")
_WAIT_SECONDS = 5


class Benchmarks:
    """This fetches each benchmark once a candle, whether or not the account trades it."""

    def __init__(self, market: MarketData) -> None:
        self._market = market
        self._latest: dict[str, Candles] = {}
        self._fetching = asyncio.Lock()

    async def beside(self, snapshot: Snapshot) -> list[Candles]:
        """Return those that can be had, up to the snapshot's close. A coin is not its own."""
        instrument, found = snapshot.instrument, []
        for coin in COINS:
            if coin not in (instrument.base, instrument.quote):
                symbol = f"{coin}/{instrument.symbol.partition('/')[2]}"
                with suppress(BadInput, Unavailable, TimeoutError):
                    async with asyncio.timeout(_WAIT_SECONDS), self._fetching:
                        found.append(await self._candles(symbol, snapshot.candles))
        return found

    async def _candles(self, symbol: str, own: Candles) -> Candles:
        kept = self._latest.get(symbol)
        if not kept or kept.closed_at != own.closed_at:
            since = own.closed_at - (max(PERIODS) + 1) * duration(own.timeframe)
            fetched = await self._market.candles(symbol, own.timeframe, since)
            kept = self._latest[symbol] = since_break(fetched.closed_by(own.closed_at))
        return kept
