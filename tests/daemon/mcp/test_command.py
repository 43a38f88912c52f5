"""The real commands, as processes beside a real daemon whose only analyst is the agent."""

import asyncio
import csv
import subprocess
import sys
from pathlib import Path

import pytest

from tests.daemon.mcp.test_tools import TOKEN, answer, failure
from tests.exchange.simulator import Simulator
from tests.support.programs import free_port

pytestmark = pytest.mark.slow

TRIBUNAL = str(Path(sys.executable).with_name("tribunal"))
SETTINGS = """\
state_dir = "state"
market.symbols = ["BTC/USDT:USDT", "ETH/USDT:USDT"]
exchange.base_url = "{exchange}"
feeds.enabled = false
dashboard.port = {port}
analysts.claude.token = "{token}"
"""


def client(home, *options, **environment):
    from mcp import Client, StdioServerParameters

    command = {"command": TRIBUNAL, "args": ["mcp", "--analyst", "claude", *options]}
    server = StdioServerParameters(**command, cwd=home, env={"HOME": str(home)} | environment)
    return Client(server, read_timeout_seconds=60)


async def test_an_agent_reads_the_market_and_stands_trial(tmp_path):
    port, log, away = free_port(), tmp_path / "state/paper/tribunal.log", tmp_path / "away"
    place = {"cwd": tmp_path, "env": {"HOME": str(tmp_path)}}
    away.mkdir()

    async def logged(event, times=1):
        async with asyncio.timeout(240):
            while not (log.exists() and log.read_text().count(event) >= times):
                assert daemon.poll() is None
                await asyncio.sleep(0.2)

    async def trial(agent, coin, number):
        market = await answer(agent, "market", symbol=coin)
        assert 0 < market["facts"]["rsi_14"] < 100
        receipt = await answer(agent, "submit_verdict", symbol=coin, side="long", reasoning=coin)
        await logged("decision.made", number)
        assert "repeated" in await failure(agent, "submit_verdict", symbol=coin, side="long")
        decision = await answer(agent, "decision", id=receipt["decision"])
        assert (decision["symbol"], decision["forecast"]["side"]) == (market["symbol"], "long")

    with Simulator().threaded() as exchange:
        settings = SETTINGS.format(exchange=exchange.url, port=port, token=TOKEN)
        (tmp_path / "tribunal.toml").write_text(settings)
        with subprocess.Popen([TRIBUNAL, "run"], **place) as daemon:
            try:
                await logged("daemon.ready")
                async with client(tmp_path) as agent:
                    await trial(agent, "BTC", 1)
                token = {"TRIBUNAL_ANALYSTS__CLAUDE__TOKEN": TOKEN}
                async with client(away, "--url", f"http://127.0.0.1:{port}", **token) as agent:
                    await trial(agent, "ETH", 2)
                    assert (await answer(agent, "leaderboard"))["standings"][0]["name"] == "claude"
                export = [TRIBUNAL, "export", "verdicts", "calls.csv"]
                subprocess.run(export, check=True, timeout=60, **place)
            finally:
                daemon.terminate()

    rows = csv.DictReader((tmp_path / "calls.csv").read_text().splitlines())
    assert [(row["analyst"], row["reasoning"]) for row in rows] == [
        *(("claude", "BTC"), ("claude", "ETH"))
    ]
