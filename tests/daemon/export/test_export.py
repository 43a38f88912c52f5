import csv
import json
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from itertools import cycle
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace

from tests.migrations.states import restore
from tests.support.history import BELIEVE, printed, refusal, saved, timed_verdicts, tribunal
from tests.support.records import (
    ANALYST,
    NOON,
    SYMBOL,
    VERDICT,
    a_closed_trade,
    a_decision,
    an_open_trade,
)
from tests.support.walks import walk
from tribunal.adapters.history.verdicts import read_verdicts
from tribunal.daemon.export import formats
from tribunal.daemon.settings.load import load_settings
from tribunal.daemon.state import open_store
from tribunal.domain.analysis.decision import Outcome
from tribunal.domain.analysis.signal import complete_verdict
from tribunal.domain.analysis.verdict import Action, AnalystId, Claim
from tribunal.domain.market.instrument import OrderSide, Side
from tribunal.domain.time import DAY, HOUR, MINUTE
from tribunal.domain.trading.order import Fill, FundingPayment

SUFFIXES = ("csv", "parquet", "jsonl")
OUTSIDER = AnalystId("signals", "outside", "1h", "script")


@pytest.fixture(autouse=True)
def _in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRIBUNAL_STATE_DIR", "state")
    monkeypatch.setattr(formats, "BATCH_ROWS", 2)


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def _either_database(request, monkeypatch):
    if request.param == "postgres":
        monkeypatch.setenv("TRIBUNAL_STORE__URL", request.getfixturevalue("postgres_url"))


def stored(*records):
    with open_store(load_settings(), "paper") as store:
        store.commit(list(records))


def exported(what, suffix, *options):
    path = Path(f"{what}.{suffix}")
    result = tribunal("export", what, path, *options)
    assert result.exit_code == 0, result.stderr
    if suffix == "parquet":
        return pl.read_parquet(path).to_dicts()
    with path.open(newline="") as file:
        if suffix == "csv":
            return list(csv.DictReader(file))
        return [json.loads(line, parse_float=Decimal) for line in file]


def said(id, verdict=VERDICT, **changes):
    return a_decision(id, verdict=verdict, **changes)


@pytest.mark.usefixtures("_either_database")
def test_closed_trades_keep_every_digit_in_each_format():
    large, small = a_closed_trade("b"), a_closed_trade("a", closed_at=NOON + DAY)
    large.fills[0] = replace(large.fills[0], fee=Decimal("123456789012.123456789012345"))
    small.fills[0] = replace(small.fills[0], fee=Decimal("1E-22"))
    stored(small, large, an_open_trade("c"), replace(a_closed_trade("unfilled"), fills=[]))

    for suffix in SUFFIXES:
        rows = exported("trades", suffix)

        assert [(row["id"], Decimal(row["fees"]), Decimal(row["net_pnl"])) for row in rows] == [
            ("b", large.fees, large.net_pnl),
            ("a", small.fees, small.net_pnl),
        ]
        assert [rows[0][key] for key in ("account", "exchange", "analyst", "quote")] == [
            *("paper", "binanceusdm", "seer", "USDT")
        ]


def test_parquet_has_typed_columns_even_with_no_rows():
    stored(a_decision())

    assert exported("trades", "parquet") == []
    schema = pl.read_parquet_schema("trades.parquet")
    assert (schema["net_pnl"], schema["closed_at"]) == (pl.Decimal(38, 18), pl.Datetime("ms", UTC))


@pytest.mark.usefixtures("_either_database")
def test_fills_give_each_fee_in_its_own_currency_with_funding_in_time_order():
    one, price = Decimal(1), Decimal(100)
    perpetual, spot = a_closed_trade("p"), an_open_trade("s", "ETH/USDT")
    perpetual.fills[1] = replace(perpetual.fills[1], fee_currency="BNB", fee_paid=Decimal("2E-4"))
    perpetual.payments = [FundingPayment("pay", NOON + 2, Decimal("-0.03"))]
    spot.instrument = replace(spot.instrument, spot=True)
    spot.fills = [
        Fill("g", "v", NOON + 1, OrderSide.BUY, one, price, Decimal("0.1"), Decimal("0.001")),
        Fill("assumed-9", "assumed", NOON + DAY, OrderSide.SELL, one, price, Decimal(0)),
    ]
    stored(perpetual, spot)

    columns = ("type", "market", "value", "fee", "fee_currency", "fee_in_quote", "funding")
    rows = exported("fills", "csv")
    assert [[row[name] for name in (*columns, "estimated")] for row in rows] == [
        ["buy", "perpetual", "200", "0.1", "USDT", "0.1", "", "false"],
        ["buy", "spot", "100", "0.001", "ETH", "0.1", "", "false"],
        ["funding", "perpetual", "", "", "", "", "-0.03", ""],
        ["sell", "perpetual", "212", "0.0002", "BNB", "0.11", "", "false"],
        ["sell", "spot", "100", "0", "USDT", "0", "", "true"],
    ]
    assert rows[1]["time"] == "2025-06-16T12:00:00.001Z"
    assert exported("fills", "parquet")[0]["time"] == datetime(2025, 6, 16, 12, tzinfo=UTC)


@pytest.mark.slow
@pytest.mark.usefixtures("_either_database")
def test_rows_are_chosen_by_time_symbol_and_analyst():
    named = replace(a_closed_trade("named"), analyst=replace(ANALYST, model="q:8b", name="gpt"))
    late = a_closed_trade("late", closed_at=NOON + DAY // 2)
    stored(named, late, a_closed_trade("eth", "ETH/USDT:USDT"))

    def ids(*options):
        return [row["id"] for row in exported("trades", "jsonl", *options)]

    assert ids("--from", "2025-06-17") == ["late"]
    assert ids("--to", "2025-06-17") == ["eth", "named"]
    assert ids("--symbol", "eth") == ["eth"]
    assert ids("--analyst", "gpt") == ["named"]
    assert len(exported("fills", "jsonl", "--analyst", "seer", "--to", "2025-06-17")) == 3
    assert "nothing was written" in refusal("export", "trades", "trades.jsonl", "--analyst", "gtp")
    assert "named" in Path("trades.jsonl").read_text()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@A1", " =1", "\t=1", "a\n=1", "a;=1"])
def test_outside_text_begins_no_formula_whichever_separator_a_spreadsheet_expects(text):
    trade = replace(
        a_closed_trade(), thesis=text, payments=[FundingPayment("p", NOON, Decimal(-1))]
    )
    stored(trade)

    assert exported("trades", "csv")[0]["funding"] == "-1"
    for separator in ",;":
        with Path("trades.csv").open(newline="") as file:
            *_, cells = csv.reader(file, delimiter=separator)
        assert not cells[-1].strip().startswith(tuple("=+-@"))
    assert exported("trades", "jsonl")[0]["thesis"] == text


@pytest.mark.usefixtures("_either_database")
def test_verdicts_are_read_back_as_the_same_calls_in_each_format():
    calls = {
        "@cf/llama": complete_verdict(Side.SHORT, Action.HOLD, 0.1 + 0.2, 1.5, 4, 1e-9),
        "007": complete_verdict(Side.LONG, reasoning='=1, "so" é'),
        "seer": complete_verdict(Side.LONG, Action.TIGHTEN, 0.5, new_stop=99.5),
    }
    decisions = (
        said(name, call, analyst=replace(ANALYST, model=name)) for name, call in calls.items()
    )
    stored(*decisions, said("silent", None, outcome=Outcome.ERROR))

    for suffix in SUFFIXES:
        exported("verdicts", suffix)

        lines = read_verdicts(Path(f"verdicts.{suffix}"))
        assert {line.analyst: line.verdict for line in lines} == calls
        assert {(line.time, line.symbol) for line in lines} == {(NOON, SYMBOL)}


@pytest.mark.slow
def test_exported_verdicts_replay_to_the_same_trades_in_each_format():
    candles = walk(400)
    replay = ("replay", saved(candles), saved(walk(400, seed=1), "ETHUSDT.parquet"), *BELIEVE)
    for number, (analyst, symbol) in enumerate([("one", "BTCUSDT"), ("two", "ETHUSDT")]):
        rows, sides = range(60 + number, 370, 9), cycle(["long", "short", "short"])
        file = timed_verdicts(candles, rows, sides, analyst=analyst, symbol=symbol)
    timed_verdicts(candles, [64, 91], cycle(["long"]), symbol="BTCUSDT", probability=None)

    def results(*options):
        standings = printed(*replay, *options)["standings"]
        return {each["name"]: (each["trades"], each["net_pnl"]) for each in standings}

    first = results("--verdicts", file, "--keep", "kept")

    assert first["one"][0] > 0 < first["two"][0]
    for suffix in SUFFIXES:
        exported("verdicts", suffix, "--set", "state_dir=kept")
        assert results("--verdicts", f"verdicts.{suffix}") == first


def test_an_entry_that_its_own_argument_would_refuse_is_a_hold():
    faults = [
        {"claims": (Claim("rsi_14", 28, 61, False),)},
        {"defended": False},
        {"invalidation": -5.0},
        {},
    ]
    stored(
        *(
            said(f"d{n}", replace(VERDICT, **fault), candle_close=NOON + n * HOUR)
            for n, fault in enumerate(faults)
        )
    )

    exported("verdicts", "jsonl")

    actions = [line.verdict.action for line in read_verdicts(Path("verdicts.jsonl"))]
    assert actions == ["hold", "hold", "hold", "enter"]


def test_a_signal_from_within_a_candle_is_not_replayed_with_hindsight():
    stored(
        said("prompt", analyst=OUTSIDER),
        said("late", analyst=OUTSIDER, symbol="ETH/USDT:USDT", decided_at=NOON + 50 * MINUTE),
        said("slow-model", decided_at=NOON + 5 * MINUTE),
    )

    rows = exported("verdicts", "jsonl")

    assert [(row["analyst"], row["time"][11:16]) for row in rows] == [
        *(("script", "12:00"), ("seer", "12:00"), ("script", "13:00"))
    ]


@pytest.mark.parametrize("closing", ["a", "z"])
def test_a_reversal_is_exported_as_its_entry(closing):
    close = replace(VERDICT, action=Action.CLOSE)
    stored(said(closing, close, analyst=OUTSIDER), said("m", analyst=OUTSIDER))

    assert [row["action"] for row in exported("verdicts", "csv")] == ["enter"]
    assert "Left out 1 verdict" in tribunal("export", "verdicts", "again.csv").stderr


def test_an_export_that_is_terminated_leaves_nothing(monkeypatch):
    stored(*(said(f"d{n}", candle_close=NOON + n * HOUR) for n in range(6)))
    monkeypatch.setattr(formats, "_named", lambda *_: signal.raise_signal(signal.SIGTERM))

    result = tribunal("export", "verdicts", "out.parquet")

    assert (result.exit_code, [path.name for path in Path().iterdir()]) == (143, ["state"])


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_that_fails_half_way_leaves_the_old_file_and_nothing_else(suffix):
    stored(*(said(f"d{n}", candle_close=NOON + n * HOUR) for n in range(6)))
    with closing(sqlite3.connect("state/paper/tribunal.db")) as database, database:
        database.execute("UPDATE decisions SET claims = '[7]' WHERE id = 'd5'")
    (old := Path(f"old.{suffix}")).write_text("last year")

    result = tribunal("export", "verdicts", old)

    assert (result.exit_code, old.read_text()) == (1, "last year")
    assert "unreadable" in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == [old.name, "state"]


def test_a_mistake_is_told_with_its_cure():
    assert ".csv, .parquet or .jsonl" in refusal("export", "trades", "out.xlsx")
    assert "like 2025-01-31" in refusal("export", "trades", "out.csv", "--from", "May")
    backwards = ("--from", "2025-02-01", "--to", "2025-01-01")
    assert "later --to" in refusal("export", "trades", "out.csv", *backwards)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "options"), [("paper", ()), ("spot", ("--live",))])
def test_a_state_of_the_first_release_is_exported_unchanged(name, options):
    file = restore(name, Path("state"))
    before = file.read_bytes()

    trades, fills = exported("trades", "jsonl", *options), exported("fills", "jsonl", *options)
    exported("verdicts", "jsonl", *options)

    closed = [trade for trade in printed("trades", *options) if trade["closed_at"]]
    assert closed
    assert {t["id"]: float(t["net_pnl"]) for t in trades} == {t["id"]: t["net_pnl"] for t in closed}
    for trade in trades:
        own = [fill for fill in fills if fill["trade_id"] == trade["id"]]
        assert sum(fill["fee_in_quote"] or 0 for fill in own) == trade["fees"]
        assert sum(fill["funding"] or 0 for fill in own) == trade["funding"]
    assert read_verdicts(Path("verdicts.jsonl"))
    assert file.read_bytes() == before
