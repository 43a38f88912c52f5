import pytest

from tests.kills.audit import violations
from tests.kills.killer import Killer
from tests.support.live import MARKET, VENUES
from tests.support.live_daemon import live_daemon


async def test_the_audit_sees_a_missing_stop_a_second_order_and_an_unbooked_fill(tmp_path):
    async with live_daemon("bybit", tmp_path) as daemon:
        await daemon.enter()
        venue = daemon.account
        assert not list(violations(daemon.settings(), venue))

        venue.cancel(venue.stops()[0])
        second = venue.owner_order(MARKET, "buy", 1)
        own_id, second.client_id = second.client_id, venue.orders[0].client_id
        found = " ".join(violations(daemon.settings(), venue))
        second.client_id = own_id

    for words in ("sent twice", "the venue holds", "with stops []", "fills differ"):
        assert words in found


@pytest.mark.slow
@pytest.mark.parametrize("exchange", VENUES)
async def test_a_process_killed_amid_orders_recovers(exchange, tmp_path):
    killer = Killer(exchange, tmp_path, seed=1)

    await killer.run(3)

    assert killer.found == []
    assert killer.moments.total() >= 3
    assert len({order.symbol for order in killer.venue.orders}) > 1
