"""Who is heard, and which messages and presses count."""

from time import monotonic

import pytest
from structlog.testing import capture_logs

from tests.support.bot_api import GROUP, NAME, OWNER, PARTNER, STRANGER
from tests.support.records import NOON, SYMBOL, an_open_trade
from tribunal.daemon.operations.telegram import controls
from tribunal.domain.records import Command
from tribunal.domain.time import SECOND
from tribunal.domain.trading.account import Halt


async def toast(telegram, key):
    id = telegram.tap(key)["callback_query"]["id"]
    await telegram.until(lambda: id in telegram.toasts)
    return telegram.toasts[id]


async def test_only_an_owners_own_words_in_a_named_chat_are_heard(store, api, telegram):
    with capture_logs() as lines:
        for text in ("/pause", "/status"):
            telegram.write(text, user=STRANGER)
            telegram.write(text, chat=GROUP)
            telegram.write(text, kind="edited_message")
            telegram.write(text, kind="channel_post")
            telegram.write(text, forward_origin={"type": "hidden_user", "date": 1})
            telegram.write(text, via_bot={"id": 5, "is_bot": True, "first_name": "Inline"})
            telegram.write(f"{text}@another_bot")
            telegram.write(f"shall I {text}")
            telegram.deliver(message={"text": text, "chat": "unreadable"})
        await telegram.ask(f"/Help@{NAME}", "/flatten")

    assert (api.commands, len(telegram.sent)) == ([], 1)
    assert [line["cause"] for line in lines] == [f"user {STRANGER} is not in telegram.owners"]


async def test_in_the_group_other_members_and_other_topics_are_ignored(operating, api, telegram):
    here = {"chat": GROUP, "message_thread_id": 7, "is_topic_message": True}
    async with operating(telegram=telegram.settings(owners=[OWNER, PARTNER], group=GROUP, topic=7)):
        telegram.write("/pause", user=STRANGER, **here)
        telegram.write("/pause", **here | {"message_thread_id": 8})
        question = await telegram.ask("/flatten", **here)
        telegram.tap(question.buttons["Yes, flatten"], user=STRANGER)
        await telegram.ask("/help", **here)
        assert api.commands == []

        await telegram.press(question, "Yes, flatten", user=PARTNER)
        api.notice("health.recovered", part="model")
        await telegram.shown("works again")

    assert api.commands == [Command("flatten", "telegram")]
    assert {(message.chat, message.topic) for message in telegram.sent} == {(GROUP, "7")}


async def test_an_old_or_repeated_message_does_nothing(store, api, telegram):
    api.change(time=NOON + 100 * SECOND)
    await telegram.ask("/pause", "nothing was done", date=NOON // 1000 + 39)
    assert api.commands == []

    telegram.deliver(**telegram.write("/pause"))
    await telegram.ask("/help", "/flatten")

    assert api.commands == [Command("pause", "telegram")]


async def test_nothing_from_before_a_restart_does_anything(operating, api, telegram):
    async with operating(telegram=telegram.settings()):
        handled = telegram.write("/pause")
        question = await telegram.ask("/flatten", "Close every position")
    api.change(time=NOON + 2 * SECOND)
    api.commands.clear()
    telegram.deliver(**handled)  # It died before it had confirmed this.

    async with operating(telegram=telegram.settings()):
        assert "Nothing was done" in await toast(telegram, question.buttons["Yes, flatten"])
        await telegram.shown("/pause is over a minute old, or from before a restart")

    assert api.commands == []


@pytest.mark.parametrize(
    ("typed", "yes", "command"),
    [
        ("/resume", "Yes, resume", ("resume", "")),
        ("/close btc", "Yes, close", ("close", SYMBOL)),
        ("/forceexit all", "Yes, flatten", ("flatten", "")),
    ],
)
async def test_what_moves_money_needs_one_timely_yes(store, api, telegram, typed, yes, command):
    api.change(positions=(an_open_trade(),))
    late, cancelled = await telegram.ask(typed), await telegram.ask(typed)
    unused = cancelled.buttons[yes]
    assert "Cancelled" in await telegram.press(cancelled, "Cancel")
    assert "Nothing was done" in await toast(telegram, unused)
    api.change(time=NOON + 60 * SECOND)
    assert "too late" in await telegram.press(late, yes)
    assert api.commands == []

    question = await telegram.ask(typed)
    key = question.buttons[yes]
    telegram.deliver(**telegram.tap(key))
    assert "Nothing was done" in await toast(telegram, key)
    await telegram.shown("Paper: Noted.")

    assert api.commands == [Command(command[0], "telegram", command[1])]
    assert question.buttons == {}


async def test_a_yes_closes_only_the_position_that_was_shown(store, api, telegram):
    api.change(positions=(an_open_trade(), an_open_trade("d2", "ETH/USDT:USDT")))
    question = await telegram.ask("/close", "which")
    assert "long 2 from 100, stop 96" in await telegram.press(question, SYMBOL)
    api.change(positions=(an_open_trade("d3"),))

    assert "closed already" in await telegram.press(question, "Yes, close")
    assert api.commands == []


async def test_a_double_tap_confirms_nothing(store, api, telegram, monkeypatch):
    api.change(positions=(an_open_trade(), an_open_trade("d2", "ETH/USDT:USDT")))
    question = await telegram.ask("/close", "which")
    await telegram.press(question, "ETH/USDT:USDT")
    monkeypatch.setattr(controls, "SETTLE_SECONDS", 30)

    assert "only just appeared" in await toast(telegram, question.buttons["Yes, close"])
    assert api.commands == []

    monkeypatch.setattr(controls, "monotonic", lambda: monotonic() + 30)
    await telegram.press(question, "Yes, close")
    assert api.commands == [Command("close", "telegram", "ETH/USDT:USDT")]


async def test_a_yes_lifts_only_the_halts_that_were_shown(store, api, telegram):
    question = await telegram.ask("/resume")
    api.state.account.halts["drawdown"] = Halt("drawdown", NOON, "Equity fell 20%", "Resume.")

    assert "Equity fell 20%" in await telegram.press(question, "Yes, resume")
    assert api.commands == []
    await telegram.press(question, "Yes, resume")
    assert api.commands == [Command("resume", "telegram")]


async def test_start_only_greets_and_stop_only_pauses(store, api, telegram):
    assert "/resume" in (await telegram.ask("/start")).text
    await telegram.ask("/stop")

    assert api.commands == [Command("pause", "telegram")]
    assert {"status", "why", "flatten"} < set(telegram.menu)
