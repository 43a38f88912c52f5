import asyncio
import json
import re
from pathlib import Path

import pytest

from tests.support.history import printed, saved
from tests.support.model_server import ModelServer, images, texts, verdict_form
from tests.support.paper_daemon import BTC, ETH, START, PaperDaemon
from tests.support.walks import MONDAY, walk
from tribunal.domain.analysis.decision import Decision
from tribunal.domain.market.candles import Candles
from tribunal.domain.market.pace import due_symbols
from tribunal.domain.time import HOUR
from tribunal.strategies.debate.reply import InvalidReply
from tribunal.strategies.screen.rows import read_verdict, written_rows
from tribunal.strategies.screen.table import rows_of, write_table

COINS = {f"C{seed}": walk(300, seed) for seed in range(6)}
CLOSE = MONDAY + 250 * HOUR


def row(coin, **changes):
    claims = [{"fact": "atr_pct", "relation": ">", "value": 0}]
    usual = {"claims": claims, "side": "long", "probability": 0.7, "action": "enter"}
    return {"coin": coin} | usual | changes


def all_long(request):
    labels = re.findall(r"^c\d+", texts(request)[-1], re.MULTILINE)
    return json.dumps({"rows": [row(label) for label in labels]})


@pytest.fixture
def server():
    with ModelServer() as server:
        server.answer = all_long
        yield server


def test_the_table_depends_on_no_later_candle_name_or_price_level():
    known = {f"D{seed}": walk(300, seed, price=7e4).closed_by(CLOSE) for seed in range(6)}

    assert write_table(rows_of(known, CLOSE)) == write_table(rows_of(COINS, CLOSE))
    assert len(write_table(rows_of(COINS, CLOSE)).splitlines()) == 7


def test_rows_are_shuffled_on_each_candle_and_a_stale_coin_has_none():
    coins = COINS | {"stale": walk(249), "new": walk(300)[200:]}
    orders = [list(rows_of(coins, CLOSE + n * HOUR)) for n in range(3)]

    assert len(set(map(tuple, orders))) == 3
    assert all(sorted(order) == list(COINS) for order in orders)


def test_a_bad_row_costs_only_that_row():
    false = [{"fact": "atr_pct", "relation": "<", "value": 0}]
    said = [row("c1"), row("c2", probability=7), row("c3", claims=false), row("c4")]
    said += [row("c4", side="short"), row("c6")]
    written = written_rows(json.dumps({"rows": said})[:-20])
    rows = list(rows_of(COINS, CLOSE).values())

    assert [read_verdict(written, rows[n]).claims[0].true for n in (0, 2)] == [True, False]
    for n, fault in ((1, "probability"), (3, "conflict"), (4, "no row"), (5, "no row")):
        with pytest.raises(InvalidReply, match=fault):
            read_verdict(written, rows[n])


def test_a_row_is_read_whatever_its_capitals():
    said = json.dumps({"rows": [row("C1", side="Short", action="Enter")]})

    verdict = read_verdict(written_rows(said), next(iter(rows_of(COINS, CLOSE).values())))

    assert (verdict.side.value, verdict.action.value) == ("short", "enter")


def test_rows_that_have_run_together_give_no_coin_the_others_verdict():
    said = json.dumps({"rows": [row("c1"), {"coin": "c2", "action": "enter"}, row("c3")]})

    assert written_rows(said.replace('}, {"coin": "c2"', ', "coin": "c2"')) == [row("c3")]


def test_symbols_take_their_turns_together_for_a_screen():
    turns = [due_symbols("AB", hour * HOUR, "1h", 2 * HOUR, together=True) for hour in range(3)]

    assert turns == [["A", "B"], [], ["A", "B"]]


async def test_the_daemon_makes_one_call_for_all_symbols_and_books_it_once(tmp_path, server):
    one = walk(400)
    time = one.time - one.time[300] + START
    candles = Candles("1h", time, one.open, one.high, one.low, one.close, one.volume)
    model = {"name": "m", "base_url": server.url, "input_price": 1, "output_price": 2}
    async with PaperDaemon(tmp_path, candles) as daemon:
        daemon.analyst = None
        await daemon.start(
            model=model, debate={"protocol": "screen"}, market={"symbols": [BTC, ETH]}
        )
        await asyncio.gather(*map(daemon.trader.cycle, (BTC, ETH)))

        decisions = [news for news in daemon.news if isinstance(news, Decision)]
        assert {one.symbol for one in decisions if one.verdict} == {BTC, ETH}
        assert len(server.requests) == 1
        assert float(daemon.trader.engine.account.model_cost) == 0.0066
        assert daemon.trader.engine.positions
        assert daemon.trader.components.together


@pytest.fixture
def files(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    Path("tribunal.toml").write_text(
        f'[analysts.gpt]\nmodel.name = "m"\nmodel.base_url = "{server.url}"\n'
        'debate.protocol = "screen"\nsince = 2024-01-09\n'
    )
    return [saved(walk(24 * 11, seed), f"C{seed}USDT.parquet") for seed in range(11)]


def test_an_evaluation_asks_about_all_coins_at_the_same_times(files, server):
    found = printed("evaluate", *files[:3], "--moments", 10)

    assert (found["moments"], len(server.requests)) == (9, 3)
    assert found["analysts"][0]["answered"] == 9
    rows = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["rows"]
    assert rows["items"]["properties"]["coin"]["enum"] == ["c1", "c2", "c3"]


@pytest.mark.slow
def test_a_replay_debates_only_the_coins_that_the_screen_picks(files, server):
    def answer(request):
        if "You screen" not in texts(request)[0]:
            return verdict_form(request)
        return json.dumps({"rows": [row("c1"), row("c2", action="hold"), row("c3", action="hold")]})

    server.answer = answer
    with Path("tribunal.toml").open("a") as settings:
        settings.write(
            f'[analysts.deep]\nmodel.name = "m"\nmodel.base_url = "{server.url}"\n'
            'debate.protocol = "single"\nwhen = "gpt"\n'
        )

    printed("replay", *files[:3], "--from", "2024-01-11T12:00", "--to", "2024-01-11T13:00")

    assert [len(images(request)) for request in server.requests] == [0, 1, 0, 1]


@pytest.mark.slow
def test_an_audition_makes_one_call_a_moment_and_outlasts_a_bad_reply(files, server):
    server.script = ["I decline."]

    (first,), (again,) = (printed("audition", *files, "--yes")["standings"] for _ in range(2))

    assert (first["asked"], first["failed"]) == (again["asked"], again["failed"]) == (33, 11)
    assert first["sentence"].endswith("; 11 of 33 answers failed.")
    assert len(server.requests) == 3
