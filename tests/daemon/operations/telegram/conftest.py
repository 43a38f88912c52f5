import ssl
from functools import cache

import httpx
import pytest
from msgspec.structs import replace

from tests.support.bot_api import BotApi
from tests.support.daemon_api import FakeDaemonApi
from tribunal.adapters.telegram import failures, polling
from tribunal.daemon.operations.telegram import bot, controls
from tribunal.daemon.runtime.health import Health

_certificates = cache(ssl.create_default_context)


class ApiWithHealth(FakeDaemonApi):
    def __init__(self):
        super().__init__()
        self.health = Health(lambda: self.state.time, self.publish)

    def overview(self):
        return replace(self.state, issues=tuple(self.health.issues.values()))


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(
        httpx._transports.default, "create_ssl_context", lambda **_: _certificates()
    )
    monkeypatch.setattr(polling, "REST_SECONDS", 0)
    monkeypatch.setattr(failures, "SHORTEST_WAIT", 0.01)
    monkeypatch.setattr(failures, "LONGEST_WAIT", 0.02)
    monkeypatch.setattr(failures, "GRACE_SECONDS", 0.02)
    monkeypatch.setattr(bot, "LAST_TRY_SECONDS", 0.05)
    monkeypatch.setattr(controls, "SETTLE_SECONDS", 0)


@pytest.fixture
def api():
    return ApiWithHealth()


@pytest.fixture
async def telegram(api):
    async with BotApi(lambda: api.state.time).serving() as telegram:
        yield telegram


@pytest.fixture
async def store(operating, telegram):
    """The store of a daemon whose bot is running."""
    async with operating(telegram=telegram.settings()) as store:
        yield store
