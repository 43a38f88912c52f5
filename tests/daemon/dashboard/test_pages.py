import asyncio
import re
import threading
from decimal import Decimal
from html import unescape
from math import inf, nan

import pytest
from msgspec.structs import replace

from tests.support.dashboard import TOKEN, dashboard
from tests.support.records import (
    ANALYST,
    NOON,
    SYMBOL,
    VERDICT,
    a_closed_trade,
    a_decision,
    a_forecast,
    a_score,
    an_open_trade,
    an_overview,
)
from tribunal.daemon.dashboard import routes
from tribunal.daemon.logs import redaction
from tribunal.daemon.reports.arithmetic import arithmetic_rows
from tribunal.domain.analysis.decision import Check, Outcome, Transcript
from tribunal.domain.analysis.forecast import CalibrationBin, RecordSummary
from tribunal.domain.analysis.verdict import AnalystId, Claim, FilledFact
from tribunal.domain.errors import StorageFailed
from tribunal.domain.records import TrustPoint
from tribunal.domain.status import HealthIssue, Spend
from tribunal.domain.time import DAY, HOUR, MINUTE
from tribunal.domain.trading.account import Account, AnalystTotals, Halt


@pytest.fixture
async def site(store):
    async with dashboard(store, token=TOKEN) as running:
        yield running


async def source(site, path, status=200):
    response = await site.client.get(path, headers={"Accept": "text/html"})
    assert response.status == status
    return await response.text()


async def read(site, path, status=200):
    """The page's words."""
    return " ".join(unescape(re.sub("<[^>]*>", " ", await source(site, path, status))).split())


async def test_a_new_account_has_every_page(site):
    site.api.state = an_overview(standings=(), account=Account(Decimal(0)))

    assert "The first comes when the next candle closes" in await read(site, "/")
    assert "No decision has been made yet" in await read(site, "/decisions")
    assert "No forecast has been made yet" in await read(site, "/record")
    assert "No trade has closed yet" in await read(site, "/trades")


async def test_the_overview_shows_equity_positions_the_next_cycle_and_spend(site):
    site.api.state = an_overview(positions=(an_open_trade(),), priced_at={SYMBOL: NOON})

    page = await read(site, "/")

    for expected in (
        "paper",
        "Running",
        "10,001.90 USDT",
        "Stop 96 Invalidation 97 Entry 100 Now 101 Target 106",
        "Next cycle in 60 min",
        "$0.25 9,000 tokens",
    ):
        assert expected in page


async def test_yesterdays_profit_and_spend_are_not_shown_as_todays(site):
    day = NOON // DAY - 1
    account = Account(Decimal(10_000), day=day, day_pnl=Decimal(55))
    site.api.state = an_overview(account=account, spend=Spend(day, Decimal(3), 9))

    page = await read(site, "/")

    assert "Closed today +0.00" in page
    assert "Model spend today $0.00" in page


HALTED = Account(Decimal(1), halts={"drawdown": Halt("drawdown", NOON, "Fell 20%", "Resume.")})


@pytest.mark.parametrize(
    ("changes", "state", "told"),
    [
        ({"account": HALTED}, "Halted", "Fell 20%. Resume."),
        ({"account": Account(Decimal(1), paused=True)}, "Paused", "Entries are paused"),
        ({"issues": (HealthIssue("model", NOON - HOUR, "HTTP 500"),)}, "Degraded", "Model failing"),
        (
            {"positions": (an_open_trade(unprotected_since=NOON - 5 * MINUTE, orders=[]),)},
            "No stop",
            "unprotected for 5 min",
        ),
        (
            {"positions": (an_open_trade(unprotected_since=NOON - MINUTE, target_size=0),)},
            "Stop in doubt",
            "its stop at 96. The venue has not confirmed full cover for 60 s.",
        ),
        (
            {"sizes": {ANALYST.label: 0}, "standings": (RecordSummary(ANALYST, 0, 1),)},
            "Scoring only",
            "no analyst's record has earned any trust",
        ),
        ({"sizes": {}, "standings": (RecordSummary(ANALYST, 0, 1),)}, "Scoring only", "any trust"),
        ({"sizes": {ANALYST.label: 0}}, "Scoring only", "live money waits for proof"),
    ],
)
async def test_trouble_shows_on_every_page_and_is_explained_on_the_first(
    site, changes, state, told
):
    site.api.state = an_overview(**changes)

    assert f"Trades {state} " in await read(site, "/record")
    assert told.lower() in (await read(site, "/")).lower()


async def test_a_demo_account_is_never_called_live(site):
    site.api.change(mode="live", demo=True)
    words = await read(site, "/")

    assert "A demo account on binanceusdm" in words
    assert "live" not in words.lower()
    assert 'tribunal_account_info{account="demo",' in await source(site, "/metrics")

    site.api.change(demo=False)
    assert "Live trading on binanceusdm" in await read(site, "/")


async def test_the_stop_shown_is_the_one_that_rests_and_not_the_one_wanted(site):
    trade = an_open_trade(stop=Decimal(99), resting_stop=Decimal(99))
    site.api.change(positions=(trade,))

    assert "Stop 96 " in await read(site, "/")
    assert re.search(r"position_stop\S* 96.0", await source(site, "/metrics"))

    trade.orders.pop()
    assert "Stop none " in await read(site, "/")
    assert "position_stop{" not in await source(site, "/metrics")


async def test_a_cure_names_the_account_in_its_command(site):
    site.api.change(options=("--config main",))
    site.api.state.account.halts["x"] = Halt("x", NOON, "Low", "Run `tribunal resume`.")

    assert "`tribunal resume --config main`" in await read(site, "/")


async def test_a_stalled_engine_fails_the_page_the_health_check_and_the_metrics(site):
    assert (await site.client.get("/healthz")).status == 200

    site.api.progress = False

    assert "Stalled" in await read(site, "/")
    assert '"poller":false' in await source(site, "/healthz", 503)
    assert "tribunal_healthy 0.0" in await source(site, "/metrics")


async def test_a_decision_shows_the_debate_the_arithmetic_the_orders_and_the_ending(site):
    claims = (Claim("rsi_14", 61, 61.2, True), Claim("adx_14", 40, 18, False))
    decision = a_decision(verdict=replace(VERDICT, claims=claims))
    transcript = Transcript("d1", NOON, charts={"main": b"PNG"})
    site.store.commit([decision, transcript, a_forecast(score=a_score()), a_closed_trade()])

    page, markup = await read(site, "/decisions/d1"), await source(site, "/decisions/d1")

    assert "The bull Higher lows. The bear Thin volume." in page
    assert re.findall(r'aria-label="(true|false)"', markup) == ["true", "false"]
    assert all(row.text in page for row in arithmetic_rows(decision.ev))
    assert "buy 2 at 100" in page
    assert "reached its target at 106: +11.79 USDT" in page
    [picture] = re.findall(r'<img src="(/decisions[^"]*)', markup)
    assert await source(site, picture) == "PNG"


async def test_only_the_numbers_that_code_filled_in_are_marked_as_verified(site):
    filled = (FilledFact("bull", 8, "61.2", "rsi_14"), FilledFact("bear", 3, "18", "adx_14"))
    claims = (Claim("regime", "low", "low", True), Claim("close", 9, 8, False, other="sma_50"))
    said = {"bull": "<b> RSI 61.2, ADX 40", "bear": "Moved: 18", "filled": filled, "claims": claims}
    site.store.commit([a_decision(verdict=replace(VERDICT, **said))])

    page, markup = await read(site, "/decisions/d1"), await source(site, "/decisions/d1")

    assert re.findall(r'title="Verified: (\w+)">([^<]*)', markup) == [("rsi_14", "61.2")]
    assert "&lt;b&gt; RSI <mark" in markup
    assert "Moved: 18" in page
    assert "regime = low, as regime is low" in page
    assert "close = sma_50, but close is 8 and sma_50 is 9" in page


async def test_a_decision_with_no_verdict_or_with_unknown_numbers_is_still_explained(site):
    bare = {"verdict": None, "features": None, "ev": None, "checks": ()}
    odd = (Check("invalidation", False, nan, inf),)
    site.store.commit(
        [
            a_decision("a", outcome=Outcome.ERROR, detail="timed out", **bare),
            a_decision("b", outcome=Outcome.REFUSED, rule="atr", ev=None, checks=odd),
            an_open_trade("b", fills=[]),
        ]
    )

    assert "the analysis failed: timed out" in await read(site, "/decisions/a")
    assert "unknown; the limit is infinite" in await read(site, "/decisions/b")
    assert "timed out" in await read(site, "/decisions")


async def test_what_is_not_kept_is_not_found(site):
    site.store.commit([a_decision()])

    for path in ("/decisions/d2", "/decisions/%00", "/decisions/d1/main.png", "/nowhere"):
        assert "nothing at this address" in await read(site, path, 404)


@pytest.mark.parametrize("path", ["/decisions", "/trades"])
async def test_paging_reaches_every_row_of_a_filter_once(site, path):
    for row in range(130):
        id, symbol = f"d{row:03}", "ETH/USDT" if row % 10 else "BTC/USDT"
        site.store.commit([a_decision(id, symbol=symbol), a_closed_trade(id, symbol)])

    seen, links = [], [f"{path}?symbol=ETH%2FUSDT"]
    while links:
        page = await source(site, unescape(links[0]))
        seen += re.findall(r'href="/decisions/(d\d+)"', page)
        links = re.findall(r'href="([^"]*)">Next page', page)

    assert seen == [f"d{row:03}" for row in reversed(range(130)) if row % 10]


async def test_the_record_shows_each_analysts_trust_calibration_regret_and_refusals(site):
    other = AnalystId("old&seer", "cd34", "4h")
    bands = (CalibrationBin(30, 0.62, 0.45, 0.4),)
    site.api.state = an_overview(
        account=Account(
            Decimal(1),
            refusals={"spread": 2, "ev": 1240},
            analysts={
                "seer": AnalystTotals(refusals={"spread": 2, "ev": 1234}),
                "old&seer": AnalystTotals(refusals={"ev": 6}),
            },
        ),
        standings=(
            RecordSummary(ANALYST, 0.5, 1.2, 30, regret_r=2.5, missed=3, calibration=bands),
            RecordSummary(other, 0.07, 3),
        ),
    )
    site.store.commit([TrustPoint(ANALYST, NOON - DAY, 0.31), TrustPoint(other, NOON - DAY, 0.99)])

    page = await read(site, "/record")

    assert "Trust 0.31" in page
    assert "Trust 0.99" not in page
    assert "30 forecasts claimed 62.0%, and realised 45.0%" in page
    assert "+2.50 R passed up in 3 holds" in page
    assert "ev 1,234 spread 2" in page
    link = re.findall(r'href="(/record\?[^"]*)', await source(site, "/record"))[1]
    page = await read(site, unescape(link))
    assert "Trust 0.99" in page
    assert "Refusals by rule ev 6 Why" in page


async def test_no_secret_is_shown_even_where_escaping_would_disguise_it(site, monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", [])
    redaction.conceal(["k&y<1234>"])
    site.api.state = an_overview(issues=(HealthIssue("venue", NOON, "refused k&y<1234>"),))

    assert "refused [redacted]" in await read(site, "/")


async def test_positions_and_controls_outlast_a_failing_store(site, monkeypatch):
    def fail(*_, **__):
        raise StorageFailed("The disk failed.")

    monkeypatch.setattr(site.store, "decisions", fail)
    monkeypatch.setattr(site.store, "trades", fail)
    site.api.state = an_overview(positions=(an_open_trade(),))

    page = await read(site, "/")

    assert all(words in page for words in ("The disk failed.", "Flatten", "Stop 96"))
    assert "The disk failed." in await read(site, "/trades", 503)


async def test_a_stuck_store_holds_up_neither_the_loop_nor_a_growing_queue(site, monkeypatch):
    entered, release = threading.Event(), threading.Event()

    def stuck(*_, **__):
        entered.set()
        assert release.wait(10)
        return []

    monkeypatch.setattr(site.store, "trades", stuck)
    monkeypatch.setattr(routes, "MAX_WAITING", 1)
    page = asyncio.create_task(read(site, "/trades"))
    await asyncio.to_thread(entered.wait, 10)

    await source(site, "/healthz")
    await source(site, "/trades", 429)
    release.set()
    assert "No trade" in await page


async def test_a_hung_store_leaves_the_controls_and_does_not_hold_up_the_end(store, monkeypatch):
    release, entered = threading.Event(), []

    def hang(*_, **__):
        entered.append(1)
        release.wait(10)
        return []

    monkeypatch.setattr(store, "decisions", hang)
    monkeypatch.setattr(store, "trades", hang)
    monkeypatch.setattr(routes, "TIMEOUT_SECONDS", 0.2)

    async with dashboard(store, token=TOKEN) as site:
        site.api.change(positions=(an_open_trade(),))
        assert "does not answer" in await read(site, "/trades", 503)
        page = await source(site, "/")
    release.set()

    assert 'data-verb="flatten"' in page
    assert 'data-verb="close"' in page
    assert len(entered) == 1
