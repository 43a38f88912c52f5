from collections import Counter

import numpy as np
import pytest

from tribunal.domain.market.candles import Candles
from tribunal.domain.market.pace import Pace, candles_until_due, due_symbols
from tribunal.domain.market.universe import choose_universe, is_excluded
from tribunal.domain.time import DAY, HOUR

NOW = 100 * DAY


def traded(volume, first=0, last=100, span=0.03, on=None):
    rows = [[d * DAY, 1, 1 + span, 1, 1, (on or {}).get(d, volume)] for d in range(first, last)]
    return Candles.from_rows("1d", rows)


def test_the_most_traded_are_chosen():
    days = {"A": traded(1), "B": traded(3), "C": traded(2)}

    assert choose_universe(days, 2, [], NOW) == ["B", "C"]


@pytest.mark.parametrize(
    "unfit",
    [
        traded(9, first=71),
        traded(9, last=97),
        traded(9, span=0.001),
        traded(0.5, on={98: 1e6, 99: 1e6}),
        traded(0.5, last=200, on=dict.fromkeys(range(100, 200), 9)),
    ],
    ids=["new", "halted", "pegged", "pumped", "busy only later"],
)
def test_an_unfit_market_wins_no_place(unfit):
    assert choose_universe({"A": unfit, "B": traded(1)}, 1, [], NOW) == ["B"]


@pytest.mark.parametrize(("rival", "chosen"), [(14, ["A", "B", "C"]), (16, ["A", "D", "C"])])
def test_a_member_gives_its_own_place_only_to_a_much_busier_market(rival, chosen):
    days = {"A": traded(20), "B": traded(10), "C": traded(30), "D": traded(rival)}

    assert choose_universe(days, 3, ["A", "B", "C"], NOW) == chosen


def test_a_universe_can_shrink_and_grow():
    days = {"A": traded(1), "B": traded(3), "C": traded(2)}

    assert choose_universe(days, 1, ["A", "B", "gone"], NOW) == ["B"]
    assert choose_universe(days, 5, ["A"], NOW) == ["A", "B", "C"]


def test_stablecoins_and_named_coins_are_excluded():
    symbols = ["USDC/USDT", "DOGE/USDT:USDT", "XRP/USDT:USDT", "DOGS/USDT:USDT"]

    assert [s for s in symbols if not is_excluded(s, ["doge", "XRPUSDT"])] == ["DOGS/USDT:USDT"]


def test_twenty_coins_twice_a_day_are_spread_evenly_over_the_hours():
    symbols = [f"C{n}" for n in range(20)]

    hours = [due_symbols(symbols, hour * HOUR + 2000, "1h", 12 * HOUR) for hour in range(24)]

    assert Counter(s for hour in hours for s in hour) == dict.fromkeys(symbols, 2)
    assert {len(hour) for hour in hours} == {1, 2}
    assert hours[:12] == hours[12:]


def test_idle_candles_are_counted_up_to_the_next_turn():
    assert candles_until_due(["A"], 3 * HOUR + 5, "1h", 12 * HOUR) == 8
    assert candles_until_due(["A"], 3 * HOUR + 5, "1h", HOUR) == 0
    assert candles_until_due([], 3 * HOUR + 5, "1h", 12 * HOUR) == 0


@pytest.mark.parametrize("together", [False, True])
def test_a_whole_history_gets_the_same_turns_as_each_close_alone(together):
    pace, closes = Pace("ABCDE", "1h", 3 * HOUR, together), np.arange(7, 20) * HOUR
    for symbol in pace.symbols:
        due = [symbol in due_symbols("ABCDE", close, "1h", 3 * HOUR, together) for close in closes]
        assert pace.rows(symbol, closes, 2).tolist() == [n for n in range(2, 13) if due[n]]
