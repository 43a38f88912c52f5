"""What fails is asked less often, not more."""

import asyncio

import pytest

from daemon.engine.events import Priced
from domain.errors import StorageFailed
from domain.records import Instruction
from domain.time import SECOND

pytestmark = pytest.mark.parametrize("daemon", ["binance"], indirect=True)


async def test_a_cancel_that_is_rate_limited_is_repeated_ever_more_slowly(daemon):
    await daemon.enter(exits={"mode": "soft"})
    daemon.faults.fail("private", "rate_limit")

    await daemon.instruct("close", "ETH")
    await daemon.wait(60, step=2)

    assert len(daemon.sim.requests("DELETE")) <= 7
    daemon.faults.clear()
    await daemon.wait(60, step=15)
    daemon.assert_flat_and_balanced()


async def test_polls_that_stand_in_for_the_stream_do_not_pile_up_behind_a_slow_one(daemon):
    await daemon.enter()
    daemon.faults.fail("private", "hang")

    daemon.trader._stream_changed("the stream ended")
    for _ in range(6):
        daemon.clock.now += 10 * SECOND
        daemon.trader.tick()
        await asyncio.sleep(0)
    daemon.sim.calls.clear()
    daemon.faults.clear()
    await daemon.drain()

    assert len(daemon.sim.requests("GET /api/v3/account")) == 1


async def test_a_store_that_hangs_does_not_hold_up_every_price_and_order(daemon):
    trade = await daemon.enter()
    began = daemon.clock.now

    def hang(_):
        daemon.clock.now += 2 * SECOND
        raise StorageFailed("the database did not answer")

    daemon.store.commit = hang
    await daemon.trader.instruct(Instruction("pause", "cli"))
    for price in (99, 98, 97, 94):
        daemon.trader._react(Priced(daemon.clock(), daemon.symbol, price))
    await daemon.drain()

    assert trade.exit_price
    assert daemon.clock.now - began == 2 * SECOND
    del daemon.store.commit
    await daemon.wait(20, step=10)
    assert daemon.closed_trade.id == trade.id
