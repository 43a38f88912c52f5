import asyncio
import json
from contextlib import asynccontextmanager
from decimal import Decimal

import ccxt.async_support as ccxt
import numpy as np
import pytest

from tests.exchange.protocols.okx_public import OkxPublic
from tests.exchange.protocols.wire import ExchangeApi
from tests.exchange.simulator import Simulator
from tests.support.data import recorded, recorded_candles
from tests.support.live import unpaced
from tribunal.adapters.exchange.clients import Clients
from tribunal.adapters.exchange.market import ExchangeMarket
from tribunal.adapters.exchange.settings import ExchangeSettings
from tribunal.domain.errors import BadInput, Unavailable
from tribunal.domain.market.candles import Candles, Gap
from tribunal.domain.market.instrument import Funding, OrderSide
from tribunal.domain.time import DAY, HOUR, MINUTE, last_close

PERPETUAL, SPOT, BTC = "BTC/USDT:USDT", "BTC/USDT", "BTCUSDT"
SYMBOLS = {"binanceusdm": PERPETUAL, "bybit": PERPETUAL, "okx": PERPETUAL}
SYMBOLS |= {"hyperliquid": "BTC/USDC:USDC", "binance": SPOT, "kraken": SPOT, "kucoin": SPOT}


class MarketClock:
    now = 1_767_225_600_000 + 10 * HOUR + 2000  # 2026-01-01T10:00:02Z

    def __call__(self):
        return self.now


@pytest.fixture
def clock(monkeypatch):
    """ccxt's too; and no rate limit applies."""
    clock = MarketClock()
    monkeypatch.setattr(ccxt.Exchange, "milliseconds", staticmethod(clock))
    with unpaced():
        yield clock


@asynccontextmanager
async def market_on(name, clock, **options):
    async with (
        Simulator(clock=clock, **options).serving() as sim,
        ExchangeMarket(ExchangeSettings(id=name, base_url=sim.url), clock) as market,
    ):
        yield sim, market


def table(candles):
    columns = candles.time, candles.open, candles.high, candles.low, candles.close, candles.volume
    return np.stack(columns, 1)


def assert_rows(candles, rows):
    assert candles.time.tolist() == rows[:, 0].tolist()
    np.testing.assert_allclose(table(candles), rows, rtol=1e-8)


@pytest.mark.parametrize(
    ("name", "count", "notes"),
    [
        ("binanceusdm", 999, ()),
        ("binance", 999, ()),
        ("bybit", 999, ()),
        ("okx", 999, ()),
        ("hyperliquid", 999, ("Got 20 of 50 book levels.", "Got 10 of 500 recent trades.")),
        ("kraken", 719, ("Got 719 of 999 candles.",)),
        ("kucoin", 999, ("Got 100 of 500 recent trades.",)),
    ],
)
async def test_a_snapshot_holds_what_the_exchange_gives_in_coins(name, count, notes, clock):
    symbol = SYMBOLS[name]
    async with market_on(name, clock) as (sim, market):
        snapshot = await market.snapshot(symbol, "1h")
        path = await market.path(symbol, clock.now - 20 * HOUR)
        settlements = await market.settlements(symbol, clock.now - DAY)
        tape = sim.venue(name).tape(BTC)

    assert snapshot.notes == notes
    assert_rows(snapshot.candles, tape.candles("1h")[-count - 1 : -1])
    assert_rows(snapshot.daily, tape.candles("1d")[-count - 1 : -1])
    assert_rows(snapshot.weekly[-100:], tape.candles("1w")[-101:-1])
    asks = [tuple(map(float, level)) for level in tape.levels("sell", 50)]
    assert list(snapshot.book.asks) == (asks[:20] if name == "hyperliquid" else asks)
    *_, price, size, sold = tape.prints(1)[0]
    last = snapshot.prints[-1]
    assert (last.price, last.quantity) == (float(price), float(size))
    assert last.side is (OrderSide.SELL if sold else OrderSide.BUY)
    assert snapshot.quote_volume_24h == pytest.approx(tape.day()[4], rel=0.03)
    assert path.timeframe == ("5m" if name == "kraken" else "1m")
    assert_rows(path, tape.candles(path.timeframe, clock.now - 20 * HOUR - 2000))
    if symbol == SPOT:
        assert (snapshot.funding, snapshot.open_interest, settlements) == (None, None, [])
    else:
        hours = 1 if name == "hyperliquid" else 8
        assert snapshot.funding == Funding(0.0001, hours * HOUR)
        assert snapshot.open_interest == 80_000
        assert [paid.rate for paid in settlements] == [0.0001] * (24 // hours)


async def test_open_interest_is_compared_with_the_reading_of_a_day_before(clock):
    changes = []
    async with market_on("binanceusdm", clock) as (sim, market):
        for coins in (80_000, 100_000, 88_000, 50_000):
            sim.venue("binanceusdm").tape(BTC).open_interest = Decimal(coins)
            change = (await market.snapshot(SYMBOLS["binanceusdm"], "1h")).open_interest_change
            changes.append(change and (round(change.share, 6), change.span // HOUR))
            clock.now += 12 * HOUR

    assert changes == [None, (0.25, 12), (0.1, 24), (-0.5, 24)]


@pytest.mark.parametrize("name", ["binanceusdm", "bybit", "okx"])
async def test_terms_are_in_coins_and_an_adjusted_funding_interval_is_seen(name, clock):
    async with market_on(name, clock) as (sim, market):
        sim.venue(name).tape(BTC).funding_hours = 4
        snapshot = await market.snapshot(PERPETUAL, "1h")
    terms = snapshot.instrument
    assert (terms.tick, terms.lot) == (Decimal("0.1"), Decimal("0.001"))
    assert (terms.min_quantity, terms.max_quantity) == (Decimal("0.001"), 120)
    assert terms.min_notional == (0 if name == "okx" else 100)
    assert snapshot.funding.interval == 4 * HOUR


async def test_recorded_terms_and_candles_arrive_unchanged(clock, monkeypatch):
    real = json.loads(recorded("exchange/binanceusdm/exchangeInfo.json").read_text())
    monkeypatch.setattr(
        ExchangeApi, "envelope", lambda _, reply: real if "symbols" in reply else reply
    )
    async with market_on("binanceusdm", clock, recorded=True) as (_, market):
        snapshot = await market.snapshot(PERPETUAL, "1h")
    assert (snapshot.instrument.min_notional, snapshot.instrument.max_quantity) == (100, 120)
    expected = table(recorded_candles("binanceusdm-BTCUSDT-1h")[-999:])
    np.testing.assert_allclose(table(snapshot.candles)[:, 1:], expected[:, 1:], rtol=1e-9)
    assert snapshot.notes == ()


async def test_recorded_okx_contracts_become_coins(clock, monkeypatch):
    real = json.loads(recorded("exchange/okx/instruments-swap.json").read_text())
    monkeypatch.setattr(OkxPublic, "envelope", lambda *_: real)
    async with market_on("okx", clock) as (_, market):
        bitcoin = await market.instrument(PERPETUAL)
        dogecoin = await market.instrument("DOGE/USDT:USDT")
    assert (bitcoin.lot, bitcoin.min_quantity) == (Decimal("0.01"), Decimal("0.01"))
    assert (dogecoin.lot, dogecoin.tick) == (1000, Decimal("0.000001"))


async def test_the_forming_candle_changes_nothing_and_a_hole_is_flagged(clock):
    hole = last_close(clock.now, "1h") - 30 * HOUR
    snapshots = []
    for forming in (True, False):
        async with market_on("binanceusdm", clock) as (sim, market):
            venue = sim.venue("binanceusdm")
            venue.set_price(BTC, 70_000, 60_000)
            venue.tape(BTC).show_forming = forming
            venue.tape(BTC).holes.append((hole, hole + HOUR))
            snapshots.append(await market.snapshot(PERPETUAL, "1h"))
    first, second = snapshots
    np.testing.assert_array_equal(table(first.candles), table(second.candles))
    assert first.candles.gaps() == [Gap(hole, 1)]
    note = "Candles missing: 1; the latest hole begins at 2025-12-31T04:00:00Z."
    assert first.notes == second.notes == (note,)


async def test_later_cycles_fetch_only_new_candles_and_get_the_same_window(clock):
    async with market_on("binanceusdm", clock) as (sim, market):
        venue = sim.venue("binanceusdm")
        await market.snapshot(PERPETUAL, "1h")
        for hours, intervals in ((1, ["1h"]), (14, ["1d", "1h"])):
            sim.calls.clear()
            venue.set_price(BTC, 60_000 + hours)
            clock.now += hours * HOUR
            snapshot = await market.snapshot(PERPETUAL, "1h")
            asked = sim.requests("klines")
            assert sorted(call.get("interval") for call in asked) == intervals
            assert all(call.whole("limit") < 20 for call in asked)
            assert_rows(snapshot.candles, venue.tape(BTC).candles("1h")[-1000:-1])
            assert_rows(snapshot.daily, venue.tape(BTC).candles("1d")[-1000:-1])


async def test_a_hole_that_is_filled_later_and_a_candle_read_too_early_are_mended(clock):
    async with market_on("binanceusdm", clock) as (sim, market):
        venue = sim.venue("binanceusdm")
        tape = venue.tape(BTC)
        tape.holes.append((clock.now - 50 * HOUR, clock.now - 48 * HOUR))
        await market.snapshot(PERPETUAL, "1h")
        tape.holes.clear()
        clock.now, sim.skew = clock.now + HOUR, -5000
        assert (await market.snapshot(PERPETUAL, "1h")).notes == ()
        venue.set_price(BTC, 65_000)
        clock.now += HOUR
        candles = (await market.snapshot(PERPETUAL, "1h")).candles
    assert candles.close[-2] == 65_000


async def test_a_timeframe_that_is_not_offered_is_built_from_a_shorter_one(clock):
    async with market_on("bybit", clock) as (sim, market):
        snapshot = await market.snapshot(PERPETUAL, "8h")
        assert_rows(snapshot.candles, sim.venue("bybit").tape(BTC).candles("8h")[-1000:-1])


@pytest.mark.parametrize("name", ["binanceusdm", "bybit", "okx"])
async def test_history_pages_across_a_long_outage_and_ends_at_the_listing(name, clock):
    time = np.arange(6000) * MINUTE
    history = Candles("1m", time, *np.full((5, 6000), 100.0))
    async with market_on(name, clock, history={BTC: history}) as (sim, market):
        tape = sim.venue(name).tape(BTC)
        tape.holes.append((clock.now - 60 * HOUR, clock.now - 26 * HOUR))
        assert_rows(await market.candles(PERPETUAL, "1m", 0), tape.candles("1m")[:-1])
        assert len(await market.candles(PERPETUAL, "1m", clock.now - 2000 - 3 * MINUTE)) == 3
        assert len(await market.settlements(PERPETUAL, clock.now - 100 * DAY)) == 300


@pytest.mark.parametrize("how", ["outage", "garbage", "drop", "rate_limit"])
async def test_a_failed_part_is_absent_with_a_note_but_candles_are_needed(how, clock):
    async with market_on("binanceusdm", clock) as (sim, market):
        sim.faults.fail("any", how)
        with pytest.raises(Unavailable, match="binanceusdm"):
            await market.instrument(PERPETUAL)
        sim.faults.clear()
        for part in ("depth", "premiumIndex", "openInterest", "24hr"):
            sim.faults.fail(part, how)
        snapshot = await market.snapshot(PERPETUAL, "1h")
        assert (snapshot.book, snapshot.funding, snapshot.open_interest) == (None, None, None)
        assert [note.partition(":")[0] for note in snapshot.notes] == [
            "No 24-hour volume",
            "No funding rate",
            "No open interest",
            "No order book",
        ]
        sim.faults.fail("any", how)
        for ask in (market.snapshot, market.book, market.path, market.settlements):
            extra = {market.snapshot: ["1h"], market.book: []}.get(ask, [clock.now - HOUR])
            with pytest.raises(Unavailable):
                await ask(PERPETUAL, *extra)


async def test_recent_trades_that_hang_cost_all_symbols_one_timeout(clock, monkeypatch):
    monkeypatch.setattr("tribunal.adapters.exchange.clients._PRINTS_AT_ONCE", 1)
    asked, symbols = [], [PERPETUAL, "ETH/USDT:USDT", "SOL/USDT:USDT"]
    async with Simulator(clock=clock).serving() as sim:
        clients = Clients(ExchangeSettings(base_url=sim.url), spot=False, demo=False)
        async with clients.bulk, clients.urgent:
            await clients.load(clock())
            usual, clients.bulk.timeout = clients.bulk.timeout, 100
            sim.faults.fail("aggTrades", "hang", times=1)
            sim.faults.fail("aggTrades", lambda *_: asked.append("again"))
            ended = await asyncio.gather(
                *map(clients.recent_trades, symbols), return_exceptions=True
            )
            assert [type(each) for each in ended] == [ccxt.RequestTimeout] * 3
            assert not asked
            sim.faults.clear()
            clients.bulk.timeout = usual
            assert await clients.recent_trades(PERPETUAL)


@pytest.mark.parametrize(("name", "how"), [("binanceusdm", "blocked"), ("bybit", "forbidden")])
async def test_a_blocked_region_is_told_another_exchange(name, how, clock):
    async with market_on(name, clock) as (sim, market):
        sim.faults.fail("any", how)
        with pytest.raises(Unavailable, match=r'this location.*exchange.id = "kraken"'):
            await market.instrument(PERPETUAL)


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [("alpaca", Unavailable, "wants a key even for"), ("bitflyer", BadInput, "no candles")],
)
async def test_an_exchange_that_cannot_serve_paper_trading_says_why(name, error, message, clock):
    async with market_on(name, clock) as (_, market):
        with pytest.raises(error, match=message):
            await market.instrument(SPOT)


@pytest.mark.parametrize(
    ("symbol", "message"),
    [
        ("BTC/USDT", "Did you mean BTC/USDT:USDT"),
        ("ethusdt", "Did you mean ETH/USDT:USDT"),
        ("DOGE", "Did you mean DOGE/USDT:USDT"),
        ("BTC/USTD:USDT", "Did you mean BTC/USDT:USDT"),
        ("BTC/USD:BTC", "an inverse contract"),
        ("BTC/USDT:USDT-260327", "a dated contract"),
    ],
)
async def test_a_symbol_that_cannot_be_traded_is_refused_with_a_cure(symbol, message, clock):
    async with market_on("binanceusdm", clock) as (_, market):
        with pytest.raises(BadInput, match=message):
            await market.instrument(symbol)


def test_an_unknown_exchange_suggests_the_nearest(clock):
    with pytest.raises(BadInput, match="Did you mean bybit"):
        ExchangeMarket(ExchangeSettings(id="Bibit"), clock)


async def test_terms_are_renewed_hourly_and_a_delisting_stops_the_cycle(clock):
    async with market_on("binanceusdm", clock) as (sim, market):
        terms = sim.venue("binanceusdm").terms
        await market.instrument(PERPETUAL)
        terms[BTC] = terms[BTC]._replace(min_notional=Decimal(50))
        clock.now += HOUR
        assert (await market.instrument(PERPETUAL)).min_notional == 50
        del terms[BTC]
        clock.now += DAY
        with pytest.raises(Unavailable, match="does not list"):
            await market.snapshot(PERPETUAL, "1h")
