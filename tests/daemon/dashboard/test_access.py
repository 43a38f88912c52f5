import asyncio

import pytest
from pydantic import ValidationError
from structlog.testing import capture_logs
from yarl import URL

from tests.support.daemon_api import FakeDaemonApi
from tests.support.dashboard import BEARER, TOKEN, dashboard
from tests.support.records import a_decision
from tribunal.daemon.dashboard import live, server, sessions
from tribunal.daemon.dashboard.settings import DashboardSettings
from tribunal.domain.records import Command

PAUSE = {"verb": "pause"}
PRIVATE = ("/", "/decisions", "/decisions/d1", "/decisions/d1/main.png", "/record", "/trades")


async def status(site, path, method="GET", **options):
    async with site.client.request(method, path, **options) as response:
        return response.status


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"host": "192.168.1.5"},
        {"names": ["bot.example"]},
        {"token": "short"},
        {"monitor_token": "short"},
        {"token": TOKEN, "monitor_token": TOKEN},
        {"token": "pässword with a space"},
    ],
)
def test_a_dashboard_that_others_can_reach_needs_a_usable_token(settings):
    with pytest.raises(ValidationError, match="token"):
        DashboardSettings(**settings)


async def test_only_its_own_host_names_are_answered(store):
    expected = {
        "localhost:1234": 200,
        "LOCALHOST": 200,
        "127.0.0.1": 200,
        "[::1]:8750": 200,
        "other.example": 421,
        "localhost.other.example": 421,
        "127.0.0.1.other.example:8750": 421,
    }
    async with dashboard(store) as site:
        got = {host: await status(site, "/healthz", headers={"Host": host}) for host in expected}

    assert got == expected


async def test_beyond_loopback_nothing_is_shown_without_the_token(store):
    store.commit([a_decision()])
    async with dashboard(store, token=TOKEN, names=["Bot.example"]) as site:
        for path in (*PRIVATE, "/events", "/healthz", "/metrics", "/nowhere"):
            assert await status(site, path, headers={"Authorization": "Bearer no"}) == 401, path

        assert await status(site, "/metrics", headers=BEARER | {"Host": "bot.example"}) == 200
        assert await status(site, "/static/style.css") == 200


@pytest.mark.parametrize("token", [TOKEN, None])
async def test_the_monitors_token_reads_health_and_metrics_and_nothing_else(store, token):
    monitor = "only-for-prometheus"
    bearer = {"Authorization": f"Bearer {monitor}"}
    async with dashboard(store, token=token, monitor_token=monitor, names=["bot.example"]) as site:
        for path in ("/healthz", "/metrics"):
            assert await status(site, path, headers=bearer) == 200
            assert await status(site, path, headers={"Authorization": "Bearer "}) == 401
        for path in (*PRIVATE, "/events"):
            assert await status(site, path, headers=bearer) == 401
        assert await status(site, "/session", "POST", headers=bearer) == 403
        assert await status(site, "/instruct", "POST", json=PAUSE, headers=bearer) == 401
    async with dashboard(store, site.api, token=token, monitor_token=monitor) as site:
        assert await status(site, "/instruct", "POST", json=PAUSE, headers=bearer) == 403

    assert not site.api.commands


async def test_what_a_proxy_passes_on_does_not_count_as_loopback(store):
    proxied = {"X-Forwarded-For": "192.0.2.1"}
    async with dashboard(store, token=TOKEN) as site:
        assert await status(site, "/", headers=proxied) == 401
        assert await status(site, "/", headers=proxied | BEARER) == 200
    async with dashboard(store) as site:
        assert await status(site, "/", headers=proxied | {"Authorization": "Bearer "}) == 401


async def test_signing_in_lets_a_browser_look_but_its_cookie_controls_nothing(store):
    async with dashboard(store, token=TOKEN, names=["bot.example"]) as site:
        assert await status(site, "/session", "POST") == 403
        async with site.client.post("/session", headers=BEARER) as response:
            cookie = response.headers["Set-Cookie"]

        assert "HttpOnly" in cookie
        assert TOKEN not in cookie
        assert await status(site, "/") == 200
        assert await status(site, "/instruct", "POST", json=PAUSE) == 403
        await status(site, "/session", "DELETE")
        assert await status(site, "/") == 401
        assert not site.api.commands


async def test_signing_out_ends_that_cookie_on_the_server_and_no_other(store):
    async with dashboard(store, token=TOKEN, names=["bot.example"]) as site:
        cookies = []
        for _ in range(2):
            async with site.client.post("/session", headers=BEARER) as response:
                cookies.append({"Cookie": response.headers["Set-Cookie"].partition(";")[0]})
            site.client.cookie_jar.clear()

        await status(site, "/session", "DELETE", headers=cookies[0])

        assert [await status(site, "/", headers=each) for each in cookies] == [401, 200]


def test_a_cookie_ends_with_its_lifetime_or_when_too_many_have_followed(monkeypatch):
    known = sessions.Sessions()
    first, second, *_ = [known.begin() for _ in range(sessions.MAX_SESSIONS + 1)]
    assert (first in known, second in known) == (False, True)

    later = sessions.monotonic() + sessions.LIFETIME_SECONDS
    monkeypatch.setattr(sessions, "monotonic", lambda: later)
    assert second not in known


async def test_with_no_token_there_are_no_controls(store):
    async with dashboard(store) as site:
        for headers in ({}, {"Authorization": "Bearer "}, BEARER):
            assert await status(site, "/instruct", "POST", json=PAUSE, headers=headers) == 403

        assert "data-verb" not in await (await site.client.get("/")).text()
        assert not site.api.commands


async def test_wrong_tokens_are_logged_once_and_do_not_lock_the_owner_out(store):
    async with dashboard(store, token=TOKEN) as site:
        with capture_logs() as logs:
            for _ in range(5):
                assert await status(site, "/instruct", "POST", json=PAUSE) == 403

        assert [line["event"] for line in logs] == ["dashboard.denied"]
        assert await status(site, "/instruct", "POST", json=PAUSE, headers=BEARER) == 200


async def test_a_command_goes_to_the_console_as_the_dashboards(store):
    async with dashboard(store, token=TOKEN) as site:
        asked = {"verb": "close", "subject": "BTC", "origin": "cli"}
        response = await site.client.post("/instruct", json=asked, headers=BEARER)

        assert (await response.json())["message"] == "Noted."
        assert site.api.commands == [Command("close", "dashboard", "BTC")]


async def test_a_malformed_or_huge_command_is_refused(store):
    bodies = (b"", b"[]", b'{"verb": "buy"}', b'{"verb": 1}', b'{"verb": "\xff"}', b"[" * 4000)
    async with dashboard(store, token=TOKEN) as site:
        for body in bodies:
            assert await status(site, "/instruct", "POST", data=body, headers=BEARER) == 400

        assert await status(site, "/instruct", "POST", data=b" " * 5000, headers=BEARER) == 413
        assert not site.api.commands


async def test_a_command_finishes_though_the_browser_goes_away(store):
    started, release, finished = asyncio.Event(), asyncio.Event(), asyncio.Event()

    class Slow(FakeDaemonApi):
        async def submit_command(self, command):
            started.set()
            await release.wait()
            finished.set()

    async with dashboard(store, Slow(), token=TOKEN) as site:
        sending = asyncio.create_task(status(site, "/instruct", "POST", json=PAUSE, headers=BEARER))
        await started.wait()
        sending.cancel()
        await status(site, "/")  # By now the server has seen the first connection close.
        release.set()

        await asyncio.wait_for(finished.wait(), 5)


async def test_every_answer_forbids_outside_scripts_and_framing(store):
    async with dashboard(store) as site:
        for path in ("/", "/nowhere", "/static/app.js", "/events"):
            async with site.client.get(path) as response:
                policy = response.headers["Content-Security-Policy"]

            assert "default-src 'none'" in policy
            assert "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy


async def test_a_second_instance_finds_a_port_of_its_own(store):
    async with dashboard(store) as first:
        with capture_logs() as logs:
            async with dashboard(store, port=URL(first.url).port) as second:
                assert second.url != first.url
                assert await status(second, "/") == 200

    assert [line["event"] for line in logs] == ["dashboard.moved", "dashboard.started"]


async def test_a_dashboard_that_cannot_listen_stops_nothing(store, monkeypatch):
    async def refuse(*_):
        raise OSError(99, "Cannot assign requested address")

    monkeypatch.setattr(asyncio.get_running_loop(), "create_server", refuse)
    api = FakeDaemonApi()
    with capture_logs() as logs:
        async with server.serve(api, store, DashboardSettings(port=0)) as url:
            assert url is None

    assert [line["event"] for line in logs] == ["dashboard.failed"]
    assert not api.listeners


async def test_a_disabled_dashboard_does_not_listen(store):
    async with server.serve(FakeDaemonApi(), store, DashboardSettings(enabled=False)) as url:
        assert url is None


async def test_idle_connections_give_way_to_new_ones(store, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 3)
    async with dashboard(store) as site:
        idle = [await asyncio.open_connection("127.0.0.1", URL(site.url).port) for _ in range(3)]
        await status(site, "/healthz", headers={"Connection": "close"})

        assert await status(site, "/healthz") == 200
        assert await asyncio.wait_for(idle[0][0].read(), 5) == b""
        for _, writer in idle:
            writer.close()


async def test_streams_are_limited_and_a_burst_of_records_is_one_event(store, monkeypatch):
    monkeypatch.setattr(live, "MAX_STREAMS", 1)
    monkeypatch.setattr(live, "_REST_SECONDS", 0)
    async with dashboard(store) as site, site.client.get("/events") as stream:
        await stream.content.readuntil(b"\n\n")
        for _ in range(100):
            site.api.publish(a_decision())

        assert await status(site, "/events") == 503
        assert await asyncio.wait_for(stream.content.readany(), 5) == b"data: changed\n\n"
