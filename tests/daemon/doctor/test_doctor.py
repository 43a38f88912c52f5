import json
import re
from contextlib import aclosing
from decimal import Decimal
from random import Random

import pytest
from typer.testing import CliRunner

from tests.exchange.simulator import Simulator
from tests.support.live import simulator
from tests.support.model_server import HANG, HttpStatus, ScriptedToolCall, images, server, texts
from tribunal.adapters.clock import wall_clock
from tribunal.daemon.cli.app import app
from tribunal.daemon.doctor import model
from tribunal.daemon.doctor.examine import examine
from tribunal.daemon.doctor.finding import attempt
from tribunal.daemon.doctor.outlook import outlook
from tribunal.daemon.doctor.surroundings import try_clock, try_database
from tribunal.daemon.settings.root import Settings
from tribunal.daemon.state import open_store
from tribunal.strategies.debate.debate import Estimate

__all__ = ["server"]

SECRET = str(Random(1).randrange(100_000, 1_000_000))


def copy_verdict(request):
    return texts(request)[-1].partition(": ")[2]


ABLE = [copy_verdict, ScriptedToolCall({}), "55.5", f"It is {SECRET[:3]},{SECRET[3:]}.", SECRET]


@pytest.fixture(autouse=True)
def _known_secret(monkeypatch):
    monkeypatch.setattr(model, "Random", lambda: Random(1))


async def tried(server, *script, **debate):
    server.script = list(script)
    settings = Settings(model={"name": "seer", "base_url": server.url}, debate=debate)
    return {
        finding.part.removeprefix("seer: "): "ok" if finding.status == "ok" else finding.detail
        async for finding in model.try_model(settings.model, settings)
    }


async def test_a_model_that_never_looks_at_pictures_is_found_out(server):
    found = await tried(server, *ABLE[:3], "The number is 123456.", SECRET)

    assert f"Shown a picture of {SECRET}" in found.pop("sight")
    assert set(found.values()) == {"ok"}
    assert images(server.requests[3])
    assert SECRET not in "".join(texts(server.requests[3]))


@pytest.mark.parametrize(
    ("script", "part", "cure"),
    [
        ([HttpStatus(400, "'temperature' is not supported")], "schema", "Remove model.temperature"),
        (["Sure!"], "schema", "Choose an abler model"),
        ([copy_verdict, "RSI is 50."], "tools", "debate.tool_calls = 0"),
        ([*ABLE[:2], HttpStatus(400, "missing signature")], "tools", "missing signature"),
        ([*ABLE[:4], "What code?"], "context", "16,000 tokens"),
    ],
)
async def test_each_failing_of_a_model_comes_with_its_cure(server, script, part, cure):
    assert cure in (await tried(server, *script, *["?"] * 4))[part]


async def test_a_model_without_tools_is_a_warning(server):
    server.script = [copy_verdict, HttpStatus(400, "It does not support tools"), "RSI is 50."]
    settings = Settings(model={"name": "seer", "base_url": server.url}, debate={"chart": False})
    server.script.append(SECRET)

    statuses = [each.status async for each in model.try_model(settings.model, settings)]

    assert statuses == ["ok", "warning", "ok"]


@pytest.mark.parametrize(
    ("provider", "name", "listing", "said"),
    [
        ("openai", "gpt-5-mini", {}, "2026-12-11. Set model.name to gpt-6.1-terra"),
        ("openai", "gpt-4o", {"shutdown_date": "2027-01-14"}, "2027-01-14"),
        ("gemini", "gemini-2.5-flash", {}, "2026-12-01"),
    ],
)
async def test_a_models_shutdown_date_is_a_warning(server, provider, name, listing, said):
    server.listing = listing
    settings = Settings(model={"name": name, "provider": provider, "base_url": server.url})

    async with aclosing(model.try_model(settings.model, settings)) as findings:
        first = await anext(findings)

    assert first.status == "warning"
    assert said in first.detail


async def test_a_silent_model_is_given_up_on_and_asked_no_more(server):
    found = await tried(server, HANG, deadline_seconds=0.1)

    assert list(found) == ["schema"]
    assert "deadline_seconds" in found["schema"]


def outlook_of(tries=1, **settings):
    settings = Settings(**settings)
    estimate = Estimate(20_000, Decimal("0.05"))
    found = outlook(settings, "paper", estimate, settings.market.count, tries)
    return {finding.part: finding for finding in found}


def test_a_budget_that_skips_decisions_is_a_warning_and_slows_the_record():
    ample, tight = (outlook_of(debate={"daily_budget": budget}) for budget in (3, "0.025"))

    assert (ample["cost"].status, tight["cost"].status) == ("ok", "warning")
    assert "$1.20 a day" in ample["cost"].detail
    assert "roughly 788 days, for $945" in ample["trust"].detail
    assert "roughly 2824 days" in tight["trust"].detail


def test_the_outlook_gives_the_smallest_edge_and_what_would_shorten_the_wait():
    one = outlook_of()["trust"].detail
    broad = {"market": {"universe": 20}, "debate": {"daily_budget": 99}}
    [days] = re.findall(r"universe = 20, the first figure is (\d+) days", one)

    assert "smallest edge that 90 days would show is 0.42 R" in one
    assert f"roughly {days} days" in outlook_of(**broad)["trust"].detail
    assert f"roughly {days} days" not in outlook_of(tries=5, **broad)["trust"].detail


def test_a_bill_that_is_heavy_for_the_capital_is_a_warning():
    light, heavy = (outlook_of(paper={"equity": equity})["bill"] for equity in (10_000, 2_000))

    assert (light.status, heavy.status) == ("ok", "warning")
    assert "$438 a year at this pace, or 21.9% of the capital of 2,000.00" in heavy.detail


async def test_a_wrong_clock_is_measured():
    async with Simulator().serving() as sim:
        sim.skew = 60_000
        settings = Settings(exchange={"base_url": sim.url})
        finding = await attempt("clock", try_clock(settings, wall_clock))

    assert "s behind binanceusdm. Turn on time" in finding.detail


async def test_for_live_the_key_and_the_account_are_tried_and_nothing_is_changed(tmp_path):
    async def account(**changes):
        live = {"capital": 1000, "api_key": sim.key.id, "api_secret": sim.key.secret} | changes
        settings = Settings(
            state_dir=tmp_path,
            exchange={"base_url": sim.url},
            market={"symbols": ["ETH/USDT:USDT"]},
            model={"name": "baseline"},
            live=live,
        )
        found = {each.part: each async for each in examine(settings, "live", sim.clock)}
        return found.get("account")

    async with simulator() as sim:
        assert (await account()).status == "ok"
        assert "refused the key; check it" in (await account(api_secret="mistyped")).detail
        assert await account(capital=None) is None
        sim.key.can_withdraw = True
        assert "Make one that can only read and trade" in (await account()).detail
        assert not sim.requests("POST")


async def test_the_wait_for_proof_counts_only_the_places_that_the_universe_fills(tmp_path):
    async def found(universe):
        market = {"universe": universe, "exclude": ["BTC", "ETH", "DOGE", "SOL", "BNB", "XRP"]}
        settings = Settings(state_dir=tmp_path, exchange={"base_url": sim.url}, market=market)
        return {each.part: each.detail async for each in examine(settings, "paper", sim.clock)}

    async with simulator() as sim:
        wide, full = await found(20), await found(4)

    assert wide["universe"].startswith("4 of 20")
    assert wide["trust"] == full["trust"]


async def test_the_database_is_read_beside_its_writer_and_its_faults_are_named(tmp_path):
    async def found(**changes):
        settings = Settings(**{"state_dir": tmp_path} | changes)
        return (await attempt("database", try_database(settings, "paper"))).detail

    with open_store(Settings(state_dir=tmp_path), "paper"):
        assert "Open positions: 0" in await found()
    assert "the books of binanceusdm, not of bybit" in await found(exchange={"id": "bybit"})
    file = tmp_path / "paper" / "tribunal.db"
    assert "Cannot write in" in await found(state_dir=file)
    file.write_bytes(b"no database" * 500)
    assert "not a database. Check state_dir" in await found()


def test_the_command_goes_on_past_a_failure_and_leaves_nothing_behind(server, tmp_path):
    server.script = list(ABLE)
    with Simulator().threaded() as sim:
        (tmp_path / "tribunal.toml").write_text(f"""
            state_dir = "{tmp_path / "state"}"
            exchange.base_url = "{sim.url}"
            market.symbols = ["NOPE/USDT:USDT", "BTC/USDT:USDT"]
            model = {{ name = "seer", base_url = "{server.url}" }}
            debate.daily_tokens = 2000000
            [feeds]
            news = ["{server.url}/feed"]
            fear_greed_url = ""
            coingecko_url = ""
            defillama_url = ""
        """)
        result = CliRunner().invoke(app, ["doctor", "--json", "-c", f"{tmp_path}/tribunal.toml"])

    statuses = {each["part"].split(" 1")[0]: each["status"] for each in json.loads(result.stdout)}
    assert (statuses.pop("NOPE/USDT:USDT"), statuses.pop("feed")) == ("failed", "warning")
    assert set(statuses.values()) == {"ok"}
    assert {"database", "BTC/USDT:USDT", "clock", "seer: sight", "cost", "trust"} < set(statuses)
    assert result.exit_code == 1
    assert "Not ready: NOPE/USDT:USDT." in result.stderr
    assert not (tmp_path / "state").exists()
