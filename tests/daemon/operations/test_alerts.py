import asyncio
from collections import Counter
from decimal import Decimal

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from structlog.testing import capture_logs

from tests.support.daemon_api import Webhook, eventually
from tests.support.records import NOON, SYMBOL, a_closed_trade, a_decision, an_open_trade
from tribunal.adapters.alerts import heartbeat, notifier
from tribunal.daemon.operations import alerts
from tribunal.daemon.operations.operate import check_operations
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import BadInput
from tribunal.domain.time import DAY, HOUR


def to(*webhooks, **more):
    return {"urls": [f"json://{webhook.address}/" for webhook in webhooks], **more}


def titles(webhook):
    return [alert["title"].removeprefix("Tribunal paper: ") for alert in webhook.received]


async def test_each_incident_is_one_alert_and_routine_news_is_none(operating, api, webhook):
    async with operating(alerts=to(webhook)):
        api.publish(a_decision())
        api.notice("order.sent", symbol=SYMBOL)
        api.notice("health.degraded", part="exchange", cause="{0} @everyone \x1b[2J")
        api.notice("health.recovered", part="exchange")
        api.notice("position.unprotected", symbol=SYMBOL, quantity=Decimal(2))
        api.notice("entries.halted", rule="unprotected", why="no stop.", cure="Look.")
        closed = {"reason": "stop", "price": Decimal("1E-5"), "net_pnl": Decimal(-8), "net_r": -1.0}
        api.notice("trade.closed", symbol=SYMBOL, **closed)
        api.notice("entries.halted", rule="drawdown", why="too deep", cure="Resume.")

    assert [
        (title, a["type"]) for title, a in zip(titles(webhook), webhook.received, strict=True)
    ] == [
        ("The exchange is failing", "failure"),
        ("The exchange works again", "success"),
        (f"{SYMBOL} has no stop", "failure"),
        ("Entries halted: unprotected", "warning"),
        (f"Closed {SYMBOL}: -8.00", "info"),
        ("Entries halted: drawdown", "failure"),
    ]
    assert "trying: {0} @\u200beveryone  [2J.\n" in webhook.received[0]["message"]
    assert webhook.received[0]["message"].endswith("\n2025-06-16 12:00 UTC")
    assert "at 0.00001, for -1.00 R" in webhook.received[4]["message"]


UNREACHED = "okx cannot be reached (GET https://okx.example/v5/books 503 {})"


async def test_one_outage_is_one_alert_in_words_and_so_is_its_end(operating, api, webhook):
    async with operating(alerts=to(webhook)):
        api.notice("health.degraded", part="stream", cause="okx hung up (code 1006)")
        api.notice("health.degraded", part="venue", cause=UNREACHED)
        api.change(time=NOON + HOUR)  # The next cycle meets the same fault.
        api.notice("health.degraded", part="exchange", cause=UNREACHED)
        api.notice("health.recovered", part="stream")
        api.notice("health.recovered", part="venue")
        api.notice("health.degraded", part="model", cause="503")
        api.notice("health.recovered", part="exchange")

    assert titles(webhook) == [
        "The exchange is failing",
        "The model is failing",
        "The exchange works again",
    ]


@pytest.mark.parametrize(("part", "cause"), [("stream", UNREACHED), ("search", "No history.")])
async def test_a_lasting_fault_hides_no_later_outage(operating, api, webhook, part, cause):
    async with operating(alerts=to(webhook)):
        api.notice("health.degraded", part=part, cause=cause)
        api.change(time=NOON + HOUR)
        api.notice("health.degraded", part="venue", cause=UNREACHED)
        api.notice("health.recovered", part="venue")

    _, began, ended = (alert["message"] for alert in webhook.received)
    assert began.startswith("Tribunal cannot read the account, and keeps trying: okx cannot be")
    assert "https" not in began
    assert "Another fault remains" in ended


async def test_a_stalled_destination_holds_up_no_other(operating, api, webhook):
    async with Webhook().serving() as stalled, operating(alerts=to(stalled, webhook)):
        stalled.open.clear()
        api.notice("health.degraded", part="model", cause="503")
        api.notice("health.recovered", part="model")

        await eventually(lambda: len(webhook.received) == 2)
        assert stalled.received == []
        stalled.open.set()


async def test_alerts_wait_out_an_outage_which_is_logged_once(operating, api, webhook, monkeypatch):
    monkeypatch.setattr(notifier, "RETRY_SECONDS", 0.01)
    webhook.status = 503
    with capture_logs() as lines:
        async with operating(alerts=to(webhook)):
            api.notice("health.degraded", part="exchange", cause="no route")
            await eventually(lambda: webhook.attempts >= 3)
            webhook.status = 200
            await eventually(lambda: webhook.received)

    assert titles(webhook) == ["The exchange is failing"]
    assert [line["event"] for line in lines] == ["alert.failed"]


async def test_a_recipient_that_refuses_is_retried_alone_and_holds_up_no_other(
    operating, api, monkeypatch
):
    monkeypatch.setattr(notifier, "RETRY_SECONDS", 0.01)
    taken, refusals, refusing = Counter(), [], {"bad"}

    async def ntfy(request):
        message = await request.json()
        if message["topic"] in refusing:
            refusals.append(message)
            return web.Response(status=403)
        taken[message["topic"], message["title"]] += 1
        return web.Response()

    async with RawTestServer(ntfy) as server:
        url = f"ntfy://127.0.0.1:{server.port}/good/bad?mode=private&image=no"
        async with operating(alerts={"urls": [url]}):
            for number in range(5):
                api.notice("health.recovered", part=str(number))
            await eventually(lambda: len(taken) == 5 and len(refusals) > 15)
            refusing.clear()
            await eventually(lambda: len(taken) == 10)

    assert set(taken.values()) == {1}


async def test_a_command_in_an_alert_reaches_the_account_that_sent_it(operating, api, webhook):
    api.change(options=("--live", "--config main"))
    async with operating(alerts=to(webhook)):
        api.notice("entry.awaiting", symbol=SYMBOL, side="long", decision="d1")
        api.notice("entries.halted", rule="drawdown", why="Low", cure="Run `tribunal resume`.")

    approval, halt = (alert["message"] for alert in webhook.received)
    assert "`tribunal approve d1 --live --config main`" in approval
    assert "`tribunal resume --live --config main`" in halt


async def test_a_restart_and_what_the_database_had_lost_are_told(operating, api, webhook):
    held = {"symbol": SYMBOL, "side": "long", "quantity": Decimal(2), "price": Decimal(100)}
    async with operating(alerts=to(webhook)):
        api.notice("daemon.restarted", started="2025-06-16T11:00:00Z", positions=2)
        api.notice("trade.adopted", **held, stop=Decimal(96))
        api.notice("trade.recovered", symbol=SYMBOL, net_pnl=Decimal(3))
        api.notice("trade.released", symbol=SYMBOL)
        api.notice("trade.untraced", symbol=SYMBOL)
        api.notice("health.degraded", part="decisions", cause="None in 3 candles.")

    assert titles(webhook) == [
        "The daemon was restarted",
        f"Adopted {SYMBOL} long",
        f"Booked a lost trade in {SYMBOL}: +3.00",
        f"{SYMBOL} belongs to another daemon",
        f"{SYMBOL} is not managed",
        "The decision making is failing",
    ]
    assert not [alert for alert in webhook.received if "?" in alert["message"]]


async def test_a_crash_is_told_before_the_process_ends(operating, api, webhook):
    api.change(positions=(an_open_trade(),))

    with pytest.raises(RuntimeError):
        async with operating(alerts=to(webhook)):
            raise RuntimeError("broken")

    assert "It leaves 1 open position." in webhook.received[0]["message"]


async def test_the_summary_comes_once_a_day_and_covers_24_hours(
    operating, api, webhook, monkeypatch
):
    monkeypatch.setattr(alerts, "LOOK_SECONDS", 0.001)
    async with operating(alerts=to(webhook, summary_hour=14)) as store:
        store.commit([a_closed_trade("old", closed_at=NOON - DAY), a_closed_trade("new")])
        api.change(time=NOON + HOUR)
        await asyncio.sleep(0.02)
        api.change(time=NOON + 2 * HOUR)
        await eventually(lambda: webhook.received)
        await asyncio.sleep(0.02)

    [summary] = webhook.received
    assert "In 24 hours: 1 trade closed, +11.79." in summary["message"]
    assert summary["message"].endswith("14:00 UTC")


async def test_the_heartbeat_beats_only_while_there_is_progress(
    operating, api, webhook, monkeypatch
):
    monkeypatch.setattr(heartbeat, "INTERVAL_SECONDS", 0.001)
    api.progress = False
    async with operating(alerts={"heartbeat_url": f"http://{webhook.address}/ping"}):
        await asyncio.sleep(0.05)
        assert webhook.received == []

        api.progress = True
        await eventually(lambda: webhook.received[:2] == ["/ping", "/ping"])


def test_an_unknown_alert_address_is_refused_without_being_quoted():
    with pytest.raises(BadInput, match=r"Item 1 of alerts\.urls") as refusal:
        check_operations(Settings(alerts={"urls": ["pigeon://private-token"]}))

    assert "private-token" not in str(refusal.value)
