"""What the bot says, and that it fits."""

import subprocess
import sys
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.bot_api import Sent
from tests.support.records import (
    ANALYST,
    NOON,
    VERDICT,
    a_closed_trade,
    a_decision,
    a_forecast,
    an_open_trade,
)
from tribunal.adapters.telegram.client import _entities
from tribunal.daemon.operations.telegram import bot, controls
from tribunal.daemon.operations.telegram.pages import MOST_PAGES, pages
from tribunal.daemon.reports.layout import Part, Row
from tribunal.daemon.reports.status import describe_position
from tribunal.domain.analysis.decision import Transcript
from tribunal.domain.analysis.forecast import RecordSummary

HOSTILE = "<b>*x*</b> [a](http://evil.example) tap /flatten or @admin at evil.com 😀"


def shown(message):
    entities = [entity.to_dict() for entity in _entities(message.runs)]
    text = "".join(run.text for run in message.runs)
    return Sent(1, {"chat_id": 1, "text": text, "entities": entities})


async def test_twenty_positions_and_eight_analysts_are_all_shown(store, api, telegram):
    held = tuple(an_open_trade(f"{n:012x}", f"COIN{n}/USDT:USDT") for n in range(20))
    names = [f"analyst{n}" for n in range(8)]
    standings = tuple(RecordSummary(replace(ANALYST, name=name), 0.5, 1.2) for name in names)
    api.change(positions=held, symbols=tuple(t.symbol for t in held), standings=standings)
    positions = [describe_position(trade, api.state) for trade in held]

    for command, wanted in (("status", positions), ("positions", positions), ("analysts", names)):
        telegram.sent.clear()
        await telegram.ask(f"/{command}", wanted[-1])
        text = "".join(message.text for message in telegram.sent)
        assert [words for words in wanted if words not in text] == []


async def test_why_sends_the_chart_and_keeps_the_models_words_as_text(store, telegram):
    decision = a_decision("4f2a9c", verdict=replace(VERDICT, reasoning=HOSTILE))
    transcript = Transcript("4f2a9c", NOON, charts={"main": b"\x89PNG chart"})
    store.commit([decision, a_forecast("4f2a9c"), transcript, a_closed_trade("4f2a9c")])

    for typed in ("/why", "/why btc", "/why 4f2", "/why_4f2a9c"):
        answer = await telegram.ask(typed, HOSTILE)
        assert (telegram.sent[-2].photo, answer.links) == (b"\x89PNG chart", [])
    await telegram.ask("/why nonsense", "No decision's id begins with 'nonsense'")
    await telegram.ask("/trades BTC", "reached its target at 106: +11.79 USDT")
    await telegram.ask("/profit", "Net profit")


async def test_a_hanging_database_holds_up_no_other_command(store, telegram, monkeypatch):
    released = Event()
    monkeypatch.setattr(bot, "READ_SECONDS", 0.2)
    monkeypatch.setattr(store, "decisions", lambda *_, **__: released.wait(20) and [])
    try:
        telegram.write("/why")
        await telegram.ask("/pause", "Noted")
        await telegram.shown("The database does not answer")
        monkeypatch.setattr(bot, "READ_SECONDS", 20)
        await telegram.ask("/status", "Equity")
    finally:
        released.set()


async def test_a_close_that_the_venue_does_not_confirm_is_told(store, api, telegram, monkeypatch):
    monkeypatch.setattr(controls, "CLOSING_SECONDS", 0)
    api.change(positions=(an_open_trade(target_size=0),))

    await telegram.press(await telegram.ask("/flatten"), "Yes, flatten")

    assert "BTC/USDT:USDT is open until" in (await telegram.shown("has not confirmed")).text


async def test_an_answer_whose_question_was_deleted_comes_anew(store, telegram):
    key = (await telegram.ask("/flatten")).buttons["Yes, flatten"]
    telegram.sent.clear()

    telegram.tap(key)

    await telegram.shown("Noted")


WORDS = st.sampled_from([*HOSTILE.split(), "`", "` `", "a", "10.0.0.1", "\n", "\ud800", "😀" * 50])
TEXTS = st.builds(lambda words, times: " ".join(words) * times, st.lists(WORDS), st.integers(1, 40))


@pytest.mark.slow
@given(st.lists(TEXTS, max_size=3), TEXTS)
def test_any_outside_text_fits_and_holds_no_link(rows, title):
    messages = pages([Part(title, [Row("Label", text) for text in rows])])

    assert len(messages) <= MOST_PAGES
    assert [link for message in messages for link in shown(message).links] == []


def test_a_report_too_long_for_a_chat_says_where_it_was_cut():
    messages = pages([Part("Long", text="word " * 10_000)])

    assert len(messages) == MOST_PAGES
    assert "The rest is cut here" in shown(messages[-1]).text


@pytest.mark.slow
def test_the_library_is_loaded_only_for_a_bot():
    modules = ("startup.process", "doctor.examine", "operations.telegram.bot")
    imports = "; ".join(f"import tribunal.daemon.{module}" for module in modules)
    code = f"import sys; {imports}; sys.exit('telegram' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0
