import pytest

from tests.support.live import VENUES
from tests.support.live_daemon import live_daemon


@pytest.fixture(params=VENUES)
async def daemon(request, tmp_path):
    async with live_daemon(request.param, tmp_path) as opened:
        yield opened
