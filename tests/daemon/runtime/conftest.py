import pytest

from tests.support.paper_daemon import PaperDaemon, after_quiet


@pytest.fixture
async def paper(tmp_path):
    """Makes a started paper daemon on these candles."""
    daemons = []

    async def make(candles=None, spot=False, finer=None, **sections):
        daemon = PaperDaemon(tmp_path, candles or after_quiet(), spot, finer=finer)
        daemons.append(daemon)
        await daemon.start(**sections)
        return daemon

    yield make
    for daemon in daemons:
        await daemon.aclose()
