"""The leaderboard, and filters, on the pages and in the words that commands share."""

import re
from decimal import Decimal
from html import unescape

import pytest
from msgspec.structs import replace

from tests.daemon.dashboard.test_pages import read, source
from tests.support.dashboard import TOKEN, dashboard
from tests.support.records import (
    NOON,
    SYMBOL,
    VERDICT,
    a_closed_trade,
    a_decision,
    a_forecast,
    an_open_trade,
    an_overview,
)
from tribunal.daemon.dashboard import pages
from tribunal.daemon.reports.standings import analyst_rows, print_leaderboard
from tribunal.daemon.reports.status import status_parts, troubles
from tribunal.daemon.reports.views import leaderboard_view
from tribunal.daemon.reports.wording import describe_trade
from tribunal.domain.analysis.decision import Fact, ModelCall, Outcome, Transcript, Usage
from tribunal.domain.analysis.forecast import Edge, RecordSummary
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.status import HealthIssue, Spend
from tribunal.domain.time import DAY, HOUR, MINUTE
from tribunal.domain.trading.account import Account, AnalystTotals

DUD, HOPE, STAR = (AnalystId("seer", "ab", "1h", name) for name in ("dud", "hope", "star"))
EDGE = Edge(0.12, -0.01, 0.25, 0.05, 0.02, 0.1)
PANEL = an_overview(
    analyst=STAR,
    account=Account(
        Decimal(2000),
        analysts={
            "hope": AnalystTotals(3, -1.0, Decimal(-4), Decimal(20)),
            "star": AnalystTotals(40, 6.5, Decimal(65)),
        },
    ),
    standings=(
        RecordSummary(DUD, 0, 1, progress=0.5, verdict="no edge that would pay"),
        RecordSummary(HOPE, 0.2, 1, progress=0.4, edge=EDGE, days=10, days_needed=15),
        RecordSummary(STAR, 1, 1, proven=True, verdict="proven", proven_at=NOON, believed_r=9),
    ),
    sizes={"dud": 0, "hope": 0.25, "star": 1},
)


@pytest.fixture
async def site(store):
    async with dashboard(store, token=TOKEN) as running:
        running.api.state = PANEL
        yield running


async def test_the_leaderboard_ranks_analysts_and_says_what_is_known_of_each(site):
    page = await read(site, "/analysts")

    assert page.index("1. star proven") < page.index("2. hope") < page.index("3. dud")
    for expected in (
        "+0.120 (-0.010 to +0.250) R a trade, against costs of 0.050 R",
        "about 15 days and $30.00",
        "$730 a year at this pace, or 36.5% of the capital",
        "+9.00 R over 0 trades (hypothetical)",
        "+65.00 (+6.50 R) over 40 closed trades",
        "nothing is entered, as its record has earned no trust",
    ):
        assert expected in page
    overview = await read(site, "/")
    assert "Nothing will be entered" not in overview
    assert "dud no edge that would pay only scored" in overview
    assert overview.count("only scored") == 1


def test_the_json_and_the_status_lines_give_the_same_standings():
    star, hope, _ = leaderboard_view(PANEL)["standings"]
    wanted = {"name": "star", "proven": True, "proven_at": "2025-06-16T12:00:00Z", "trades": 40}

    assert star.items() >= (wanted | {"net_r": 6.5}).items()
    assert (hope["proven_at"], hope["dollars_needed"]) == (None, 30)
    assert [row.label for row in analyst_rows(PANEL)] == ["star", "hope", "dud"]


def test_no_date_is_given_for_an_edge_that_is_measured_below_nothing():
    lucky = replace(PANEL.standings[1], edge=replace(EDGE, mean=-0.01))

    (standing,) = leaderboard_view(replace(PANEL, standings=(lucky,)))["standings"]

    assert (standing["days_needed"], standing["dollars_needed"]) == (None, None)


async def test_forced_trust_is_not_credited_to_the_record(site):
    site.api.change(forced=True)

    assert "Trust 1.00 forced by risk.trust" in await read(site, "/record")


async def test_an_old_price_gives_its_age_and_one_outage_is_one_banner(site):
    issues = tuple(HealthIssue(part, NOON, "GET /x 503") for part in ("venue", "poller"))
    held = (an_open_trade(opened_at=NOON - DAY),)
    site.api.change(positions=held, priced_at={SYMBOL: NOON - 12 * MINUTE}, issues=issues)

    page = await read(site, "/")

    assert "12 min ago 101" in page
    assert page.count("has been failing") == 1
    assert "cannot read the account or check open positions" in page


async def test_a_price_that_has_not_been_read_since_the_entry_gives_the_entrys_age(site):
    site.api.change(positions=(an_open_trade(opened_at=NOON - 9 * MINUTE),))

    assert "Up to 9 min ago 101" in await read(site, "/")
    _, _, held = status_parts(site.api.state, "paper", "stopped")
    assert "last 101" in held.rows[0].text


async def test_filters_choose_an_analyst_a_day_and_a_symbols_totals(site):
    early = a_decision("a", symbol="OLD/USDT", analyst=HOPE, decided_at=NOON - DAY)
    site.store.commit([early, a_decision("b", symbol="NEW/USDT", analyst=STAR)])
    site.store.commit([a_closed_trade("a", "OLD/USDT"), a_closed_trade("b", "NEW/USDT")])

    for query in ("analyst=hope", "day=2025-06-15"):
        page = await read(site, f"/decisions?{query}")
        assert ("OLD/USDT" in page, "NEW/USDT" in page) == (True, False)
    assert "YYYY-MM-DD" in await read(site, "/decisions?day=soon", 400)
    assert "Net profit +11.79" in await read(site, "/trades?symbol=OLD/USDT")


async def test_trades_and_their_totals_and_positions_follow_the_analyst(site):
    site.store.commit([replace(a_closed_trade("a", "OLD/USDT"), analyst=HOPE)])
    site.store.commit([replace(a_closed_trade(id, "NEW/USDT"), analyst=STAR) for id in "bc"])
    site.api.change(positions=(an_open_trade("d", "HELD/USDT", analyst=STAR),))

    hope, star = [await read(site, f"/trades?analyst={name}") for name in ("hope", "star")]

    assert ("Net profit +11.79" in hope, "NEW/" in hope, "HELD/" in hope) == (True, False, False)
    assert "OLD/USDT hope" in hope
    assert ("Net profit +23.58" in star, "OLD/" in star, "HELD/" in star) == (True, False, True)


async def test_each_order_of_trades_pages_through_them_all(site, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_ROWS", 2)
    for hour, (id, price) in enumerate({"a": 101, "b": 96, "c": 106, "d": 101, "e": 99}.items()):
        trade = a_closed_trade(id, closed_at=NOON + hour * HOUR)
        trade.fills[-1] = replace(trade.fills[-1], price=Decimal(price))
        site.store.commit([trade])

    for sort, expected in {"best": "cdaeb", "worst": "beadc", "oldest": "abcde"}.items():
        seen, links = [], [f"/trades?sort={sort}"]
        while links:
            page = await source(site, unescape(links[0]))
            seen += re.findall(r'href="/decisions/(\w)"', page)
            links = re.findall(r'href="([^"]*)">Next page', page)
        assert "".join(seen) == expected
    assert "newest, oldest, best, worst" in await read(site, "/trades?sort=size", 400)


async def test_a_size_keeps_every_digit_on_pages_and_in_words(site):
    trade = an_open_trade()
    trade.fills[0] = replace(trade.fills[0], quantity=Decimal("1234567891"))
    site.api.change(positions=(trade,))

    assert "1234567891 BTC" in await read(site, "/")
    assert "long 1234567891 from" in describe_trade(trade)


async def test_an_unknown_price_is_never_a_bill_of_nothing(site, capsys):
    site.api.change(unpriced=("star",), spend=Spend(NOON // DAY, Decimal(2), 9000))

    print_leaderboard(site.api.state, "")

    assert re.search(r"star .* unknown\nhope .* \$20.00\n", capsys.readouterr().out)
    assert (await read(site, "/analysts")).count("Its bill unknown") == 1
    assert "Model spend today At least $2.00" in await read(site, "/")
    assert "After the model's bill Unknown" in await read(site, "/trades")


def test_status_tells_of_an_outage_once_and_without_the_raw_error():
    cause = 'okx cannot be reached (GET https://okx.example/v5 503 {"code": "50001"})'
    issues = tuple(HealthIssue(part, NOON, cause) for part in ("venue", "poller"))

    [row] = troubles(an_overview(issues=issues))

    assert row.text.endswith("open positions, and keeps trying: okx cannot be reached.")


async def test_a_long_reason_is_marked_where_it_is_cut(site):
    site.store.commit([a_decision(outcome=Outcome.ERROR, detail="word " * 99)])

    assert re.search(r"the analysis failed: [word ]+…", await read(site, "/decisions"))


async def test_a_finished_demo_says_so(site):
    site.api.change(ended=True)

    assert "The demo has finished" in await read(site, "/")


async def test_a_decision_shows_who_else_spoke_and_the_levels_that_were_changed(site):
    wild = a_decision(verdict=replace(VERDICT, stop_atr=9, invalidation=50))
    site.store.commit([wild, a_forecast(), a_decision("d2", analyst=HOPE)])
    reading = ModelCall("trend", "seer", "Read it.", '{"argument": "RSI {rsi_14}."}', Usage())
    site.store.commit([Transcript("d1", NOON, (Fact("rsi_14", 61.0, ""),), calls=(reading,))])

    page = await read(site, "/decisions/d1")

    assert "Who else spoke hope long, enter" in page
    assert "The trend specialist RSI 61" in page
    assert 'title="Verified: rsi_14">61' in await source(site, "/decisions/d1")
    assert "a score of 60.0%: the target counts 100%, the stop 0%" in page
    assert "2 ATR in place of 9" in page
    assert "in place of 50: it must lie between" in page
