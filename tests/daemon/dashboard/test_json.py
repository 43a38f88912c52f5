import json

import pytest

from tests.support.daemon_api import FakeDaemonApi
from tests.support.dashboard import BEARER, TOKEN, dashboard
from tests.support.history import printed
from tests.support.records import (
    ANALYST,
    NOON,
    a_closed_trade,
    a_decision,
    a_forecast,
    an_open_trade,
)
from tribunal.daemon.logs import redaction
from tribunal.daemon.settings.load import load_settings
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.decision import Fact, Outcome, Transcript
from tribunal.domain.records import Document, TrustPoint
from tribunal.domain.status import OVERVIEW
from tribunal.domain.time import DAY

MONITOR = "only-reads-0123456789"
PATHS = ("status", "analysts", "trades", "decisions", "decisions/aa1", "record")


@pytest.fixture
async def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    held = an_open_trade("cc3")
    api = FakeDaemonApi(positions=(held,))
    refused = a_decision("bb2", symbol="ETH/USDT:USDT", outcome=Outcome.REFUSED, rule="ev")
    transcript = Transcript("aa1", NOON, (Fact("rsi_14", 61.2, "lead"),), charts={"main": b"PNG"})
    with open_store(load_settings(None, ["state_dir=state"]), "paper") as store:
        store.commit([a_decision("aa1"), refused, a_decision("cc3"), a_forecast("aa1"), transcript])
        store.commit([a_closed_trade("aa1"), a_closed_trade("dd4", "ETH/USDT:USDT"), held])
        store.commit([TrustPoint(ANALYST, NOON - DAY, 0.25), Document(OVERVIEW, api.state)])
        secured = {"token": TOKEN, "monitor_token": MONITOR, "names": ("bot.example",)}
        async with dashboard(store, api, **secured) as site:
            yield site


async def got(site, path, status=200):
    response = await site.client.get(f"/api/{path}", headers=BEARER)
    assert (response.status, response.content_type) == (status, "application/json")
    return await response.json()


async def test_the_routes_say_what_the_commands_do(site):
    assert await got(site, "status") == printed("status") | {"daemon": "running"}
    assert await got(site, "analysts") == printed("analysts")
    more = {"facts": {"rsi_14": 61.2}, "charts": ["main"]}
    assert await got(site, "decisions/aa?papers=true") == printed("why", "aa", "--papers") | more
    listed = await got(site, "trades")
    rows = [{"mode": "paper"} | row for row in listed["positions"] + listed["trades"]]
    assert rows == printed("trades")


async def test_the_pages_filters_apply(site):
    trades = await got(site, "trades?symbol=ETH/USDT:USDT")
    assert ([t["id"] for t in trades["trades"]], trades["positions"]) == (["dd4"], [])
    assert (trades["totals"]["trades"], trades["totals"]["net_pnl"]) == (1, 11.79)
    for query, ids in {"outcome=refused": ["bb2"], "symbol=btc": ["cc3", "aa1"]}.items():
        assert [d["id"] for d in (await got(site, f"decisions?{query}"))["decisions"]] == ids
    assert (await got(site, "record?analyst=seer"))["trust"] == [["2025-06-15T12:00:00Z", 0.25]]


async def test_older_leads_through_every_row_once(site):
    first = await got(site, "decisions?limit=2")
    rest = await got(site, f"decisions?limit=2&before={first['older']}")

    assert [d["id"] for d in first["decisions"] + rest["decisions"]] == ["cc3", "bb2", "aa1"]
    assert rest["older"] is None


async def test_a_bad_request_is_answered_in_json(site):
    for path in ("decisions?limit=51", "trades?limit=x", "decisions?day=soon"):
        assert "Give" in (await got(site, path, 400))["error"]
    for path in ("decisions/ff", "decisions/aa1/none.png", "record?analyst=nobody"):
        assert (await got(site, path, 404))["error"]


async def test_the_monitors_token_reads_the_json_and_sends_no_command(site):
    monitor = {"Authorization": f"Bearer {MONITOR}"}
    for path in (*PATHS, "decisions/aa1/main.png"):
        assert (await site.client.get(f"/api/{path}")).status == 401
        assert (await site.client.get(f"/api/{path}", headers=monitor)).status == 200

    refusal = await site.client.post("/instruct", json={"verb": "flatten"}, headers=monitor)
    assert (refusal.status, site.api.commands) == (401, [])


async def test_secrets_are_masked(site, monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", ["Thin volume"])

    text = json.dumps(await got(site, "decisions/aa1"))

    assert "Thin volume" not in text
    assert redaction.MASK in text


async def test_a_misspelt_outcome_is_refused_and_not_an_empty_list(store):
    async with dashboard(store) as site:
        response = await site.client.get("/api/decisions?outcome=rejected")

        assert (response.status, "refused" in (await response.json())["error"]) == (400, True)
