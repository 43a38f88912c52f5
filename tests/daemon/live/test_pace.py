"""What fails is asked less often, not more."""

import asyncio

import pytest

from tribunal.domain.time import SECOND

pytestmark = pytest.mark.parametrize("daemon", ["binance"], indirect=True)


async def test_a_cancel_that_is_rate_limited_is_repeated_ever_more_slowly(daemon):
    await daemon.enter(exits={"mode": "soft"})
    daemon.faults.fail("private", "rate_limit")

    await daemon.submit_command("close", "ETH")
    await daemon.wait(60, step=2)

    assert len(daemon.sim.requests("DELETE")) <= 7
    daemon.faults.clear()
    await daemon.wait(60, step=15)
    daemon.assert_flat_and_balanced()


async def test_polls_that_stand_in_for_the_stream_do_not_pile_up_behind_a_slow_one(daemon):
    await daemon.enter()
    daemon.faults.fail("private", "hang")

    daemon.trader.streamed.on_health("the stream ended")
    for _ in range(6):
        daemon.clock.now += 10 * SECOND
        daemon.trader.on_timer()
        await asyncio.sleep(0)
    daemon.sim.calls.clear()
    daemon.faults.clear()
    await daemon.drain()

    assert len(daemon.sim.requests("GET /api/v3/account")) == 1
