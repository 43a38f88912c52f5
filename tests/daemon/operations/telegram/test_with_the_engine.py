"""The bot around the real engine, store and ccxt, trading live on the simulator."""

import pytest

from tests.support.bot_api import HANG, STRANGER, BotApi
from tests.support.live_daemon import live_daemon
from tribunal.daemon.operations.operate import operate
from tribunal.daemon.reports.status import describe_waiting
from tribunal.domain.time import HOUR


@pytest.fixture
async def daemon(tmp_path):
    async with live_daemon("binanceusdm", tmp_path) as daemon:
        yield daemon


@pytest.fixture
async def telegram(daemon):
    async with BotApi(daemon.clock).serving() as telegram:
        yield telegram


def running(daemon, telegram):
    settings = daemon.settings(telegram=telegram.settings())
    return operate(daemon.trader, settings, "live", daemon.store)


@pytest.mark.slow
async def test_an_entry_is_declined_replaced_approved_and_closed_by_buttons(daemon, telegram):
    async def next_card():
        since = len(telegram.sent)
        await daemon.next_cycle()
        return await telegram.shown("Live: Approve ETH/USDT:USDT long?", since)

    await daemon.start(live={"approval_minutes": 30})
    async with running(daemon, telegram):
        assert "will not be entered" in await telegram.press(await next_card(), "Decline")
        older, card = await next_card(), await next_card()
        assert ("a later entry took its place" in older.text, older.buttons) == (True, {})
        assert describe_waiting(*daemon.trader.overview().waiting) in card.text

        await telegram.ask("/pause", "Entries are paused")
        await telegram.press(card, "Approve")
        assert "It waits until its deadline" in await telegram.press(card, "Yes, enter")
        await telegram.press(await telegram.ask("/resume"), "Yes, resume")
        await telegram.press(card, "Approve")
        assert not daemon.account.orders
        assert "Entering ETH" in await telegram.press(card, "Yes, enter")
        await daemon.wait()
        daemon.assert_protected()
        await telegram.shown("Entered ETH")

        await telegram.press(await telegram.ask("/close eth", "at market?"), "Yes, close")
        await daemon.wait()
        await telegram.shown("was closed by the owner")

    daemon.assert_flat_and_balanced()
    audit = [(r.command.verb, r.command.origin) for r in daemon.store.command_results(2)]
    assert audit == [("close", "telegram"), ("approve", "telegram")]


async def test_an_exit_goes_out_while_sending_hangs_and_strangers_flood(daemon, telegram):
    await daemon.start(exits={"mode": "soft"})
    telegram.faults["sendMessage"] = HANG
    async with running(daemon, telegram):
        await daemon.next_cycle()
        await telegram.until(lambda: telegram.calls["sendMessage"])
        for _ in range(2000):
            telegram.write("/flatten", user=STRANGER)
        daemon.move(94)  # Beyond the stop, but short of the backstop: the exit is ours to send.
        await daemon.poll()
        daemon.clock.now += HOUR
        await daemon.poll()

        daemon.assert_flat_and_balanced()
        assert daemon.closed_trade.orders[-1].role == "exit"
        assert (telegram.sent, daemon.store.command_results(1)) == ([], [])
