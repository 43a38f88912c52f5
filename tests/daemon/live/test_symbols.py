from decimal import Decimal

import pytest

from tests.support.live import until
from tests.support.live_daemon import live_daemon
from tribunal.daemon.startup.symbols import SymbolKeeper, without_unlisted
from tribunal.domain.errors import BadInput
from tribunal.domain.market.universe import UNIVERSE, Universe
from tribunal.domain.time import DAY

ETH, SOL, XRP = (f"{coin}/USDT:USDT" for coin in ("ETH", "SOL", "XRP"))
OTHERS = ["BTC", "DOGE", "BNB", "ADA", "LINK", "LTC", "AVAX"]


@pytest.fixture
async def daemon(tmp_path):
    async with live_daemon("binanceusdm", tmp_path) as opened:
        yield opened


async def follow(daemon, last=None, **market):
    """Returns the symbols that a keeper chooses for the running daemon."""
    keeper = SymbolKeeper(daemon.trader, daemon._market, daemon.settings(market=market), last, len)
    await keeper.start()
    return set(daemon.trader.engine.config.symbols)


def left_out(daemon):
    return {n.fields["symbol"]: n.fields["cause"] for n in daemon.notices("symbol.left_out")}


async def test_a_universe_leaves_out_shares_thin_books_and_what_the_account_cannot_trade(daemon):
    daemon.account.listing["BNBUSDT"] = {"contractType": "TRADIFI_PERPETUAL"}
    daemon.account.tape("ADAUSDT").level_quantity = Decimal("0.1")
    daemon.account.isolated["XRPUSDT"] = True
    await daemon.start()

    chosen = await follow(daemon, universe=9, exclude=["BTC", "DOGE", "LINK", "LTC", "AVAX"])

    assert chosen == set(daemon.store.document(UNIVERSE, Universe).symbols) == {ETH, SOL}
    assert "isolated margin at 10x" in left_out(daemon)[XRP]


async def test_a_coin_that_leaves_keeps_its_stop_and_its_prices_and_a_newcomer_trades(daemon):
    await daemon.enter()
    await daemon.listen()

    assert await follow(daemon, universe=1, exclude=[*OTHERS, "ETH", "XRP"]) == {SOL}

    def streamed():
        return {topic[:3] for socket in daemon.sim.sockets() for topic in socket.topics}

    await until(lambda: {"eth", "sol"} <= streamed())
    daemon.assert_protected()
    assert "stream" not in daemon.trader.health.issues
    daemon.symbol = SOL
    assert (await daemon.next_cycle()).outcome == "approved"
    assert daemon.account.position("SOLUSDT") > 0


async def test_a_restart_knows_the_members_and_their_last_trades(daemon):
    market = {"universe": 1, "exclude": [*OTHERS, "SOL", "XRP"]}
    await daemon.start(market=market)
    await follow(daemon, **market)
    await daemon.next_cycle()
    await daemon.submit_command("flatten")
    await daemon.kill()

    await daemon.start(market=market)

    assert daemon.trader.engine.config.symbols == (ETH,)
    assert daemon.trader.engine.managers[ETH].last_trade.id == daemon.closed_trade.id


async def test_the_last_choice_stands_while_the_markets_cannot_be_ranked(daemon):
    await daemon.start()
    daemon.faults.fail("GET /fapi/v1/ticker/24hr", "outage")

    assert await follow(daemon, Universe((SOL, "SOL/USDT", XRP)), universe=5) == {SOL, XRP}
    assert "symbols" in daemon.trader.health.issues


async def test_an_analysts_failure_on_a_followed_symbol_outlasts_the_daily_choice(daemon):
    await daemon.start()
    for symbol in ETH, SOL:
        daemon.trader.health.report("cycle", "It raised.", f"{symbol} mine")

    await follow(daemon, symbols=[ETH])
    await daemon.trader.recheck()

    assert daemon.trader.health.failing("cycle") == [f"{ETH} mine"]


async def test_a_misspelt_or_delisted_symbol_does_not_stop_the_others(daemon):
    symbols = [ETH, "SOLL/USDT:USDT", XRP]
    listed = await without_unlisted(daemon.settings(market={"symbols": symbols}), daemon._market)
    assert listed.market.symbols == (ETH, XRP)
    await daemon.start(market={"symbols": listed.market.symbols})
    daemon.account.listing["XRPUSDT"] = {"status": "SETTLING"}
    daemon.clock.now += DAY
    await daemon.trader.cycle(XRP)
    assert "exchange" in daemon.trader.health.issues

    assert await follow(daemon, symbols=symbols) == {ETH}
    await daemon.trader.recheck()
    assert (daemon.trader.health.issues, daemon.trader.next_polls()) == ({}, [ETH])
    assert f"Did you mean {SOL}?" in left_out(daemon)["SOLL/USDT:USDT"]
    with pytest.raises(BadInput, match="is not trading"):
        await without_unlisted(daemon.settings(market={"symbols": [XRP]}), daemon._market)


async def test_the_next_cycle_is_the_next_turn_and_not_the_next_candle(daemon):
    await daemon.start(market={"symbols": [ETH], "every": "12h"})

    assert daemon.trader.next_cycle % DAY == DAY // 2 + 2000
