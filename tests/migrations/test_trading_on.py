"""Today's daemon takes over what commit 6c378e1 left open at the loopback exchange."""

import asyncio
from threading import Event

import pytest

from tests.migrations.states import resumed
from tests.support.live import MARKET, until
from tribunal.daemon.startup import restore
from tribunal.daemon.startup.exits import guard
from tribunal.domain.time import MINUTE
from tribunal.migrations import format_1


@pytest.mark.parametrize("name", ["perpetual", "spot", "entering"])
async def test_an_open_position_is_protected_and_its_stop_is_booked(name, tmp_path):
    async with resumed(name, tmp_path) as daemon:
        resting = daemon.account.stops()
        await daemon.start()
        await daemon.wait()
        [stop], trade = daemon.account.stops(), daemon.trade
        assert resting == ([] if name == "entering" else [stop])
        assert stop.trigger == trade.resting_stop
        assert 0 <= trade.size - stop.quantity < trade.instrument.lot

        daemon.move(94)
        await daemon.poll()

        assert daemon.store.trade(trade.id).exit_reason == "stop"
        assert not daemon.notices("trade.adopted")
        daemon.assert_flat_and_balanced()


async def test_a_candle_that_was_decided_stays_decided(tmp_path):
    async with resumed("perpetual", tmp_path) as daemon:
        await daemon.start()
        made = daemon.store.decision(daemon.trade.id)

        handler = daemon.trader.engine.signal_handler
        assert handler.has_verdict(made.symbol, made.analyst, made.candle_close)


async def test_a_close_that_was_under_way_is_finished(tmp_path):
    async with resumed("exiting", tmp_path) as daemon:
        await daemon.start()
        assert daemon.trade.closing
        await daemon.wait(120, step=5)

        assert daemon.account.position(MARKET) == 0
        daemon.assert_flat_and_balanced()


async def test_an_entry_that_awaited_approval_lapses_whole_as_after_any_restart(tmp_path):
    async with resumed("demo", tmp_path) as daemon:
        await daemon.start(live={"approval_minutes": 30, "demo": True})
        await daemon.wait()

        [lapsed] = daemon.store.decisions(9)
        assert (lapsed.outcome, lapsed.rule) == ("refused", "approval")
        assert (lapsed.features.atr, lapsed.ev.claimed) == (2, 0.7)
        assert not daemon.account.orders


@pytest.mark.slow
async def test_a_position_is_guarded_during_a_long_upgrade_which_is_then_waited_for(
    tmp_path, monkeypatch
):
    def slowly(old):
        assert may_end.wait(60)
        return convert(old)

    may_end, convert, serving = Event(), format_1.command_result, asyncio.Event()
    monkeypatch.setattr(format_1, "command_result", slowly)
    monkeypatch.setattr(restore, "OPENING_SECONDS", 3)
    async with resumed("perpetual", tmp_path) as daemon:
        settings = daemon.settings()
        daemon.clock.now += MINUTE
        daemon.account.cancel(*daemon.account.stops())

        with restore.open_state(settings, "live") as state:
            assert "being upgraded" in state.damage
            guarding = asyncio.create_task(guard(settings, state, True, serving.set))
            await until(lambda: serving.is_set() or guarding.done())
            assert len(daemon.account.stops()) == 1
            may_end.set()
            assert await guarding

        await daemon.start()
        await daemon.wait()
        daemon.assert_protected()
