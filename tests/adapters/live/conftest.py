import pytest

from tests.support.live import PERPETUAL_VENUES, VENUES, wired


@pytest.fixture(params=VENUES)
async def wire(request):
    async with wired(request.param) as opened:
        yield opened


@pytest.fixture(params=PERPETUAL_VENUES)
async def perpetual(request):
    async with wired(request.param) as opened:
        yield opened


@pytest.fixture
async def spot():
    async with wired("binance") as opened:
        yield opened
