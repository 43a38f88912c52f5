from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.paper_daemon import BTC, START, after_quiet
from tribunal.daemon.replay.caveats import verdicts_left_out, with_caveats
from tribunal.daemon.replay.inputs import load_histories, with_verdicts
from tribunal.daemon.replay.run import Replay
from tribunal.daemon.settings.root import Settings
from tribunal.domain.time import HOUR

CANDLES = after_quiet()


def histories_of(*names):
    return load_histories(list(map(Path, names)), lambda path, timezone: CANDLES, "UTC")


@settings(max_examples=50)
@given(
    coin=st.text("ABSX019", min_size=1, max_size=12) | st.text("测试币", min_size=1, max_size=4),
    quote=st.sampled_from(["USDT", "USDC", "USD", "EUR", "BTC"]),
    ending=st.sampled_from(["1h", "spot-1d", "funding"]),
)
def test_a_downloaded_files_name_gives_its_symbol(coin, quote, ending):
    [history] = histories_of(f"binanceusdm-{coin}{quote}-{ending}.parquet")

    assert history.instrument.symbol == f"{coin}/{quote}:{quote}"


@pytest.mark.parametrize(
    ("name", "symbol"),
    [("WBTC.csv", "WBTC"), ("S_USDT_USDT-1h.feather", "S/USDT:USDT"), ("比特币BTCUSDT.csv", BTC)],
)
def test_other_names_give_the_symbol_that_they_show(name, symbol):
    assert histories_of(name)[0].instrument.symbol == symbol


async def test_a_verdict_that_matches_no_market_or_no_candle_is_counted(tmp_path):
    symbols = ["BINANCE:BTCUSDT.P", "btc", "BTC/USDT", "SOLUSDT", "SOLUSDT"]
    rows = [f"{START + n * HOUR},{symbol},long" for n, symbol in enumerate(symbols)]
    path = tmp_path / "verdicts.csv"
    path.write_text("\n".join(["time,symbol,side", *rows, f"{START + 1000},BTC,long"]))

    histories = with_verdicts(histories_of("BTCUSDT.csv"), path, "UTC")
    result = with_caveats(await Replay(Settings(), histories).run())

    other_market, no_candle = verdicts_left_out(histories)
    assert result.account.verdicts == 3
    assert other_market.startswith("Left out 2 verdicts on 'SOLUSDT'")
    assert other_market in result.warnings
    assert no_candle.startswith("Left out 1 verdict, as no candle closes")
