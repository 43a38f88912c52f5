import asyncio
import socket
from contextlib import suppress
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs

from tests.support.daemon_api import eventually
from tests.support.records import NOON, a_decision, an_open_trade
from tribunal.daemon.engine.rebuild import ADOPTED
from tribunal.daemon.operations import operate
from tribunal.daemon.operations.health import health
from tribunal.daemon.operations.metrics import render_metrics
from tribunal.domain.analysis.decision import Transcript
from tribunal.domain.analysis.verdict import AnalystId
from tribunal.domain.status import HealthIssue
from tribunal.domain.time import DAY, MINUTE


@pytest.fixture(params=["path", "abstract"])
def systemd(request, tmp_path, monkeypatch):
    """Returns what has been notified since it was last asked."""
    name = f"@{uuid4()}" if request.param == "abstract" else "notify"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", name)
    monkeypatch.setenv("WATCHDOG_USEC", "20000")
    monkeypatch.delenv("WATCHDOG_PID", raising=False)

    def notified():
        lines = []
        with suppress(BlockingIOError):
            while True:
                lines += listener.recv(4096, socket.MSG_DONTWAIT).decode().split("\n")
        return lines

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name.replace("@", "\0"))
        yield notified


async def test_the_watchdog_is_fed_only_while_there_is_progress(systemd, operating, api):
    async with operating():
        assert {"READY=1", "STATUS=paper: equity 10,000.00, 0 positions, entries allowed"} <= set(
            systemd()
        )
        await eventually(lambda: "WATCHDOG=1" in systemd())

        api.progress = False
        await asyncio.sleep(0.05)
        assert systemd() == []
    assert systemd() == ["STOPPING=1"]


async def test_a_service_that_fails_is_started_again(operating, tmp_path, monkeypatch):
    monkeypatch.setattr(operate, "RESTART_SECONDS", 0.005)
    obstacle = tmp_path / "paper" / "control.sock"
    obstacle.mkdir(parents=True)
    with capture_logs() as lines:
        async with operating():
            obstacle.rmdir()
            await eventually(obstacle.is_socket)

    assert lines[0]["service"] == "control"


async def test_old_transcripts_are_pruned_and_nothing_is_left_running(operating, api, monkeypatch):
    monkeypatch.setattr(operate, "PRUNE_SECONDS", 0.005)
    tasks = asyncio.all_tasks()
    async with operating(store={"retention_days": 7}) as store:
        store.commit(
            [a_decision("a"), Transcript("a", NOON - 8 * DAY), Transcript("b", NOON - 6 * DAY)]
        )
        await eventually(lambda: store.transcript("a") is None)

        assert store.transcript("b")
        assert store.decision("a")
    assert (asyncio.all_tasks(), api.listeners) == (tasks, [])


def test_an_adopted_trade_with_no_stop_is_ill_health_at_once(api):
    adopted = AnalystId(ADOPTED, "", "1h")
    api.change(positions=(an_open_trade(analyst=adopted),))
    assert health(api)[0]

    api.change(positions=(an_open_trade(analyst=adopted, unprotected_since=NOON),))
    assert not health(api)[0]


def test_health_names_what_is_wrong_and_a_pause_is_not_wrong(api):
    api.state.account.paused = True
    api.change(positions=(an_open_trade(unprotected_since=NOON),))
    assert health(api)[0]

    api.change(time=NOON + MINUTE)
    ok, report = health(api)
    assert (ok, report["unprotected"]) == (False, ["BTC/USDT:USDT"])

    api.change(positions=(), issues=(HealthIssue("exchange", NOON, "timeout"),))
    api.progress = False
    ok, report = health(api)
    assert (ok, [part for part, up in report["parts"].items() if not up]) == (
        False,
        ["exchange", "poller"],
    )


def test_metrics_parse_and_carry_the_books(api):
    api.state.account.refusals['e"v\n'] = 3
    api.change(positions=(an_open_trade(),), issues=(HealthIssue("model", NOON, ""),))

    families = text_string_to_metric_families(render_metrics(api, {}).decode())

    values = {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}
    assert values[("tribunal_equity",)] == 10_001.9
    assert values[("tribunal_healthy",)] == values["tribunal_part_up", "model"] == 0
    assert values["tribunal_refusals_total", 'e"v\n'] == 3
    assert values["tribunal_trust", "seer@ab12/1h"] == 0.5


async def test_the_journal_is_pruned_even_when_transcripts_are_kept(operating, monkeypatch):
    cutoffs = []
    monkeypatch.setattr(operate.Store, "prune_journal", lambda _, before: cutoffs.append(before))

    async with operating(store={"retention_days": 0, "journal_days": 3}):
        await eventually(lambda: cutoffs)

    assert cutoffs == [NOON - 3 * DAY]
