"""Telegram failing in each way, alerts, the doctor, and the token."""

import asyncio
import logging

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from apprise.plugins.telegram import NotifyTelegram

from tests.support.bot_api import HANG, OWNER, PARTNER, TOKEN, Refusal
from tests.support.daemon_api import eventually
from tribunal.adapters.telegram import client, failures
from tribunal.daemon.doctor import telegram as doctor
from tribunal.daemon.doctor.finding import attempt
from tribunal.daemon.logs import redaction
from tribunal.daemon.logs.setup import configure_logging
from tribunal.daemon.operations.health import health
from tribunal.daemon.operations.operate import check_operations
from tribunal.daemon.operations.refusal import alerting_refusal
from tribunal.daemon.settings.load import load_settings
from tribunal.daemon.settings.root import Settings
from tribunal.domain.errors import BadInput

pytestmark = pytest.mark.slow

SECRET = TOKEN.partition(":")[2]
FAULTS = [
    (HANG, "does not answer"),
    (Refusal(401, "Unauthorized"), "refuses the token"),
    (Refusal(409, "Conflict: can't use getUpdates method while webhook is active"), "Another"),
    (Refusal(429, "Too Many Requests: retry after 1", retry_after=0.03), "asks for a wait"),
    (Refusal(502, f"no upstream for /bot{TOKEN}/getMe"), "cannot be reached"),
    (f"<html>Sign in to reach /bot{TOKEN}</html>".encode(), "cannot be reached"),
    (b"{}", "not one of the Bot API"),
]


def examine(tmp_path, section):
    settings = Settings(state_dir=tmp_path, telegram=section)
    return attempt("telegram", doctor.try_telegram(settings, "paper"))


@pytest.mark.parametrize(("fault", "cause"), FAULTS, ids=[cause for _, cause in FAULTS])
async def test_a_failure_shows_without_the_token_and_loses_no_alert(
    operating, api, telegram, tmp_path, monkeypatch, capsys, fault, cause
):
    monkeypatch.setattr(redaction, "_secrets", [])
    monkeypatch.setattr(failures, "QUIET_SECONDS", 0)
    configure_logging(Settings(telegram=telegram.settings(), logs={"level": "debug"}))
    logging.getLogger().setLevel(logging.DEBUG)
    telegram.faults["*"] = fault
    async with operating(telegram=telegram.settings()):
        with monkeypatch.context() as impatient:
            impatient.setattr(client, "REQUEST_SECONDS", 0.05 if fault is HANG else 10)
            api.notice("symbol.left_out", symbol="OLD/USDT", cause=f"It echoed {TOKEN}.")
            issue = await eventually(lambda: api.health.issues.get("telegram"))
            finding = await examine(tmp_path, telegram.settings())
        assert not health(api)[1]["parts"]["telegram"]

        telegram.faults.clear()
        telegram.write("/help")
        await telegram.shown("works again")

    assert (cause in issue.cause, cause in finding.detail, finding.status) == (True, True, "failed")
    assert ["left out" in message.text for message in telegram.sent].count(True) == 1
    said = [issue.cause, finding.detail, capsys.readouterr().err, *(m.text for m in telegram.sent)]
    assert [text for text in said if SECRET in text] == []


async def test_a_proxy_that_cannot_be_used_is_explained(
    operating, api, telegram, tmp_path, monkeypatch
):
    monkeypatch.setenv("ALL_PROXY", "gopher://127.0.0.1:9")
    async with operating(telegram=telegram.settings()):
        issue = await eventually(lambda: api.health.issues.get("telegram"))

    assert "ALL_PROXY" in issue.cause
    assert (await examine(tmp_path, telegram.settings())).detail == issue.cause


async def test_nothing_is_sent_until_telegrams_wait_is_over(store, api, telegram):
    telegram.faults["sendMessage"] = Refusal(429, "Too Many Requests", retry_after=30)
    telegram.write("/help")
    await eventually(lambda: api.health.issues)

    telegram.write("/pause")
    await eventually(lambda: api.commands)
    await asyncio.sleep(0.05)

    assert telegram.calls["sendMessage"] == 1


async def test_a_second_poller_is_one_incident_which_the_doctor_learns(
    store, api, telegram, tmp_path
):
    assert (await examine(tmp_path, telegram.settings())).status == "ok"
    rival = client.Client(Settings(telegram=telegram.settings()).telegram)
    while not api.health.issues:
        await telegram.until(lambda: telegram.calls["getUpdates"])
        with pytest.raises(failures.BotHeld):
            await rival.updates(10, None, 1)
    await rival.close()

    await telegram.ask("/status", "Another program takes this bot's messages")

    assert "daemon reports: Another" in (await examine(tmp_path, telegram.settings())).detail
    assert not [message for message in telegram.sent if "works again" in message.text]


async def test_the_doctor_leaves_the_owners_messages_unread(telegram, tmp_path):
    telegram.write("/status")

    finding = await examine(tmp_path, telegram.settings())

    assert finding.detail == f"@tribunal_test_bot can write to {OWNER}."
    assert (len(telegram.pending), telegram.sent) == (1, [])


async def test_an_owner_who_never_wrote_to_the_bot_holds_up_no_other(operating, api, telegram):
    telegram.chats.remove(PARTNER)
    async with operating(telegram=telegram.settings(owners=[PARTNER, OWNER])):
        api.notice("health.recovered", part="model")
        await telegram.shown(f"cannot write to chat {PARTNER}")
        telegram.chats.add(PARTNER)
        await eventually(lambda: not api.health.issues)

    assert "model works again" in next(m.text for m in telegram.sent if m.chat == PARTNER)


@pytest.fixture
async def apprise_chats(monkeypatch):
    """The chats to which Apprise has sent something."""
    chats = []

    async def take(request):
        chats.append((await request.json())["chat_id"])
        return web.json_response({"ok": True})

    async with RawTestServer(take) as server:
        monkeypatch.setattr(NotifyTelegram, "notify_url", f"http://127.0.0.1:{server.port}/bot")
        monkeypatch.setattr(NotifyTelegram, "request_rate_per_sec", 0)
        yield chats


async def test_apprise_leaves_out_only_the_chat_that_the_bot_reaches(
    operating, api, telegram, apprise_chats
):
    alerts = {"urls": [f"tgram://{TOKEN}/{OWNER}/{PARTNER}", f"tgram://{TOKEN}/{OWNER}"]}
    async with operating(telegram=telegram.settings(), alerts=alerts):
        api.notice("health.recovered", part="model")
        await telegram.shown("works again")

    assert (apprise_chats, [message.chat for message in telegram.sent]) == ([PARTNER], [OWNER])


async def test_apprise_takes_over_while_the_token_is_refused(operating, telegram, apprise_chats):
    alerts = {"urls": [f"tgram://{TOKEN}/{OWNER}"]}
    async with operating(telegram=telegram.settings(token="1:mistyped"), alerts=alerts):
        assert await eventually(lambda: apprise_chats) == [OWNER]


@pytest.mark.parametrize("refusal", [Refusal(401, "Unauthorized"), Refusal(403, "Forbidden")])
async def test_apprise_takes_over_what_the_bot_had_not_sent_when_it_was_refused(
    operating, api, telegram, apprise_chats, webhook, refusal
):
    alerts = {"urls": [f"tgram://{TOKEN}/{OWNER}/{PARTNER}", f"json://{webhook.address}"]}
    telegram.faults["sendMessage"] = refusal
    async with operating(telegram=telegram.settings(), alerts=alerts):
        api.notice("position.unprotected", symbol="BTC/USDT")
        await telegram.until(lambda: telegram.calls["sendMessage"] > 2)

    # Each has that alert, and the one about the refusal, once.
    assert (sorted(apprise_chats), len(webhook.received)) == ([OWNER] * 2 + [PARTNER] * 2, 2)


async def test_an_apprise_address_that_would_poll_the_bot_is_refused(telegram):
    settings = Settings(telegram=telegram.settings(), alerts={"urls": [f"tgram://{TOKEN}"]})

    with pytest.raises(BadInput, match="no chat id"):
        check_operations(settings)


async def test_a_refused_start_reaches_the_chat_once(telegram, tmp_path, apprise_chats):
    alerts = {"urls": [f"tgram://{TOKEN}/{OWNER}"]}
    settings = Settings(state_dir=tmp_path, telegram=telegram.settings(), alerts=alerts)

    def refuse():
        with pytest.raises(BadInput), alerting_refusal(settings, "live"):
            raise BadInput("The key is wrong.")

    await asyncio.to_thread(refuse)
    await asyncio.to_thread(refuse)

    (message,) = telegram.sent
    assert "could not start\nThe key is wrong." in message.text
    assert apprise_chats == []


@pytest.mark.parametrize(
    ("settings", "token", "cure"),
    [
        ("", TOKEN, "set telegram.owners"),
        ("owners = [1]", f"bot{TOKEN}", "copy the whole token"),
        ('owners = ["@me"]', TOKEN, "telegram.owners"),
        ("owners = [1]\ntopic = 3", TOKEN, "needs telegram.group"),
        (f'owners = [1]\nbase_url = "ftp://host/bot{TOKEN}"', TOKEN, "write an address"),
    ],
)
def test_a_mistake_is_explained_without_the_token(tmp_path, monkeypatch, settings, token, cure):
    (tmp_path / "main.toml").write_text(f"[telegram]\n{settings}")
    (credentials := tmp_path / "credentials").mkdir()
    (credentials / "keys.toml").write_text(f'[telegram]\ntoken = "{token}"')
    (credentials / "keys.toml").chmod(0o400)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(credentials))

    with pytest.raises(BadInput, match=cure) as refusal:
        load_settings(tmp_path / "main.toml")

    assert SECRET not in str(refusal.value)
