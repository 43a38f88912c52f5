from itertools import cycle, repeat
from pathlib import Path

import polars as pl
import pytest

from tests.support.history import BELIEVE, printed, refusal, saved, timed_verdicts, tribunal
from tests.support.walks import MONDAY, walk
from tribunal.adapters.history.series import write_settlements
from tribunal.domain.market.instrument import Settlement
from tribunal.domain.time import DAY, HOUR, iso

FINE = walk(1600, timeframe="15m", step=0.003)
CANDLES = FINE.resample("1h")
ROWS = range(60, 370, 30)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def replay():
    return (
        "replay",
        saved(CANDLES),
        "--verdicts",
        timed_verdicts(CANDLES, ROWS, repeat("long")),
        *BELIEVE,
    )


@pytest.mark.parametrize("name", ["trades.csv", "trades.parquet"])
def test_the_trades_file_adds_up_to_the_summary(replay, name):
    summary = printed(*replay, "--trades", name, "--report", "out/report.html")

    trades = pl.read_csv(name) if name.endswith("csv") else pl.read_parquet(name)
    assert (summary["candles"], summary["verdicts"]) == (400, len(ROWS))
    assert len(trades) == summary["trades"] == len(ROWS)
    for total in ("net_pnl", "fees", "net_r"):
        assert trades[total].sum() == pytest.approx(summary[total])
    assert "No funding is charged" in Path("out/report.html").read_text()


def test_verdicts_beyond_the_candles_are_counted_and_those_beyond_the_period_are_not(replay):
    short = printed("replay", saved(CANDLES[: ROWS[-1] - 1], "short.csv"), *replay[2:])
    narrowed = printed(*replay, "--to", iso(MONDAY + DAY))

    assert "Left out 1 verdict on short, dated outside its candles" in " ".join(short["warnings"])
    assert "Left out" not in " ".join(narrowed["warnings"])


def test_a_replay_with_no_trades_still_writes_their_columns(replay):
    printed(*replay, "--to", iso(MONDAY + DAY), "--trades", "trades.csv")

    assert Path("trades.csv").read_text().startswith("id,symbol,side,opened_at")


def test_longs_pay_the_funding_in_its_file(replay):
    times = range(MONDAY, CANDLES.closed_at, 8 * HOUR)
    write_settlements([Settlement(time, 0.001) for time in times], Path("funding.csv"))

    summary = printed(*replay, "--funding", "funding.csv", "--trades", "trades.parquet")

    trades = pl.read_parquet("trades.parquet").with_columns(pl.col("^.*_at$").dt.epoch("ms"))
    charges = trades["closed_at"] // (8 * HOUR) - trades["opened_at"] // (8 * HOUR)
    owed = (charges * 0.001 * trades["quantity"] * trades["entry_price"]).sum()
    assert summary["funding"] == pytest.approx(owed, rel=0.2)
    assert summary["warnings"] == []


def test_finer_candles_drive_the_exits(replay):
    printed(*replay, "--finer", saved(FINE, "fine.csv"), "--trades", "trades.parquet")

    assert pl.read_parquet("trades.parquet")["closed_at"].dt.minute().max() > 0


def test_a_period_is_traded_alone_with_earlier_candles_as_warm_up(replay):
    summary = printed(*replay, "--from", "2024-01-06", "--to", "2024-01-11")

    assert (summary["start"], summary["end"]) == ("2024-01-06T00:00:00Z", "2024-01-11T00:00:00Z")
    assert (summary["verdicts"], summary["trades"]) == (4, 4)


def test_verdicts_go_to_their_own_markets():
    ether = walk(400, seed=1)
    timed_verdicts(CANDLES, ROWS[:2], repeat("long"), symbol="BTCUSDT")
    timed_verdicts(ether, ROWS[:3], repeat("short"), symbol="eth-usdt")
    timed_verdicts(ether, ROWS, repeat("long"), symbol="SOL/USDT")
    files = saved(CANDLES), "ETH/USDT=" + saved(ether, "other.csv")

    printed("replay", *files, "--verdicts", "verdicts.jsonl", *BELIEVE, "--trades", "trades.csv")

    assert sorted(pl.read_csv("trades.csv").select("symbol", "side").rows()) == [
        *[("BTC/USDT:USDT", "long")] * 2,
        *[("ETH/USDT", "short")] * 3,
    ]


def test_saved_verdicts_replay_to_the_same_result():
    direct = printed("replay", saved(CANDLES), *BELIEVE, "--save-verdicts", "saved.jsonl")
    again = printed("replay", saved(CANDLES), *BELIEVE, "--verdicts", "saved.jsonl")

    assert direct["trades"] > 0
    assert (again["trades"], again["net_pnl"]) == (direct["trades"], direct["net_pnl"])


def test_a_kept_replay_can_be_asked_why_and_is_never_overwritten(replay):
    printed(*replay, "--keep", "kept", "--trades", "trades.parquet")
    first = pl.read_parquet("trades.parquet")["id"][0]

    assert "approved" in tribunal("why", first, "--set", "state_dir=kept").stdout
    for command in ("status", "report"):
        assert tribunal(command, "--set", "state_dir=kept").stdout.startswith("Replay of candle")
        said = printed(command, "--set", "state_dir=kept")
        assert (said["exchange"], said["simulated"]) == ("replay", None)
    for command in ("status", "analysts", "report"):
        assert "forced by risk.trust" in tribunal(command, "--set", "state_dir=kept").stdout
    assert "already exists" in refusal(*replay, "--keep", "kept")
    assert not Path("state").exists()


def test_a_halt_that_nobody_lifts_is_reported():
    verdicts = timed_verdicts(CANDLES, range(60, 370), cycle(["long", "short"]))
    strict = "--set", "risk.trust=claimed", "--set", "risk.max_drawdown=0.0001"

    result = tribunal("replay", saved(CANDLES), "--verdicts", verdicts, *strict)

    assert "Entries halted for good" in result.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--trades BTCUSDT.parquet", "would be overwritten"),
        ("--report verdicts.jsonl", "would be overwritten"),
        ("--report .", "cannot be written"),
        ("--trades out.xlsx", "end the name in"),
        ("--from 2030-01-01", "the candles cover 2024-01-01"),
        ("--from 01/02/2024", "like 2025-01-31"),
        ("--funding DOGEUSDT.csv", "does not show that it belongs to BTC"),
        ("--finer BTCUSDT.parquet", "do not divide"),
        ("--finer dear.csv", "not those of the main candles"),
        ("BTCUSDT.parquet", "are both BTC"),
        ("dear.csv", "mix 15m and 1h"),
        ("ETH=BTCUSDT.parquet", 'each line needs a "symbol"'),
        ("--verdicts sol.jsonl", "its verdicts are on 'SOL'"),
    ],
)
def test_a_mistake_is_refused_before_the_work(replay, words, message):
    saved(walk(100, price=500, timeframe="15m"), "dear.csv")
    timed_verdicts(CANDLES, ROWS, ["long"], "sol.jsonl", symbol="SOL")

    assert message in refusal(*replay, *words.split())


def test_markets_in_two_currencies_are_refused():
    file = saved(CANDLES)
    assert "one currency" in refusal("replay", f"SOL/USDT={file}", f"ETH/BTC={file}")
