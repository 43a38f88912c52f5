import pytest

from tests.support.data import recorded
from tribunal.adapters.history.candles import read_candles
from tribunal.daemon.replay.market import bare_instrument
from tribunal.domain.market.breaks import after_break, break_rows, describe_breaks, held_growth
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.snapshot import Snapshot
from tribunal.domain.time import DAY, HOUR, duration

START = 20_000 * DAY


def candles_of(*rows, timeframe="1h"):
    """Each row is its number in time, then open, high, low and close."""
    length = duration(timeframe)
    return Candles.from_rows(timeframe, [(START + n * length, *row, 1) for n, *row in rows])


def quiet(n, price):
    return n, price, price * 1.01, price * 0.99, price


@pytest.mark.parametrize("fold", [1000, 100, 10, 1 / 10, 1 / 100, 1 / 1000])
@pytest.mark.parametrize("resumed", [2, 98])
def test_a_swap_is_a_break_with_or_without_a_halt(fold, resumed):
    candles = candles_of(quiet(0, 1), quiet(1, 1), quiet(resumed, fold), quiet(resumed + 1, fold))

    assert break_rows(candles) == [2]


def test_a_swap_is_a_break_where_each_candle_opens_at_the_last_close():
    candles = candles_of(quiet(0, 0.5), (1, 0.5, 505, 0.5, 500), quiet(2, 500))

    assert break_rows(candles) == [1]
    assert "from 0.5 to 500 at 2024-10-04T01:00" in describe_breaks(candles)


COLLAPSE = [
    (0, 64, 65, 29, 30),
    (1, 30, 39, 13, 17),
    (2, 17, 19, 0.7, 1.1),
    (3, 1.1, 1.3, 0.0003, 0.00032),
    (4, 0.00032, 0.00032, 0.00001, 0.00005),
]
"""Made-up days in the shape of LUNA's."""


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param(COLLAPSE, id="a collapse"),
        pytest.param([*COLLAPSE[:2], COLLAPSE[3]], id="a collapse with a day missing"),
        pytest.param([quiet(0, 4), (1, 4, 4, 0.001, 3), quiet(2, 3)], id="a wick to nothing"),
        pytest.param([quiet(0, 4), (1, 4, 4, 0.001, 0.001), quiet(2, 3)], id="closing on a wick"),
        pytest.param([quiet(0, 4), (1, 4, 4, 0.001, 0.001)], id="a fall inside a candle"),
        pytest.param([quiet(0, 4), (1, 4, 900, 4, 5), quiet(2, 5)], id="a wick to the sky"),
        pytest.param([quiet(0, 4), quiet(9, 1)], id="a gap of three quarters"),
        pytest.param([quiet(0, 1), quiet(20_000, 9)], id="years missing"),
        pytest.param([(0, 0.01, 5, 0.01, 3), quiet(1, 3)], id="a listing"),
    ],
)
def test_what_a_market_can_do_is_no_break(rows):
    assert break_rows(candles_of(*rows)) == []


def test_a_new_coin_under_the_name_of_one_that_collapsed_is_a_break():
    assert break_rows(candles_of(*COLLAPSE, (22, 1, 25, 1, 9), timeframe="1d")) == [5]


def test_holding_gains_nothing_from_a_break():
    candles = candles_of(quiet(0, 1), quiet(1, 2), quiet(9, 2000), quiet(10, 3000))

    assert held_growth(candles).tolist() == [1, 2, 2, 3]


def test_recorded_markets_have_no_break():
    files = [*recorded("panel").glob("*.parquet"), *recorded("candles").glob("*.parquet")]

    assert len(files) > 20
    assert [file.name for file in files if break_rows(read_candles(file))] == []


@pytest.mark.parametrize("hours_shown", [200, 10])
def test_a_snapshot_keeps_no_price_from_before_a_break(hours_shown):
    hours = candles_of(*(quiet(n, 1 if n < 48 else 1000) for n in [*range(48), *range(100, 170)]))
    whole = Snapshot(
        bare_instrument("OLD/USDT"), START + 170 * HOUR, hours[-hours_shown:], hours.resample("1d")
    )

    snapshot = after_break(whole)

    assert (len(snapshot.candles), len(snapshot.daily)) == (min(hours_shown, 70), 2)
    assert min(snapshot.candles.low.min(), snapshot.daily.low.min()) == 990
    assert "price break" in snapshot.notes[0]
