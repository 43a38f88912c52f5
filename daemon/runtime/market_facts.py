"""Computes a market's facts on request, for an analyst outside the daemon."""

import asyncio
from collections import deque
from collections.abc import Collection
from typing import Any

from tribunal.adapters.signals import find_symbol
from tribunal.daemon.runtime.signals import evidence_for
from tribunal.domain.analysis.style import Style
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.ports import MarketData
from tribunal.domain.time import MINUTE, Clock, Millis, duration, iso, last_close

CANDLES = 48
MOST_PER_MINUTE = 20
TIMEOUT_SECONDS = 20


class MarketFacts:
    """Gives the facts that a model would be shown now, and the latest candles.

    The exchange's rate limit is the cycles' too. So snapshots are taken one at a time, only so many
    a minute, and each is reused for a minute unless a candle closes.
    """

    def __init__(self, market: MarketData, style: Style, clock: Clock) -> None:
        self._market, self._style, self._clock = market, style, clock
        self._turn = asyncio.Lock()
        self._taken: deque[Millis] = deque(maxlen=MOST_PER_MINUTE)
        self._kept: dict[str, tuple[Millis, dict[str, Any]]] = {}

    async def of(self, written: str, symbols: Collection[str]) -> dict[str, Any]:
        """`written` names one of `symbols`, as a signal may."""
        symbol = find_symbol(written[:100], symbols)
        if symbol is None:
            raise BadInput("Give one of the symbols that are followed. The status lists them.")
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), self._turn:
                now = self._clock()
                self._kept = {key: kept for key, kept in self._kept.items() if now < kept[0]}
                if symbol not in self._kept:
                    self._count(now)
                    self._kept[symbol] = await self._compute(symbol)
                return self._kept[symbol][1]
        except TimeoutError:
            raise Unavailable("The exchange is slow to answer. Try again in a minute.") from None

    def _count(self, now: Millis) -> None:
        if len(self._taken) == MOST_PER_MINUTE and 0 <= now - self._taken[0] < MINUTE:
            raise Unavailable(f"{MOST_PER_MINUTE} markets a minute is the limit. Wait a minute.")
        self._taken.append(now)

    async def _compute(self, symbol: str) -> tuple[Millis, dict[str, Any]]:
        """Returns when the answer expires, and the answer."""
        timeframe = self._style.timeframe
        snapshot = await self._market.snapshot(symbol, timeframe)
        evidence = await evidence_for(snapshot, self._style)
        candles, book, now = snapshot.candles[-CANDLES:], snapshot.book, snapshot.taken_at
        columns = ("open", "high", "low", "close", "volume")
        next_close = last_close(now, timeframe) + duration(timeframe)
        return min(now + MINUTE, next_close), {
            "symbol": symbol,
            "time": iso(now),
            "timeframe": timeframe,
            "candle_close": iso(candles.closed_at),
            "price": book and float(book.mid),
            "facts": {fact.name: fact.value for fact in evidence.facts},
            "notes": snapshot.notes,
            "candles": {"time": [*map(iso, candles.time.tolist())]}
            | {name: getattr(candles, name).tolist() for name in columns},
        }
