"""In real Chromium."""

from contextlib import asynccontextmanager
from decimal import Decimal

import pytest
import pytest_asyncio
from msgspec.structs import replace
from playwright.async_api import async_playwright, expect

from tests.support.daemon_api import eventually
from tests.support.dashboard import TOKEN, dashboard, launch_chromium
from tests.support.records import (
    ANALYST,
    NOON,
    SYMBOL,
    VERDICT,
    a_closed_trade,
    a_decision,
    an_open_trade,
    an_overview,
)
from tribunal.daemon.dashboard import live
from tribunal.domain.analysis.decision import Fact, ModelCall, Outcome, Transcript, Usage
from tribunal.domain.analysis.verdict import Claim, FilledFact
from tribunal.domain.records import Command
from tribunal.domain.status import HealthIssue, WaitingEntry
from tribunal.domain.trading.account import Account, Halt
from tribunal.strategies.charts.canvas import Canvas

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=20_000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def tab():
    async with async_playwright() as playwright:
        browser = await launch_chromium(playwright)
        yield await browser.new_page()
        await browser.close()


@pytest.fixture(autouse=True)
def _prompt_updates(monkeypatch):
    monkeypatch.setattr(live, "_REST_SECONDS", 0)


@asynccontextmanager
async def visiting(tab, store, **settings):
    """Fails on a script error, a breach of the page's policy, or a request to any other site."""
    faults = []
    await tab.goto("about:blank")  # The last test's page may still be asking for its server.
    async with dashboard(store, **settings) as site:
        watchers = {
            "pageerror": lambda error: faults.append(error),
            "console": lambda line: "Policy" in line.text and faults.append(line.text),
            "request": lambda asked: asked.url.startswith(site.url) or faults.append(asked.url),
        }
        for event, watcher in watchers.items():
            tab.on(event, watcher)
        yield site
        for event, watcher in watchers.items():
            tab.remove_listener(event, watcher)
    assert not faults


async def test_a_page_follows_the_daemon_without_reloading_and_says_when_it_is_gone(tab, store):
    async with visiting(tab, store) as site:
        site.api.state = an_overview(account=Account(Decimal(1), refusals={"ev": 7}))
        await tab.goto(site.url + "record")
        await tab.click("summary")
        await expect(tab.locator("html")).to_have_attribute("data-link", "live")

        # The banner of a finished demo moves all that is below it.
        site.api.state = an_overview(account=Account(Decimal(1), refusals={"ev": 8}), ended=True)
        site.api.publish(a_decision())

        await expect(tab.locator(".bars b")).to_have_text("8")
        assert await tab.locator("details[open]").count() == 1
        await expect(tab.get_by_role("alert")).to_be_hidden()

    await expect(tab.get_by_role("alert")).to_contain_text("No news from the daemon")
    await expect(tab.get_by_text("Running")).to_be_hidden()


async def test_controls_ask_for_the_token_once_and_confirm_what_moves_money(tab, store):
    store.commit([a_decision("d2", outcome=Outcome.AWAITING)])
    waiting = WaitingEntry("d2", SYMBOL, "seer", an_open_trade().plan, 0.5, NOON + 60_000)
    dialog, toast = tab.locator("dialog"), tab.locator("#toast")
    async with visiting(tab, store, token=TOKEN) as site:
        site.api.state = an_overview(positions=(an_open_trade(),), waiting=(waiting,))
        await tab.goto(site.url)
        for token, answer in ("wrong", "not the dashboard's token"), (TOKEN, "Noted."):
            await tab.click("[data-verb=pause]")
            await dialog.locator("input").fill(token)
            await tab.keyboard.press("Enter")
            await expect(toast).to_contain_text(answer)

        await tab.click("[data-verb=flatten]")
        await dialog.locator("[value=yes]").dispatch_event("click", {"detail": 2})  # A double tap.
        await expect(dialog).to_be_visible()
        await tab.keyboard.press("Enter")  # Cancel has the focus.
        await expect(tab.locator(".notices")).to_contain_text("That risks 8.00 before costs")
        for sent, verb in enumerate(("approve", "decline", "resume", "close", "flatten"), 2):
            if verb == "decline":
                site.api.state.account.paused = True
                site.api.publish(a_decision())
                await expect(tab.locator("[data-verb=approve]")).to_have_count(0)
            await tab.click(f"[data-verb={verb}]")
            await dialog.locator("[value=yes]").click()
            await eventually(lambda sent=sent: len(site.api.commands) == sent)

    subjects = {"pause": "", "approve": "d2", "decline": "d2"}
    subjects |= {"resume": "", "close": SYMBOL, "flatten": ""}
    assert site.api.commands == [
        Command(verb, "dashboard", subject) for verb, subject in subjects.items()
    ]


async def test_a_yes_does_nothing_to_a_position_or_a_halt_that_came_after_its_question(tab, store):
    async with visiting(tab, store, token=TOKEN) as site:
        site.api.change(positions=(an_open_trade(),), account=Account(Decimal(1), paused=True))
        await tab.goto(f"{site.url}#token={TOKEN}")
        await expect(tab.locator("html")).to_have_attribute("data-signed-in", "")

        await tab.click("[data-verb=close]")
        site.api.change(positions=(an_open_trade("d2"),))
        await tab.click("dialog [value=yes]")
        await expect(tab.locator("#toast")).to_contain_text("That position has closed already")

        await tab.click("[data-verb=resume]")
        site.api.state.account.halts["drawdown"] = Halt("drawdown", NOON, "It fell.", "Resume.")
        await tab.click("dialog [value=yes]")
        await expect(tab.locator("#toast")).to_contain_text("The halts have changed")
        await tab.evaluate("localStorage.clear()")

    assert site.api.commands == []


async def test_a_remote_browser_signs_in_by_form_or_by_link(tab, store):
    await tab.context.clear_cookies()
    async with visiting(tab, store, token=TOKEN, names=["bot.example"]) as site:
        await tab.goto(site.url + "trades")
        await tab.fill("input", TOKEN)
        await tab.click("button")
        await expect(tab.locator("h1")).to_have_text("Trades")
        await tab.click("#sign-out")
        await expect(tab.locator("#sign-in")).to_be_visible()

        await tab.goto(f"{site.url}#token={TOKEN}")

        await expect(tab.locator("h1")).to_have_text("Overview")
        assert tab.url == site.url

        await tab.click("#sign-out")
        await expect(tab.locator("#sign-in")).to_be_visible()
        await tab.evaluate("token => location.hash = `token=${token}`", TOKEN)
        await expect(tab.locator("h1")).to_have_text("Overview")

    port = int(site.url.rstrip("/").rpartition(":")[2])
    async with dashboard(store, token=TOKEN, names=["bot.example"], port=port) as restarted:
        restarted.api.change(ended=True)
        await expect(tab.locator("main")).to_contain_text("The demo has finished")
    async with dashboard(store, token=TOKEN[::-1], names=["bot.example"], port=port):
        await expect(tab.locator("#sign-in")).to_be_visible()


async def test_outside_text_stays_text_and_every_page_fits_a_phone(tab, store):
    odd = "\"'><u id=planted>{{ 7*7 }}" + "W" * 80
    claims = (Claim(odd, 1, None, False),)
    verdict = replace(VERDICT, bull=odd, bear=odd, reasoning=odd, claims=claims)
    call = ModelCall(odd, odd, odd, odd, Usage())
    charts = {"main": Canvas().png()}
    transcript = Transcript("d1", NOON, (Fact(odd, odd, odd),), (odd,), odd, (call,), charts)
    store.commit([a_decision(symbol=odd, verdict=verdict), transcript, a_closed_trade("d1", odd)])
    await tab.set_viewport_size({"width": 360, "height": 740})
    async with visiting(tab, store, token=TOKEN) as site:
        site.api.state = an_overview(
            symbols=(SYMBOL, odd),
            positions=(an_open_trade("d2", odd),),
            issues=(HealthIssue("model", NOON, odd),),
        )
        for path in ("", "analysts", "decisions", "trades", "record", "decisions/d1"):
            await tab.goto(site.url + path)

            assert await tab.locator("#planted").count() == 0, path
            assert await tab.evaluate("document.documentElement.scrollWidth") == 360, path

        assert await tab.locator(".case.good p").inner_text() == odd
        assert await tab.locator(".chart img").evaluate("image => image.naturalWidth") == 1920


async def test_bull_and_bear_stand_side_by_side_in_the_theme_last_chosen(tab, store):
    def background():
        return tab.evaluate("getComputedStyle(document.body).backgroundColor")

    store.commit([a_decision()])
    await tab.set_viewport_size({"width": 1280, "height": 800})
    await tab.emulate_media(color_scheme="dark")
    async with visiting(tab, store) as site:
        await tab.goto(site.url + "decisions/d1")
        bull, bear = [await tab.locator(f".case.{tone}").bounding_box() for tone in ("good", "bad")]
        dark = await background()
        await tab.click("#theme")
        await tab.reload()

        assert (dark, await background()) == ("rgb(11, 14, 20)", "rgb(245, 246, 249)")
        assert bull["y"] == bear["y"]
        assert bull["x"] + bull["width"] < bear["x"]


async def test_a_phone_shows_the_four_answers_first_and_positions_before_the_curve(tab, store):
    symbols = tuple(f"COIN{number}/USDT" for number in range(20))
    plan = an_open_trade().plan
    waiting = tuple(WaitingEntry(each, each, "seer", plan, 0.5, NOON) for each in symbols[:8])
    await tab.set_viewport_size({"width": 360, "height": 740})
    async with visiting(tab, store) as site:
        site.api.change(symbols=symbols, positions=(an_open_trade(),), waiting=waiting)
        await tab.goto(site.url)

        for number in range(4):
            await expect(tab.locator(".answer").nth(number)).to_be_in_viewport(ratio=1)
        held, curve = [await tab.locator(each).bounding_box() for each in ("#positions", ".hero")]
        assert held["y"] < curve["y"]

        await tab.goto(site.url + "trades")
        await tab.select_option("[name=symbol]", symbols[19])
        await expect(tab.locator("h1")).to_have_text(f"Trades on {symbols[19]}")


async def test_a_long_name_pushes_no_column_out_of_sight_on_a_desktop(tab, store):
    analyst = replace(ANALYST, name="an-analyst-with-a-very-long-name")
    refused = a_decision(outcome=Outcome.REFUSED, rule="trades_per_day", analyst=analyst)
    trade = replace(a_closed_trade(), analyst=analyst, exit_reason="invalidation")
    store.commit([refused, trade])
    await tab.set_viewport_size({"width": 1280, "height": 800})
    async with visiting(tab, store) as site:
        for path in ("", "trades"):
            await tab.goto(site.url + path)

            assert await tab.locator(".scroll").evaluate("e => e.scrollWidth - e.clientWidth") == 0


async def test_right_to_left_prose_starts_at_the_right_and_keeps_a_numbers_sign(tab, store):
    filled = FilledFact("bear", len("Down.\nשינוי "), "-1.5", "roc_6")
    verdict = replace(VERDICT, bear="Down.\nשינוי -1.5 היום", filled=(filled,))
    store.commit([a_decision(verdict=verdict)])
    left_of_each_letter = """mark => [...mark.textContent].map((_, at) => {
        const letter = new Range();
        letter.setStart(mark.firstChild, at);
        letter.setEnd(mark.firstChild, at + 1);
        return letter.getBoundingClientRect().left;
    })"""
    await tab.set_viewport_size({"width": 1280, "height": 800})
    async with visiting(tab, store) as site:
        await tab.goto(site.url + "decisions/d1")
        card = await tab.locator(".case.bad").bounding_box()
        lefts = await tab.locator(".case.bad mark").evaluate(left_of_each_letter)

    assert lefts == sorted(lefts)
    assert lefts[0] > card["x"] + card["width"] / 2
