import asyncio
from decimal import Decimal

import pytest

from tests.support.records import NOON
from tribunal.daemon.runtime.market_facts import CANDLES, MOST_PER_MINUTE, MarketFacts
from tribunal.daemon.settings.root import Settings
from tribunal.domain.analysis.evidence import MeasuredSnapshot
from tribunal.domain.analysis.style import Regime
from tribunal.domain.analysis.verdict import MarketFeatures
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.instrument import Instrument
from tribunal.domain.time import HOUR, MINUTE, SECOND

SYMBOLS = [f"C{number}/USDT" for number in range(MOST_PER_MINUTE + 1)]


class Market:
    def __init__(self, now):
        self.now, self.asked = now, []
        self.facts = MarketFacts(self, Settings().style, lambda: self.now)

    async def snapshot(self, symbol, timeframe):
        self.asked.append(symbol)
        await asyncio.sleep(0)
        rows = [(NOON - age * HOUR, 1, 2, 1, 2, 5) for age in range(100, 0, -1)]
        return MeasuredSnapshot(
            Instrument(symbol, symbol, "USDT", True, Decimal(0)),
            self.now,
            Candles.from_rows(timeframe, rows),
            features=MarketFeatures(2, 1, Regime.NORMAL),
        )


@pytest.mark.parametrize(("start", "lasts"), [(NOON, MINUTE), (NOON + HOUR - SECOND, SECOND)])
async def test_a_snapshot_is_shared_for_a_minute_or_until_the_candle_closes(start, lasts):
    market = Market(start)
    answers = await asyncio.gather(*(market.facts.of("c1", SYMBOLS) for _ in range(3)))
    market.now += lasts - 1
    await market.facts.of("C1USDT", SYMBOLS)
    assert market.asked == ["C1/USDT"]

    market.now += 1
    await market.facts.of("c1", SYMBOLS)

    assert len(market.asked) == 2
    assert answers[0]["candles"]["close"] == [2] * CANDLES


async def test_an_agent_cannot_use_up_the_exchanges_rate_limit():
    market = Market(NOON)
    for symbol in SYMBOLS[:-1]:
        await market.facts.of(symbol, SYMBOLS)

    with pytest.raises(Unavailable, match="limit"):
        await market.facts.of(SYMBOLS[-1], SYMBOLS)
    with pytest.raises(BadInput, match="followed"):
        await market.facts.of("DOGE", SYMBOLS)

    market.now += MINUTE
    await market.facts.of(SYMBOLS[-1], SYMBOLS)
    assert market.asked == SYMBOLS
