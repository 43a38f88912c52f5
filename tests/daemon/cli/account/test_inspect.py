import asyncio
import json
import math
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from tests.support.daemon_api import FakeDaemonApi
from tests.support.records import (
    NOON,
    VERDICT,
    a_closed_trade,
    a_decision,
    a_forecast,
    a_score,
    an_open_trade,
    an_overview,
)
from tribunal.daemon.cli.account import control
from tribunal.daemon.cli.app import app
from tribunal.daemon.operations.operate import operate
from tribunal.daemon.settings.load import load_settings
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.decision import Check, ModelCall, Outcome, Transcript, Usage
from tribunal.domain.analysis.verdict import Claim
from tribunal.domain.records import Command, Document
from tribunal.domain.trading.account import Account, Halt


@pytest.fixture(autouse=True)
def _in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIBUNAL_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture
def store():
    account, closed = Account(Decimal(10_000), refusals={"claims": 1}), a_closed_trade("aa1")
    account.book_close(closed, NOON)
    account.halts["drawdown"] = Halt("drawdown", NOON, "it fell 10%", "Run `tribunal resume`.")
    refused = a_decision(
        "bb2",
        decided_at=NOON + 9000,
        outcome=Outcome.REFUSED,
        rule="claims",
        verdict=replace(
            VERDICT, claims=(Claim("rsi_14", 28, 61, False),), bull="[red]\x1b]0;up\x07"
        ),
        ev=None,
        checks=(
            Check("claims", False, 1, 0, "rsi_14 is 61"),
            Check("drift", True, math.nan, math.inf),
        ),
    )
    transcript = Transcript(
        "aa1", NOON, calls=(ModelCall("judge", "seer", "Decide.", "Long!", Usage()),)
    )
    with open_store(load_settings(), "paper") as store:
        store.commit([a_decision("aa1"), a_forecast("aa1", score=a_score()), closed, refused])
        store.commit([transcript, an_open_trade("cc3", "ETH/USDT")])
        store.commit([Document("overview", an_overview()), Document("account", account)])
        yield store


def tribunal(*arguments, status=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout if status == 0 else result.stderr


def test_init_writes_what_it_is_given_and_never_overwrites():
    tribunal("init", "--set", "market.symbols=A/B,C/D", "--set", "paper.equity=500")

    assert "exists" in tribunal("init", status=2)
    assert "secret" in tribunal("init", "-c", "b.toml", "--set", "mqtt.password=x", status=2)
    assert (load_settings().market.symbols, load_settings().paper.equity) == (("A/B", "C/D"), 500)


@pytest.mark.parametrize(
    "command", ["status", "trades", "why", "report", "logs", "pause", "flatten"]
)
def test_with_no_state_a_command_fails_naming_its_mode_and_makes_none(command):
    message = tribunal(command, "--live", status=1)

    assert " live " in message
    assert "Drop --live" in message
    assert not Path("state").exists()


def test_status_of_a_stopped_daemon_shows_the_books_as_last_committed(store):
    text, data = tribunal("status"), json.loads(tribunal("status", "--json"))

    assert text.startswith("Paper account on binanceusdm: stopped")
    assert "it fell 10%. Run `tribunal resume`." in text
    assert (data["daemon"], data["entries"], data["equity"]) == ("stopped", "halted", 10_013.69)
    assert [position["symbol"] for position in data["positions"]] == ["ETH/USDT"]


def test_trades_lists_open_then_closed(store):
    listed = json.loads(tribunal("trades", "--json"))

    assert [(trade["id"], trade["net_pnl"]) for trade in listed] == [("cc3", 1.9), ("aa1", 11.79)]
    last = tribunal("trades", "--symbol", "BTC/USDT:USDT").splitlines()[-1]
    assert last.split()[-7:] == ["2", "100", "106", "+11.79", "+1.47", "target", "seer"]


def test_a_symbol_may_be_named_by_its_coin_unless_that_is_ambiguous(store):
    def ids(symbol):
        return [
            trade["id"] for trade in json.loads(tribunal("trades", "--symbol", symbol, "--json"))
        ]

    assert (ids("btc"), ids("BTC/USDT"), ids("ETH"), ids("BT")) == (["aa1"], ["aa1"], ["cc3"], [])
    assert "bb2" in tribunal("why", "--symbol", "btc")
    store.commit([an_open_trade("dd4", "BTC/USDT")])
    assert ids("BTC/USDT") == ["dd4"]
    assert "BTC/USDT or BTC/USDT:USDT" in tribunal("trades", "--symbol", "BTC", status=2)


@pytest.mark.parametrize(
    ("words", "cure"),
    [("resume", "`tribunal run`"), ("close BTC --live", "`tribunal flatten --live`")],
)
def test_a_command_for_a_stopped_daemon_says_what_works_instead(words, cure):
    assert cure in tribunal(*words.split(), status=1)


def test_why_shows_the_arithmetic_the_orders_and_the_outcome(store):
    text = tribunal("why", "aa", "--papers")

    for expected in (
        "stop 4 ÷ (stop 4 + target 6) = 40.0%",
        "40% with no skill + 10% of believed edge = 50.0%; it claimed 60.0%",
        "50% × 6 − 50% × 4 − 0.15 = 0.85",
        "sell 2 at 96",
        "reached its target at 106: +11.79 USDT (+1.47 R)",
        "Long!",
    ):
        assert expected in text
    assert json.loads(tribunal("why", "aa", "--json"))["forecast"]["score"]["ending"] == "target"


def test_why_defaults_to_the_latest_and_keeps_model_text_as_text(store):
    text = tribunal("why")

    assert "claiming 60%: refused: a claim was false (rsi_14 is 61)" in text.splitlines()[0]
    assert "NO  rsi_14  rsi_14 = 28, but rsi_14 is 61" in text
    assert "[red] ]0;up" in text
    assert "No decision" in tribunal("why", "zz", status=1)


def test_report_gives_the_figures_and_the_sentence(store):
    data = json.loads(tribunal("report", "--json"))

    assert (data["trades"], data["net_pnl"], data["trust"], data["refusals"]) == (
        1,
        11.79,
        0.5,
        {"claims": 1},
    )
    assert data["edge"] in tribunal("report")


async def test_commands_reach_a_running_daemon_and_succeed_only_if_it_did(store, monkeypatch):
    monkeypatch.setattr(control, "CLOSING_SECONDS", 0.15)
    api = FakeDaemonApi()

    async def ask(*arguments, status=0):
        return await asyncio.to_thread(tribunal, *arguments, status=status)

    async with operate(api, load_settings(), "paper", store):
        assert (await ask("status")).startswith("Paper account on binanceusdm: running")
        assert await ask("approve", "ab") == "Paper: Noted.\n"
        assert "Done" in await ask("flatten")
        await ask("close", "NONE", status=1)
        api.change(positions=(an_open_trade(target_size=Decimal(0)),))
        assert "not confirmed" in await ask("close", "BTC", status=1)

    assert api.commands[:2] == [
        Command("approve", "cli", "ab"),
        Command("flatten", "cli"),
    ]


def test_inspecting_loads_no_heavy_library_and_a_closed_pipe_is_quiet(store):
    script = """
import os, sys
from tribunal.daemon.__main__ import main
from tribunal.daemon.cli.app import app
for command in ("--help", "status", "trades", "why", "report"):
    app([command], standalone_mode=False)
heavy = {"numba", "numpy", "ccxt", "openai", "polars", "alembic", "apprise", "aiohttp", "aiomqtt"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
sys.stdout.flush()
reader, writer = os.pipe()
os.close(reader)
os.dup2(writer, 1)
sys.argv = ["tribunal", "why"]
main()
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (run.returncode, run.stderr) == (1, "")
    assert "Is there an edge?" in run.stdout
