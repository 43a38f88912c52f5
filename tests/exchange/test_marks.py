"""The simulator sees the marks that ccxt adds of its own accord."""

import ccxt.async_support as ccxt
import pytest

from tests.exchange.marks import marks_in
from tests.exchange.protocols.wire import ApiCall


@pytest.mark.parametrize(
    ("name", "path", "api", "order"),
    [
        ("binance", "order", "private", {"symbol": "ETHUSDT"}),
        ("binanceusdm", "order", "fapiPrivate", {"symbol": "ETHUSDT"}),
        ("bybit", "v5/order/create", "private", {"orderLinkId": "ours"}),
        ("okx", "trade/order-algo", "private", {"algoClOrdId": "ours"}),
    ],
)
def test_a_mark_on_a_raw_request_is_found(name, path, api, order):
    client = getattr(ccxt, name)({"apiKey": "key", "secret": "secret", "password": "words"})
    request = client.sign(path, [api], "POST", order)
    assert marks_in(ApiCall("", path, "", request["body"], request["headers"], {}))


def test_an_order_with_only_our_id_has_no_mark():
    for body in ("newClientOrderId=tb1x-2", '{"clOrdId":"tb1","tag":""}'):
        assert marks_in(ApiCall("", "POST /order", "", body, {}, {})) == []
